"""Instants: always aware, always UTC."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from reverie.text.lazy_patterns import lazy_pattern

Clock = Callable[[], datetime]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY_MICROS = 86_400_000_000
_MICROSECOND = timedelta(microseconds=1)
_FIRST_MILLISECOND_STAMP = 1e11  # As seconds, this would be the year 5138.
_LONGEST_SPELLING = 100
_NUMBER = lazy_pattern(r"\d{9,19}(?:\.\d+)?")
_FULL_YEAR = lazy_pattern(r"(?<![\d+])\d{4}(?!\d)")
# In "GMT+0100 (Central European Time)" only the offset counts; dateutil would turn its sign around.
_AROUND_OFFSET = lazy_pattern(r"(?:GMT|UTC) ?(?=[+-]\d)|\([^()]*\)$|\[[^][]*\]$")
_UNLIKE_DATES = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001


class _UnclearError(ValueError):
    """A time that could mean more than one moment."""


def system_clock() -> datetime:
    return datetime.now(UTC)


def in_utc(moment: datetime) -> datetime:
    """A time without a zone is UTC, so that the machine's zone never changes a result."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_moment(written: str | float, unzoned: Callable[[datetime], datetime] = in_utc) -> datetime:
    """Read ISO 8601, a count since 1970, or any spelling that has one meaning. Raises ValueError.

    `unzoned` places a time that names no zone.
    """
    try:
        if not isinstance(written, str):
            return _since_epoch(written)
        text = written.strip()
        if _NUMBER.fullmatch(text):
            return _since_epoch(float(text))
        try:
            read = datetime.fromisoformat(text)
        except ValueError:
            read = _spelled(text)
        return read.astimezone(UTC) if read.tzinfo else unzoned(read)
    except (ValueError, ArithmeticError) as error:
        fault = str(error) if isinstance(error, _UnclearError) else "is not a time"
        raise ValueError(f"{str(written)[:40]!r} {fault}; write it like 2026-03-01T09:00:00Z") from None


def _since_epoch(count: float) -> datetime:
    """Seconds, or milli-, micro- or nanoseconds, told apart by their size."""
    for _ in range(3):
        count = count / 1000 if count >= _FIRST_MILLISECOND_STAMP else count
    return EPOCH + timedelta(seconds=count)


def _spelled(text: str) -> datetime:
    from dateutil.parser import parse

    if len(text) > _LONGEST_SPELLING or not _FULL_YEAR.search(text):
        raise ValueError(text)
    text = _AROUND_OFFSET.sub(" ", text).strip()
    first, second = (parse(text, default=default, tzinfos=_zone) for default in _UNLIKE_DATES)
    if first != second or f"{first.year:04}" not in text:  # Part of the date was left out.
        raise ValueError(text)
    if not _FULL_YEAR.match(text) and parse(text, dayfirst=True, tzinfos=_zone) != first:
        raise _UnclearError("is ambiguous: the day or the month could come first")
    return first


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise _UnclearError("is ambiguous: zones share their abbreviations")
    return None if offset is None else timezone(timedelta(seconds=offset))


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=micros)


def seconds_to_wait(retry_after: str, now: datetime) -> float:
    """What HTTP's `Retry-After` asks for, as a number or as a date. It is 0 if that cannot be read."""
    from email.utils import parsedate_to_datetime

    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        return max((in_utc(parsedate_to_datetime(retry_after)) - now).total_seconds(), 0)
    except (ValueError, OverflowError):
        return 0
