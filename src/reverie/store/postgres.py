"""PostgreSQL with pgvector."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg import errors
from sqlalchemy import ColumnElement, Connection, Engine, Float, create_engine, event, literal, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.pool import ConnectionPoolEntry

from reverie.errors import ReverieError
from reverie.store import dialects
from reverie.store.schema.index import vectors

CONNECT_SECONDS = 10

# A network that goes silent is given up after about a minute, where the system would wait for hours.
_CONNECTION = {
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
_DAMAGE = (errors.DataCorrupted, errors.IndexCorrupted, errors.UndefinedFile)
_EACH_TRANSACTION = "settings for each transaction"
# The last column names pgvector's schema if that is outside the search path, as it is on some hosted services.
_SURROUNDINGS = """SELECT pg_backend_pid(), current_setting('lock_timeout'), current_setting('search_path'), (
    SELECT quote_ident(nspname) FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace
    WHERE extname = 'vector' AND nspname != ALL (current_schemas(true)))"""


class PostgreSQL:
    name = "postgresql"
    driver_error: type[Exception] = psycopg.Error

    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):
            # The cause may quote the password.
            raise ReverieError("invalid_config", "Write the database URL as postgresql://USER@HOST/NAME.") from None

    def create_engine(self) -> Engine:
        unless_in_url = {name: value for name, value in _CONNECTION.items() if name not in self.url.query}
        engine = create_engine(
            self.url,
            connect_args=unless_in_url | {"client_encoding": "utf8"},
            hide_parameters=True,
            pool_pre_ping=True,
            pool_size=10,
        )
        event.listen(engine, "connect", _configure)
        event.listen(engine, "begin", _configure_transaction)
        return engine

    def begin(self, connection: Connection, *, writing: bool) -> None:
        if not writing:
            connection.execution_options(isolation_level="REPEATABLE READ")
        connection.begin()

    def begin_soon(self, connection: Connection, seconds: float) -> None:
        self.begin(connection, writing=True)
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {seconds * 1000:.0f}")

    @contextmanager
    def migrating(self, engine: Engine) -> Iterator[Connection]:
        with engine.begin() as connection:
            dialects.take_lock(connection, "migration")
            try:
                connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
            except DBAPIError as error:
                if error.connection_invalidated or isinstance(error.orig, errors.DiskFull):
                    raise
                raise ReverieError(
                    "store_unavailable",
                    "PostgreSQL needs pgvector 0.7 or later: install it, and run CREATE EXTENSION vector as a "
                    f"superuser ({error.orig}).",
                ) from error
            yield connection

    def explain(self, error: BaseException | None) -> ReverieError | None:
        reason = str(error).strip().partition("\n")[0]
        if isinstance(error, errors.DiskFull):
            return ReverieError("disk_full", f"PostgreSQL's disk is full; nothing stored was lost: {reason}")
        if isinstance(error, errors.DeadlockDetected | errors.SerializationFailure):
            return ReverieError("store_busy", "Another writer got in the way, and nothing was changed. Try again.")
        if isinstance(error, errors.LockNotAvailable):
            return ReverieError(
                "store_busy", "The database is locked by another process. Try again when it has finished."
            )
        if isinstance(error, _DAMAGE):
            return ReverieError(
                "store_damaged", f"The database is damaged. Keep a copy, and restore a backup: {reason}"
            )
        if isinstance(error, errors.DuplicateTable | errors.DuplicateObject):
            return ReverieError(
                "invalid_config",
                f"The database holds another program's tables ({reason}), and nothing was changed. Give Reverie "
                "its own database, or run CREATE SCHEMA memory and end the URL with ?options=-csearch_path%3Dmemory.",
            )
        if isinstance(error, errors.InvalidSchemaName):
            return ReverieError("invalid_config", f"No schema on the search path exists: {reason}")
        if isinstance(error, errors.UndefinedObject) and "halfvec" in reason:
            return ReverieError("store_unavailable", "PostgreSQL needs pgvector 0.7 or later, and USAGE on its schema.")
        if isinstance(error, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
            return ReverieError("store_read_only", f"PostgreSQL refused the change: {reason}")
        if isinstance(error, psycopg.OperationalError):
            return ReverieError("store_unavailable", f"PostgreSQL is not available: {reason}")
        return None

    def cosines(
        self, connection: Connection, wanted: ColumnElement[bool], query: NDArray[np.int8]
    ) -> Sequence[tuple[int, int, float]]:
        distance = vectors.c.vector.op("<=>", return_type=Float)(literal(query.tobytes(), vectors.c.vector.type))
        rows = connection.execute(select(vectors.c.document, vectors.c.passage, distance).where(wanted))
        return [(document, passage, 1 - distance) for document, passage, distance in rows.all()]


def _configure(connection: psycopg.Connection, record: ConnectionPoolEntry) -> None:
    row = connection.execute(_SURROUNDINGS).fetchone()
    assert row
    process, lock_timeout, search_path, vector_schema = row
    settings = {}
    if lock_timeout == "0":  # Unless an operator has set a limit, PostgreSQL waits for a lock for ever.
        settings["lock_timeout"] = f"{dialects.BUSY_SECONDS}s"
    if vector_schema:
        settings["search_path"] = f"{search_path}, {vector_schema}"
    # A pooler announces a process id of its own, and may give each transaction another server connection.
    if process == connection.info.backend_pid:
        _set(connection, settings, for_transaction=False)
    else:
        connection.prepare_threshold = None
        record.info[_EACH_TRANSACTION] = settings
    connection.commit()


def _configure_transaction(connection: Connection) -> None:
    if settings := connection.info.get(_EACH_TRANSACTION):
        _set(connection.connection.driver_connection, settings, for_transaction=True)


def _set(connection: Any, settings: dict[str, str], *, for_transaction: bool) -> None:
    for name, value in settings.items():
        connection.execute("SELECT set_config(%s, %s, %s)", [name, value, for_transaction])
