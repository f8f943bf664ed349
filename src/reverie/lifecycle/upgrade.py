"""Deriving again what an older release derived: newest first, a batch to a transaction, and a bounded amount a pass."""

from collections.abc import Callable, Collection
from datetime import datetime
from functools import lru_cache
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, false, func, or_, select

from reverie.errors import ReverieError
from reverie.lifecycle.batches import LINE_BYTES, batches
from reverie.lifecycle.features import derivations
from reverie.lifecycle.removal import read_sessions
from reverie.projects.catalog import lock_project
from reverie.sessions.derivations import EVENTS, Derivation, record_versions, stored_version
from reverie.store import Store, among
from reverie.store.policy import Sessions
from reverie.store.schema.record import sessions

_PASS_SESSIONS, _PASS_BYTES = 2000, 512 << 20
_BATCH_SESSIONS, _BATCH_BYTES = 50, 16 << 20
_SOURCES = select(sessions.c.source).where(among(sessions.c.project_id, bindparam("projects"))).distinct()
_NEWEST = select(*sessions.c["id", "project_id", "external_id"], LINE_BYTES.label("size")).order_by(
    sessions.c.updated_at.desc(), sessions.c.id.desc()
)


class Upgraded(Struct):
    sessions: int = 0
    waiting: int = 0  # The sessions that are left for later passes.
    problems: list[str] = []


def count_outdated(connection: Connection, project_ids: Collection[int]) -> int:
    return connection.execute(select(func.count()).where(_outdated(connection, project_ids))).scalar_one()


def upgrade_sessions(
    store: Store, project_ids: Collection[int], now: datetime, progress: Callable[[int, int], None]
) -> Upgraded:
    """Do one pass. A session that fails is reported and stays as it was, and costs no other."""
    with store.read() as connection:
        due = connection.execute(_NEWEST.where(_outdated(connection, project_ids)).limit(_PASS_SESSIONS)).all()
    result, spent = Upgraded(), 0
    for batch in batches(due, lambda session: session.size, _BATCH_BYTES, _BATCH_SESSIONS):
        if spent >= _PASS_BYTES:
            break
        spent += sum(session.size for session in _upgrade_or_split(store, batch, now, result))
        progress(result.sessions, len(due))
    if due:
        with store.read() as connection:
            result.waiting = count_outdated(connection, project_ids)
    return result


def _outdated(connection: Connection, project_ids: Collection[int]) -> ColumnElement[bool]:
    """The condition for the sessions that have anything to derive again."""
    sources = connection.scalars(_SOURCES, {"projects": project_ids}).all()
    due = [_is_due(derivation, sources) for derivation in derivations()]
    return among(sessions.c.project_id, project_ids) & or_(*due)


def _is_due(derivation: Derivation, sources: Collection[str]) -> ColumnElement[bool]:
    return _is_older(derivation, tuple((source, derivation.version(source)) for source in sources))


@lru_cache
def _is_older(derivation: Derivation, versions: tuple[tuple[str, int], ...]) -> ColumnElement[bool]:
    """Every pass of `maintain` asks this, and building the condition takes longer than running it."""
    if not any(version for _, version in versions):
        return false()
    return (stored_version(derivation.name) < case(dict(versions), value=sessions.c.source)) & derivation.applies


def _upgrade_or_split(store: Store, batch: list[Row[Any]], now: datetime, result: Upgraded) -> list[Row[Any]]:
    """Returns the sessions that were upgraded."""
    try:
        with store.write() as connection:
            _upgrade(connection, batch[0].project_id, [session.id for session in batch], now)
    except ReverieError as error:
        if error.code not in ("store_damaged", "source_failed"):
            raise
        if len(batch) > 1:
            return [done for session in batch for done in _upgrade_or_split(store, [session], now, result)]
        result.problems.append(f"The session {batch[0].external_id} could not be read again: {error}")
        return []
    result.sessions += len(batch)
    return batch


def _upgrade(connection: Connection, project_id: int, session_ids: list[int], now: datetime) -> None:
    lock_project(connection, project_id)
    # Another process may have done the work meanwhile, so what is due is read under the lock.
    before = read_sessions(connection, project_id, session_ids, now).rows
    sources = {session.source for session in before}
    parsed_again: list[int] = []
    for derivation in derivations():
        wanted = _is_due(derivation, sources)
        if derivation.reads_events:
            wanted |= among(sessions.c.id, parsed_again) & derivation.applies
        due = set(connection.scalars(select(sessions.c.id).where(among(sessions.c.id, session_ids), wanted)))
        if rows := [session for session in before if session.id in due]:
            derivation.derive(Sessions(connection, project_id, rows, now))
            record_versions(connection, [(row.id, derivation.name, derivation.version(row.source)) for row in rows])
        if derivation.name == EVENTS:
            parsed_again = list(due)
