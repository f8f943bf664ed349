"""The one ranker. Words and vectors fill a pool; one scorer picks a short list from it, and another orders that.

`python -m bench.fit` fits the scorers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from reverie.hashing import key_of
from reverie.index.corpus import Corpus
from reverie.index.documents import Role, texts_of
from reverie.index.layout import NOBODY, distinct
from reverie.recall.excerpts import excerpt
from reverie.recall.meaning import MeaningMatch
from reverie.recall.query import Query
from reverie.recall.retrievers import Positions, Scores, WordMatch, best
from reverie.recall.scorer import Scorer, fitted_scorers
from reverie.recall.signals import (
    Signals,
    conversation_signals,
    days_after_span,
    likeness_signals,
    meaning_signals,
    peer_signals,
)
from reverie.recall.text_signals import READ_CHARACTERS, similar_word_signals, text_signals, wish_signals
from reverie.store import Store, among
from reverie.store.schema.index import vectors

_MANY_VECTORS = 200_000
_CHECKED_PER_WANTED = 2
_RELATED_COSINE = 0.25
_CONVINCING = 0.55  # A hit convinces when its cosine plus 0.6 of its coverage reaches this.
_REASONS_SHOWN = 6
_READ_PASSAGE = 700  # The cross-encoder reads so many characters of each text, around its best match.

# It gives how well each of some passages answers a question.
Reader = Callable[[str, Sequence[str]], Scores]


class Effort(NamedTuple):
    """A recipe: how many candidates each retriever supplies, how many are short-listed, and how many a model reads."""

    by_words: int
    by_meaning: int
    short_list: int
    read: int = 0


EFFORTS = {"fast": Effort(60, 0, 20), "default": Effort(100, 60, 80), "deep": Effort(200, 120, 80, read=20)}


class ShortList(NamedTuple):
    chosen: Positions  # These are indexes into the pool.
    signals: Signals
    texts: list[str]


class Ranked(NamedTuple):
    position: int
    score: float
    text: str
    weak: bool
    reasons: dict[str, float]


@dataclass
class Ranker:
    """One question's way through the stages. `allowed` marks the positions that may be hits."""

    store: Store
    connection: Connection
    corpus: Corpus
    query: Query
    meanings: Sequence[MeaningMatch]  # There is one for each model, the most used first.
    allowed: NDArray[np.bool_] | None
    effort: Effort
    boost: Callable[[Positions], Scores] | None = None  # It gives what the caller adds to the candidates' scores.
    reader: Reader | None = None

    def __post_init__(self) -> None:
        self.words = WordMatch(self.connection, self.corpus, self.query)

    def ranked(self, limit: int, *, explain: bool = False) -> list[Ranked]:
        pool = self.pool(limit)
        if not len(pool):
            return []
        scorers = fitted_scorers()
        first = scorers["pool_by_meaning" if self.meanings else "pool_by_words"]
        chosen, signals, texts = self.short_list(pool, self.pool_signals(pool), first, limit)
        scorer = scorers[short_list_scorer(signals)]
        if self.reader:
            signals["reading"] = self.reading(self.reader, texts, scorer.scores(signals))
        scores = scorer.scores(signals).round(3)
        related, weak = self._judged(pool[chosen], signals)
        order = [index for index in np.argsort(-scores, kind="stable").tolist() if related[index] and texts[index]]
        reasons = scorer.reasons(signals, order)
        return [
            Ranked(
                int(pool[chosen[index]]),
                float(scores[index]),
                texts[index],
                bool(weak[index]),
                _strongest(next(reasons)) if explain else {},
            )
            for index in order[:limit]
        ]

    def pool(self, limit: int = 0) -> Positions:
        corpus, layout = self.corpus, self.corpus.layout
        scores = self.words.score[:-1] if self.allowed is None else self.words.score[:-1] * self.allowed
        seeds = [best(scores, max(self.effort.by_words, limit * 2), above=0)]
        for meaning in self.meanings:
            nearest, cosines = self._nearest(meaning, max(self.effort.by_meaning, limit))
            seeds.append(nearest[cosines > _RELATED_COSINE / 2])
        if self.query.days:
            within = np.flatnonzero(np.isin(days_after_span(corpus.at, self.query.days), (0, 1)))
            seeds.append(within[best(self.words.score[within] + corpus.length[within] * 1e-5, self.effort.short_list)])
        found = np.concatenate(seeds)
        before, after = layout.previous[found], layout.following[found]
        answers = layout.turn_answer[layout.turn[found]]
        pool = distinct(
            np.concatenate([found, before, after, layout.previous[before], layout.following[after], answers])
        )
        pool = pool[pool != NOBODY]
        return pool if self.allowed is None else pool[self.allowed[pool]]

    def pool_signals(self, pool: Positions) -> Signals:
        signals = conversation_signals(self.corpus, self.query, self.words, pool)
        if self.meanings:
            signals |= meaning_signals(self.corpus, self.meanings, pool, signals["words"])
        if self.boost:
            signals["boost"] = self.boost(pool)
        return signals

    def short_list(self, pool: Positions, signals: Signals, scorer: Scorer, limit: int) -> ShortList:
        first_scores = scorer.scores(signals)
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
        signals |= wish_signals(texts, corpus.role[positions] == Role.USER)
        signals |= peer_signals(corpus, self.query, positions, first_scores[chosen])
        if self.meanings:
            signals |= self._exact_meaning(documents, signals["meaning"])
            follows = corpus.layout.previous[positions, np.newaxis] == positions
            signals |= similar_word_signals(self.meanings[0].embedder, self.query, self.words, texts, follows)
            signals |= likeness_signals(self.meanings[0], positions, first_scores[chosen])
        return ShortList(chosen, signals, [stored.get(document, "") for document in documents])

    def reading(self, reader: Reader, texts: Sequence[str], scores: NDArray[np.float64]) -> Scores:
        """The reader's score for the best candidates. The others get that of a poor one."""
        read = best(scores, self.effort.read)
        passages = [excerpt(texts[index], self.query, _READ_PASSAGE)[0] for index in read.tolist()]
        verdicts = reader(self.query.wordings[-1], passages)
        reading = np.full(len(texts), np.percentile(verdicts, 25), np.float32)
        reading[read] = verdicts
        return reading

    def _judged(self, positions: Positions, signals: Signals) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Which candidates have anything to do with the query, and which of them would be weak hits."""
        has_vector = np.any([meaning.codes.passages(positions) for meaning in self.meanings], axis=0)
        cosine = np.where(has_vector, signals.get("meaning", 0), signals["coverage_near"] * 0.8)
        dated = signals["date_named"] | signals["speaks_of_date"]
        by_words = signals["coverage" if self.query.is_lookup else "coverage_around"] > 0
        related = by_words | (has_vector & (cosine >= _RELATED_COSINE)) | dated
        # A new note has no vector yet, and too few words to cover the rare ones of a question.
        terms_held = np.array([held.bit_count() for held in self.words.held[positions].tolist()])
        is_new_note = (self.corpus.role[positions] == Role.NODE) & ~has_vector
        convincing = cosine + 0.6 * signals["coverage_near"] >= _CONVINCING
        convincing |= dated | (is_new_note & (terms_held * 2 >= max(len(self.query.terms), 1)))
        return related, ~convincing

    def _nearest(self, meaning: MeaningMatch, count: int) -> tuple[Positions, Scores]:
        """Among many vectors, chance agreements of sign crowd out true neighbours, so exact cosines choose."""
        if meaning.codes.embedded < _MANY_VECTORS:
            return meaning.nearest(count, self.allowed)
        positions, estimates = meaning.nearest(count * _CHECKED_PER_WANTED, self.allowed)
        cosines = self._exact_meaning(self.corpus.ids[positions].tolist(), estimates)["meaning"]
        chosen = best(cosines, count)
        return positions[chosen], cosines[chosen]

    def _exact_meaning(self, documents: list[int], estimates: NDArray[np.float32]) -> Signals:
        stored = among(vectors.c.project_id, self.corpus.project_ids) & among(vectors.c.document, documents)
        passages: dict[int, list[float]] = {}
        for meaning in self.meanings:
            wanted = stored & (vectors.c.model == key_of(meaning.model))
            for document, _, cosine in sorted(self.store.backend.cosines(self.connection, wanted, meaning.vector)):
                passages.setdefault(document, []).append(cosine)
        cosines = [passages.get(document, [estimate]) for document, estimate in zip(documents, estimates, strict=True)]
        closest = np.array([max(values) for values in cosines])
        return {
            "meaning": closest,
            "meaning_lead": closest - closest.max(),
            "meaning_opening": np.array([values[0] for values in cosines]),
        }


def short_list_scorer(signals: Signals) -> str:
    """The name of the scorer that was fitted to these signals. Not every model can compare single words."""
    if "similar_words" in signals:
        return "by_similar_words"
    return "by_meaning" if "meaning" in signals else "by_words"


def _strongest(reasons: dict[str, float]) -> dict[str, float]:
    names = sorted(reasons, key=lambda name: -abs(reasons[name]))[:_REASONS_SHOWN]
    return {name: reasons[name] for name in names if reasons[name]}
