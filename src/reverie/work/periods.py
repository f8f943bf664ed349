"""The days that a caller asks about."""

import re
from datetime import date, timedelta

from reverie.text.dates import WEEKDAYS, Days, named_days, one_day, relative_days
from reverie.text.lazy_patterns import lazy_pattern

_QUESTION = lazy_pattern(
    r"(?:what (?:did|have|had|was|were) (?:I|we|you) (?:been )?"
    r"(?:do|done|doing|get done|work(?:ed|ing)? on|ship(?:ped)?|change[d]?|build|built)"
    r"|what (?:happened|changed|(?:was|got) done)|(?:summari[sz]e|recap|summary of|recap of)(?: (?:my|our|the) work)?)"
    r"(?: here)? (?P<when>[\w ,-]{3,30}?)[?.! ]*",
    re.IGNORECASE,
)
_CALENDAR = lazy_pattern(r"(?:on|in|during) (?:the )?(?:\d\w{0,3} (?:of )?)?[\w-]+(?:,? \d\w{0,3}){0,2}")


def period_asked(question: str, today: date) -> Days | None:
    """None for a question that also has a subject, such as "what did we do about the cart last week?"."""
    asked = _QUESTION.fullmatch(question[:200])
    if asked is None:
        return None
    when = asked["when"].lower()
    return days_meant(when, today) or (named_days(when, today) if _CALENDAR.fullmatch(when) else None)


def days_meant(phrase: str, today: date) -> Days | None:
    """The days of a whole phrase such as "yesterday", "this week" or "monday"."""
    if phrase == "this week":
        return Days(today - timedelta(today.weekday()), today)
    if phrase == "this month":
        return Days(today.replace(day=1), today)
    if (weekday := phrase.removeprefix("on ")) in WEEKDAYS:
        return one_day(today - timedelta((today.weekday() - WEEKDAYS.index(weekday)) % 7))
    return dict(relative_days(phrase, today)).get(phrase)
