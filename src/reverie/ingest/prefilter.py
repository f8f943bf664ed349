"""Telling, in one pass over many records, the few that may need masking or mending from the plain ones."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from reverie.privacy.nearby_secrets import neighbours_in_json
from reverie.privacy.patterns import compiled
from reverie.privacy.secrets import suspect_pattern
from reverie.sources.records import SUSPECT_ESCAPE


def suspects_among(records: Sequence[bytes]) -> set[int]:
    """The places of the records that `mask_record` or `storable` might change. The pass lets other threads run."""
    joined = b"\n".join(records)
    ends = list(accumulate(len(record) + 1 for record in records))
    suspects = set()
    for pattern in (suspect_pattern(), neighbours_in_json(), _suspect_escape()):
        start = 0
        while match := pattern.search(joined, start):
            # A match may begin with the line break before its record.
            suspects.add(place := bisect_right(ends, match.start() + 1))
            start = ends[place] - 1
    return suspects


@cache
def _suspect_escape() -> Any:
    return compiled(SUSPECT_ESCAPE)
