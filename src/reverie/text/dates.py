"""Dates as people write them. "Yesterday" counts from when it was said, not from when it was imported."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from reverie.text.lazy_patterns import lazy_pattern

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_ORDINAL = r"(?:st|nd|rd|th)?\b"
_NAMED = lazy_pattern(
    r"\b(?P<iso>\d{4}-\d\d-\d\d)\b"
    rf"|\b(?P<lead>(?:in|during|of|early|late|mid)[ -])?(?:(?P<before>\d\d?){_ORDINAL} (?:of )?)?(?P<month>{_MONTH})\b"
    rf"(?: (?P<after>\d\d?){_ORDINAL})?(?:,? ?(?P<year>\d{{4}})\b)?"
    r"|\b(?:in|during) (?P<only_year>(?:19|20)\d\d)\b(?!-)",
    re.IGNORECASE,
)
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_RELATIVE = lazy_pattern(
    rf"\b(?:yesterday|last night|today|tomorrow|last (?:week|month|year|{'|'.join(WEEKDAYS)})"
    rf"|(?:\d\d?|{'|'.join(_COUNTS)}) (?:day|week)s? ago)\b"
)
_DAYS_BACK = {"yesterday": 1, "last night": 1, "today": 0, "tomorrow": -1}


class Days(NamedTuple):
    first: date
    last: date

    def overlaps(self, other: "Days") -> bool:
        return self.first <= other.last and other.first <= self.last

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}/{self.last}"


def one_day(day: date) -> Days:
    return Days(day, day)


def named_days(text: str, latest: date) -> Days | None:
    """The first calendar date, month or year in the text. Without a year, it is the last such up to `latest`."""
    for match in _NAMED.finditer(text):
        with suppress(ValueError, OverflowError):
            if match["iso"]:
                return one_day(date.fromisoformat(match["iso"]))
            if match["only_year"]:
                return _year(int(match["only_year"]))
            day_number = int(match["before"] or match["after"] or 0)
            if day_number or match["year"] or match["lead"]:  # A bare "may" or "march" is a verb.
                month = _MONTHS.index(match["month"][:3].lower()) + 1
                is_still_to_come = (month, day_number) > (latest.month, latest.day)
                implied_year = latest.year - 1 if is_still_to_come else latest.year
                year = int(match["year"] or implied_year)
                return one_day(date(year, month, day_number)) if day_number else _month(year, month)
    return None


def relative_days(text: str, said_on: date) -> Iterator[tuple[str, Days]]:
    """Each phrase such as "last week", with the days that it meant."""
    for phrase in dict.fromkeys(_RELATIVE.findall(text.lower())):
        with suppress(ValueError, OverflowError):
            yield phrase, _resolve(phrase, said_on)


def _resolve(phrase: str, today: date) -> Days:
    words = phrase.split()
    if phrase in _DAYS_BACK:
        back = _DAYS_BACK[phrase]
    elif words[-1] == "ago":
        back = (_COUNTS.get(words[0]) or int(words[0])) * (7 if words[1].startswith("week") else 1)
    elif words[1] in WEEKDAYS:
        back = (today.weekday() - WEEKDAYS.index(words[1]) - 1) % 7 + 1
    elif words[1] == "week":
        monday = today - timedelta(today.weekday() + 7)
        return Days(monday, monday + timedelta(6))
    elif words[1] == "month":
        end = today.replace(day=1) - timedelta(1)
        return _month(end.year, end.month)
    else:
        return _year(today.year - 1)
    return one_day(today - timedelta(back))


def _month(year: int, month: int) -> Days:
    return Days(date(year, month, 1), date(year + month // 12, month % 12 + 1, 1) - timedelta(1))


def _year(year: int) -> Days:
    return Days(date(year, 1, 1), date(year, 12, 31))
