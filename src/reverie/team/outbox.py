"""What a laptop's record holds that its server has not acknowledged.

History always lands on the laptop first, so neither an absent server nor a deleted transcript loses any.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from reverie.hashing import key_of
from reverie.sessions.chunks import keys_by_line, read_chunks, unpack_keys
from reverie.sessions.derivations import EVENTS, stored_version
from reverie.sources.entries import Conversation, Entry, Event
from reverie.store import Store, among, put_rows
from reverie.store.schema.record import chunks, events, events_of, sessions, split_event_id, usage, usage_of
from reverie.store.schema.team import sent
from reverie.team.wire import Line, Spent

_PARCEL_BYTES = 2 << 20
_PARCEL_LINES = 4000
_SENT = func.coalesce(sent.c.last_chunk, 0)


@dataclass
class Parcel:
    lines: list[Line] = field(default_factory=list)
    usage: list[Spent] = field(default_factory=list)
    last_chunks: dict[int, int] = field(default_factory=dict)  # The parcel takes each session up to this chunk.
    size: int = 0


def unsent_sessions(
    connection: Connection, project_ids: Collection[int], wanted: ColumnElement[bool] = sessions.c.listed
) -> list[Row[Any]]:
    joined = sessions.outerjoin(
        sent, (sent.c.project_id == sessions.c.project_id) & (sent.c.session_id == sessions.c.id)
    )
    behind = among(sessions.c.project_id, project_ids) & wanted & (sessions.c.last_chunk > _SENT)
    query = (
        select(sessions, _SENT.label("sent"), stored_version(EVENTS).label("parsed_by"))
        .select_from(joined)
        .where(behind)
        .order_by(sessions.c.id)
    )
    return list(connection.execute(query))


def parcels(store: Store, unsent: list[Row[Any]]) -> Iterator[Parcel]:
    """The lines of one project's unsent sessions, in the order in which they landed."""
    parcel = Parcel()
    for session in unsent:
        for number in range(session.sent + 1, session.last_chunk + 1):
            with store.read() as connection:
                lines = _lines_of(connection, session, number)
                if number == session.last_chunk:
                    parcel.usage += _usage_of(connection, session)
            parcel.lines += lines
            parcel.size += sum(len(line.record) for line in lines)
            parcel.last_chunks[session.id] = number
            if parcel.size >= _PARCEL_BYTES or len(parcel.lines) >= _PARCEL_LINES:
                yield parcel
                parcel = Parcel()
    if parcel.last_chunks:
        yield parcel


def mark_sent(connection: Connection, project_id: int, last_chunks: dict[int, int]) -> None:
    rows = [{"project_id": project_id, "session_id": key, "last_chunk": last} for key, last in last_chunks.items()]
    put_rows(connection, sent, rows)


def _lines_of(connection: Connection, session: Row[Any], number: int) -> list[Line]:
    records = read_chunks(connection, session.project_id, session.id, [number]).get(number)
    if records is None:
        return []
    this_chunk = (chunks.c.project_id == session.project_id) & (chunks.c.session_id == session.id)
    chunk = connection.execute(
        select(*chunks.c["source", "stream", "line_keys", "import_id"]).where(this_chunk, chunks.c.number == number)
    ).one()
    conversation = Conversation(
        chunk.source, session.external_id, folder=session.folder, branch=session.branch, stream=chunk.stream
    )
    by_line = defaultdict(list)
    in_chunk = events_of(session.project_id, session.id) & (events.c.chunk == number)
    for event in connection.execute(select(events).where(in_chunk).order_by(events.c.id)):
        by_line[event.line].append(event)
    rows = [by_line[index] for index in range(len(records))]
    keys = keys_by_line(records, unpack_keys(chunk.line_keys or b""))
    lines = [
        Line(
            record.decode(),
            key,
            _entry(conversation, its_rows, session.created_at),
            chunk.import_id,
            session.parsed_by,
            None if origin == key else origin,
        )
        for record, (key, origin), its_rows in zip(records, keys, rows, strict=True)
        if record
    ]
    if lines:
        lines[-1].entry.title = session.title
    return lines


def _entry(conversation: Conversation, rows: list[Row[Any]], began: datetime) -> Entry:
    """The entry that a line's stored events came from."""
    if not rows:
        return Entry(conversation, began)  # It may be the line that opens the session.
    parts = [Event(*(getattr(row, name) for name in Event.__struct_fields__)) for row in rows]
    entry = Entry(conversation, rows[0].at, parts, run_id=rows[0].run_id)
    if spoken := next((row for row in rows if row.message_id), None):
        was_numbered = spoken.message_id == f"#{split_event_id(rows[0].id)[1]}"
        entry.message_id = None if was_numbered else spoken.message_id
        if spoken.origin is not None:
            entry.origin = spoken.message_id if spoken.origin == key_of(spoken.message_id) else str(spoken.origin)
    return entry


def _usage_of(connection: Connection, session: Row[Any]) -> list[Spent]:
    columns = (usage.c[name] for name in Spent.__struct_fields__[1:])
    rows = select(*columns).where(usage_of(session.project_id, session.id))
    return [Spent(session.external_id, *row) for row in connection.execute(rows)]
