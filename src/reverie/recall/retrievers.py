"""How well each document matches a query by its words."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection

from reverie.index.corpus import Corpus
from reverie.recall.query import Query

Positions = NDArray[np.intp]
Scores = NDArray[np.float32]

_SATURATION = 1.2
_LENGTH_EFFECT = 0.8


def best(scores: NDArray[Any], count: int, above: float | None = None) -> Positions:
    """The indexes of the highest scores, best first. Ties go to the later one, in any database."""
    chosen = at_the_top(scores, count, above)[::-1]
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
            damping = _damping(corpus.length[positions], corpus.mean_length)
            np.add.at(self.score, positions, self.rarity[number] * counts / (counts + damping))
            np.add.at(self.held, positions, np.uint32(1 << number))
            totals = np.bincount(corpus.session[positions], counts, len(self.session_score))
            self.session_score += _rarity(np.count_nonzero(totals), len(totals)) * totals / (totals + session_damping)

    def coverage(self, held: NDArray[np.uint32]) -> Scores:
        """The share of the query, weighted by rarity, that these sets of terms cover."""
        bits = (held[:, np.newaxis] >> np.arange(len(self.rarity), dtype=np.uint32)) & 1
        return (bits.astype(np.float32) @ self.rarity) / max(float(self.rarity.sum()), 1e-6)


def at_the_top(scores: NDArray[Any], count: int, above: float | None) -> Positions:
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
