"""Recognising an erased line when it arrives again: in a moved or rewritten file, in a fork, or for another project."""

from collections.abc import Collection
from contextlib import suppress

import msgspec
from sqlalchemy import Connection, bindparam, select

from reverie.hashing import key_of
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


def fingerprint(session: str, record: bytes) -> int:
    """Equal for a session's line wherever it stands in a file, and however its JSON is spaced, ordered or escaped."""
    return key_of(b"%b\0%b" % (session.encode(errors="replace"), _canonical(record)))


def likeness(record: bytes) -> int:
    """Stands in for the origin of a line that has none and is no message. A fork repeats those under new times."""
    return key_of(b"likeness %b" % _canonical(record, without="timestamp"))


def refuse_lines(connection: Connection, session_id: int, keys: Collection[int], *, everywhere: bool) -> None:
    if keys:
        statement = upsert(connection, erased_lines)
        connection.execute(
            statement.on_conflict_do_update(index_elements=["key", "session_id"], set_={"everywhere": True})
            if everywhere
            else statement.on_conflict_do_nothing(),
            [{"key": key, "session_id": session_id, "everywhere": everywhere} for key in sorted(set(keys))],
        )


def any_refused(connection: Connection) -> bool:
    return connection.scalar(_ANY) is not None


def refused_keys(connection: Connection, project_id: int, keys: Collection[int]) -> set[int]:
    return set(connection.scalars(_REFUSED, {"project": project_id, "keys": keys}))


def _canonical(record: bytes, without: str | None = None) -> bytes:
    with suppress(ValueError, RecursionError):
        value = msgspec.json.decode(record)
        if isinstance(value, dict):
            value.pop(without, None)
        return msgspec.json.encode(value, order="sorted")
    return record
