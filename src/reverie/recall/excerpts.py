"""The part of a text that shows why it matched."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, islice
from operator import not_

from reverie.hashing import key_of
from reverie.recall.query import Query
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.terms import UNSPACED, packed_terms

EXCERPT_LENGTH = 400
_LEAD_IN = 80
_MOST_MATCHES = 300
_WRAPPING = "\"'`*()[]{}<>|“”"
_PIECE = lazy_pattern(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_UNSPACED = lazy_pattern(f"[{UNSPACED}]")
_SPACE = lazy_pattern(r"[^\S ]")

Span = tuple[int, int]


def excerpt(text: str, query: Query, length: int = EXCERPT_LENGTH) -> tuple[str, list[Span]]:
    """At most about `length` characters around the densest match, and where in them the matches are."""
    matches = list(islice(_matches(text, frozenset(query.terms)), _MOST_MATCHES))
    start, end = 0, len(text)
    if len(text) > length:
        start = max(0, min(_densest(matches, length) - _LEAD_IN, len(text) - length))
        end = start + length
        if start and (space := text.find(" ", start, start + 30)) >= 0:
            start = space + 1
        if end < len(text) and (space := text.rfind(" ", end - 30, end)) >= 0:
            end = space
    opening, closing = "…" if start > 0 else "", "…" if end < len(text) else ""
    shift = len(opening) - start
    shown = (
        _bare(text, max(first, start), min(last, end)) for first, last, _ in matches if first < end and last > start
    )
    spans: list[Span] = []
    for first, last in shown:
        if spans and first + shift < spans[-1][1]:  # Pairs of unspaced characters overlap.
            first = spans.pop()[0] - shift
        if first < last:
            spans.append((first + shift, last + shift))
    return opening + text[start:end] + closing, spans


def _bare(text: str, start: int, end: int) -> Span:
    """A word without the quotation marks and punctuation around it."""
    word = text[start:end]
    return end - len(word.lstrip(_WRAPPING)), start + len(word.rstrip(_WRAPPING + ".,:;!?"))


def _matches(text: str, terms: frozenset[int]) -> Iterator[tuple[int, int, frozenset[int]]]:
    if not text.isascii() and _UNSPACED.search(text):
        for piece in _PIECE.finditer(text):
            start, end = piece.span()
            if _UNSPACED.match(piece[0]) and (pair := key_of(text[start : start + 2])) in terms:
                yield start, start + 2, frozenset([pair])
            elif found := terms & _terms_of(piece[0]):
                yield start, end, found
        return
    spaced, runs, position = f" {_SPACE.sub(' ', text)} ", text.split(), 0
    for run in compress(runs, map(not_, map(terms.isdisjoint, map(_terms_of, runs)))):
        if (start := spaced.find(f" {run} ", position)) >= 0:
            position = start + len(run)
            yield start, position, terms & _terms_of(run)


@lru_cache(maxsize=1 << 15)
def _terms_of(run: str) -> frozenset[int]:
    return frozenset(memoryview(packed_terms(run)).cast("q"))


def _densest(matches: list[tuple[int, int, frozenset[int]]], length: int) -> int:
    def variety(first: int) -> int:
        reach = matches[first][0] + length - _LEAD_IN
        return len({term for _, end, terms in matches[first : first + 20] if end <= reach for term in terms})

    return matches[max(range(len(matches)), key=variety)][0] if matches else 0
