"""The log records that have yet to be sent: for each session its landed lines, then its structure."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Row, select

from reverie.errors import ReverieError
from reverie.export.envelopes import Log
from reverie.export.marks import SENT_CHUNK, SENT_SEQUENCE, marked_sessions
from reverie.moments import to_micros
from reverie.sessions.chunks import content_of
from reverie.sessions.skeletons import session_events, structure_of
from reverie.store import Store
from reverie.store.schema.record import chunks, sessions, split_event_id

FORMAT_VERSION = 1
_EVENTS_PER_RECORD = 1000


class Parcel(NamedTuple):
    log: Log
    session_id: int
    chunk: int | None  # Only a record that carries lines has a chunk.
    marks: dict[str, int]  # Where the session's marks stand once the receiver has answered for it.


def unsent_logs(store: Store, project_ids: Collection[int], damaged: Callable[[str], None]) -> Iterator[Parcel]:
    """Each is read in a snapshot of its own, so no read is open while a receiver takes its time."""
    behind = (sessions.c.last_chunk > SENT_CHUNK) | (sessions.c.last_sequence > SENT_SEQUENCE)
    with store.read() as connection:
        names = {row.id: row.external_id for row in connection.execute(marked_sessions(project_ids).where(behind))}
    for session_id, name in names.items():
        try:
            yield from _session_logs(store, project_ids, session_id)
        except ReverieError as error:
            if error.code != "store_damaged":
                raise
            damaged(f"logs: {name}: {error}")


def _session_logs(store: Store, project_ids: Collection[int], session_id: int) -> Iterator[Parcel]:
    marks: dict[str, int] = {}
    while True:
        with store.read() as connection:
            session = connection.execute(marked_sessions(project_ids).where(sessions.c.id == session_id)).first()
            if session is None:
                return
            marks = marks or {"sent_chunk": session.sent_chunk, "sent_sequence": session.sent_sequence}
            parcel = _lines(connection, session, marks) or _structure(connection, session, marks)
        if parcel is None:
            return
        marks = parcel.marks
        yield parcel


def _lines(connection: Connection, session: Row[Any], marks: dict[str, int]) -> Parcel | None:
    chunk = connection.execute(
        select(chunks)
        .where(chunks.c.project_id == session.project_id, chunks.c.session_id == session.id)
        .where(chunks.c.number > marks["sent_chunk"], chunks.c.data.is_not(None))
        .order_by(chunks.c.number)
        .limit(1)
    ).first()
    if chunk is None:
        return None
    content = content_of(chunk.data, chunk.digest)
    own = {"reverie.chunk": chunk.number, "reverie.stream": chunk.stream, "reverie.lines": chunk.lines}
    log = _log(session, "lines", to_micros(chunk.landed_at), content, own)
    return Parcel(log, session.id, chunk.number, {**marks, "sent_chunk": chunk.number})


def _structure(connection: Connection, session: Row[Any], marks: dict[str, int]) -> Parcel | None:
    unsent = session_events(connection, session, marks["sent_sequence"], _EVENTS_PER_RECORD)
    rows = list(islice(unsent, _EVENTS_PER_RECORD))
    if not rows:
        return None
    first, last = split_event_id(rows[0].id)[1], split_event_id(rows[-1].id)[1]
    own = {"reverie.from_sequence": first, "reverie.through_sequence": last, "reverie.lines": len(rows)}
    body = b"\n".join(msgspec.json.encode(structure_of(row)) for row in rows)
    log = _log(session, "structure", rows[-1].at, body, own)
    return Parcel(log, session.id, None, {"sent_chunk": session.last_chunk, "sent_sequence": last})


def _log(session: Row[Any], kind: str, at: int, body: bytes, own: dict[str, Any]) -> Log:
    shared = {
        "session.id": session.external_id,
        "reverie.project": session.project,
        "reverie.source": session.source,
        "reverie.format": kind,
        "reverie.format.version": FORMAT_VERSION,
        "reverie.digest": hashlib.sha256(body).hexdigest(),
    }
    return Log(at, shared | own, body)
