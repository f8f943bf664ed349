"""What was asked and concluded around an event."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row

from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.summaries import SHORTEST_OUTCOME
from reverie.sessions.titles import prompt_title
from reverie.store.schema.record import event_id, events, events_of

SHORTEST_REQUEST = 25  # A shorter message, such as "commit this", seldom says what the work is.
_MOST_MESSAGES = 150


class Turn(NamedTuple):
    asked: EventRow | None
    explained: EventRow | None  # What the agent said just before the event.
    concluded: EventRow | None


def turn_around(connection: Connection, session: Row[Any], sequence: int) -> Turn:
    place = _place_in_conversation(connection, session, sequence)
    before = list(messages(connection, session, place, backwards=True))
    prompts = [said for said in before if said.actor != "assistant" and prompt_title(said.text or "")]
    if not prompts:
        prompts = list(filter(is_request, messages(connection, session, [events.c.id > 0])))[:1]
    asked = next(filter(is_request, prompts), prompts[0] if prompts else None)
    explained = before[0] if before and is_outcome(before[0]) else None
    replies: list[EventRow] = []
    for said in messages(connection, session, [~condition for condition in place]):
        if said.actor != "assistant" and replies:
            break
        if said.actor == "assistant":
            replies.append(said)
    return Turn(asked, explained, next(filter(is_outcome, reversed(replies)), replies[-1] if replies else None))


def messages(
    connection: Connection, session: Row[Any], conditions: list[Any], *, backwards: bool = False
) -> Iterator[EventRow]:
    """The first or last messages of the main conversation that meet some conditions."""
    spoken = EVENT_ROWS.where(events_of(session.project_id, session.id), events.c.type == "message", *conditions)
    spoken = spoken.where(events.c.stream.is_(None), events.c.text.is_not(None))
    ordered = spoken.order_by(events.c.id.desc() if backwards else events.c.id).limit(_MOST_MESSAGES)
    return map(EventRow._make, connection.execute(ordered).all())


def is_request(said: EventRow) -> bool:
    return said.actor != "assistant" and len(prompt_title(said.text or "") or "") >= SHORTEST_REQUEST


def is_outcome(said: EventRow) -> bool:
    return said.actor == "assistant" and len(said.text or "") >= SHORTEST_OUTCOME


def _place_in_conversation(connection: Connection, session: Row[Any], sequence: int) -> list[Any]:
    """The condition for what came before an event. A subagent's events are numbered apart, so their time decides."""
    identifier = event_id(session.id, sequence)
    row = connection.execute(events.select().filter_by(project_id=session.project_id, id=identifier)).first()
    return [events.c.at <= row.at if row and row.stream else events.c.id <= identifier]
