"""The caller's time zone. Instants are stored in UTC, and a day is the caller's local day.

The zone is this machine's unless a call names another. The dispatcher sets it for the length of each call.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

from reverie.errors import ReverieError

_OFFSET = r"([+-])([01][0-9]|2[0-3]):([0-5][0-9])"
_named: ContextVar[str | None] = ContextVar("zone", default=None)


@contextmanager
def in_zone(name: object) -> Iterator[None]:
    """Make an IANA name, or an offset such as +05:30, the caller's zone. None changes nothing."""
    if name is not None and not (isinstance(name, str) and _zone_named(name)):
        raise ReverieError("invalid_argument", "`timezone` must be a name such as America/Los_Angeles, or like +05:30.")
    token = _named.set(_named.get() if name is None else str(name))
    try:
        yield
    finally:
        _named.reset(token)


def zone_name() -> str:
    """The caller's zone, as another machine can read it. A zone without a name is given as today's offset."""
    import tzlocal

    name = _named.get() or os.environ.get("TZ")
    if name is None:
        with suppress(LookupError, OSError, ValueError):
            name = tzlocal.get_localzone_name()
    if name and _zone_named(name := name.removeprefix(":")):
        return name
    offset = f"{local_time(datetime.now(UTC)):%z}"
    return f"{offset[:3]}:{offset[3:5]}"


def local_time(moment: datetime) -> datetime:
    """The moment on the caller's clock."""
    try:
        return moment.astimezone(_zone())
    except (OverflowError, OSError, ValueError):  # The calendar ends there, or Windows has no rule before 1970.
        return moment


def local_day(moment: datetime) -> date:
    return local_time(moment).date()


def from_local(reading: datetime) -> datetime:
    """A reading of the caller's clock, in UTC."""
    try:
        return reading.replace(tzinfo=_zone()).astimezone(UTC)
    except (OverflowError, OSError, ValueError):  # As in `local_time`.
        return reading.replace(tzinfo=UTC)


def day_start(day: date) -> datetime:
    return from_local(datetime.combine(day, time.min))


def day_end(day: date) -> datetime:
    """The day's last instant. Where clocks go back at midnight, its last hour comes twice."""
    last = datetime.combine(day, time.max)
    return last.replace(tzinfo=UTC) if day == date.max else day_start(day + timedelta(1)) - timedelta.resolution


def offset_changes(first: datetime, last: datetime) -> list[tuple[datetime, timedelta]]:
    """The offset from UTC at `first`, then each later one up to `last`, with the second at which it begins."""
    at = first.replace(microsecond=0)
    changes = [(at, _offset(at))]
    while at < last:
        before, at = at, at + timedelta(weeks=1)
        if _offset(at) == changes[-1][1]:
            continue
        while (seconds := int((at - before).total_seconds())) > 1:
            middle = before + timedelta(seconds=seconds // 2)
            before, at = (middle, at) if _offset(middle) == changes[-1][1] else (before, middle)
        changes.append((at, _offset(at)))
    return changes


def _offset(moment: datetime) -> timedelta:
    return local_time(moment).utcoffset() or timedelta(0)


def _zone() -> tzinfo | None:
    """None stands for the system's own rules. `TZ` is read here because Windows does not know its names."""
    name = _named.get() or os.environ.get("TZ")
    return _zone_named(name) if name else None


@lru_cache(maxsize=64)
def _zone_named(name: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    if offset := re.fullmatch(_OFFSET, name):
        length = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(-length if offset[1] == "-" else length)
    try:
        return ZoneInfo(name)
    except (LookupError, OSError, ValueError, TypeError, RecursionError):
        return None
