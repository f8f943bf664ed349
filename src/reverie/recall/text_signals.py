"""Signals that need the short list's text."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from reverie.index.models.embedder import Embedder
from reverie.moments import from_micros
from reverie.recall.query import Query
from reverie.recall.retrievers import WordMatch
from reverie.recall.signals import Signals
from reverie.text.dates import Days, relative_days
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.terms import term_keys
from reverie.zones import local_day

READ_CHARACTERS = 20_000
_WISH_CHARACTERS = 1500
_WINDOW_TERMS = 50
_OPENING_TERMS = 30
_STANDING_WISH = lazy_pattern(
    r"(?:^|[.!?\n] ?|please |should )(?:always|never)\b|\bi(?:'d| would)? (?:prefer|rather)|from now on|going forward"
    r"|\bi (?:don't|do not) (?:want|like)"
)
_STEERING = lazy_pattern(r"\b(?:no|don't|do not|should|rather|instead|make sure|let's|please|wonder)\b")
_recent_terms = lru_cache(maxsize=8192)(term_keys)


def text_signals(query: Query, words: WordMatch, texts: Sequence[str], times: NDArray[np.int64]) -> Signals:
    """How close together the query's terms stand, and how early."""
    analysed = list(map(_recent_terms, texts))
    lengths = np.array([len(terms) for terms in analysed])
    all_terms, all_owners = np.concatenate(analysed), np.repeat(np.arange(len(texts)), lengths)
    found, numbers = _occurrences(all_terms, np.array(query.terms or [0]))
    owners, bits = all_owners[found], np.uint32(1) << numbers.astype(np.uint32)

    closest = np.zeros(len(texts), np.float32)
    if len(found):
        places = found + owners * _WINDOW_TERMS  # Spread the texts apart, so that no window spans two.
        spans = np.stack([np.arange(len(found)), places.searchsorted(places + _WINDOW_TERMS)], axis=1).ravel()
        np.maximum.at(closest, owners, words.coverage(np.bitwise_or.reduceat(np.append(bits, bits[0]), spans)[::2]))
    # Neighbouring terms of the query that stand side by side in a text are most likely a phrase.
    phrased = np.zeros(len(texts), np.uint32)
    paired = np.flatnonzero((np.diff(found) <= 2) & (np.diff(owners) == 0) & (np.diff(numbers) == 1))
    np.bitwise_or.at(phrased, owners[paired], bits[paired] | bits[paired + 1])
    opening = np.zeros(len(texts), np.uint32)
    early = found - (lengths.cumsum() - lengths)[owners] < _OPENING_TERMS
    np.bitwise_or.at(opening, owners[early], bits[early])
    return {
        "coverage_close": closest,
        "coverage_phrases": words.coverage(phrased),
        "coverage_opening": words.coverage(opening),
        "speaks_of_date": np.array([_speaks_of(query.days, *said) for said in zip(texts, times.tolist(), strict=True)]),
    }


def wish_signals(texts: Sequence[str], from_user: NDArray[np.bool_]) -> Signals:
    """A wish such as "always give prices in euros" bears on later requests that share few of its words."""
    standing, steers = np.array([_wishes(text if own else "") for text, own in zip(texts, from_user, strict=True)]).T
    return {"standing_wish": standing, "steers": steers}


def similar_word_signals(
    embedder: Embedder, query: Query, words: WordMatch, texts: Sequence[str], follows: NDArray[np.bool_]
) -> Signals:
    """Coverage of the query by words of similar meaning. `follows[a, b]` says that text a comes straight after b."""
    closest = embedder.closest_words(list(query.words), texts) if query.words else None
    if closest is None:
        return {}
    weights = words.rarity[list(query.words.values())]
    weights = weights / weights.sum()
    return {
        "similar_words": closest @ weights,
        "similar_words_near": np.maximum(closest, follows.astype(np.float32) @ closest) @ weights,
    }


def _occurrences(terms: NDArray[np.int64], wanted: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where the wanted terms occur, and which one it is each time."""
    numbers, found = np.nonzero(wanted[:, np.newaxis] == terms)
    order = found.argsort()
    return found[order], numbers[order]


@lru_cache(maxsize=8192)
def _wishes(text: str) -> tuple[bool, bool]:
    opening = text[:_WISH_CHARACTERS].lower().replace("’", "'")
    return bool(_STANDING_WISH.search(opening)), bool(_STEERING.search(opening))


def _speaks_of(days: Days | None, text: str, at: int) -> bool:
    return days is not None and any(
        days.overlaps(meant) for _, meant in relative_days(text, local_day(from_micros(at)))
    )
