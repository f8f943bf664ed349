"""Arguments that several operations share."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Any

from msgspec import Meta

from reverie.errors import ReverieError
from reverie.moments import parse_moment
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.periods import days_meant
from reverie.zones import day_end, day_start, from_local, local_day

LONGEST_QUERY = 100_000
MOST_ROWS = 10_000

ProjectName = Annotated[str | None, Meta(description="A project's name.")]
AllProjects = Annotated[bool, Meta(description="Look in every project.")]
Cursor = Annotated[str | None, Meta(description="The `next` of the page before.")]
Limit = Annotated[int, Meta(ge=1, le=MOST_ROWS)]
When = Annotated[Any, Meta(description="A date, time, yesterday or 7d.", extra_json_schema={"type": "string"})]

_TIME_OF_DAY = lazy_pattern(r"\d:\d|\dT\d|\d ?[ap]m\b|\d{9}", re.IGNORECASE)
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}


def moment(name: str, written: When, *, end_of_day: bool = False) -> datetime | None:
    """A `When` argument in UTC. A bare date is the first instant of the local day, or with `end_of_day` its last."""
    if written is None:
        return None
    try:
        parsed = parse_moment(str(written), from_local)
    except ValueError as error:
        raise ReverieError("invalid_argument", f"`{name}`: {error}, 2026-03-01 or 7d.") from None
    return day_end(local_day(parsed)) if end_of_day and not _TIME_OF_DAY.search(str(written)) else parsed


def moment_ago(written: When, now: datetime, *, end_of_day: bool) -> datetime | None:
    """What "12h", "7d", "2w" or a phrase such as "last week" means. None for anything else."""
    text = str(written).strip().lower()
    if length := re.fullmatch(r"([0-9]{1,4})([hdw])", text):
        return now - timedelta(hours=int(length[1]) * _HOURS[length[2]])
    if days := days_meant(text, local_day(now)):
        return day_end(days.last) if end_of_day else day_start(days.first)
    return None
