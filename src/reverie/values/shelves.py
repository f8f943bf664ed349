"""Shelves: sessions whose messages each carry an application's JSON value, to be read back, replaced or removed.

A value is stored once, in its message's landed line, so masking and erasure treat it like any other line.
Retention reaches only the shelves that are listed as conversations.
"""

import json
import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from sqlalchemy import ColumnElement, Connection, Result, Row, Select, delete, exists, func, insert, select, update

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.index.writer import remove_documents
from reverie.ingest.parsed_records import ParsedRecord, parse_record
from reverie.ingest.writing.writer import write_records
from reverie.privacy.secrets import mask_text
from reverie.sessions.chunks import pack, read_chunks
from reverie.sessions.skeletons import FULL
from reverie.sources.entries import Event
from reverie.sources.files import LONGEST_RECORD
from reverie.sources.formats.messages import MessagesParser, Name
from reverie.sources.records import Skipped
from reverie.store import among
from reverie.store.schema.record import SEQUENCES_PER_SESSION, chunks, event_id, events, sessions
from reverie.store.schema.shelves import shelved


class Put(Struct):
    key: Annotated[str, Meta(max_length=2000)]
    value: Annotated[str | None, Meta(description="As JSON text, so that it comes back exactly. Null removes it.")]
    text: Annotated[str, Meta(description="What `recall` finds it by.")] = ""
    role: Literal["user", "assistant"] = "assistant"


class Value(Struct):
    shelf: str
    key: str
    value: str
    created_at: datetime
    updated_at: datetime
    score: float | None = None


# A shelf's rows are one range of the primary key, already in order.
_ON_SHELF = (shelved.c.project_id == sessions.c.project_id) & shelved.c.event_id.between(
    sessions.c.id * SEQUENCES_PER_SESSION, sessions.c.id * SEQUENCES_PER_SESSION + sessions.c.last_sequence
)
_ROWS = (
    select(shelved, sessions.c.external_id, events.c.at, events.c.chunk, events.c.line)
    .join(events, (events.c.project_id == shelved.c.project_id) & (events.c.id == shelved.c.event_id))
    .join(sessions, _ON_SHELF & (sessions.c.id == shelved.c.session_id))
)


def named(shelf: str, key: str | None = None) -> ColumnElement[bool]:
    on_shelf = sessions.c.external_id == shelf
    return on_shelf if key is None else on_shelf & (shelved.c.key == key_of(key))


def held_in(ids: Collection[int]) -> ColumnElement[bool]:
    return among(shelved.c.event_id, ids)


def under(prefix: str) -> ColumnElement[bool]:
    """The condition for shelves whose names have a prefix. LIKE would ignore case on SQLite."""
    return func.substr(sessions.c.external_id, 1, len(prefix)) == prefix


def find_rows(
    connection: Connection, project_id: int, wanted: ColumnElement[bool], last: int | None = None
) -> list[Row[Any]]:
    """Each shelf's rows in the order they were put."""
    return list(connection.execute(_rows(project_id, wanted).order_by(shelved.c.event_id.desc()).limit(last)))[::-1]


def stream_rows(connection: Connection, project_id: int, wanted: ColumnElement[bool]) -> Result[Any]:
    """The same rows, for a caller that may stop early. It must close the result."""
    return connection.execute(_rows(project_id, wanted).order_by(sessions.c.id, shelved.c.event_id))


def event_ids(connection: Connection, project_id: int, wanted: ColumnElement[bool]) -> Sequence[int]:
    query = select(shelved.c.event_id).join(sessions, _ON_SHELF).where(sessions.c.project_id == project_id, wanted)
    return connection.scalars(query).all()


def read_values(connection: Connection, rows: Iterable[Row[Any]]) -> Iterator[tuple[int, Value]]:
    """(event id, value) for the rows whose line retention and erasure have left."""
    for place, together in groupby(rows, _chunk_of):
        lines = _lines(connection, *place)
        for row in together if lines else ():
            try:
                kept = json.loads(lines[row.line])["metadata"]
                key, value = kept["key"], json.dumps(kept["value"])
            except (ValueError, LookupError, TypeError):
                continue
            yield row.event_id, Value(row.external_id, key, value, row.created_at, row.at)


def shelf_names(connection: Connection, project_id: int, prefix: str) -> list[str]:
    filled = exists().where(_ON_SHELF)
    wanted = (sessions.c.project_id == project_id) & (sessions.c.content == FULL) & under(prefix) & filled
    return sorted(connection.scalars(select(sessions.c.external_id).where(wanted)))


def check_names(names: Iterable[str]) -> None:
    if any(mask_text(name) != name for name in names):
        raise ReverieError("invalid_argument", "A session id, namespace or key may not hold a secret.")


def put_values(
    connection: Connection, project_id: int, shelf: Name, puts: Sequence[Put], listed: bool, now: datetime
) -> None:
    """The last put of each key holds. The caller holds the project's lock."""
    latest = {put.key: put for put in puts}
    check_names([shelf, *latest])
    replaced = find_rows(connection, project_id, named(shelf) & among(shelved.c.key, map(key_of, latest)))
    created = {row.key: row.created_at for row in replaced}
    remove_rows(connection, project_id, replaced)
    added = [put for put in latest.values() if put.value is not None]
    if not added:
        return
    write_records(
        connection, project_id, [_parsed_record(shelf, put, now) for put in added], f"imp_{secrets.token_hex(6)}", now
    )
    changed = update(sessions).where(sessions.c.project_id == project_id, named(shelf)).values(listed=listed)
    session_id, last = connection.execute(changed.returning(sessions.c.id, sessions.c.last_sequence)).one()
    rows = [
        {"event_id": event_id(session_id, sequence), "key": key, "created_at": created.get(key, now)}
        for sequence, key in enumerate((key_of(put.key) for put in added), start=last - len(added) + 1)
    ]
    connection.execute(insert(shelved).values(project_id=project_id, session_id=session_id), rows)


def remove_rows(connection: Connection, project_id: int, rows: Sequence[Row[Any]]) -> None:
    """Take values off their shelves, out of the index and out of their lines. Their events stay, without text."""
    if not rows:
        return
    ids = [row.event_id for row in rows]
    connection.execute(delete(shelved).where(shelved.c.project_id == project_id, among(shelved.c.event_id, ids)))
    theirs = (events.c.project_id == project_id) & among(events.c.id, ids)
    remove_documents(connection, project_id, ids)
    connection.execute(update(events).where(theirs).values(text=None, pointer=None, message_id=None))
    # A title is the opening of the first message.
    connection.execute(
        update(sessions).where(among(sessions.c.id, {row.session_id for row in rows})).values(title=None)
    )
    for (_, session_id, number), together in groupby(rows, _chunk_of):
        if lines := _lines(connection, project_id, session_id, number):
            for row in together:
                lines[row.line] = json.dumps({"session": row.external_id, "text": ""}).encode()
            chunk = (
                (chunks.c.project_id == project_id) & (chunks.c.session_id == session_id) & (chunks.c.number == number)
            )
            connection.execute(update(chunks).where(chunk).values(pack(lines)._asdict()))


def _parsed_record(shelf: str, put: Put, now: datetime) -> ParsedRecord:
    """A line in the `messages` format that makes exactly one event."""
    try:
        metadata = {"key": put.key, "value": json.loads(put.value or "")}
        message = {"session": shelf, "id": put.key, "at": now.isoformat(), "role": put.role, "text": put.text}
        written = json.dumps(message | {"metadata": metadata}, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise ReverieError("invalid_argument", f"Nothing was stored. A value must be JSON: {error}") from None
    record = written.encode(errors="backslashreplace")
    parsed = parse_record(MessagesParser(), record) if len(record) < LONGEST_RECORD else Skipped("it is too large")
    if isinstance(parsed, Skipped):
        raise ReverieError("invalid_argument", f"Nothing was stored: {parsed.reason}.")
    parsed.mark_appended()  # The same value may be put again after its removal.
    parsed.keeps_shape = True
    parsed.entry.events = parsed.entry.events[:1] or [Event("injected", "system", pointer="metadata/value")]
    return parsed


def _rows(project_id: int, wanted: ColumnElement[bool]) -> Select[Any]:
    return _ROWS.where(shelved.c.project_id == project_id, sessions.c.project_id == project_id, wanted)


def _chunk_of(row: Row[Any]) -> tuple[int, int, int | None]:
    return row.project_id, row.session_id, row.chunk


def _lines(connection: Connection, project_id: int, session_id: int, number: int | None) -> list[bytes]:
    return [] if number is None else read_chunks(connection, project_id, session_id, [number]).get(number, [])
