"""Recognising an erased line when it arrives again: in a moved or rewritten file, in a fork, or for another project."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, bindparam, select

from reverie.hashing import key_of
from reverie.sources.claude_code import ClaudeCode
from reverie.sources.codex import Codex
from reverie.store import among, upsert
from reverie.store.schema.erasure import erased_lines
from reverie.store.schema.record import sessions

_UUID = re.compile(rb'"uuid": ?"([^"]*)')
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
    """Stands in for the origin of a line that has none and is no message. A fork gives those new times and numbers."""
    return key_of(b"likeness %b" % _canonical(record, without=("timestamp", "ordinal")))


def likenesses_in(names: Iterable[str], record: bytes) -> list[int]:
    """A line's likeness as a line of each of these sessions. Unrelated sessions have much of their preamble alike."""
    alike = likeness(record)
    return [key_of(b"%d in %b" % (alike, name.encode(errors="replace"))) for name in names]


def traces_of(session: Row[Any], records: Sequence[bytes], keys: Collection[int]) -> list[int]:
    """What an erasure will need besides the keys of a session's lines, once the lines themselves have gone."""
    if session.source == Codex.name:  # A subagent's copy of a line has no origin, even if the line has.
        return [mark for record in records for mark in likenesses_in([session.external_id], record)]
    if session.source == ClaudeCode.name:
        return [likeness(record) for record in records if _last_uuid(record) not in keys]
    return [fingerprint(session.external_id, record) for record in records]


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


def _last_uuid(record: bytes) -> int | None:
    """The key of what is probably a line's origin. Parsing every line would slow retention."""
    found = _UUID.match(record, max(record.rfind(b'"uuid":'), 0))
    return key_of(found[1]) if found else None


def _canonical(record: bytes, without: Sequence[str] = ()) -> bytes:
    with suppress(ValueError, RecursionError):
        value = msgspec.json.decode(record)
        if isinstance(value, dict):
            for name in without:
                value.pop(name, None)
        return msgspec.json.encode(value, order="sorted")
    return record
