"""SQL functions that give the same answer in both databases, where their own functions would not.

On SQLite some are written in Python. `add_functions` puts those on a connection.
"""

import json
import sqlite3
from collections.abc import Callable
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from sqlalchemy import BigInteger, Double, Text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

LONGEST_ANSWER = 16_000_000  # The limit is in characters.


def _function(name: str, returns: TypeEngine[Any], *, sqlite: str, postgresql: str) -> type[FunctionElement[Any]]:
    """A function written once per dialect. `{}` stands for its arguments."""
    element = type(name, (FunctionElement,), {"name": name, "type": returns, "inherit_cache": True})

    @compiles(element)
    def write(call: FunctionElement[Any], compiler: SQLCompiler, **options: Any) -> str:
        template = sqlite if compiler.dialect.name == "sqlite" else postgresql
        return template.format(", ".join(compiler.process(argument, **options) for argument in call.clauses))

    return element


# Text that compares by code point, whatever the server's locale.
by_code_point = _function("by_code_point", Text(), sqlite="({})", postgresql='(({}) COLLATE "C")')
lowered = _function(
    "lowered", Text(), sqlite="reverie_lower({})", postgresql='(lower(({}) COLLATE "und-x-icu") COLLATE "C")'
)
raised = _function(
    "raised", Text(), sqlite="reverie_upper({})", postgresql='(upper(({}) COLLATE "und-x-icu") COLLATE "C")'
)
# A text column that SQLite does not search an index by.
unindexed = _function("unindexed", Text(), sqlite="(+{})", postgresql="{}")
# Where the second text starts in the first, from 1, or 0.
position = _function("position", BigInteger(), sqlite="instr({})", postgresql="strpos({})")
# Floats added as decimals, so that the order of the rows cannot change the last digit.
exact_sum = _function(
    "exact_sum", Double(), sqlite="reverie_sum({})", postgresql="CAST(sum(CAST(({})::text AS numeric)) AS float8)"
)
exact_sum_once = _function(
    "exact_sum_once",
    Double(),
    sqlite="reverie_sum(DISTINCT {})",
    postgresql="CAST(sum(DISTINCT CAST(({})::text AS numeric)) AS float8)",
)
# A JSON array, in no order, that holds an array of the arguments for each row, or for each distinct row.
gathered = _function(
    "gathered", Text(), sqlite="reverie_gather({})", postgresql="CAST(jsonb_agg(jsonb_build_array({})) AS text)"
)
gathered_once = _function(
    "gathered_once",
    Text(),
    sqlite="reverie_gather_once({})",
    postgresql="CAST(jsonb_agg(DISTINCT jsonb_build_array({})) AS text)",
)


def add_functions(connection: sqlite3.Connection) -> None:
    connection.create_function("reverie_lower", 1, _unless_null(str.lower), deterministic=True)
    connection.create_function("reverie_upper", 1, _unless_null(str.upper), deterministic=True)
    aggregates: dict[str, Any] = {"sum": _Sum, "gather": _Gather, "gather_once": _GatherOnce}
    for name, aggregate in aggregates.items():
        connection.create_aggregate(f"reverie_{name}", -1, aggregate)


def _unless_null(change: Callable[[str], str]) -> Callable[[Any], str | None]:
    return lambda text: None if text is None else change(text)


class _Sum:
    _EXACT = Context(prec=MAX_PREC)

    def __init__(self) -> None:
        self.total: Decimal | None = None

    def step(self, value: float | None) -> None:
        if value is not None:
            self.total = self._EXACT.add(self.total or 0, Decimal(repr(value)))

    def finalize(self) -> float | None:
        return None if self.total is None else float(self.total)


class _Gather:
    """SQLite's own JSON keeps only 15 digits of a float."""

    def __init__(self) -> None:
        self.rows: list[tuple[object, ...]] = []
        self.size = 0

    def step(self, *row: object) -> None:
        self.rows.append(row)
        self.size += len(str(row))
        if self.size > LONGEST_ANSWER:
            raise OverflowError  # The driver reports it as SQLITE_TOOBIG.

    def finalize(self) -> str:
        return json.dumps(self.rows, ensure_ascii=False)


class _GatherOnce(_Gather):
    def __init__(self) -> None:
        super().__init__()
        self.seen: set[tuple[object, ...]] = set()

    def step(self, *row: object) -> None:
        if row not in self.seen:
            self.seen.add(row)
            super().step(*row)
