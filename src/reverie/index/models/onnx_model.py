"""A sentence-embedding model in ONNX form, run in this process."""

import os
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from reverie.config.sections import EmbeddingSettings
from reverie.index.models.model_files import check_download, derived_path, model_file, onnx_file, reading
from reverie.index.vectors import MOST_PASSAGES, quantised

PASSAGE_TOKENS = 128
_MOST_CHARACTERS = PASSAGE_TOKENS * MOST_PASSAGES * 8
MOST_THREADS = 4
_TOKENS_PER_RUN = 256
_MOST_TOKEN_VECTORS = 60_000  # A multilingual vocabulary would take minutes to embed.
_TOKEN_VECTOR_LENGTH = 400  # This length keeps precision, and lets each dimension fit a byte.


class OnnxModel:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self.name = str(settings.model)
        path = onnx_file(self.name, settings.file)
        with ThreadPoolExecutor(1) as beside:
            tokenizer = beside.submit(load_tokenizer, model_file(self.name, "tokenizer.json"))
            self._session = open_session(path)
        self._tokenizer = tokenizer.result()
        self._inputs = [declared.name for declared in self._session.get_inputs()]
        self._opening, *_, self._closing = self._tokenizer.encode("a", padding=None, truncation=None).ids
        is_small = self._tokenizer.get_vocab_size() <= _MOST_TOKEN_VECTORS
        self._token_vectors = self._cached_token_vectors(Path(path)) if is_small else None
        self._distinct_tokens = lru_cache(maxsize=8192)(lambda text: np.unique(self._tokens(text) or [self._opening]))

    def embed(self, texts: Sequence[str]) -> list[NDArray[np.int8]]:
        if len(texts) == 1:
            return [self.embed_one(texts[0])]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
            return list(threads.map(self.embed_one, texts))

    def embed_one(self, text: str) -> NDArray[np.int8]:
        tokens = np.array(self._tokens(text)[: PASSAGE_TOKENS * MOST_PASSAGES], np.int64)
        passages = np.array_split(tokens, -(-len(tokens) // PASSAGE_TOKENS) or 1)
        # One passage a run: a quantised model scales by its whole batch, so batch-mates would change a vector.
        return quantised(np.concatenate([self._pooled(passage[np.newaxis]) for passage in passages]))

    def closest_words(self, words: Sequence[str], texts: Sequence[str]) -> NDArray[np.float32] | None:
        if self._token_vectors is None:
            return None
        asked = [self._distinct_tokens(word) for word in words]
        held = [self._distinct_tokens(text) for text in texts]
        all_held = np.concatenate(held)
        slots = np.zeros(len(self._token_vectors), np.int32)
        slots[all_held] = 1
        distinct = np.flatnonzero(slots > 0)
        slots[distinct] = np.arange(len(distinct))
        probes = self._token_vectors[np.concatenate(asked)].astype(np.float32) / _TOKEN_VECTOR_LENGTH**2
        cosines = probes @ self._token_vectors[distinct].astype(np.float32).T
        closest = np.maximum.reduceat(cosines.take(slots[all_held], axis=1), _starts(held), axis=1)
        # A word of several tokens counts as their mean.
        return (np.add.reduceat(closest, _starts(asked)).T / [len(tokens) for tokens in asked]).astype(np.float32)

    def _tokens(self, text: str) -> list[int]:
        plain = {"add_special_tokens": False, "padding": None, "truncation": None}
        return self._tokenizer.encode(text[:_MOST_CHARACTERS], **plain).ids

    def _pooled(self, tokens: NDArray[np.int64]) -> NDArray[np.float32]:
        ids = np.empty((len(tokens), tokens.shape[1] + 2), np.int64)
        ids[:, 0], ids[:, 1:-1], ids[:, -1] = self._opening, tokens, self._closing
        offered = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._session.run(None, {name: offered[name] for name in self._inputs})[0].mean(axis=1)

    def _cached_token_vectors(self, model: Path) -> NDArray[np.int8]:
        """Each token's vector by itself. They take seconds to make, so they are kept beside the model's cache."""
        path = derived_path("token-vectors", model).with_suffix(".npy")
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path, mmap_mode="r"))
        with reading(str(model)):
            check_download(model)  # The check is here so that it runs once for each change to the file.
        every = np.arange(self._tokenizer.get_vocab_size())[:, np.newaxis]
        vectors = np.concatenate(
            [self._pooled(run) for run in np.split(every, range(_TOKENS_PER_RUN, len(every), _TOKENS_PER_RUN))]
        )
        vectors -= vectors.mean(axis=0)
        vectors *= _TOKEN_VECTOR_LENGTH / np.linalg.norm(vectors, axis=1, keepdims=True)
        table = np.rint(vectors).clip(-127, 127).astype(np.int8)
        with suppress(OSError):  # A read-only cache only makes the next start slow.
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as drafts:
                np.save(Path(drafts, path.name), table)
                os.replace(Path(drafts, path.name), path)
        return table


def open_session(path: str) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Passages are short: threads do better with one passage each.
    options.log_severity_level = 4
    with reading(path):
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def load_tokenizer(path: str) -> Any:
    with reading(path):
        return Tokenizer.from_file(path).compile()


def _starts(parts: Sequence[NDArray[np.int64]]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(len, parts[:-1])])
