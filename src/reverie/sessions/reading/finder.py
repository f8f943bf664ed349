"""Finding characters in one session. It reads every event whole, since the index leaves out bulk tool output."""

import re
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Row

from reverie.sessions.reading.queries import FullTexts
from reverie.sessions.reading.tool_arguments import readable_arguments
from reverie.sessions.skeletons import session_events
from reverie.store.schema.record import split_event_id
from reverie.text.literals import caseless_pattern

_CONTEXT = 60  # Characters on each side of a match.


class Occurrence(Struct):
    sequence: int
    type: str
    text: str  # The event's first match, with a little on each side.


class Occurrences(Struct):
    events: list[Occurrence]
    total: int


def find_occurrences(connection: Connection, session: Row[Any], typed: str, limit: int) -> Occurrences:
    pattern = re.compile(caseless_pattern(typed))
    texts = FullTexts(connection, session)
    found = Occurrences([], 0)
    for event in session_events(connection, session):
        text = texts.of(event) or ""
        if event.type == "tool_call":
            text = readable_arguments(text)
        if match := pattern.search(text):
            found.total += 1
            if found.total <= limit:
                around = text[max(match.start() - _CONTEXT, 0) : match.end() + _CONTEXT]
                found.events.append(Occurrence(split_event_id(event.id)[1], event.type, around))
    return found
