"""`[storage]`: how long the record is kept."""

import re
from datetime import timedelta
from typing import Any

from reverie.config.sections import Section

_OFF = (-1, "-1", "")
_LONGEST = timedelta(days=36_500)
_UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_PART = r"([0-9]+(?:\.[0-9]+)?)(ms|us|µs|ns|h|m|s)"
_DAYS = r"([0-9]+)(d)"


class RetentionSettings(Section, frozen=True):
    """When idle sessions expire. Either setting works alone.

    A duration is whole days (`"30d"`), or hours, minutes and seconds (`"1h30m"`), up to `"36500d"`. `-1` is off.
    """

    # Any type loads, so that every wrong value gets the one message that says what is right.
    metadata_only_after: Any = -1
    """When a session's text is removed."""
    retire_after: Any = -1
    """When the rest of it is removed. It may not be the shorter of the two."""

    def __post_init__(self) -> None:
        reduce, retire = self.reduce_when_idle, self.retire_when_idle
        if reduce and retire and retire < reduce:
            raise ValueError("`storage.retention.retire_after` must be at least as long as `metadata_only_after`")

    @property
    def reduce_when_idle(self) -> timedelta | None:
        return _duration("metadata_only_after", self.metadata_only_after)

    @property
    def retire_when_idle(self) -> timedelta | None:
        return _duration("retire_after", self.retire_after)


def _duration(key: str, written: object) -> timedelta | None:
    if written in _OFF:
        return None
    if isinstance(written, str) and re.fullmatch(f"{_DAYS}|(?:{_PART})+", written):
        parts = re.findall(_DAYS if written.endswith("d") else _PART, written)
        seconds = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
        if seconds <= _LONGEST.total_seconds() and timedelta(seconds=seconds):
            return timedelta(seconds=seconds)
    raise ValueError(
        f'`storage.retention.{key}` must be -1 for off, whole days such as "30d", or a duration such as "1h30m", '
        f"above zero and at most {_LONGEST.days}d; it is {written!r}"
    )


class StorageSettings(Section, frozen=True):
    retention: RetentionSettings = RetentionSettings()
