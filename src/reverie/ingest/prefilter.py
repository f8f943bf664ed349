"""Telling, in one pass over many records, the few that need masking or mending from the plain ones."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from reverie.privacy.clues import Clues, Span, clue_groups, clue_patterns
from reverie.privacy.patterns import compiled
from reverie.privacy.private_spans import has_tag
from reverie.privacy.secrets import Masker
from reverie.sources.escapes import SUSPECT_ESCAPE, storable

if TYPE_CHECKING:
    from reverie.ingest.sieve import Sieve


def suspects_among(records: Sequence[bytes], *, sieved: bool = False) -> set[int]:
    """The places of the records that `mask_record` or `storable` would change, or that are not one line of UTF-8."""
    patterns = (*clue_patterns(), _suspect_escape())
    searched = _sieve().matching(records) if sieved else [range(len(records))] * len(patterns)
    *found, escaped = (_matches(pattern, records, places) for pattern, places in zip(patterns, searched, strict=True))
    clues = {place: Clues(*(spans.get(place, []) for spans in found)) for place in set().union(*found)}
    return {
        *(place for place in clues if _needs_masking(records[place], clues[place])),
        *(place for place in escaped if storable(records[place]) != records[place]),
        *(place for place, record in enumerate(records) if not _is_line(record)),
    }


def _needs_masking(record: bytes, clues: Clues) -> bool:
    try:
        return (bool(clues.shapes) and has_tag(record)) or Masker().record(record, clues) != record
    except (ValueError, RecursionError, MemoryError):  # Parsing meets it again, and reports it with the record's line.
        return True


def _is_line(record: bytes) -> bool:
    try:
        return b"\n" not in record and (record.isascii() or bool(record.decode()))
    except (UnicodeDecodeError, MemoryError):
        return False


def _matches(pattern: Any, records: Sequence[bytes], places: Sequence[int]) -> dict[int, list[Span]]:
    """The matches in each record at those places that has any. One search of many records is quicker than many."""
    joined = b"\n".join([records[place] for place in places])
    starts = [0, *accumulate(len(records[place]) + 1 for place in places)]
    found, position = {}, 0
    while first := pattern.search(joined, position):
        index = bisect_right(starts, first.start() + 1) - 1  # A match may begin with the line break before its record.
        start, position = starts[index], starts[index + 1] - 1
        spans = (match.span() for match in pattern.finditer(joined, first.start(), position))
        found[places[index]] = [(max(left - start, 0), right - start) for left, right in spans]
    return found


@cache
def _sieve() -> "Sieve":
    from reverie.ingest.sieve import Sieve

    return Sieve([*clue_groups(), [SUSPECT_ESCAPE]])


@cache
def _suspect_escape() -> Any:
    return compiled(SUSPECT_ESCAPE)
