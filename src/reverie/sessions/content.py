"""Taking sessions' content out of the record and its index. The caller holds the project's lock."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import zstandard
from sqlalchemy import Connection, Row, delete, insert, select, update

from reverie.index.writer import add_documents, remove_documents
from reverie.sessions.chunks import pack_keys, unpack_keys
from reverie.sessions.events import stored_documents
from reverie.sessions.hidden.erased_lines import traces_of
from reverie.sessions.line_keys import holders_of
from reverie.sessions.skeletons import event_pages, write_skeleton
from reverie.store import among, narrow
from reverie.store.compaction import request_compaction
from reverie.store.schema.record import chunks, events, events_of, removed_lines, seen, sessions

_CHUNKS_AT_ONCE = 64


def take_content(
    connection: Connection, project_id: int, taken: Sequence[Row[Any]], *, keep_skeletons: bool, keep_traces: bool
) -> None:
    """Empty `events`, `seen` and the index of these rows of `sessions`."""
    chosen = among(sessions.c.id, [session.id for session in taken])
    traces = _traces(connection, project_id, taken) if keep_traces else {}
    indexed: list[int] = []
    origins: set[int] = set()
    for session in taken:
        for rows in event_pages(connection, session):
            first_copies = [row for row in rows if row.text and not row.repeated]
            indexed += (row.id for row in first_copies)
            origins.update(row.origin for row in first_copies if row.origin is not None)
            if keep_skeletons:
                write_skeleton(connection, rows)
        connection.execute(delete(events).where(events_of(project_id, session.id)))
    _pack_seen(connection, project_id, taken, traces)
    connection.execute(update(sessions).where(chosen).values(removals=sessions.c.removals + 1))
    remove_documents(connection, project_id, indexed)
    _promote_copies(connection, project_id, origins)
    request_compaction(connection)


def _traces(connection: Connection, project_id: int, taken: Sequence[Row[Any]]) -> dict[int, bytes]:
    by_id = {session.id: session for session in taken}
    held = select(chunks.c.session_id, chunks.c.data, chunks.c.line_keys).where(
        chunks.c.project_id == project_id, narrow(among(chunks.c.session_id, by_id)), chunks.c.data.is_not(None)
    )
    traces: dict[int, set[int]] = {session_id: set() for session_id in by_id}
    for session_id, data, keys in connection.execute(held.execution_options(yield_per=_CHUNKS_AT_ONCE)):
        with suppress(zstandard.ZstdError):  # A damaged chunk must not keep a session for ever.
            records = zstandard.decompress(data).split(b"\n")
            traces[session_id].update(traces_of(by_id[session_id], records, set(unpack_keys(keys))))
    return {session_id: pack_keys(sorted(marks)) for session_id, marks in traces.items()}


def _pack_seen(connection: Connection, project_id: int, taken: Sequence[Row[Any]], traces: dict[int, bytes]) -> None:
    """Out of `seen`, the lines no longer make a later copy of their messages a repeat, and take a third of the room."""
    generations = {session.id: session.removals + 1 for session in taken}
    held = select(chunks.c.session_id, chunks.c.line_keys).where(
        chunks.c.project_id == project_id, narrow(among(chunks.c.session_id, generations)), chunks.c.line_keys != b""
    )
    parts = defaultdict(list)
    for session_id, keys in connection.execute(held.order_by(chunks.c.session_id, chunks.c.number)):
        parts[session_id].append(keys)
    packed = {session_id: b"".join(keys) for session_id, keys in parts.items()}
    if not packed:
        return
    rows = [
        {"session_id": owner, "generation": generations[owner], "line_keys": keys, "traces": traces.get(owner)}
        for owner, keys in packed.items()
    ]
    connection.execute(insert(removed_lines), rows)
    # Adding 0 keeps the database from looking up every key in every session.
    theirs = (seen.c.project_id == project_id) & among(seen.c.session_id + 0, packed)
    connection.execute(delete(seen).where(theirs, among(seen.c.key, unpack_keys(b"".join(packed.values())))))


def _promote_copies(connection: Connection, project_id: int, origins: set[int]) -> None:
    """Index the earliest remaining copy of each message whose indexed copy has gone."""
    places: dict[int, tuple[int, int, int]] = {}
    promoted = []
    for session_id, held in _origins_by_holder(connection, project_id, origins):
        copies = select(events.c.id, events.c.origin, events.c.chunk, events.c.line).where(
            events_of(project_id, session_id), among(events.c.origin, held), events.c.repeated
        )
        for identifier, origin, chunk, line in connection.execute(copies.order_by(events.c.id)):
            if places.setdefault(origin, (session_id, chunk, line)) == (session_id, chunk, line):
                promoted.append(identifier)
    if promoted:
        chosen = (events.c.project_id == project_id) & among(events.c.id, promoted)
        connection.execute(update(events).where(chosen).values(repeated=False))
        add_documents(connection, project_id, stored_documents(connection, chosen))


def _origins_by_holder(connection: Connection, project_id: int, origins: set[int]) -> list[tuple[int, list[int]]]:
    held = defaultdict(list)
    for origin, holders in holders_of(connection, project_id, origins).items():
        for session_id in holders:
            held[session_id].append(origin)
    return sorted(held.items())
