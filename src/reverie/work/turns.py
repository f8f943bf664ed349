"""What was asked and concluded around an event."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row

from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.reading.conversation import line_order
from reverie.sessions.summaries import SHORTEST_OUTCOME
from reverie.sessions.titles import SHORTEST_REQUEST, prompt_title
from reverie.store.schema.record import event_id, events, events_of
from reverie.text.gists import report
from reverie.text.lazy_patterns import lazy_pattern

_LONGEST_ERRAND = 80
_ERRAND = lazy_pattern(  # Such a prompt moves the work along, and an earlier one says what the work is.
    r"(?:please |now |then )?(?:yes|yeah|yep|ok(?:ay)?|sure|go ahead|(?:looks|sounds) good|lgtm|continue|proceed"
    r"|commit|push|(?:create|open|make) (?:a |the )?(?:pr|pull request))\b",
    re.IGNORECASE,
)
_MOST_MESSAGES = 150
_MOST_EXPLAINING = 4


class Turn(NamedTuple):
    asked: EventRow | None
    explained: EventRow | None  # What the agent said just before the event.
    concluded: EventRow | None


def turn_around(connection: Connection, session: Row[Any], sequence: int) -> Turn:
    is_before = _before_event(connection, session, sequence)
    before = list(messages(connection, session, [is_before], backwards=True))
    prompts = [said for said in before if said.actor != "assistant" and prompt_title(said.text or "")]
    if not any(is_request(said) and said.actor == "user" for said in prompts):
        # A long turn may have begun before the messages that were read.
        earlier = messages(connection, session, [is_before, events.c.actor != "assistant"], backwards=True)
        prompts += filter(is_request, earlier)
    # Other agents report to this one in messages that look like prompts.
    requests = sorted(filter(is_request, prompts), key=lambda said: said.actor != "user")
    asked = next(iter(requests or prompts), None)
    since_asked = [said for said in before if asked is None or said.id > asked.id]
    explained = next(filter(is_outcome, since_asked[:_MOST_EXPLAINING]), None)
    replies: list[EventRow] = []
    for said in messages(connection, session, [~is_before]):
        if said.actor == "user" and replies:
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
    order = [column.desc() if backwards else column for column in line_order(connection, session)]
    ordered = spoken.order_by(*order).limit(_MOST_MESSAGES)
    return map(EventRow._make, connection.execute(ordered).all())


def is_request(said: EventRow) -> bool:
    text = said.text or ""
    is_errand = len(text) <= _LONGEST_ERRAND and _ERRAND.match(text)
    return said.actor != "assistant" and not is_errand and len(prompt_title(text) or "") >= SHORTEST_REQUEST


def is_outcome(said: EventRow) -> bool:
    return said.actor == "assistant" and len(report(said.text or "", 1000)) >= SHORTEST_OUTCOME


def _before_event(connection: Connection, session: Row[Any], sequence: int) -> ColumnElement[bool]:
    """The condition for what came before an event. A subagent's events are numbered apart, so their time decides."""
    identifier = event_id(session.id, sequence)
    row = connection.execute(events.select().filter_by(project_id=session.project_id, id=identifier)).first()
    return events.c.at <= row.at if row and row.stream else events.c.id <= identifier
