"""Getting deleted rows off the disk, in a step that survives a kill."""

import secrets
import sqlite3
import time
from typing import Any

from sqlalchemy import Connection, delete, insert, select, text

from reverie.errors import ReverieError
from reverie.store import dialects
from reverie.store.schema import all_tables
from reverie.store.schema.record import pending_compactions
from reverie.store.store import Store
from reverie.store.withdrawals import withdraw_anything

_WORTH_REWRITING = 40 << 10
_QUICKLY_REWRITTEN = 32 << 20
_MOST_KEPT_PER_FREED = 3  # Up to here, rewriting a file costs about as much as the removal did.
_TURN_SECONDS = 0.2  # A turn is longer than a waiting writer sleeps between its tries.
_PAGES_PER_TURN = 8192
_SHORT_WAIT_SECONDS = 2
_TABLE_SIZES = text(
    "SELECT name, pg_relation_size(found) AS heap, pg_table_size(found) AS without_indexes,"
    " pg_total_relation_size(found) AS with_indexes"
    " FROM unnest(CAST(:names AS text[])) AS name, to_regclass(name) AS found"
)


def request_compaction(connection: Connection, *, traceless: bool = False) -> None:
    """Call it in the transaction that deletes, and `compact` after that commits."""
    withdraw_anything(connection)
    connection.execute(insert(pending_compactions), {"id": secrets.randbits(62), "traceless": traceless})


def compact(store: Store) -> None:
    """Do what was requested, if anything was. After a failure the request still stands."""
    with store.read() as connection:
        requests = {row.id: row.traceless for row in connection.execute(select(pending_compactions))}
    if not requests:
        return
    with store.connect() as connection:
        if connection.dialect.name == "sqlite":
            driver: Any = connection.connection.driver_connection
            traceless = any(requests.values())
            _shrink_file(driver, traceless=traceless)
            _empty_log(driver, dialects.BUSY_SECONDS if traceless else _SHORT_WAIT_SECONDS)
        else:
            _vacuum_tables(connection.execution_options(isolation_level="AUTOCOMMIT"))
    with store.write(keeps_briefings=True) as connection:
        connection.execute(delete(pending_compactions).where(dialects.among(pending_compactions.c.id, list(requests))))


def _vacuum_tables(connection: Connection) -> None:
    """Make dead space reusable. A rewrite returns all of it but locks its table, so only small tables get one."""
    names = [f'"{table}"' for table in all_tables().tables]
    written = [row.name for row in connection.execute(_TABLE_SIZES, {"names": names}) if row.heap]
    if written:
        connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED) {', '.join(written)}")
    for row in connection.execute(_TABLE_SIZES, {"names": names}).all():
        if row.without_indexes < _QUICKLY_REWRITTEN and row.with_indexes > _WORTH_REWRITING:
            connection.exec_driver_sql(f"VACUUM (FULL, SKIP_LOCKED) {row.name}")


def _shrink_file(driver: sqlite3.Connection, *, traceless: bool) -> None:
    """Rewrite the file if that is needed or cheap, and otherwise give back its free pages.

    `secure_delete` zeroes a deleted row, but a page that was once rebalanced may keep a stale copy in its unused part.
    Only a rewrite reaches those.
    """
    size, pages, free = (_pragma(driver, name) for name in ("page_size", "page_count", "freelist_count"))
    if traceless or pages - free <= max(_QUICKLY_REWRITTEN // size, free * _MOST_KEPT_PER_FREED):
        driver.execute("VACUUM")
        return
    for done in range(0, free, _PAGES_PER_TURN):
        time.sleep(_TURN_SECONDS if done else 0)
        driver.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_TURN})")  # `execute` would free one page.


def _empty_log(driver: sqlite3.Connection, seconds: float) -> None:
    """A checkpoint keeps writers out while it waits for readers, so it waits in short turns."""
    deadline, usual = time.monotonic() + seconds, _pragma(driver, "busy_timeout")
    _pragma(driver, f"busy_timeout = {_TURN_SECONDS * 1000:.0f}")
    try:
        while _pragma(driver, "wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise ReverieError("store_busy", "A long read keeps the write-ahead log from being emptied. Try again.")
            time.sleep(_TURN_SECONDS)
    finally:
        _pragma(driver, f"busy_timeout = {usual}")


def _pragma(driver: sqlite3.Connection, pragma: str) -> int:
    return int(driver.execute(f"PRAGMA {pragma}").fetchall()[0][0])
