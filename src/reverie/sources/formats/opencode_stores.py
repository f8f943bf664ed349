"""OpenCode's two stores, the database and the older tree of JSON files, as sessions of messages and parts."""

import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from reverie.sources.files import LONGEST_RECORD, READ_ERRORS, InputFile, reason_of
from reverie.sources.records import Skipped, decoded

TREE_FILE = re.compile(r"(?P<root>.*)/(?P<kind>session|message|part)/(?:(?P<owner>[^/]+)/)?[^/]+\.json")
DATABASES = "opencode*.db"

Fields = dict[str, Any]


class StoredMessage(NamedTuple):
    fields: Fields
    parts: Callable[[], Iterator[Fields | Skipped]]
    modified: datetime | None  # Of the files that hold it, if OpenCode may be writing to them.


class StoredSession(NamedTuple):
    fields: Fields
    version: str  # Differs whenever its messages may.
    messages: Callable[[], Iterator[StoredMessage | Skipped]]


@contextmanager
def opened(path: str) -> Iterator[sqlite3.Connection]:
    """One read-only snapshot. Without a log no writer has the database open, and `mode=ro` would leave one behind."""
    mode = "mode=ro" if os.path.exists(f"{path}-wal") or os.path.exists(f"{path}-journal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True)) as database:
            database.text_factory = partial(bytes.decode, errors="replace")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_RECORD)
            database.execute("begin")
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise OSError(str(error)) from error


def is_database(path: str) -> bool:
    with opened(path) as database:
        tables = {name for (name,) in database.execute("select name from sqlite_master where type = 'table'")}
    return {"session", "message", "part"} <= tables


def database_sessions(file: InputFile) -> Iterator[StoredSession | Skipped]:
    with opened(file.path) as database:
        part_rows: defaultdict[str, list[int]] = defaultdict(list)
        part_times: defaultdict[str, list[Any]] = defaultdict(list)
        query = f"select rowid, message_id, {_version_of(database, 'part')} from part order by id"
        for row, message, version in database.execute(query):
            part_rows[message].append(row)
            part_times[message].append(version)
        held: defaultdict[str, list[tuple[int, str, Any]]] = defaultdict(list)
        query = f"select session_id, rowid, id, {_version_of(database, 'message')} from message order by id"
        for session, row, message, version in database.execute(query):
            held[str(session)].append((row, message, (version, part_times.pop(message, ()))))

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

        known = _session_rows(database)
        for name in _parents_first({name: known.get(name, {}) for name in held}):
            yield StoredSession(known.get(name) or {"id": name}, str(held[name]), partial(messages, name))


def tree_sessions(tree: InputFile) -> Iterator[StoredSession | Skipped]:
    """The tree's sessions, less the messages that a database beside it has too."""
    known: dict[str, Fields] = {}
    held: defaultdict[str, list[InputFile]] = defaultdict(list)
    parts: defaultdict[str, list[InputFile]] = defaultdict(list)
    for file in tree.members:
        place = TREE_FILE.fullmatch(file.posix_path)
        assert place
        if place["owner"] and place["kind"] != "session":
            (held if place["kind"] == "message" else parts)[place["owner"]].append(file)
        elif isinstance(fields := _read(file), Skipped):
            yield fields
        elif place["kind"] == "session":
            known[str(fields.get("id"))] = fields
        else:
            (held if place["kind"] == "message" else parts)[_owner(fields, place["kind"])].append(file)
    migrated: set[str] = set()
    for path in Path(tree.path).parent.glob(DATABASES):
        with suppress(OSError), opened(str(path)) as database:
            migrated.update(name for (name,) in database.execute("select id from message"))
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


def time_of(fields: Fields, which: str = "created") -> float:
    written = fields["time"].get(which) if isinstance(fields.get("time"), dict) else None
    return written if isinstance(written, int | float) else 0


def _owner(fields: Fields, kind: str) -> str:
    return str(fields.get("sessionID" if kind == "message" else "messageID"))


def _parents_first(sessions: dict[str, Fields]) -> list[str]:
    return sorted(sessions, key=lambda name: (bool(sessions[name].get("parentID")), time_of(sessions[name])))


def _version_of(database: sqlite3.Connection, table: str) -> str:
    columns = {column[1] for column in database.execute(f"pragma table_info({table})")}
    return "time_updated" if "time_updated" in columns else "length(data)"


def _session_rows(database: sqlite3.Connection) -> dict[str, Fields]:
    """Sessions, in the shape that they have in the tree."""
    result = database.execute("select * from session")
    rows = (dict(zip((column[0] for column in result.description), row, strict=True)) for row in result)
    return {
        str(row.get("id")): {
            **{name: row.get(name) for name in ("id", "directory", "title")},
            "parentID": row.get("parent_id"),
            "time": {"created": row.get("time_created")},
        }
        for row in rows
    }


def _read(file: InputFile) -> Fields | Skipped:
    try:
        too_long = file.size > LONGEST_RECORD
        fields = Skipped(f"larger than {LONGEST_RECORD >> 20} MiB") if too_long else decoded(file.start(file.size + 1))
    except READ_ERRORS as error:
        fields = Skipped(reason_of(error))
    if isinstance(fields, Skipped):
        return Skipped(f"{'/'.join(file.posix_path.split('/')[-3:])}: {fields.reason}")
    return fields
