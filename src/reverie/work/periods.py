"""Recognising a question that asks only what was done on some days."""

import re
from datetime import date, timedelta

from reverie.text.dates import Days, named_days, relative_days

_QUESTION = re.compile(
    r"(?:what (?:did|have|had|was|were) (?:I|we|you) (?:been )?"
    r"(?:do|done|doing|get done|work(?:ed|ing)? on|ship(?:ped)?|change[d]?|build|built)"
    r"|what (?:happened|changed|(?:was|got) done)|(?:summari[sz]e|recap|summary of|recap of)(?: (?:my|our|the) work)?)"
    r"(?: here)? (?P<when>[\w ,-]{3,30}?)[?.! ]*",
    re.IGNORECASE,
)
_CALENDAR = re.compile(r"(?:on|in|during) (?:the )?(?:\d\w{0,3} (?:of )?)?[\w-]+(?:,? \d\w{0,3}){0,2}")


def period_asked(question: str, today: date) -> Days | None:
    """None for a question that also has a subject, such as "what did we do about the cart last week?"."""
    asked = _QUESTION.fullmatch(question[:200])
    if asked is None:
        return None
    when = asked["when"].lower()
    if when == "this week":
        return Days(today - timedelta(today.weekday()), today)
    if when == "this month":
        return Days(today.replace(day=1), today)
    if _CALENDAR.fullmatch(when):
        return named_days(when, today)
    return dict(relative_days(when, today)).get(when)
