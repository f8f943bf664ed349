"""Opening a store, and transactions on it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import DecodeError
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from zstandard import ZstdError

from reverie.errors import ReverieError, damaged_store
from reverie.store.dialects import Backend
from reverie.store.migrations import bring_up_to_date
from reverie.store.sqlite import SQLite
from reverie.store.withdrawals import Withdrawn, take_withdrawn


class Store:
    """A database, opened and migrated on first use. Threads may share it."""

    def __init__(
        self, home: Path, url: str | None = None, on_commit: Callable[[Withdrawn], None] = lambda _: None
    ) -> None:
        """`on_commit` drops what is cached outside the database: the briefing files."""
        self.home = home
        self.url = url or ""  # The URL is kept with its password, for opening this store again. Empty means SQLite.
        self.backend: Backend = backend_for(home, url)
        self.changes = 0  # How many of its commits may have changed a briefing.
        self._on_commit = on_commit
        self._engine: Engine | None = None
        self._opening = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with self.connect() as connection:
            self.backend.begin(connection, writing=False)
            yield connection
            connection.commit()

    @contextmanager
    def write(self, *, keeps_briefings: bool = False, wait_seconds: float | None = None) -> Iterator[Connection]:
        """One transaction. Lock a project before changing it: PostgreSQL runs writers side by side.

        `keeps_briefings` is for a write that changes nothing which a briefing could show. `wait_seconds` is for one
        that had better fail with `store_busy` than wait as long as usual for another writer.
        """
        with self.connect() as connection:
            if wait_seconds is None:
                self.backend.begin(connection, writing=True)
            else:
                self.backend.begin_soon(connection, wait_seconds)
            take_withdrawn(connection)  # A transaction that was rolled back may have left some.
            yield connection
            if keeps_briefings or not connection.in_transaction():  # A preview has rolled itself back.
                connection.commit()
                return
            withdrawn = take_withdrawn(connection)
            self._on_commit(withdrawn)  # The first call covers a kill just after the commit,
            connection.commit()
            self.changes += 1
            self._on_commit(withdrawn)  # and the second covers a briefing that was composed between the two.

    def close(self) -> None:
        with self._opening:
            if self._engine is not None:
                self._engine.dispose()
                self._engine = None

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection outside any transaction of ours, with driver errors translated."""
        try:
            with (self._engine or self._open()).connect() as connection:
                yield connection
        except PoolTimeout as error:
            raise ReverieError("store_busy", "Every database connection is in use. Try again.") from error
        except (DBAPIError, self.backend.driver_error) as error:
            explained = self.backend.explain(error.orig if isinstance(error, DBAPIError) else error)
            if explained is None:
                raise
            raise explained from error
        # Code that reads users' files catches these errors itself.
        except (ZstdError, DecodeError, UnicodeDecodeError) as error:
            raise damaged_store("A stored value cannot be read") from error

    def _open(self) -> Engine:
        with self._opening:
            if self._engine is None:
                engine = self.backend.create_engine()
                try:
                    bring_up_to_date(engine, self.backend)
                except BaseException:
                    engine.dispose()
                    raise
                self._engine = engine
            return self._engine


def backend_for(home: Path, url: str | None) -> Backend:
    if not url:
        return SQLite(home / "reverie.db")
    if not url.startswith(("postgres://", "postgresql://", "postgresql+psycopg://")):
        raise ReverieError("invalid_config", "The database URL must start with postgresql://. Unset it to use SQLite.")
    try:
        from reverie.store.postgres import PostgreSQL
    except ImportError as error:
        raise ReverieError("missing_extra", "PostgreSQL needs Reverie installed with its `postgres` extra.") from error
    return PostgreSQL(url)
