"""A session's title."""

import re
from collections.abc import Iterable

from reverie.sessions.events import EventRow
from reverie.sources.entries import Event
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.sentences import sentences

SHORTEST_REQUEST = 25  # A shorter message, such as "commit this", seldom says what the work is.
_TITLE_LENGTH = 100
_READ_CHARACTERS = 8000
_PLAN_OPENING = lazy_pattern(
    r"(?:please )?(?:implement|execute) (?:the following|this) plan\b[^\n]{0,20}$", re.IGNORECASE
)
_LEADING_ELEMENT = lazy_pattern(r"\s*<([a-z]+[_-][\w-]+)[^>]*>.*?</\1>", re.DOTALL)
_LABEL = lazy_pattern(r"^#+\s*(?:(?:implementation )?plan\s*[:—–-]\s*)?", re.IGNORECASE)
_BARE_HEADING = lazy_pattern(
    r"#+\s*(?:(?:implementation )?plan|context|summary|overview|goal|task)\W*$|[-=]{3,}[\w ]{0,40}[-=]{3,}$",
    re.IGNORECASE,
)
_SMALL_TALK = frozenset(
    "hi hello hey hiya yo there claude codex gemini good morning afternoon evening thanks thank you ok okay yes yeah y "
    "no n please continue resume go on ahead proceed do it test testing ping are how again sure clear exit quit "
    "你好 继续 繼續".split()
)


def shortened(text: str) -> str:
    """The text's start, in whole words unless one is very long. No mark follows: erasure finds it by its words."""
    line = " ".join(text[: _TITLE_LENGTH * 4].split())
    if len(line) <= _TITLE_LENGTH:
        return line
    end = line.rfind(" ", _TITLE_LENGTH // 2, _TITLE_LENGTH + 1)
    return line[: end if end > 0 else _TITLE_LENGTH]


def prompt_title(prompt: str) -> str | None:
    """The start of what a prompt asks for, or None if it is only a greeting or a nudge."""
    request = _request_in(prompt)
    title = shortened(request)
    whole = " ".join(sentences(title)[:-1]) if len(request) > _TITLE_LENGTH else ""
    return (whole if len(whole) >= _TITLE_LENGTH // 2 else title) or None


def cuts_short(title: str, prompt: str) -> bool:
    """Whether a title is a prompt's, and stops where its length ran out."""
    request = " ".join(_request_in(prompt).split())
    return title == shortened(request) and title != request


def _request_in(prompt: str) -> str:
    """A plan is called by its heading."""
    text = prompt[:_READ_CHARACTERS]
    while element := _LEADING_ELEMENT.match(text):
        text = text[element.end() :]
    lines = [line.strip().removesuffix("\\") for line in text.splitlines() if line.strip()]
    while lines and (_is_small_talk(lines[0]) or _PLAN_OPENING.match(lines[0]) or _BARE_HEADING.match(lines[0])):
        del lines[0]
    if not lines:
        return ""
    return _LABEL.sub("", lines[0]) if lines[0].startswith("#") else " ".join(lines)


def _is_small_talk(line: str) -> bool:
    return _SMALL_TALK.issuperset(re.findall(r"\w+", line.casefold()))


def next_title(title: str | None, given: str | None, events: Iterable[Event | EventRow]) -> str | None:
    """The title after one more line: the one that the line gives, or else the first real request."""
    if given:
        title = shortened(given) or title
    if title is None:
        said = (event.text for event in events if event.type == "message" and event.actor in ("user", "agent"))
        return next(filter(None, (prompt_title(text) for text in said if text)), None)
    return title
