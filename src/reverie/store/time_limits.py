"""Running a statement that a user composed: under a time limit, with the database's refusals explained."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from reverie.errors import ReverieError
from reverie.store.portable import add_functions

_STEPS_BETWEEN_CHECKS = 10_000
_SQLITE_LIMITS = ("parser stack", "recursion limit", "too large", "too many", "too big", "at most 64 tables")


@contextmanager
def time_limit(connection: Connection, milliseconds: int) -> Iterator[None]:
    """The database itself abandons a statement of this block that runs too long. `portable` functions work here."""
    limit = _sqlite_limit if connection.dialect.name == "sqlite" else _postgres_limit
    try:
        with limit(connection, milliseconds):
            yield
    except DBAPIError as error:
        state, message = getattr(error.orig, "sqlstate", None) or "", str(error.orig).lower()
        if state == "57014" or message == "interrupted":
            raise ReverieError(
                "query_timeout",
                f"The query was stopped after {milliseconds:,} ms. Narrow it, or shorten its paths.",
                timeout_ms=milliseconds,
            ) from None
        if state == "22003" or message == "integer overflow":
            raise out_of_range() from None
        if state.startswith("54") or (not state and any(words in message for words in _SQLITE_LIMITS)):
            raise too_large() from None
        raise


def out_of_range() -> ReverieError:
    return ReverieError("invalid_argument", "The query computes a number that does not fit in 64 bits.")


def too_large() -> ReverieError:
    return ReverieError("query_too_large", "The query, or one row of its answer, is too large. Ask for less at once.")


@contextmanager
def _sqlite_limit(connection: Connection, milliseconds: int) -> Iterator[None]:
    driver: sqlite3.Connection | Any = connection.connection.driver_connection
    if "portable" not in connection.info:
        add_functions(driver)
        connection.info["portable"] = True
    deadline = time.monotonic() + milliseconds / 1000
    driver.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
    try:
        yield
    finally:
        driver.set_progress_handler(None, 0)


@contextmanager
def _postgres_limit(connection: Connection, milliseconds: int) -> Iterator[None]:
    settings = {
        "statement_timeout": str(milliseconds),
        "jit": "off",  # Compiling cannot be interrupted, and a recursive query's estimates always trigger it.
        "cursor_tuple_fraction": "1",
    }
    connection.execute(select(*(func.set_config(name, value, True) for name, value in settings.items())))
    yield
    connection.exec_driver_sql("SET LOCAL statement_timeout TO DEFAULT")
