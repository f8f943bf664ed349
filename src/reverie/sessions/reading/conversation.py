"""Paging through a session's events in the order in which they happened.

That is the order of their sequence numbers, except where an upgrade found an event that an older parser had missed:
such an event has the next free number, and belongs where its line is.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from sqlalchemy import Column, Connection, Row, select

from reverie.sessions.derivations import record_versions, stored_version
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.skeletons import session_events
from reverie.store.schema.record import event_id, events, events_of, sessions, split_event_id

LINE_ORDER = (events.c.chunk, events.c.line, events.c.id)  # It holds within one stream.
_SAID = (events.c.type == "message") & events.c.stream.is_(None)
_LATE_EVENTS = "late events"


def mark_late_events(connection: Connection, session: Row[Any]) -> None:
    record_versions(connection, [(session.id, _LATE_EVENTS, 1)])


def line_order(connection: Connection, session: Row[Any]) -> tuple[Column[Any], ...]:
    """The columns that order one stream. The id does where it can, since any other order reads the whole session."""
    return LINE_ORDER if _has_late_events(connection, session) else (events.c.id,)


def events_in_order(connection: Connection, session: Row[Any]) -> Iterator[EventRow]:
    found = session_events(connection, session)
    return iter(_by_line(found)) if _has_late_events(connection, session) else found


def events_after(
    connection: Connection, session: Row[Any], after: int, limit: int, *, only_said: bool
) -> list[EventRow]:
    """The events that follow a sequence number. `only_said` keeps to the main conversation's messages."""
    if _has_late_events(connection, session):
        ordered = _by_line(session_events(connection, session))
        start = _place_of(after, ordered) + 1 if after > 0 else 0
        return [event for event in ordered[start:] if _is_said(event) or not only_said][:limit]
    if only_said:
        query = EVENT_ROWS.where(events_of(session.project_id, session.id, after), _SAID).order_by(events.c.id)
        return list(map(EventRow._make, connection.execute(query.limit(limit))))
    return list(islice(session_events(connection, session, after, page=limit), limit))


def is_said_at(connection: Connection, session: Row[Any], sequence: int) -> bool:
    """Whether an event is a message of the main conversation."""
    its_row = select(events.c.id).filter_by(project_id=session.project_id, id=event_id(session.id, sequence))
    return connection.scalar(its_row.where(_SAID)) is not None


def start_around(connection: Connection, session: Row[Any], sequence: int, before: int, *, only_said: bool) -> int:
    """The `after` of a page that has some events before the one with a sequence number."""
    if _has_late_events(connection, session):
        ordered = _by_line(session_events(connection, session))
        earlier = [event for event in ordered[: _place_of(sequence, ordered)] if _is_said(event) or not only_said]
        return split_event_id(earlier[-before - 1].id)[1] if len(earlier) > before else 0
    if not only_said:
        return sequence - 1 - before
    query = select(events.c.id).where(events_of(session.project_id, session.id), _SAID)
    query = query.where(events.c.id < event_id(session.id, sequence)).order_by(events.c.id.desc())
    last_left_out = connection.scalar(query.offset(before).limit(1))
    return split_event_id(last_left_out)[1] if last_left_out else 0


def _has_late_events(connection: Connection, session: Row[Any]) -> bool:
    return bool(connection.scalar(select(stored_version(_LATE_EVENTS)).where(sessions.c.id == session.id)))


def _by_line(found: Iterable[EventRow]) -> list[EventRow]:
    """Each event goes before those of its stream that came from a later line."""
    ordered: list[EventRow] = []
    last_lines: dict[str | None, tuple[int, int]] = {}
    for event in found:
        line = _line_of(event)
        if event.chunk is None or line >= last_lines.get(event.stream, line):
            last_lines[event.stream] = line
            ordered.append(event)
        else:
            later = (place for place, it in enumerate(ordered) if it.stream == event.stream and _line_of(it) > line)
            ordered.insert(next(later), event)
    return ordered


def _line_of(event: EventRow) -> tuple[int, int]:
    return event.chunk or 0, event.line or 0


def _place_of(sequence: int, ordered: list[EventRow]) -> int:
    places = (place for place, event in enumerate(ordered) if split_event_id(event.id)[1] == sequence)
    return next(places, len(ordered))


def _is_said(event: EventRow) -> bool:
    return event.type == "message" and event.stream is None
