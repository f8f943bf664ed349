"""Where a secret or a private tag may lie. Quick patterns find the places, and slow rules then judge only those."""

from functools import cache
from typing import Any, NamedTuple

from reverie.privacy.named_secrets import suspect_names
from reverie.privacy.nearby_secrets import SUSPECT_UNNAMED, neighbours_in_json, neighbours_in_text
from reverie.privacy.patterns import compiled
from reverie.privacy.private_spans import ENCODED_TAG
from reverie.privacy.tokens import suspect_tokens, token_clues

Span = tuple[int, int]


class Clues(NamedTuple):
    """What each of the `clue_patterns` matches in one JSON record."""

    shapes: list[Span]  # A private tag is one of these.
    names: list[Span]
    neighbours: list[Span]


def clue_patterns() -> tuple[Any, Any, Any]:
    """Together they match whatever masking might change in JSON. Joined, their automata outgrow the CPU's cache."""
    return _shapes(), _names(), neighbours_in_json()


def clue_groups() -> list[list[str]]:
    """For each of the `clue_patterns`, pieces small enough for Hyperscan that together match all that it does."""
    return [[ENCODED_TAG, SUSPECT_UNNAMED, *token_clues()], [suspect_names()], [neighbours_in_json().pattern.decode()]]


def clues_in(record: bytes) -> Clues:
    return Clues(*([match.span() for match in pattern.finditer(record)] for pattern in clue_patterns()))


def may_hold_secret(content: bytes) -> bool:
    return any(pattern.search(content) for pattern in (_shapes(), _names(), neighbours_in_text()))


@cache
def _shapes() -> Any:
    return compiled(f"{ENCODED_TAG}|{suspect_tokens()}|{SUSPECT_UNNAMED}", captures=False)


@cache
def _names() -> Any:
    return compiled(suspect_names(), captures=False)
