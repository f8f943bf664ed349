"""What stays of reduced events: who did what, when and in what order, packed by column."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from typing import Any

import msgspec
import zstandard
from sqlalchemy import Connection, Row, delete, func, insert, select

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.moments import from_micros
from reverie.sessions.chunks import unpack_keys
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.store.schema.export import deliveries
from reverie.store.schema.record import chunks, event_id, events, events_of, removed_lines, skeletons, split_event_id

FULL, METADATA_ONLY, RETIRED = "full", "metadata_only", "retired"
UNCONFIRMED = "unconfirmed"
EVENTS_PER_PAGE = 2000

# A chunk's receiver state, and what to select it from.
RECEIVER = func.coalesce(deliveries.c.receiver, UNCONFIRMED).label("receiver")
WITH_DELIVERY = chunks.outerjoin(
    deliveries, (deliveries.c.session_id == chunks.c.session_id) & (deliveries.c.chunk == chunks.c.number)
)

_KEPT = EventRow._fields[1 : EventRow._fields.index("pointer")]
_FROM_MESSAGE_ID = "="  # In place of an origin that is the key of the message's id, as most are.
_RISING = ("id", "at")  # Stored as steps, which are small.


def write_skeleton(connection: Connection, rows: Sequence[EventRow]) -> None:
    """Pack consecutive events of one session."""
    columns: dict[str, Any] = dict(zip(EventRow._fields, zip(*rows, strict=True), strict=True))
    session_id, last_sequence = split_event_id(rows[-1].id)
    columns["id"] = [split_event_id(identifier)[1] for identifier in columns["id"]]
    for name in _RISING:
        columns[name] = [after - before for before, after in pairwise([0, *columns[name]])]
    columns["origin"] = [
        _FROM_MESSAGE_ID if row.message_id and row.origin == key_of(row.message_id) else row.origin for row in rows
    ]
    connection.execute(
        insert(skeletons),
        {
            "session_id": session_id,
            "last_sequence": last_sequence,
            "has_tools": any(columns["call_id"]),
            "data": _compressed([columns[name] for name in _KEPT]),
        },
    )


def rewrite_skeletons(
    connection: Connection, session: Row[Any], rewrite: Callable[[list[EventRow]], list[EventRow]]
) -> int:
    """Pass each run of a session's reduced events through a function, and return how many runs it changed."""
    changed = 0
    for packed in connection.execute(select(skeletons).filter_by(session_id=session.id)).all():
        rows = _unpacked(session, packed.data)
        if (rewritten := rewrite(rows)) != rows:
            connection.execute(delete(skeletons).filter_by(session_id=session.id, last_sequence=packed.last_sequence))
            write_skeleton(connection, rewritten)
            changed += 1
    return changed


def skeleton_events(
    connection: Connection, session: Row[Any], after: int = 0, *, tools_only: bool = False
) -> Iterator[EventRow]:
    """A session's reduced events past a sequence number. `tools_only` leaves skeletons without a call unopened."""
    query = select(skeletons).where(skeletons.c.session_id == session.id).order_by(skeletons.c.last_sequence).limit(1)
    if tools_only:
        query = query.where(skeletons.c.has_tools)
    while session.removals and (packed := connection.execute(query.where(skeletons.c.last_sequence > after)).first()):
        last_unwanted = event_id(session.id, after)
        yield from (row for row in _unpacked(session, packed.data) if row.id > last_unwanted)
        after = packed.last_sequence


def event_pages(
    connection: Connection, session: Row[Any], after: int = 0, page: int = EVENTS_PER_PAGE
) -> Iterator[list[EventRow]]:
    """A session's rows of `events` past a sequence number, a page at a time."""
    while True:
        query = EVENT_ROWS.where(events_of(session.project_id, session.id, after)).order_by(events.c.id).limit(page)
        rows = list(map(EventRow._make, connection.execute(query).all()))
        if rows:
            yield rows
        if len(rows) < page:
            return
        after = split_event_id(rows[-1].id)[1]


def session_events(
    connection: Connection, session: Row[Any], after: int = 0, page: int = EVENTS_PER_PAGE
) -> Iterator[EventRow]:
    """Every event of a row of `sessions` past a sequence number, in order, reduced or not."""
    yield from skeleton_events(connection, session, after)
    for rows in event_pages(connection, session, after, page):
        yield from rows


def removed_keys(connection: Connection, session_id: int) -> set[int]:
    """The keys of the lines that a session has had and must not take again."""
    generations = connection.scalars(select(removed_lines.c.line_keys).where(removed_lines.c.session_id == session_id))
    return {key for packed in generations for key in unpack_keys(packed)}


def aged_out_marks(connection: Connection, session_id: int) -> set[int]:
    """The keys and traces of the lines that retention has taken from a session."""
    query = select(removed_lines.c.line_keys, removed_lines.c.traces).filter_by(session_id=session_id)
    generations = connection.execute(query.where(removed_lines.c.traces.is_not(None)))
    return {mark for keys, traces in generations for mark in unpack_keys(keys + traces)}


def structure_of(event: EventRow) -> dict[str, Any]:
    """An event without its text, for other programs."""
    named = {name: getattr(event, name) for name in _KEPT if name not in ("id", "origin")}
    known = {name: value for name, value in named.items() if value is not None}
    return {"sequence": split_event_id(event.id)[1], **known, "at": from_micros(event.at)}


def _compressed(columns: Sequence[Sequence[Any]]) -> bytes:
    """A line of JSON for each column, each in a block of its own so that it gets a code that suits it."""
    lines = [msgspec.json.encode(column) + b"\n" for column in columns]
    stream = zstandard.ZstdCompressor(6, write_checksum=True).compressobj(sum(map(len, lines)))
    blocks = [stream.compress(line) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for line in lines]
    return b"".join([*blocks, stream.flush()])


def _unpacked(session: Row[Any], data: bytes) -> list[EventRow]:
    try:
        columns = dict(zip(_KEPT, msgspec.json.Decoder().decode_lines(zstandard.decompress(data)), strict=True))
    except (zstandard.ZstdError, ValueError) as error:
        raise ReverieError("store_damaged", "What retention kept of a session is damaged. Restore a backup.") from error
    columns["id"][0] += event_id(session.id, 0)
    columns["origin"] = [
        key_of(message_id) if origin == _FROM_MESSAGE_ID else origin
        for origin, message_id in zip(columns["origin"], columns["message_id"], strict=True)
    ]
    kept = (accumulate(columns[name]) if name in _RISING else columns[name] for name in _KEPT)
    return list(map(EventRow, repeat(session.project_id), *kept))
