"""Telling, in one pass over many records, the few that may need masking or mending from the plain ones."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from reverie.privacy.clues import Clues, Span, clue_patterns
from reverie.privacy.patterns import compiled
from reverie.sources.records import SUSPECT_ESCAPE


def suspects_among(records: Sequence[bytes]) -> dict[int, Clues]:
    """The records that `mask_record` or `storable` might change, by their places. The pass lets other threads run."""
    joined = b"\n".join(records)
    starts = [0, *accumulate(len(record) + 1 for record in records)]
    suspects: defaultdict[int, Clues] = defaultdict(lambda: Clues([], [], []))
    for number, pattern in enumerate(clue_patterns()):
        for place, spans in _matches(pattern, joined, starts):
            suspects[place][number].extend(spans)
    for place, _ in _matches(_suspect_escape(), joined, starts):
        suspects.setdefault(place, Clues([], [], []))
    return dict(suspects)


def _matches(pattern: Any, joined: bytes, starts: Sequence[int]) -> Iterator[tuple[int, list[Span]]]:
    """The place of each record that the pattern matches, and the matches within it."""
    position = 0
    while first := pattern.search(joined, position):
        place = bisect_right(starts, first.start() + 1) - 1  # A match may begin with the line break before its record.
        start, position = starts[place], starts[place + 1] - 1
        spans = (match.span() for match in pattern.finditer(joined, first.start(), position))
        yield place, [(max(left - start, 0), right - start) for left, right in spans]


@cache
def _suspect_escape() -> Any:
    return compiled(SUSPECT_ESCAPE)
