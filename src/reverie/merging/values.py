"""Merging applications' values. Their lines come like any history; this puts them on their shelves.

A value that either machine has removed goes, and of two under one key the later stays.
"""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, exists, insert, select, update

from reverie.lifecycle.erasure.lines import Line, events_by_chunk, lines_of, stored_chunks
from reverie.sessions.chunks import content_of
from reverie.sessions.skeletons import FULL
from reverie.sources.formats.messages import Messages
from reverie.store.schema.record import sessions
from reverie.store.schema.shelves import shelved
from reverie.values.shelves import find_rows, named, remove_rows


def merge_values(here: Connection, there: Connection, our_id: int, their_id: int) -> int:
    """Returns how many values were put or removed here."""
    changed = 0
    for name in sorted(_filled_shelves(here, our_id) | _filled_shelves(there, their_id)):
        ours, theirs = _shelf(here, our_id, name), _shelf(there, their_id, name)
        if ours and theirs:
            changed += _merge_shelf(here, there, ours, theirs)
    return changed


def _merge_shelf(here: Connection, there: Connection, ours: Row[Any], theirs: Row[Any]) -> int:
    our_lines, their_lines = dict(_lines(here, ours)), dict(_lines(there, theirs))
    line_keys = {line.events[0].id: key for key, line in our_lines.items()}
    held = {row.event_id: row for row in find_rows(here, ours.project_id, named(ours.external_id))}
    offered = {}
    their_keys = {line.events[0].id: key for key, line in their_lines.items()}
    for row in find_rows(there, theirs.project_id, named(theirs.external_id)):
        line = our_lines.get(their_keys[row.event_id])
        if line and line.events[0].id not in held and not _is_removed(line):
            offered[line.events[0].id] = row
    # A new value waits under its line's key until its rival has gone, since a shelf has each key once.
    for event_id, row in offered.items():
        place = {"project_id": ours.project_id, "session_id": ours.id, "event_id": event_id}
        here.execute(insert(shelved).values(**place, key=line_keys[event_id], created_at=row.created_at))

    rows, latest = find_rows(here, ours.project_id, named(ours.external_id)), {}
    for row in sorted(rows, key=lambda row: (row.at, line_keys[row.event_id])):
        their_line = their_lines.get(line_keys[row.event_id])
        if not (their_line and _is_removed(their_line)):
            latest[offered.get(row.event_id, row).key] = row.event_id
    staying = set(latest.values())
    remove_rows(here, ours.project_id, [row for row in rows if row.event_id not in staying])
    for event_id in staying & offered.keys():
        its_row = update(shelved).filter_by(project_id=ours.project_id, event_id=event_id)
        here.execute(its_row.values(key=offered[event_id].key))
    return len(staying ^ held.keys())


def _filled_shelves(connection: Connection, project_id: int) -> set[str]:
    is_filled = exists().where(shelved.c.project_id == project_id, shelved.c.session_id == sessions.c.id)
    return set(connection.scalars(select(sessions.c.external_id).filter_by(project_id=project_id).where(is_filled)))


def _shelf(connection: Connection, project_id: int, name: str) -> Row[Any] | None:
    wanted = {"project_id": project_id, "external_id": name, "source": Messages.name, "content": FULL}
    return connection.execute(select(sessions).filter_by(**wanted)).first()


def _lines(connection: Connection, shelf: Row[Any]) -> Iterator[tuple[int, Line]]:
    """The lines that have an event, by their keys, which are the same in every store."""
    by_chunk = events_by_chunk(connection, shelf)
    for chunk in stored_chunks(connection, shelf.project_id, shelf.id):
        for line in lines_of(chunk, content_of(chunk.data, chunk.digest), by_chunk[chunk.number]):
            if line.events:
                yield line.key, line


def _is_removed(line: Line) -> bool:
    """Removing a value leaves an empty message. An erased line has no `text`, and waits for the person's yes."""
    record = json.loads(line.record)
    return record.get("text") == "" and "metadata" not in record
