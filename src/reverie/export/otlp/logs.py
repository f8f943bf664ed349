"""The log records that have yet to be sent: for each session its landed lines, then its structure."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Row, select

from reverie.errors import ReverieError
from reverie.export.otlp.envelopes import Log
from reverie.export.otlp.marks import SENT_CHUNK, SENT_SEQUENCE, marked_sessions
from reverie.export.otlp.refusals import EVENTS_PER_PIECE, LINES, POINTS, STRUCTURE, Piece, refused_pieces
from reverie.moments import from_micros
from reverie.sessions.chunks import content_of
from reverie.sessions.hidden.masked_values import may_hold_old_secrets, secrets_to_withhold
from reverie.sessions.skeletons import session_events, structure_of
from reverie.store import Store
from reverie.store.schema.record import chunks, sessions, split_event_id

FORMAT_VERSION = 1


class Parcel(NamedTuple):
    """One stored file or one run of events, before it is cut to the size of a record."""

    log: Log
    piece: Piece
    marks: dict[str, int]  # Where the session's marks stand once the receiver has answered. Empty if it is sent again.

    def records(self, most_bytes: int) -> list[Log]:
        """The parcel cut into records, whose bodies together make up its own."""
        bodies, whole = list(_cut(self.log.body, most_bytes)), hashlib.sha256(self.log.body).hexdigest()
        if len(bodies) == 1:
            return [Log({**self.log.attributes, "reverie.digest": whole}, self.log.body)]
        shared = {**self.log.attributes, "reverie.parts": len(bodies), "reverie.whole_digest": whole}
        return [
            Log({**shared, "reverie.part": number, "reverie.digest": hashlib.sha256(body).hexdigest()}, body)
            for number, body in enumerate(bodies, start=1)
        ]


def unsent_logs(store: Store, project_ids: Collection[int], damaged: Callable[[str], None]) -> Iterator[Parcel]:
    """Each parcel is read in a snapshot of its own, so no read is open while a receiver takes its time."""
    behind = (sessions.c.last_chunk > SENT_CHUNK) | (sessions.c.last_sequence > SENT_SEQUENCE)
    with store.read() as connection:
        names = {row.id: row.external_id for row in connection.execute(marked_sessions(project_ids).where(behind))}
    for session_id, name in names.items():
        with _unless_damaged(name, damaged):
            yield from _session_logs(store, project_ids, session_id)


def refused_logs(store: Store, project_ids: Collection[int], damaged: Callable[[str], None]) -> Iterator[Parcel]:
    with store.read() as connection:
        pieces = [piece for piece in refused_pieces(connection, project_ids) if piece.kind != POINTS]
    for piece in pieces:
        parcel = None
        with store.read() as connection:
            session = connection.execute(marked_sessions(project_ids).where(sessions.c.id == piece.session_id)).first()
            if session:
                with _unless_damaged(session.external_id, damaged):
                    read = _lines if piece.kind == LINES else _structure
                    parcel = read(connection, session, piece.number - 1, piece.last)
        if parcel:
            yield parcel._replace(piece=piece)


@contextmanager
def _unless_damaged(session: str, damaged: Callable[[str], None]) -> Iterator[None]:
    try:
        yield
    except ReverieError as error:
        if error.code != "store_damaged":
            raise
        damaged(f"logs: {session}: {error}")


def _session_logs(store: Store, project_ids: Collection[int], session_id: int) -> Iterator[Parcel]:
    marks: dict[str, int] = {}
    while True:
        with store.read() as connection:
            session = connection.execute(marked_sessions(project_ids).where(sessions.c.id == session_id)).first()
            if session is None:
                return
            marks = marks or {"sent_chunk": session.sent_chunk, "sent_sequence": session.sent_sequence}
            if parcel := _lines(connection, session, marks["sent_chunk"], session.last_chunk):
                marks = {**marks, "sent_chunk": parcel.piece.last}
            elif parcel := _structure(connection, session, marks["sent_sequence"], session.last_sequence):
                marks = {"sent_chunk": session.last_chunk, "sent_sequence": parcel.piece.last}
            else:
                return
        yield parcel._replace(marks=marks)


def _lines(connection: Connection, session: Row[Any], after: int, through: int) -> Parcel | None:
    chunk = connection.execute(
        select(chunks)
        .where(chunks.c.project_id == session.project_id, chunks.c.session_id == session.id)
        .where(chunks.c.number.between(after + 1, through), chunks.c.data.is_not(None))
        .order_by(chunks.c.number)
        .limit(1)
    ).first()
    if chunk is None:
        return None
    own = {"reverie.chunk": chunk.number, "reverie.stream": chunk.stream, "reverie.lines": chunk.lines}
    log = _log(session, LINES, chunk.landed_at, _body(connection, session, chunk), own)
    return Parcel(log, Piece(session.id, LINES, chunk.number, chunk.number), {})


def _body(connection: Connection, session: Row[Any], chunk: Row[Any]) -> bytes:
    """A receiver's copy cannot be masked later, so it gets none of the secrets that an older release left in clear."""
    content = content_of(chunk.data, chunk.digest)
    secrets = secrets_to_withhold(connection, content) if may_hold_old_secrets(connection, session.id) else None
    return b"\n".join(map(secrets.record, content.split(b"\n"))) if secrets else content


def _structure(connection: Connection, session: Row[Any], after: int, through: int) -> Parcel | None:
    unsent = islice(session_events(connection, session, after, EVENTS_PER_PIECE), EVENTS_PER_PIECE)
    rows = [row for row in unsent if split_event_id(row.id)[1] <= through]
    if not rows:
        return None
    first, last = split_event_id(rows[0].id)[1], split_event_id(rows[-1].id)[1]
    own = {"reverie.from_sequence": first, "reverie.through_sequence": last, "reverie.lines": len(rows)}
    body = b"\n".join(msgspec.json.encode(structure_of(row)) for row in rows)
    log = _log(session, STRUCTURE, from_micros(rows[-1].at), body, own)
    return Parcel(log, Piece(session.id, STRUCTURE, first, last), {})


def _cut(body: bytes, most_bytes: int) -> Iterator[bytes]:
    """Cut after a line, or between two characters of a line that is too long by itself."""
    start = 0
    while len(body) - start > most_bytes:
        end = body.rfind(b"\n", start, start + most_bytes) + 1 or start + most_bytes
        while body[end] & 0xC0 == 0x80:  # This byte continues a character.
            end -= 1
        yield body[start:end]
        start = end
    yield body[start:]


def _log(session: Row[Any], kind: str, at: datetime, body: bytes, own: dict[str, Any]) -> Log:
    shared = {
        "session.id": session.external_id,
        "reverie.project": session.project,
        "reverie.source": session.source,
        "reverie.format": kind,
        "reverie.format.version": FORMAT_VERSION,
        "reverie.at": at.isoformat(),
    }
    return Log(shared | own, body)
