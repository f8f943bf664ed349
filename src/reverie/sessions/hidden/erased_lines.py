"""Recognising an erased line when it arrives again: in a moved or rewritten file, in a fork, or for another project."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from reverie.sources.fingerprints import fingerprint
from reverie.sources.registry import source_named
from reverie.store import among, upsert
from reverie.store.schema.erasure import erased_lines
from reverie.store.schema.record import sessions

_ANY = select(erased_lines.c.key).limit(1)
_REFUSED = (
    select(erased_lines.c.key)
    .join(sessions, sessions.c.id == erased_lines.c.session_id)
    .where(
        among(erased_lines.c.key, bindparam("keys")),
        erased_lines.c.everywhere | (sessions.c.project_id == bindparam("project")),
    )
)


def refuse_lines(connection: Connection, session_id: int, keys: Collection[int], *, everywhere: bool) -> None:
    if not keys:
        return
    statement = upsert(connection, erased_lines)
    if everywhere:
        statement = statement.on_conflict_do_update(index_elements=["key", "session_id"], set_={"everywhere": True})
    else:
        statement = statement.on_conflict_do_nothing()
    rows = [{"key": key, "session_id": session_id, "everywhere": everywhere} for key in sorted(set(keys))]
    connection.execute(statement, rows)


def any_refused(connection: Connection) -> bool:
    return connection.scalar(_ANY) is not None


def refused_keys(connection: Connection, project_id: int, keys: Collection[int]) -> set[int]:
    return set(connection.scalars(_REFUSED, {"project": project_id, "keys": keys}))


def traces_of(session: Row[Any], records: Sequence[bytes], keys: Collection[int]) -> list[int]:
    """What an erasure will need besides the keys of a session's lines, once the lines themselves have gone."""
    if source := source_named(session.source):
        return source.traces(session.external_id, records, keys)
    return [fingerprint(session.external_id, record) for record in records]
