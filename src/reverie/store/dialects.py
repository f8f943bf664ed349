"""What differs between SQLite and PostgreSQL, behind one narrow interface."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol

from sqlalchemy import (
    BindParameter,
    Boolean,
    ColumnElement,
    Connection,
    Dialect,
    Engine,
    Table,
    Text,
    bindparam,
    func,
    select,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import UserDefinedType

from reverie.errors import ReverieError
from reverie.hashing import key_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from sqlalchemy.dialects.sqlite import Insert

BUSY_SECONDS = 60  # How long to wait for a lock that another process holds.
_ROWS_AT_ONCE = 50


class Backend(Protocol):
    name: str
    driver_error: type[Exception]

    def create_engine(self) -> Engine: ...

    def begin(self, connection: Connection, *, writing: bool) -> None: ...

    def begin_soon(self, connection: Connection, seconds: float) -> None:
        """Begin a write that waits only so long for another writer."""

    def migrating(self, engine: Engine) -> AbstractContextManager[Connection]:
        """A transaction in which no other process migrates."""

    def explain(self, error: BaseException | None) -> ReverieError | None:
        """The user's view of a driver error, or None if it is a fault in Reverie."""

    def cosines(
        self, connection: Connection, wanted: ColumnElement[bool], query: "NDArray[np.int8]"
    ) -> Sequence[tuple[int, int, float]]:
        """(document, passage, cosine with `query`) for the wanted rows of `vectors`."""


def upsert(connection: Connection, table: Table) -> "Insert":
    """An INSERT with `on_conflict_do_update` and `on_conflict_do_nothing`, which both dialects spell alike."""
    return _insert(connection.dialect.name, table)


def _insert(dialect: str, table: Table) -> "Insert":
    statement: Insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    return statement


def put_rows(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows. Where one's primary key is taken, the columns that it gives replace the stored ones."""
    if rows:
        connection.execute(_put(connection.dialect.name, table, tuple(rows[0])), rows)


@lru_cache(maxsize=256)  # Building the statement takes longer than running it.
def _put(dialect: str, table: Table, columns: tuple[str, ...]) -> "Insert":
    statement, key = _insert(dialect, table), table.primary_key.columns.keys()
    newer = {name: statement.excluded[name] for name in columns if name not in key}
    return statement.on_conflict_do_update(index_elements=key, set_=newer)


def insert_rows(connection: Connection, table: Table, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert many rows by the fastest route. Values are as stored: a Moment is in microseconds."""
    if not rows:
        return
    names = ", ".join(f'"{name}"' for name in columns)
    if connection.dialect.name == "sqlite":
        # A statement that may fail half-way needs no journal of its own, and our transaction ends with any failure.
        start, marks = f"INSERT OR FAIL INTO {table.name} ({names}) VALUES ", f"({', '.join('?' * len(columns))})"
        whole = len(rows) - len(rows) % _ROWS_AT_ONCE
        for size, part in ((_ROWS_AT_ONCE, rows[:whole]), (1, rows[whole:])):
            if groups := [tuple(chain.from_iterable(part[at : at + size])) for at in range(0, len(part), size)]:
                connection.exec_driver_sql(start + ", ".join([marks] * size), groups)
        return
    driver: Any = connection.connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def take_lock(connection: Connection, name: str) -> None:
    """Wait for, and hold to the transaction's end, a lock on something that has no row. SQLite has one writer."""
    if connection.dialect.name != "sqlite":
        connection.execute(select(func.pg_advisory_xact_lock(key_of(f"reverie {name}"))))


class narrow(FunctionElement[bool]):
    """A condition that few rows meet. Untold, SQLite takes a project for ten rows, and would rather read them all."""

    type = Boolean()
    inherit_cache = True
    _is_implicitly_boolean = True


@compiles(narrow)
def _compile_narrow(element: narrow, compiler: SQLCompiler, **options: Any) -> str:
    condition = compiler.process(element.clauses, **options)
    return f"likelihood({condition}, 0.001)" if compiler.dialect.name == "sqlite" else f"({condition})"


class _ValueList(UserDefinedType[list[Any]]):
    cache_ok = True

    def bind_processor(self, dialect: Dialect) -> Any:
        return (lambda values: json.dumps(list(values))) if dialect.name == "sqlite" else _array


def _array(values: Iterable[Any]) -> object:
    """Integers go as one literal, which the driver would otherwise adapt one by one."""
    listed = list(values)
    return f"{{{','.join(map(str, listed))}}}" if listed and type(listed[0]) is int else listed


class _Among(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True
    _is_implicitly_boolean = True  # Without this, SQLite gets `... = 1`, which no index serves.


def among(
    column: ColumnElement[Any], values: Iterable[int] | Iterable[str] | BindParameter[Any]
) -> ColumnElement[bool]:
    """`column IN values` as one parameter, so that a list of any length is one cached statement.

    Give `bindparam(name)` in place of the values to build the statement once.
    """
    if isinstance(values, BindParameter):
        return _Among(column, bindparam(values.key, type_=_ValueList()))
    return _Among(column, bindparam(None, list(values), type_=_ValueList()))


@compiles(_Among)
def _compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = element.clauses
    left, right = compiler.process(column, **options), compiler.process(values, **options)
    if compiler.dialect.name == "sqlite":
        return f"({left} IN (SELECT value FROM json_each({right})))"
    return f"({left} = ANY(CAST({right} AS {'text' if isinstance(column.type, Text) else 'bigint'}[])))"
