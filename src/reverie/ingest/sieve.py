"""A first pass for a large import. Hyperscan reads faster than RE2, but takes half a second to compile."""

from collections.abc import Sequence
from typing import Any

import hyperscan


class Sieve:
    """It says which records a group of patterns matches, and not where."""

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        self._groups = len(groups)
        self._database = hyperscan.Database()
        self._database.compile(
            expressions=[pattern.encode() for group in groups for pattern in group],
            ids=[number for number, group in enumerate(groups) for _ in group],
            flags=hyperscan.HS_FLAG_SINGLEMATCH,
        )

    def matching(self, records: Sequence[bytes]) -> list[list[int]]:
        """For each group, the places of the records that it matches."""
        places: list[list[int]] = [[] for _ in range(self._groups)]

        def note(group: int, _start: int, _end: int, _flags: int, place: Any) -> None:
            places[group].append(place)

        for place, record in enumerate(records):
            self._database.scan(record, note, context=place)
        return places
