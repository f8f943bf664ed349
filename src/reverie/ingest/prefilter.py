"""Telling, in one pass over many records, the few that need masking or mending from the plain ones."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from reverie.privacy.clues import Clues, Span, clue_patterns
from reverie.privacy.patterns import compiled
from reverie.privacy.private_spans import has_tag
from reverie.privacy.secrets import Masker
from reverie.sources.records import SUSPECT_ESCAPE, storable


def suspects_among(records: Sequence[bytes]) -> set[int]:
    """The places of the records that `mask_record` or `storable` would change, or that are not one line of UTF-8."""
    joined = b"\n".join(records)
    starts = [0, *accumulate(len(record) + 1 for record in records)]
    clues: defaultdict[int, Clues] = defaultdict(lambda: Clues([], [], []))
    for number, pattern in enumerate(clue_patterns()):
        for place, spans in _matches(pattern, joined, starts):
            clues[place][number].extend(spans)
    return {
        *(place for place, found in clues.items() if _needs_masking(records[place], found)),
        *(place for place, _ in _matches(_suspect_escape(), joined, starts) if _needs_mending(records[place])),
        *(place for place, record in enumerate(records) if not _is_line(record)),
    }


def _needs_masking(record: bytes, clues: Clues) -> bool:
    try:
        return (bool(clues.shapes) and has_tag(record)) or Masker().record(record, clues) != record
    except (ValueError, RecursionError, MemoryError):  # Parsing meets it again, and reports it with the record's line.
        return True


def _needs_mending(record: bytes) -> bool:
    return storable(record) != record


def _is_line(record: bytes) -> bool:
    try:
        return b"\n" not in record and (record.isascii() or bool(record.decode()))
    except (UnicodeDecodeError, MemoryError):
        return False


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
