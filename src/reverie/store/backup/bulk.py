"""Whole tables out of one database and into another, in a form that is the same for both."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    LargeBinary,
    Select,
    Table,
    Text,
    cast,
    column,
    delete,
    exists,
    func,
    insert,
    select,
    table,
    type_coerce,
)

from reverie.errors import ReverieError
from reverie.store.dialects import insert_rows
from reverie.store.schema import all_tables
from reverie.store.schema.columns import Moment, Vector

Rows = Sequence[Sequence[Any]]

_ROWS_AT_ONCE = 256
_BLOBS_AT_ONCE = 32
_HALFVEC_HEADER = 4
_SQLITE_SEQUENCE = table("sqlite_sequence", column("name"), column("seq"))


class Contents(NamedTuple):
    table: Table
    columns: list[str]
    last_id: int  # The highest id that it ever gave out. Other rows may still name one whose own row is gone.
    batches: Iterable[Rows]


def plain_type(field: Column[Any]) -> type:
    """A moment is its microseconds, JSON its text, and a vector its bytes."""
    kinds: dict[type, type] = {Moment: int, JSON: str, Vector: bytes}
    return kinds.get(type(field.type)) or field.type.python_type


def dump(connection: Connection) -> Iterator[Contents]:
    """Every table, after those that it refers to. Read each one's batches before asking for the next."""
    # On PostgreSQL even an empty table costs a cursor, which is several round trips.
    to_read = all_tables().tables if connection.dialect.name == "sqlite" else used_tables(connection)
    for found in all_tables().sorted_tables:
        batches = plain_rows(connection, found) if found.name in to_read else ()
        yield Contents(found, found.c.keys(), _last_id(connection, found), batches)


def plain_rows(connection: Connection, found: Table, *wanted: ColumnElement[bool]) -> Iterator[Rows]:
    """A table's rows in the order of its key, a batch at a time."""
    halves = _halfvecs(connection, found.c)
    query = _all_rows(found, *halves)
    size = _BLOBS_AT_ONCE if any(isinstance(field.type, LargeBinary) for field in found.c) else _ROWS_AT_ONCE
    with connection.execute(query.where(*wanted) if wanted else query, execution_options={"yield_per": size}) as result:
        for rows in result.partitions(size):
            yield _converted(rows, halves, _bytes_of_halfvec)


def load(connection: Connection, tables: Iterable[Contents]) -> None:
    """Fill an empty store, within the caller's transaction."""
    is_postgres = connection.dialect.name != "sqlite"
    names = ", ".join(f'"{name}"' for name in sorted(all_tables().tables))
    if is_postgres:
        connection.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
    require_empty(connection)
    last_ids = {}
    for found, columns, last_id, batches in tables:
        last_ids[found] = last_id
        halves = _halfvecs(connection, [found.c[name] for name in columns])
        for rows in batches:
            insert_rows(connection, found, columns, _converted(rows, halves, _halfvec_of_bytes))
    # The sequences are set last, because PostgreSQL does not roll one back.
    for found, last_id in last_ids.items():
        _continue_ids(connection, found, last_id)
    if is_postgres:
        connection.exec_driver_sql(f"ANALYZE {names}")


def used_tables(connection: Connection) -> list[str]:
    has_rows = connection.execute(_whether_tables_have_rows()).one()._asdict()
    return [name for name in sorted(has_rows) if has_rows[name]]


def require_empty(connection: Connection) -> None:
    if used_tables(connection):
        raise ReverieError(
            "conflict",
            "Nothing was changed: this store is not empty. "
            "`reverie import` merges the two. Or restore into a new one: "
            "set REVERIE_HOME to a new folder or REVERIE_DATABASE_URL to a new database.",
        )


@cache
def _whether_tables_have_rows() -> Select[*tuple[Any, ...]]:
    return select(*(exists().select_from(found).label(name) for name, found in all_tables().tables.items()))


@cache
def _all_rows(found: Table, *halves: int) -> Select[*tuple[Any, ...]]:
    fields = (func.halfvec_send(field) if at in halves else _plain(field) for at, field in enumerate(found.c))
    return select(*fields).order_by(*found.primary_key)


def _plain(field: Column[Any]) -> ColumnElement[Any]:
    if isinstance(field.type, JSON):
        return cast(field, Text)
    return type_coerce(field, BigInteger) if isinstance(field.type, Moment) else field


def _halfvecs(connection: Connection, fields: Iterable[Column[Any]]) -> list[int]:
    if connection.dialect.name == "sqlite":
        return []
    return [at for at, field in enumerate(fields) if isinstance(field.type, Vector)]


def _converted(rows: Rows, positions: list[int], convert: Any) -> Rows:
    if not positions:
        return list(map(tuple, rows))
    return [tuple(convert(cell) if cell and at in positions else cell for at, cell in enumerate(row)) for row in rows]


def _bytes_of_halfvec(sent: bytes) -> bytes:
    return np.frombuffer(sent, ">f2", offset=_HALFVEC_HEADER).astype(np.int8).tobytes()


def _halfvec_of_bytes(vector: bytes) -> str:
    return json.dumps(np.frombuffer(vector, np.int8).tolist())


def _last_id(connection: Connection, found: Table) -> int:
    if (serial := found.autoincrement_column) is None:
        return 0
    if connection.dialect.name == "sqlite":
        given = connection.scalar(select(_SQLITE_SEQUENCE.c.seq).filter_by(name=found.name))
    else:
        given = connection.scalar(select(func.pg_sequence_last_value(_sequence_of(serial))))
    return max(given or 0, connection.scalar(select(func.max(serial))) or 0)


def _continue_ids(connection: Connection, found: Table, last_id: int) -> None:
    serial = found.autoincrement_column
    last_id = max(last_id, _last_id(connection, found))
    if serial is None or not last_id:
        return
    if connection.dialect.name == "sqlite":
        connection.execute(delete(_SQLITE_SEQUENCE).filter_by(name=found.name))
        connection.execute(insert(_SQLITE_SEQUENCE).values(name=found.name, seq=last_id))
    else:
        connection.execute(select(func.setval(_sequence_of(serial), last_id)))


def _sequence_of(serial: Column[int]) -> ColumnElement[Any]:
    return func.to_regclass(func.pg_get_serial_sequence(serial.table.name, serial.name))
