"""How well each document matches a query, by its words and by its meaning."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection

from reverie.index.corpus import Codes, Corpus
from reverie.index.vectors import code_of
from reverie.recall.query import Query

Positions = NDArray[np.intp]
Scores = NDArray[np.float32]

_SATURATION = 1.2
_LENGTH_EFFECT = 0.8
_SCANNED_PER_WANTED = 8
_SCAN_STRIDE = 8192  # Codes at a time, so that the scan's scratch arrays stay in the processor's cache.
_BYTE_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, np.newaxis], axis=1).astype(np.float32) * 2 - 1


def best(scores: NDArray[Any], count: int, above: float | None = None) -> Positions:
    """The indexes of the highest scores, best first. Ties go to the later one, in any database."""
    chosen = _at_the_top(scores, count, above)[::-1]
    return chosen[np.argsort(-scores[chosen], kind="stable")[:count]]


class WordMatch:
    """BM25 for documents and for whole sessions, and which terms each document has."""

    def __init__(self, connection: Connection, corpus: Corpus, query: Query) -> None:
        layout = corpus.layout
        postings = corpus.postings(connection, query.terms)
        self.rarity = _rarity(np.array([len(held.counts) for held in postings]), corpus.size)
        self.score: Scores = np.zeros(corpus.size + 1, np.float32)
        self.held = np.zeros(corpus.size + 1, np.uint32)  # A bit per term.
        self.session_score = np.zeros(len(layout.session_length))
        session_damping = _damping(layout.session_length, max(layout.session_length.mean(), 1))
        for number, (positions, counts) in enumerate(postings):
            damping = _damping(corpus.length[positions], layout.mean_length)
            np.add.at(self.score, positions, self.rarity[number] * counts / (counts + damping))
            np.add.at(self.held, positions, np.uint32(1 << number))
            totals = np.bincount(corpus.session[positions], counts, len(self.session_score))
            self.session_score += _rarity(np.count_nonzero(totals), len(totals)) * totals / (totals + session_damping)

    def coverage(self, held: NDArray[np.uint32]) -> Scores:
        """The share of the query, weighted by rarity, that these sets of terms cover."""
        bits = (held[:, np.newaxis] >> np.arange(len(self.rarity), dtype=np.uint32)) & 1
        return (bits.astype(np.float32) @ self.rarity) / max(float(self.rarity.sum()), 1e-6)


class MeaningMatch:
    """Cosines with the query, estimated from sign bits."""

    def __init__(self, codes: Codes, vector: NDArray[np.int8]) -> None:
        self.vector = vector
        self._codes = codes
        self.unit = unit = np.zeros(len(self._codes.words) * 64, np.float32)
        unit[: len(vector)] = vector / np.linalg.norm(vector.astype(np.float32))
        # What each value of each byte of a code adds to the cosine. A sign keeps sqrt(2/pi) of a normal value.
        self._byte_cosines = (unit.reshape(-1, 8) @ _BYTE_SIGNS.T * np.sqrt(np.pi / 2 / len(vector))).ravel()

    def nearest(self, count: int, allowed: NDArray[np.bool_] | None) -> tuple[Positions, Scores]:
        codes = self._codes
        agreement = np.zeros(len(codes.owners), np.int16)
        opposite = ~code_of(self.vector).view(np.uint64)[:, np.newaxis]
        for start in range(0, len(agreement), _SCAN_STRIDE):
            span = slice(start, start + _SCAN_STRIDE)
            np.bitwise_count(codes.words[:, span] ^ opposite).sum(axis=0, dtype=np.int16, out=agreement[span])
        if allowed is not None:
            agreement *= allowed[codes.owners]
        scanned = count * _SCANNED_PER_WANTED
        # Passages are stored in no fixed order, so those that may be near are put in the order of their documents.
        near = _at_the_top(agreement, scanned, above=0)
        near = near[codes.owners[near].argsort()]
        positions = np.unique(codes.owners[near[best(agreement[near], scanned)]])
        cosines = self.cosines(positions)
        chosen = best(cosines, count)
        return positions[chosen], cosines[chosen]

    def passages(self, positions: Positions) -> tuple[Scores, Positions]:
        """Each passage's signs as a unit vector, and each document's first row. No vector gives a row of zeros."""
        codes = self._codes
        held = codes.passages[positions]
        counts = held.clip(min=1)
        code_bytes, starts = self._bytes_of(positions, counts)
        signs = _BYTE_SIGNS.take(code_bytes, axis=0).reshape(len(code_bytes), -1)
        return signs * ((held > 0) / np.sqrt(signs.shape[1])).astype(np.float32).repeat(counts)[:, np.newaxis], starts

    def cosines(self, positions: Positions) -> Scores:
        """Each document's best passage, or NaN if it has no vector."""
        codes = self._codes
        found = np.full(len(positions), np.nan, np.float32)
        embedded = codes.passages[positions] > 0
        counts = codes.passages[positions[embedded]]
        if len(counts):
            code_bytes, starts = self._bytes_of(positions[embedded], counts)
            cosines = self._byte_cosines.take(code_bytes + np.arange(code_bytes.shape[1]) * 256).sum(axis=1)
            found[embedded] = np.maximum.reduceat(cosines, starts)
        return found

    def _bytes_of(self, positions: Positions, counts: Positions) -> tuple[NDArray[np.uint8], Positions]:
        """A row of sign bits for so many passages of each document, and each document's first row."""
        starts = counts.cumsum() - counts
        rows = np.arange(counts.sum()) + (self._codes.first[positions] - starts).repeat(counts)
        return self._codes.words[:, rows].T.copy().view(np.uint8), starts


def _at_the_top(scores: NDArray[Any], count: int, above: float | None) -> Positions:
    """The indexes of the highest scores, and of all that tie with the last."""
    # The best of a sample bound the best of all from below, which spares ordering a long array.
    bound = _nth_highest(scores[:: max(1, int((len(scores) / count) ** 0.5))], count)
    chosen = np.flatnonzero(scores >= bound if above is None or bound > above else scores > above)
    return chosen[scores[chosen] >= _nth_highest(scores[chosen], count)]


def _nth_highest(scores: NDArray[Any], count: int) -> Any:
    return np.partition(scores, -count)[-count] if len(scores) >= count else -np.inf


def _rarity(holders: ArrayLike, total: int) -> Scores:
    return np.log1p((total - np.asarray(holders) + 0.5) / (np.asarray(holders) + 0.5)).astype(np.float32)


def _damping(lengths: NDArray[Any], mean_length: float) -> NDArray[np.floating]:
    return _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT / mean_length * lengths)
