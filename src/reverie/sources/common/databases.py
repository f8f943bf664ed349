"""Reading another program's SQLite database without disturbing it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from reverie.sources.files import LONGEST_RECORD, InputFile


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


def tables_in(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("select name from sqlite_master where type = 'table'")}


def columns_in(database: sqlite3.Connection, table: str) -> set[str]:
    return {column[1] for column in database.execute(f"pragma table_info({table})")}


def tables_of(file: InputFile) -> set[str]:
    """The names of a file's tables. One that is no database has none."""
    if not file.head.startswith(b"SQLite format 3\0"):
        return set()
    if file.archive:
        raise OSError("a database cannot be opened inside a zip; unpack it first")
    with opened(file.path) as database:
        return tables_in(database)
