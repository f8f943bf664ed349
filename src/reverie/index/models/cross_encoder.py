"""A model that reads a question and a passage together, and says how well the passage answers it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from numpy.typing import NDArray

from reverie.index.models.embedder import loading
from reverie.index.models.model_files import model_file, onnx_file
from reverie.index.models.onnx_model import MOST_THREADS, load_tokenizer, open_session

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
_QUESTION_TOKENS, _PASSAGE_TOKENS = 64, 200


class CrossEncoder:
    def __init__(self) -> None:
        self._session = open_session(onnx_file(MODEL, "model.safetensors"))
        self._tokenizer = load_tokenizer(model_file(MODEL, "tokenizer.json"))
        self._opening, *_, self._closing = self._tokenizer.encode("a", padding=None, truncation=None).ids

    def scores(self, question: str, passages: Sequence[str]) -> NDArray[np.float32]:
        asked = [self._opening, *self._tokens(question, _QUESTION_TOKENS), self._closing]

        def score(passage: str) -> float:
            ids = np.array([[*asked, *self._tokens(passage, _PASSAGE_TOKENS), self._closing]], np.int64)
            kinds = (np.arange(ids.shape[1]) >= len(asked)).astype(np.int64)[np.newaxis]
            return float(self._session.run(None, {"input_ids": ids, "token_type_ids": kinds})[0].item())

        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
            return np.array(list(threads.map(score, passages)), np.float32)

    def _tokens(self, text: str, most: int) -> list[int]:
        return self._tokenizer.encode(text[: most * 8], add_special_tokens=False, padding=None, truncation=None).ids[
            :most
        ]


@cache
def load_cross_encoder() -> CrossEncoder:
    with loading(MODEL):
        return CrossEncoder()
