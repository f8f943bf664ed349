"""Text to vectors, by the model that the config names."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Protocol

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from reverie.config.sections import EmbeddingSettings
from reverie.errors import ReverieError

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = EmbeddingSettings(
    model="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", file="model.safetensors"
)

NO_RUNTIME = (
    "onnxruntime is not installed; it has no wheel for Python 3.14 on older Macs. For search by meaning, install "
    "Reverie with Python 3.13, or set `embedding.base_url`."
)

_loading = threading.Lock()
_loaded: dict[EmbeddingSettings, "Embedder"] = {}


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> list[NDArray[np.int8]]:
        """For each text, a row per passage of its beginning."""

    def closest_words(self, words: Sequence[str], texts: Sequence[str]) -> NDArray[np.float32] | None:
        """For each text and word, the word's cosine with the text's most similar one. None if the model cannot say."""


def resolved(settings: EmbeddingSettings, stored_model: str | None = None) -> EmbeddingSettings:
    """The settings for a project whose vectors are `stored_model`'s. A model that the config names always wins."""
    if settings.model:
        return settings
    if is_automatic(settings) and stored_model == model_name(MULTILINGUAL):
        return MULTILINGUAL
    return replace(settings, model=ENGLISH_MODEL)


def is_automatic(settings: EmbeddingSettings) -> bool:
    return settings == EmbeddingSettings()


def lacks_runtime(settings: EmbeddingSettings) -> bool:
    return not settings.base_url and find_spec("onnxruntime") is None


def model_name(settings: EmbeddingSettings) -> str:
    model = settings.model or ENGLISH_MODEL
    return model if settings.base_url else f"{model}/{settings.file}"


def load_embedder(settings: EmbeddingSettings) -> Embedder:
    """The model, loaded once in a process and downloaded once on a machine."""
    settings = resolved(settings)
    with _loading:
        if settings not in _loaded:
            with loading(str(settings.model)):
                _loaded[settings] = _new_embedder(settings)
        return _loaded[settings]


@contextmanager
def loading(model: str) -> Iterator[None]:
    try:
        yield
    except ReverieError:
        raise
    except Exception as error:  # The hub, onnxruntime and tokenizers share no narrower class.
        reason = str(error).strip().partition("\n")[0][:200]
        raise ReverieError("model_unavailable", f"The embedding model {model} cannot be loaded: {reason}") from error


def _new_embedder(settings: EmbeddingSettings) -> Embedder:
    if settings.base_url:
        from reverie.index.models.endpoint_model import EndpointModel

        return EndpointModel(settings)
    if lacks_runtime(settings):
        raise ReverieError("model_unavailable", NO_RUNTIME)
    from reverie.index.models.onnx_model import OnnxModel

    return OnnxModel(settings)
