"""Reducing and retiring sessions.

The caller holds the project's lock, and calls `store.compaction.compact` after the transaction commits.
"""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, select

from reverie.lifecycle.features import table_policies
from reverie.sessions.content import take_content
from reverie.store import among
from reverie.store.policy import Sessions
from reverie.store.schema.record import sessions


def reduce_sessions(connection: Connection, project_id: int, session_ids: Collection[int], now: datetime) -> None:
    """Keep only the sessions' metadata. Copies of their messages in other sessions stay, and are searchable."""
    chosen = read_sessions(connection, project_id, session_ids, now)
    take_content(connection, project_id, chosen.rows, keep_skeletons=True, keep_traces=True)
    for policy in table_policies():
        if policy.reduce:
            policy.reduce(policy.table, chosen)


def retire_sessions(
    connection: Connection, project_id: int, session_ids: Collection[int], now: datetime, *, erased: bool = False
) -> None:
    """Remove sessions, down to a stub that anchors can point at and that new activity revives."""
    chosen = read_sessions(connection, project_id, session_ids, now)
    take_content(connection, project_id, chosen.rows, keep_skeletons=False, keep_traces=not erased)
    for policy in table_policies():
        if policy.retire:
            policy.retire(policy.table, chosen)


def read_sessions(connection: Connection, project_id: int, session_ids: Collection[int], now: datetime) -> Sessions:
    query = select(sessions).filter_by(project_id=project_id).where(among(sessions.c.id, session_ids))
    return Sessions(connection, project_id, connection.execute(query.order_by(sessions.c.id)).all(), now)
