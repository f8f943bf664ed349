"""An embedding model behind an OpenAI-compatible endpoint."""

import os
import textwrap
from collections.abc import Sequence
from itertools import islice

import numpy as np
import openai
from numpy.typing import NDArray

from reverie.config.environment import own_accounts, own_key
from reverie.config.sections import EmbeddingSettings
from reverie.errors import ReverieError
from reverie.index.vectors import MOST_PASSAGES, quantised

_PASSAGE_CHARACTERS = 800
_PASSAGES_PER_REQUEST = 32  # Text Embeddings Inference takes no more by default.
_TIMEOUT_SECONDS = 60


class EndpointModel:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self._model = str(settings.model)
        # Only a key that the config names is sent. The SDK would otherwise take one from the environment.
        variable = settings.api_key_env
        key = own_key(variable) if variable else None
        self._advice = ""
        if variable and not key and os.environ.get(variable):
            self._advice = f" {variable} is set for one project only, so it was not sent. Set it for all of them."
        with own_accounts():
            self._client = openai.OpenAI(
                base_url=settings.base_url, api_key=key or "none", timeout=_TIMEOUT_SECONDS, max_retries=1
            )

    def embed(self, texts: Sequence[str]) -> list[NDArray[np.int8]]:
        cut = [
            textwrap.wrap(text[: _PASSAGE_CHARACTERS * MOST_PASSAGES], _PASSAGE_CHARACTERS)[:MOST_PASSAGES] or ["."]
            for text in texts
        ]
        passages = [passage for parts in cut for passage in parts]
        vectors = (
            vector
            for start in range(0, len(passages), _PASSAGES_PER_REQUEST)
            for vector in self._request(passages[start : start + _PASSAGES_PER_REQUEST])
        )
        return [quantised(np.array(list(islice(vectors, len(parts))), np.float32)) for parts in cut]

    def closest_words(self, words: Sequence[str], texts: Sequence[str]) -> None:
        return None

    def _request(self, passages: list[str]) -> list[list[float]]:
        try:
            answer = self._client.embeddings.create(model=self._model, input=passages, encoding_format="float")
            # Gemini leaves out an index of 0, and some servers leave out every index.
            if all(row.index is None for row in answer.data) and len(answer.data) == len(passages):
                return [row.embedding for row in answer.data]
            vectors = {row.index or 0: row.embedding for row in answer.data}
            return [vectors[number] for number in range(len(passages))]
        except (openai.OpenAIError, ValueError, LookupError, AttributeError, TypeError) as error:
            # An endpoint's own message may quote the text that it was sent.
            reason = f"{type(error).__name__} {getattr(error, 'status_code', '')}".strip()
            message = f"The endpoint for {self._model} failed: {reason}.{self._advice}"
            raise ReverieError("model_unavailable", message) from error
