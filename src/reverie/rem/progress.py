"""How far digestion has read each session. The conditions are on `sessions`."""

from datetime import datetime
from functools import cache

from sqlalchemy import Column, ColumnElement, Connection, bindparam, exists, func, select

from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.skeletons import FULL
from reverie.store import put_rows
from reverie.store.schema.llm import llm_readings
from reverie.store.schema.record import SEQUENCES_PER_SESSION, event_id, events, sessions
from reverie.store.schema.rem import digests

ACTION = "digest"  # Digestion's rows in the ledger.
# Raise it when the rules would draw something else from a session, and `maintain` has them read every session again.
RULES_VERSION = 4
DIGESTIBLE_TYPES = ("message", "tool_call", "tool_result")

_DIGESTIBLE = EVENT_ROWS.where(
    events.c.project_id == bindparam("project"),
    events.c.id.between(bindparam("first"), bindparam("last")),
    events.c.type.in_(DIGESTIBLE_TYPES),
    events.c.text.is_not(None) | events.c.failed,
).order_by(events.c.chunk, events.c.line, events.c.id)


def undigested() -> ColumnElement[bool]:
    """True while a session's digestion is pending or has failed."""
    return unread_past(digests.c.through)


@cache
def unread_past(column: Column[int]) -> ColumnElement[bool]:
    """True if something was said or done after a session's mark, or the session was never read at all."""
    reached = select(column).where(column.table.c.session_id == sessions.c.id).correlate(sessions).scalar_subquery()
    first_id = sessions.c.id * SEQUENCES_PER_SESSION
    more = exists().where(
        events.c.project_id == sessions.c.project_id,
        events.c.id > first_id + reached,
        events.c.id <= first_id + sessions.c.last_sequence,
        events.c.type.in_(DIGESTIBLE_TYPES),
    )
    behind = (func.coalesce(reached, 0) < sessions.c.last_sequence) & (
        (func.coalesce(reached, 0) == 0) | more.correlate(sessions)
    )
    return sessions.c.listed & (sessions.c.content == FULL) & behind


def idle_since(moment: datetime) -> ColumnElement[bool]:
    """True if nothing was said in a session, or nothing of it landed, after a moment. Old history is idle at once."""
    return (sessions.c.updated_at <= moment) | (sessions.c.arrived_at <= moment)


def mark(connection: Connection, session_id: int, **reached: object) -> None:
    """Set columns of a session's row in `digests`."""
    put_rows(connection, digests, [{"session_id": session_id, **reached}])


def model_read_through(connection: Connection, session_id: int) -> int:
    """How far a model has read a session. The patterns draw nothing from that part again."""
    return connection.scalar(select(llm_readings.c.through).filter_by(session_id=session_id)) or 0


def mark_model_read(connection: Connection, session_id: int, through: int) -> None:
    put_rows(connection, llm_readings, [{"session_id": session_id, "through": through}])


def digestible_events(
    connection: Connection, project_id: int, session_id: int, through: int, since: int = 0
) -> list[EventRow]:
    """What was said and done in a session, between two sequence numbers. Injected text is not among it.

    They are in the order of their lines, since an event that a newer parser found has a later number.
    """
    span = {"project": project_id, "first": event_id(session_id, max(since, 1)), "last": event_id(session_id, through)}
    return list(map(EventRow._make, connection.execute(_DIGESTIBLE, span)))
