"""What counts as activity. Reverie's own upkeep is on a session's record, and never makes the session look recent."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from reverie.errors import ReverieError
from reverie.projects.catalog import lock_project
from reverie.store.schema.record import ITS_EVENTS, event_id, events, sessions

MAINTENANCE_TYPES = ("memory.decayed", "memory.retired")
MAINTENANCE_ACTOR = "memory"

_IS_MAINTENANCE = (
    events.c.type.in_(MAINTENANCE_TYPES) & (events.c.actor == MAINTENANCE_ACTOR) & events.c.run_id.is_(None)
)


class FalseRecency(NamedTuple):
    session_id: int
    session: str
    updated_at: datetime
    last_activity: datetime


def append_event(
    connection: Connection,
    session_id: int,
    kind: str,
    actor: str,
    at: datetime,
    *,
    run_id: str | None = None,
    about: str | None = None,
) -> int:
    """Append an event about a node, and return its sequence number. The caller holds the project's lock."""
    this_session = sessions.c.id == session_id
    session = connection.execute(select(sessions).where(this_session)).first()
    if session is None:
        raise ReverieError("not_found", "The session is gone.")
    sequence: int = session.last_sequence + 1
    changes: dict[str, object] = {"last_sequence": sequence}
    if not (kind in MAINTENANCE_TYPES and actor == MAINTENANCE_ACTOR and run_id is None):
        changes |= {"updated_at": max(session.updated_at, at), "arrived_at": max(session.arrived_at, at)}
    connection.execute(update(sessions).where(this_session).values(changes))
    event = {"type": kind, "actor": actor, "at": at, "run_id": run_id, "message_id": about}
    connection.execute(
        insert(events), {"project_id": session.project_id, "id": event_id(session_id, sequence), **event}
    )
    return sequence


def false_recency(connection: Connection, project_id: int) -> list[FalseRecency]:
    """Open sessions whose `updated_at` is exactly their latest maintenance event's, and later than all else."""
    latest = select(func.max(events.c.at)).where(ITS_EVENTS)
    suspects = select(sessions, latest.where(~_IS_MAINTENANCE).scalar_subquery().label("active_at")).where(
        sessions.c.project_id == project_id,
        sessions.c.closed_at.is_(None),
        sessions.c.updated_at == latest.where(_IS_MAINTENANCE).scalar_subquery(),
    )
    found = (
        FalseRecency(row.id, row.external_id, row.updated_at, max(row.created_at, row.active_at or row.created_at))
        for row in connection.execute(suspects)
    )
    return [session for session in found if session.updated_at > session.last_activity]


def repair_recency(connection: Connection, project_id: int) -> list[FalseRecency]:
    """Put each falsely recent session back to its last activity, while no writer can add to it."""
    lock_project(connection, project_id)
    repaired = false_recency(connection, project_id)
    for session in repaired:
        this_session = sessions.c.id == session.session_id
        connection.execute(update(sessions).where(this_session).values(updated_at=session.last_activity))
    return repaired
