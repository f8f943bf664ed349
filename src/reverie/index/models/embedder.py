"""Text to vectors, by the model that the config names."""

import threading
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from reverie.config.sections import EmbeddingSettings
from reverie.errors import ReverieError

_loading = threading.Lock()
_loaded: dict[EmbeddingSettings, "Embedder"] = {}


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> list[NDArray[np.int8]]:
        """For each text, a row per passage of its beginning."""

    def closest_words(self, words: Sequence[str], texts: Sequence[str]) -> NDArray[np.float32] | None:
        """For each text and word, the word's cosine with the text's most similar one. None if the model cannot say."""


def model_name(settings: EmbeddingSettings) -> str:
    return settings.model if settings.base_url else f"{settings.model}/{settings.file}"


def load_embedder(settings: EmbeddingSettings) -> Embedder:
    """The model, loaded once in a process and downloaded once on a machine."""
    with _loading:
        if settings not in _loaded:
            try:
                _loaded[settings] = _new_embedder(settings)
            except ReverieError:
                raise
            except Exception as error:  # The hub, onnxruntime and tokenizers share no narrower class.
                reason = str(error).strip().partition("\n")[0][:200]
                message = f"The embedding model {settings.model} cannot be loaded: {reason}"
                raise ReverieError("model_unavailable", message) from error
        return _loaded[settings]


def _new_embedder(settings: EmbeddingSettings) -> Embedder:
    if settings.base_url:
        from reverie.index.models.endpoint_model import EndpointModel

        return EndpointModel(settings)
    from reverie.index.models.onnx_model import OnnxModel

    return OnnxModel(settings)
