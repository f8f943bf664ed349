"""A session's title."""

from collections.abc import Iterable

from reverie.sessions.events import EventRow
from reverie.sources.entries import Event

_TITLE_LENGTH = 100


def _shortened(text: str) -> str:
    """The text's start, in whole words unless one is very long. No mark follows: erasure finds it by its words."""
    line = " ".join(text[: _TITLE_LENGTH * 4].split())
    if len(line) <= _TITLE_LENGTH:
        return line
    end = line.rfind(" ", _TITLE_LENGTH // 2, _TITLE_LENGTH + 1)
    return line[: end if end > 0 else _TITLE_LENGTH]


def next_title(title: str | None, given: str | None, events: Iterable[Event | EventRow]) -> str | None:
    """The title after one more line: the one that the line gives, or else the opening of the first prompt."""
    if given:
        title = _shortened(given) or title
    if title is None:
        said = (event.text for event in events if event.type == "message" and event.actor in ("user", "agent"))
        return next((_shortened(text) for text in said if text), None)
    return title
