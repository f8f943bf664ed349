"""SQLite: one file in the home, in WAL mode."""

import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import URL, ColumnElement, Connection, Engine, create_engine, event, select

from reverie.errors import ReverieError, explain_os_error
from reverie.store import dialects
from reverie.store.schema.index import vectors

_OLDEST_VERSION = (3, 35)  # It brought RETURNING.
_LEAST_ROOM = 64 << 10
_EXPLANATIONS = {
    sqlite3.SQLITE_BUSY: ("store_busy", "is locked by another process. Try again when that has finished"),
    sqlite3.SQLITE_FULL: ("disk_full", "is on a full disk. Free some space and try again; nothing stored was lost"),
    sqlite3.SQLITE_IOERR: ("store_unavailable", "could not be read or written. Check the disk and its free space"),
    sqlite3.SQLITE_READONLY: ("store_read_only", "is read-only. Check the permissions of its folder"),
    sqlite3.SQLITE_CANTOPEN: ("store_unavailable", "cannot be opened. Check the permissions of its folder"),
    sqlite3.SQLITE_CORRUPT: ("store_damaged", "is damaged. Keep a copy of it, and restore a backup"),
    sqlite3.SQLITE_NOTADB: ("store_damaged", "is not a database. Keep a copy of it, and restore a backup"),
}


class SQLite:
    name = "sqlite"
    driver_error: type[Exception] = sqlite3.Error

    def __init__(self, path: Path) -> None:
        self.path = path

    def create_engine(self) -> Engine:
        if sqlite3.sqlite_version_info < _OLDEST_VERSION:
            raise ReverieError(
                "store_unavailable",
                f"Reverie needs SQLite 3.35 or newer, and this Python has {sqlite3.sqlite_version}. Install Reverie "
                "with a Python that brings its own, as `uv tool install --managed-python` does, or use PostgreSQL.",
            )
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Closing any descriptor of an open database drops the process's locks, so touch only a new file.
            if not self.path.exists():
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        except OSError as error:
            raise explain_os_error(error, self.path) from error
        engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": dialects.BUSY_SECONDS, "isolation_level": None},
            hide_parameters=True,
            max_overflow=-1,
        )
        event.listen(engine, "connect", _configure)
        return engine

    def begin(self, connection: Connection, *, writing: bool) -> None:
        # A deferred writer that finds another's commit fails at once, where an immediate one waits its turn.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    def begin_soon(self, connection: Connection, seconds: float) -> None:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {seconds * 1000:.0f}").close()
        try:
            self.begin(connection, writing=True)
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {dialects.BUSY_SECONDS * 1000:.0f}").close()

    @contextmanager
    def migrating(self, engine: Engine) -> Iterator[Connection]:
        # Switching to WAL does not wait for other processes, hence the lock file.
        with file_lock(f"{self.path}.lock", dialects.BUSY_SECONDS) as held, engine.connect() as connection:
            if not held:
                raise self._explained(sqlite3.SQLITE_BUSY)
            for pragma in ("page_size = 8192", "auto_vacuum = INCREMENTAL", "journal_mode = WAL"):
                connection.exec_driver_sql(f"PRAGMA {pragma}").close()
            self.begin(connection, writing=True)
            yield connection
            connection.commit()

    def explain(self, error: BaseException | None) -> ReverieError | None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        # A disk that has no room for the files beside the database gives one of these.
        if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
            with suppress(OSError):
                code = sqlite3.SQLITE_FULL if shutil.disk_usage(self.path.parent).free < _LEAST_ROOM else code
        return self._explained(code) if code in _EXPLANATIONS else None

    def _explained(self, sqlite_code: int) -> ReverieError:
        code, trouble = _EXPLANATIONS[sqlite_code]
        return ReverieError(code, f"{self.path} {trouble}.")

    def cosines(
        self, connection: Connection, wanted: ColumnElement[bool], query: NDArray[np.int8]
    ) -> Sequence[tuple[int, int, float]]:
        rows = connection.execute(select(vectors.c.document, vectors.c.passage, vectors.c.vector).where(wanted)).all()
        if not rows:
            return []
        documents, passages, packed = zip(*rows, strict=True)
        matrix = np.frombuffer(b"".join(packed), np.int8).reshape(len(rows), -1).astype(np.float32)
        probe = query.astype(np.float32)
        cosines = matrix @ probe / (np.linalg.norm(matrix, axis=1) * np.linalg.norm(probe))
        return list(zip(documents, passages, cosines.tolist(), strict=True))


@contextmanager
def file_lock(path: str, seconds: float) -> Iterator[bool]:
    """Whether the lock came free in time, in which case it is held until the block ends or the process dies."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            held = bool(stack.enter_context(FileLock(path, timeout=seconds, mode=0o600)))
        except Timeout:
            held = False
        except OSError as error:
            raise explain_os_error(error, path) from error
        yield held


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        """
        PRAGMA synchronous = FULL;
        PRAGMA fullfsync = ON;  -- On macOS a plain fsync leaves the write in the drive's cache.
        PRAGMA secure_delete = ON;
        PRAGMA foreign_keys = ON;
        PRAGMA journal_size_limit = 16777216;
        PRAGMA cache_size = -12288;
        """
    )
