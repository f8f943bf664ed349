"""The one ranker. Words and vectors fill a pool; a linear model picks a short list from it, and another orders that.

`python -m bench.fit` fits the weights.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from reverie.hashing import key_of
from reverie.index.corpus import Codes, Corpus
from reverie.index.documents import Role, texts_of
from reverie.index.models.embedder import Embedder
from reverie.recall.query import Query
from reverie.recall.retrievers import MeaningMatch, Positions, Scores, WordMatch, best
from reverie.recall.signals import Signals, conversation_signals, days_after_span, meaning_signals, peer_signals
from reverie.recall.text_signals import READ_CHARACTERS, similar_word_signals, text_signals, wish_signals
from reverie.store import Store, among
from reverie.store.schema.index import vectors

Weights = dict[str, float]
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
# These weights are not fitted, since the development sets have no questions about tool calls, and no look-ups.
PRIORS: Weights = {"tool": -1.0, "exact": 8.0, "boost": 1.0}

_MANY_VECTORS = 200_000
_CHECKED_PER_WANTED = 2
_RELATED_COSINE = 0.25
_CONVINCING = 0.55  # A hit convinces when its cosine plus 0.6 of its coverage reaches this.


class Effort(NamedTuple):
    """A recipe: how many candidates each retriever supplies, and how many are read."""

    by_words: int
    by_meaning: int
    short_list: int


EFFORTS = {"fast": Effort(60, 0, 20), "default": Effort(100, 60, 80), "deep": Effort(400, 300, 80)}


class Embedded(NamedTuple):
    """A question's vector, the model that made it, and the stored vectors to compare it with."""

    vector: NDArray[np.int8]
    embedder: Embedder
    model: str
    codes: Codes


class ShortList(NamedTuple):
    chosen: Positions  # Indexes into the pool.
    signals: Signals
    texts: list[str]


class Ranked(NamedTuple):
    position: int
    score: float
    text: str
    weak: bool
    reasons: dict[str, float]


@cache
def fitted_weights() -> dict[str, Weights]:
    weights: dict[str, Weights] = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))
    return weights


def weighed(signals: Signals, weights: Weights) -> NDArray[np.float64]:
    """Each signal's share of each candidate's score, a row per signal."""
    factors = np.array([PRIORS.get(name, weights.get(name, 0.0)) for name in signals])
    return np.array(list(signals.values()), np.float64) * factors[:, np.newaxis]


@dataclass
class Ranker:
    """One question's way through the stages. `allowed` marks the positions that may be hits."""

    store: Store
    connection: Connection
    corpus: Corpus
    query: Query
    embedded: Embedded | None
    allowed: NDArray[np.bool_] | None
    effort: Effort
    boost: Callable[[Positions], Scores] | None = None  # What the caller knows of candidates, added to their scores.

    def __post_init__(self) -> None:
        self.words = WordMatch(self.connection, self.corpus, self.query)
        self.meaning = MeaningMatch(self.embedded.codes, self.embedded.vector) if self.embedded else None
        self.kind = "words" if self.meaning is None else "hybrid"

    def ranked(self, limit: int, *, explain: bool = False) -> list[Ranked]:
        pool = self.pool(limit)
        if not len(pool):
            return []
        chosen, signals, texts = self.short_list(
            pool, self.pool_signals(pool), fitted_weights()[f"{self.kind}_pool"], limit
        )
        shares = weighed(signals, fitted_weights()[f"{self.kind}_short_list"])
        scores = shares.sum(axis=0).round(3)
        has_vector = self.embedded.codes.passages[pool[chosen]] > 0 if self.embedded else False
        cosine = np.where(has_vector, signals.get("meaning", 0), signals["coverage_near"] * 0.8)
        dated = signals["date_named"] | signals["speaks_of_date"]
        by_words = signals["coverage" if self.query.is_lookup else "coverage_around"] > 0
        related = by_words | (has_vector & (cosine >= _RELATED_COSINE)) | dated
        weak = (cosine + 0.6 * signals["coverage_near"] < _CONVINCING) & ~dated
        order = [index for index in np.argsort(-scores, kind="stable").tolist() if related[index] and texts[index]]
        return [
            Ranked(
                int(pool[chosen[index]]),
                float(scores[index]),
                texts[index],
                bool(weak[index]),
                _reasons(signals, shares, index) if explain else {},
            )
            for index in order[:limit]
        ]

    def pool(self, limit: int = 0) -> Positions:
        corpus, layout = self.corpus, self.corpus.layout
        scores = self.words.score[:-1] if self.allowed is None else self.words.score[:-1] * self.allowed
        seeds = [best(scores, max(self.effort.by_words, limit * 2), above=0)]
        if self.meaning and self.embedded:
            nearest, cosines = self._nearest(self.meaning, self.embedded, max(self.effort.by_meaning, limit))
            seeds.append(nearest[cosines > _RELATED_COSINE / 2])
        if self.query.days:
            within = np.flatnonzero(np.isin(days_after_span(corpus.at, self.query.days), (0, 1)))
            seeds.append(within[best(self.words.score[within] + corpus.length[within] * 1e-5, self.effort.short_list)])
        found = np.concatenate(seeds)
        before, after = layout.previous[found], layout.following[found]
        pool = np.unique(np.concatenate([found, before, after, layout.previous[before], layout.following[after]]))
        pool = pool[pool < corpus.size]
        return pool if self.allowed is None else pool[self.allowed[pool]]

    def pool_signals(self, pool: Positions) -> Signals:
        signals = conversation_signals(self.corpus, self.query, self.words, pool)
        if self.meaning:
            signals |= meaning_signals(self.corpus, self.meaning, pool, signals["words"])
        if self.boost:
            signals["boost"] = self.boost(pool)
        return signals

    def short_list(self, pool: Positions, signals: Signals, weights: Weights, limit: int) -> ShortList:
        first_scores = weighed(signals, weights).sum(axis=0)
        chosen = best(first_scores, max(self.effort.short_list, limit * 2))
        # The best may all prove unrelated, so a page of those that hold the query's own words always goes on.
        worded = np.flatnonzero(signals["coverage"] > 0)
        reserve = worded[best(first_scores[worded], limit)]
        chosen = np.append(chosen, reserve[~np.isin(reserve, chosen)])
        corpus, positions = self.corpus, pool[chosen]
        documents = corpus.ids[positions].tolist()
        stored = texts_of(self.connection, corpus.project_ids, documents)
        texts = [stored.get(document, "")[:READ_CHARACTERS] for document in documents]
        signals = {name: values[chosen] for name, values in signals.items()}
        signals |= text_signals(self.query, self.words, texts, corpus.at[positions])
        if self.meaning and self.embedded:
            signals |= self._exact_meaning(self.embedded, documents, signals.pop("meaning_estimate"))
            follows = corpus.layout.previous[positions, np.newaxis] == positions
            signals |= similar_word_signals(self.embedded.embedder, self.query, self.words, texts, follows)
            signals |= peer_signals(corpus, self.query, self.meaning, positions, signals, first_scores[chosen])
        signals |= wish_signals(self.query, texts, corpus.role[positions] == Role.USER, signals)
        return ShortList(chosen, signals, [stored.get(document, "") for document in documents])

    def _nearest(self, meaning: MeaningMatch, asked: Embedded, count: int) -> tuple[Positions, Scores]:
        """Among many vectors, chance agreements of sign crowd out true neighbours, so exact cosines choose."""
        if asked.codes.embedded < _MANY_VECTORS:
            return meaning.nearest(count, self.allowed)
        positions, estimates = meaning.nearest(count * _CHECKED_PER_WANTED, self.allowed)
        cosines = self._exact_meaning(asked, self.corpus.ids[positions].tolist(), estimates)["meaning"]
        chosen = best(cosines, count)
        return positions[chosen], cosines[chosen]

    def _exact_meaning(self, asked: Embedded, documents: list[int], estimates: NDArray[np.float32]) -> Signals:
        wanted = (
            among(vectors.c.project_id, self.corpus.project_ids)
            & among(vectors.c.document, documents)
            & (vectors.c.model == key_of(asked.model))
        )
        passages: dict[int, list[float]] = {}
        for document, _, cosine in sorted(self.store.backend.cosines(self.connection, wanted, asked.vector)):
            passages.setdefault(document, []).append(cosine)
        cosines = [passages.get(document, [estimate]) for document, estimate in zip(documents, estimates, strict=True)]
        return {
            "meaning": np.array([max(values) for values in cosines]),
            "meaning_opening": np.array([values[0] for values in cosines]),
        }


def _reasons(signals: Signals, shares: NDArray[np.float64], index: int) -> dict[str, float]:
    """The signals that most set a hit apart from the rest of the short list."""
    lead = dict(zip(signals, (shares[:, index] - shares.mean(axis=1)).round(2).tolist(), strict=True))
    return {name: lead[name] for name in sorted(lead, key=lambda name: -abs(lead[name]))[:6] if lead[name]}
