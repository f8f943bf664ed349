"""OpenCode's two stores, the database and the older tree of JSON files, as sessions of messages and parts."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from reverie.sources.common.databases import columns_in, opened, tables_in
from reverie.sources.files import LONGEST_RECORD, READ_ERRORS, InputFile, reason_of
from reverie.sources.formats.opencode_messages import Fields, MessageTable
from reverie.sources.records import Skipped, decoded
from reverie.text.lazy_patterns import lazy_pattern

TREE_FILE = lazy_pattern(r"(?P<root>.*)/(?P<kind>session|message|part)/(?:(?P<owner>[^/]+)/)?[^/]+\.json")
DATABASES = "opencode*.db"
_UNATTENDED = '{"permission":"question","pattern":"*","action":"deny"}'  # `opencode run` has nobody to ask.
_HOLDS_HISTORY = lazy_pattern(r"\w*(?:session|message|part|conversation|chat|thread|turn)\w*")
_KNOWN_TABLES = {
    *("session", "message", "part", "session_v2", "session_message", "session_part"),
    *("session_share", "session_input", "session_inbox", "session_pending", "session_context_epoch"),
}


class StoredMessage(NamedTuple):
    fields: Fields
    parts: Callable[[], Iterator[Fields | Skipped]] | None  # None if `fields` is the whole message.
    modified: datetime | None  # When its files last changed. None if OpenCode cannot be writing to them.


class StoredSession(NamedTuple):
    fields: Fields
    version: str  # Differs whenever its messages may.
    messages: Callable[[], Iterator[StoredMessage | Skipped]]


def database_sessions(file: InputFile) -> Iterator[StoredSession | Skipped]:
    with opened(file.path) as database:
        tables = tables_in(database)
        yield from _unread_tables(database, tables)
        part_rows: defaultdict[str, list[int]] = defaultdict(list)
        part_times: defaultdict[str, list[Any]] = defaultdict(list)
        held: defaultdict[str, list[tuple[int, str, Any]]] = defaultdict(list)
        if {"message", "part"} <= tables:
            query = f"select rowid, message_id, {_version_of(database, 'part')} from part order by id"
            for row, message, version in database.execute(query):
                part_rows[message].append(row)
                part_times[message].append(version)
            query = f"select session_id, rowid, id, {_version_of(database, 'message')} from message order by id"
            for session, row, message, version in database.execute(query):
                held[str(session)].append((row, message, (version, part_times.pop(message, ()))))
        newer, known = MessageTable(database, tables), _session_rows(database)

        def read(table: str, row: int) -> Fields | Skipped:
            query = f"select cast(id as text), cast(data as blob) from {table} where rowid = ?"
            try:
                name, data = database.execute(query, [row]).fetchone() or (row, b"")
            except sqlite3.DatabaseError as error:
                return Skipped(f"{table} {row}: {error}")
            fields = decoded(data or b"")
            return Skipped(f"{table} {name}: {fields.reason}") if isinstance(fields, Skipped) else fields | {"id": name}

        def messages(session: str) -> Iterator[StoredMessage | Skipped]:
            for row, name, _ in held[session]:
                fields, parts = read("message", row), partial(map, partial(read, "part"), part_rows[name])
                yield fields if isinstance(fields, Skipped) else StoredMessage(fields, parts, file.modified)
            for whole in newer.messages(session, known, {name for _, name, _ in held[session]}):
                yield whole if isinstance(whole, Skipped) else StoredMessage(whole, None, file.modified)

        for name in _parents_first({name: known.get(name, {}) for name in (*held, *newer.rows)}):
            version = f"{held[name]}{newer.rows.get(name, '')}"
            yield StoredSession(known.get(name) or {"id": name}, version, partial(messages, name))


def tree_sessions(tree: InputFile) -> Iterator[StoredSession | Skipped]:
    """The tree's sessions, less the messages that a database beside it has too."""
    known: dict[str, Fields] = {}
    held: defaultdict[str, list[InputFile]] = defaultdict(list)
    parts: defaultdict[str, list[InputFile]] = defaultdict(list)
    for file in tree.members:
        place = TREE_FILE.fullmatch(file.posix_path)
        assert place
        kind = place["kind"]
        by_owner = held if kind == "message" else parts
        if place["owner"] and kind != "session":
            by_owner[place["owner"]].append(file)
        elif isinstance(fields := _read(file), Skipped):
            yield fields
        elif kind == "session":
            known[str(fields.get("id"))] = fields
        else:
            by_owner[_owner(fields, kind)].append(file)
    migrated: set[str] = set()
    for path in Path(tree.path).parent.glob(DATABASES):
        with suppress(OSError), opened(str(path)) as database:
            for table in tables_in(database) & {"message", "session_message"}:
                migrated.update(name for (name,) in database.execute(f"select id from {table}"))
            known |= _session_rows(database)

    def messages(found: list[tuple[InputFile, Fields | Skipped]]) -> Iterator[StoredMessage | Skipped]:
        for file, fields in found:
            if isinstance(fields, Skipped):
                yield fields
            elif str(fields.get("id")) not in migrated:
                own = parts[str(fields.get("id"))]
                modified = max(filter(None, (member.modified for member in (file, *own))), default=None)
                # OpenCode opens each reply with counts of zero, so one without any is not being written by it.
                yield StoredMessage(fields, partial(map, _read, own), modified if "tokens" in fields else None)

    for name in _parents_first({name: known.get(name, {}) for name in held}):
        found = [(file, _read(file)) for file in held[name]]
        own = [part for _, fields in found if isinstance(fields, dict) for part in parts[str(fields.get("id"))]]
        version = InputFile.folder(name, [*held[name], *own]).stamp
        yield StoredSession(known.get(name) or {"id": name}, version, partial(messages, found))


def time_of(fields: Fields) -> float:
    written = fields["time"].get("created") if isinstance(fields.get("time"), dict) else None
    return written if isinstance(written, int | float) else 0


def _owner(fields: Fields, kind: str) -> str:
    return str(fields.get("sessionID" if kind == "message" else "messageID"))


def _parents_first(sessions: dict[str, Fields]) -> list[str]:
    return sorted(sessions, key=lambda name: (bool(sessions[name].get("parentID")), time_of(sessions[name])))


def _version_of(database: sqlite3.Connection, table: str) -> str:
    return "time_updated" if "time_updated" in columns_in(database, table) else "length(data)"


def _session_rows(database: sqlite3.Connection) -> dict[str, Fields]:
    """Sessions, in the shape that they have in the tree. Version 2's table wins."""
    sessions: dict[str, Fields] = {}
    for table in sorted(tables_in(database) & {"session", "session_v2"}):
        result = database.execute(f"select * from {table}")
        for values in result:
            row = dict(zip((column[0] for column in result.description), values, strict=True))
            name = str(row.get("id"))
            is_scripted = sessions.get(name, {}).get("scripted") or _UNATTENDED in str(row.get("permission"))
            marks = {"scripted": is_scripted, "forkOf": row.get("fork_session_id")}
            sessions[name] = {
                **{column: row.get(column) for column in ("id", "directory", "title")},
                "parentID": row.get("parent_id"),
                "time": {"created": row.get("time_created")},
                **{mark: value for mark, value in marks.items() if value},
            }
    return sessions


def _unread_tables(database: sqlite3.Connection, tables: set[str]) -> Iterator[Skipped]:
    for table in sorted(tables - _KNOWN_TABLES):
        if _HOLDS_HISTORY.fullmatch(table) and database.execute(f'select 1 from "{table}" limit 1').fetchone():
            yield Skipped(f"the table `{table}` is not understood, and may hold history; a newer Reverie may read it")


def _read(file: InputFile) -> Fields | Skipped:
    try:
        too_long = file.size > LONGEST_RECORD
        fields = Skipped(f"larger than {LONGEST_RECORD >> 20} MiB") if too_long else decoded(file.start(file.size + 1))
    except READ_ERRORS as error:
        fields = Skipped(reason_of(error))
    if isinstance(fields, Skipped):
        return Skipped(f"{'/'.join(file.posix_path.split('/')[-3:])}: {fields.reason}")
    return fields
