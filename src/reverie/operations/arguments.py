"""Arguments that several operations share."""

import re
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any

from msgspec import Meta

from reverie.errors import ReverieError
from reverie.moments import parse_moment
from reverie.text.dates import relative_days

LONGEST_QUERY = 100_000
MOST_ROWS = 10_000

ProjectName = Annotated[str | None, Meta(description="A project's name.")]
AllProjects = Annotated[bool, Meta(description="Look in every project.")]
Cursor = Annotated[str | None, Meta(description="The `next` of the page before.")]
Limit = Annotated[int, Meta(ge=1, le=MOST_ROWS)]
When = Annotated[Any, Meta(description="ISO 8601 date or time.", extra_json_schema={"type": "string"})]

_DATE_LENGTH = len("2026-03-01")
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}


def moment(name: str, written: When, *, end_of_day: bool = False) -> datetime | None:
    """A `When` argument in UTC. A bare date is its first instant, or with `end_of_day` its last."""
    if written is None:
        return None
    try:
        parsed = parse_moment(str(written))
    except ValueError as error:
        raise ReverieError("invalid_argument", f"`{name}`: {error}.") from None
    whole_day = end_of_day and len(str(written).strip()) <= _DATE_LENGTH
    return datetime.combine(parsed.date(), time.max, parsed.tzinfo) if whole_day else parsed


def moment_ago(written: When, now: datetime, *, end_of_day: bool) -> datetime | None:
    """What "12h", "7d", "2w" or a phrase such as "last week" means. None for anything else."""
    text = str(written).strip().lower()
    if length := re.fullmatch(r"([0-9]{1,4})([hdw])", text):
        return now - timedelta(hours=int(length[1]) * _HOURS[length[2]])
    if days := dict(relative_days(text, now.date())).get(text):
        return datetime.combine(days.last, time.max, UTC) if end_of_day else datetime.combine(days.first, time.min, UTC)
    return None
