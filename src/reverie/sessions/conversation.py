"""Paging through only what was said in a session."""

from typing import Any

from sqlalchemy import Connection, Row, select

from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.store.schema.record import event_id, events, events_of, split_event_id

_SAID = (events.c.type == "message") & events.c.stream.is_(None)


def said_after(connection: Connection, session: Row[Any], after: int, limit: int) -> list[EventRow]:
    """The main conversation's messages past a sequence number."""
    query = EVENT_ROWS.where(events_of(session.project_id, session.id, after), _SAID).order_by(events.c.id)
    return list(map(EventRow._make, connection.execute(query.limit(limit))))


def start_around(connection: Connection, session: Row[Any], sequence: int, before: int) -> int | None:
    """Where a page starts that has some messages before one. It is None if that event is no such message."""
    centre = event_id(session.id, sequence)
    query = select(events.c.id).where(events_of(session.project_id, session.id), _SAID, events.c.id <= centre)
    found = connection.scalars(query.order_by(events.c.id.desc()).limit(before + 1)).all()
    return split_event_id(found[-1])[1] - 1 if found and found[0] == centre else None
