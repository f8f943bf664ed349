"""A model that reads a question and a passage together, and says how well the passage answers it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reverie.index.models.embedder import ENGLISH_MODEL, MULTILINGUAL, loading
from reverie.index.models.model_files import model_file, onnx_file
from reverie.index.models.onnx_model import MOST_THREADS, load_tokenizer, open_session

_QUESTION_TOKENS, _PASSAGE_TOKENS = 64, 200


class ReadingModel(NamedTuple):
    name: str
    weight: float  # It puts the model's verdicts on the scale of the ranker's scores.
    is_roberta: bool


# Each default embedding model has a cross-encoder that knows the same languages. The ranker has fewer signals outside
# English, so a second reading counts for more there.
CROSS_ENCODERS = {
    ENGLISH_MODEL: ReadingModel("cross-encoder/ms-marco-MiniLM-L6-v2", 0.2, is_roberta=False),
    MULTILINGUAL.model: ReadingModel("cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", 0.4, is_roberta=True),
}


class CrossEncoder:
    def __init__(self, model: ReadingModel) -> None:
        self._session = open_session(onnx_file(model.name, "model.safetensors"))
        self._tokenizer = load_tokenizer(model_file(model.name, "tokenizer.json"))
        self._opening, *_, self._closing = self._tokenizer.encode("a", padding=None, truncation=None).ids
        self._model = model

    def scores(self, question: str, passages: Sequence[str]) -> NDArray[np.float32]:
        # BERT tells the passage from the question by its token type, and RoBERTa by a second separator.
        separators = [self._closing] * (2 if self._model.is_roberta else 1)
        asked = [self._opening, *self._tokens(question, _QUESTION_TOKENS), *separators]

        def score(passage: str) -> float:
            ids = np.array([[*asked, *self._tokens(passage, _PASSAGE_TOKENS), self._closing]], np.int64)
            kinds = np.zeros_like(ids)
            kinds[:, len(asked) :] = 0 if self._model.is_roberta else 1
            verdict = self._session.run(None, {"input_ids": ids, "token_type_ids": kinds})[0]
            return self._model.weight * float(verdict.item())

        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
            return np.array(list(threads.map(score, passages)), np.float32)

    def _tokens(self, text: str, most: int) -> list[int]:
        encoded = self._tokenizer.encode(text[: most * 8], add_special_tokens=False, padding=None, truncation=None)
        return encoded.ids[:most]


@cache
def load_cross_encoder(model: ReadingModel) -> CrossEncoder:
    with loading(model.name):
        return CrossEncoder(model)
