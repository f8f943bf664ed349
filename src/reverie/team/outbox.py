"""What a laptop's record holds that its server has not acknowledged.

History always lands on the laptop first, so neither an absent server nor a deleted transcript loses any.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, select

from reverie.hashing import key_of
from reverie.sessions.chunks import read_chunks, unpack_keys
from reverie.sessions.derivations import EVENTS, stored_version
from reverie.sources.entries import Conversation, Entry, Event
from reverie.store import Store, among, upsert
from reverie.store.schema.knowledge import graphs, nodes, texts
from reverie.store.schema.record import chunks, events, events_of, sessions, split_event_id, usage, usage_of
from reverie.store.schema.team import sent
from reverie.team.wire import Line, Spent

NOTES = 0  # In `sent`, the session under which the last node dealt with is kept.
_PARCEL_BYTES = 2 << 20
_PARCEL_LINES = 4000
_SENT = func.coalesce(sent.c.last_chunk, 0)


@dataclass
class Parcel:
    lines: list[Line] = field(default_factory=list)
    usage: list[Spent] = field(default_factory=list)
    last_chunks: dict[int, int] = field(default_factory=dict)  # The parcel takes each session up to this chunk.
    size: int = 0


def unsent_sessions(connection: Connection, project_ids: Collection[int]) -> list[Row[Any]]:
    joined = sessions.outerjoin(
        sent, (sent.c.project_id == sessions.c.project_id) & (sent.c.session_id == sessions.c.id)
    )
    behind = among(sessions.c.project_id, project_ids) & sessions.c.listed & (sessions.c.last_chunk > _SENT)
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


def unsent_notes(connection: Connection, project_ids: Collection[int]) -> tuple[list[Row[Any]], dict[int, int]]:
    """What was remembered here before its project was shared. The server digests everything else anew.

    Also the last node that was looked at, by project. Once that is marked, no node is looked at again.
    """
    marks = (sent.c.project_id == graphs.c.project_id) & (sent.c.session_id == NOTES)
    last = select(func.max(nodes.c.id)).where(nodes.c.project_id == graphs.c.project_id).scalar_subquery()
    grown = select(graphs.c.project_id, _SENT, last).select_from(graphs.outerjoin(sent, marks))
    worded = nodes.join(texts, (texts.c.project_id == nodes.c.project_id) & (texts.c.id == nodes.c.id))
    stored = select(nodes, texts.c.text).select_from(worded).where(nodes.c.authority.is_not(None), ~nodes.c.extracted)
    notes: list[Row[Any]] = []
    last_nodes = {}
    for project_id, mark, top in connection.execute(
        grown.where(among(graphs.c.project_id, project_ids), last > _SENT)
    ).all():
        new = stored.where(nodes.c.project_id == project_id, nodes.c.id > mark).order_by(nodes.c.id)
        notes += (note for note in connection.execute(new) if note.status == "active")
        last_nodes[project_id] = top
    return notes, last_nodes


def mark_sent(connection: Connection, project_id: int, last_chunks: dict[int, int]) -> None:
    statement = upsert(connection, sent)
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["project_id", "session_id"], set_={"last_chunk": statement.excluded.last_chunk}
        ),
        [{"project_id": project_id, "session_id": key, "last_chunk": last} for key, last in last_chunks.items()],
    )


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
    keys = _line_keys(unpack_keys(chunk.line_keys or b""), records, rows)
    lines = [
        Line(
            record.decode(), key, _entry(conversation, its_rows, session.created_at), chunk.import_id, session.parsed_by
        )
        for record, key, its_rows in zip(records, keys, rows, strict=True)
        if record
    ]
    if lines:
        lines[-1].entry.title = session.title
    return lines


def _line_keys(stored: Sequence[int], records: list[bytes], rows: list[list[Row[Any]]]) -> list[int]:
    """A chunk lists each line's key, and then its origin if that differs. By default a line's bytes are its key."""
    places = {key: place for place, key in reversed(list(enumerate(stored)))}
    keys: dict[int, None] = {}
    place = 0
    for record, its_rows in zip(records, rows, strict=True):
        place = places.get(key_of(record), place)
        if place >= len(stored) or stored[place] in keys:  # Erasing has rewritten the lines.
            return [key_of(b"%d %b" % numbered) for numbered in enumerate(records)]
        keys[stored[place]] = None
        origins = {row.origin for row in its_rows} - {stored[place]}
        place += 2 if origins.intersection(stored[place + 1 : place + 2]) else 1
    return list(keys)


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
