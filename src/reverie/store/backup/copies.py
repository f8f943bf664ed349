"""Copying a store that is in use, and filling an empty one from a copy or an archive."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from reverie.errors import ReverieError
from reverie.store.backup.archive import SIGNATURE, ArchiveReader, damaged, write_archive
from reverie.store.backup.bulk import Contents, dump, load, require_empty
from reverie.store.integrity import file_faults, require_sound_file
from reverie.store.store import Store

Progress = Callable[[int, int], None]

_SQLITE_SIGNATURE = b"SQLite format 3\0"
_APPLICATION_ID = b"RVRI"
_APPLICATION_ID_AT = 68


def export_store(connection: Connection, path: Path, now: datetime) -> None:
    with path.open("wb") as file:
        write_archive(file, dump(connection), now)


def back_up(connection: Connection, path: Path, now: datetime) -> None:
    """Write what `connection` sees to an empty file: SQLite's own pages, or else an archive."""
    if connection.dialect.name != "sqlite":
        export_store(connection, path, now)
        return
    require_sound_file(connection)  # Pages are copied unread, and `restore` would refuse them.
    driver: Any = connection.connection.driver_connection
    try:
        with closing(sqlite3.connect(path)) as copy:
            driver.backup(copy)
            copy.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}")
    except sqlite3.OperationalError as error:  # Left to the store, it would be blamed on the store's own disk.
        code = "disk_full" if error.sqlite_errorcode == sqlite3.SQLITE_FULL else "store_unavailable"
        raise ReverieError(code, f"No backup was made in {path.parent}: {error}. Check its free space.") from error


def is_restorable(store: Store, path: Path) -> bool:
    """Whether a file starts as an archive or a backup does."""
    start = _start_of(store, path)
    marked = start.startswith(_SQLITE_SIGNATURE) and start[_APPLICATION_ID_AT:].startswith(_APPLICATION_ID)
    return marked or start.startswith(SIGNATURE)


@contextmanager
def saved_tables(store: Store, path: Path, max_bytes: int | None, progress: Progress) -> Iterator[Iterator[Contents]]:
    """The tables of an archive or of a SQLite store's file, which is left as it is."""
    with ExitStack() as stack:
        try:
            if not path.is_file():
                raise ReverieError("not_found", f"There is no file {path}.")
            if is_restorable(store, path) and not _start_of(store, path).startswith(SIGNATURE):
                yield dump(_opened_copy(path, stack))
            else:
                yield ArchiveReader(stack.enter_context(path.open("rb")), max_bytes, progress).tables()
        except OSError as error:
            raise ReverieError("invalid_argument", f"Cannot read {path}: {error.strerror}.") from error


def restore_tables(store: Store, tables: Iterable[Contents], *, dry_run: bool) -> None:
    """All or nothing. A dry run reads and checks everything."""
    if dry_run:
        with store.read() as connection:
            require_empty(connection)
        for contents in tables:
            for _ in contents.batches:
                pass
        return
    with store.write() as connection:
        try:
            load(connection, tables)
        except (DBAPIError, store.backend.driver_error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise store.backend.explain(cause) or damaged(f"a row was refused: {type(cause).__name__}") from error


def _start_of(store: Store, path: Path) -> bytes:
    own = getattr(store.backend, "path", None)
    try:
        # Closing the store's own file after a look would drop this process's locks on it.
        if not path.is_file() or (own and any(path.samefile(file) for file in own.parent.glob(f"{own.name}*"))):
            return b""
        with path.open("rb") as file:
            return file.read(_APPLICATION_ID_AT + len(_APPLICATION_ID))
    except OSError:
        return b""


def _opened_copy(path: Path, stack: ExitStack) -> Connection:
    """A scratch copy is opened, because opening migrates an older format."""
    if os.path.exists(f"{path}-wal"):
        raise ReverieError("conflict", f"{path} is in use as a store. Run `reverie backup` on it, and restore that.")
    folder = Path(stack.enter_context(TemporaryDirectory(prefix="reverie-restore-")))
    shutil.copyfile(path, folder / "reverie.db")
    try:
        connection = stack.enter_context(stack.enter_context(closing(Store(folder))).read())
    except ReverieError as error:
        raise damaged("it is not a whole database") if error.code == "store_damaged" else error from None
    if faults := file_faults(connection):
        raise damaged(faults[0])
    if path.stat().st_size % connection.exec_driver_sql("PRAGMA page_size").scalar_one():
        raise damaged("it ends within a page")
    return connection
