"""What an expression compiles to. Every type is known before the query runs, so neither database has to guess."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, TypeAlias

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Double,
    FromClause,
    Text,
    and_,
    cast,
    literal,
    null,
    select,
    type_coerce,
)
from sqlalchemy.types import TypeEngine

Sql: TypeAlias = ColumnElement[Any]
Key: TypeAlias = tuple[Any, ...]


class Kind(Enum):
    NULL = "null"
    BOOLEAN = "a boolean"
    INTEGER = "an integer"
    FLOAT = "a float"
    STRING = "a string"
    TIME = "a time"
    LIST = "a list"
    MAP = "a map"
    NODE = "a node"
    RELATIONSHIP = "a relationship"
    PATH = "a path"
    COLLECTED = "a collected list"
    FETCHED = "a property that can only be returned"


NUMBERS = (Kind.INTEGER, Kind.FLOAT)
SQL_TYPES: dict[Kind, TypeEngine[Any]] = {
    Kind.NULL: Text(),
    Kind.BOOLEAN: Boolean(),
    Kind.INTEGER: BigInteger(),
    Kind.FLOAT: Double(),
    Kind.STRING: Text(),
    Kind.TIME: BigInteger(),
}
_KINDS = {type(None): Kind.NULL, bool: Kind.BOOLEAN, int: Kind.INTEGER, float: Kind.FLOAT, str: Kind.STRING}
VARIES: Any = object()
_MOST_COMPARED = 200


class Misuse(Exception):
    """Values that an operator or a function cannot take. The compiler adds the place."""


@dataclass(frozen=True, eq=False)
class Entity:
    """A table whose rows a query sees as nodes or as relationships."""

    table: FromClause
    key: tuple[str, ...]  # The project's id comes first.
    label: Callable[[FromClause], Sql]
    labels: Mapping[str, str]  # It maps each label as written to the stored one.
    properties: Mapping[str, tuple[Kind, Callable[[FromClause], Sql]]]
    ends: tuple[tuple[str, "Entity"], ...] = ()  # A relationship's source and target: their columns and entities.


@dataclass(frozen=True, eq=False)
class Value:
    kind: Kind
    sql: Sql  # The expression is null exactly when the value is.
    parts: tuple["Value", ...] = ()  # The members of a list or a map, or the rest of an entity's key.
    names: tuple[str, ...] = ()  # A map's keys, or the name of a fetched property.
    constant: Any = field(default=VARIES)
    entity: Entity | None = None
    row: FromClause | None = None  # The entity's row, while that is in the FROM clause.
    member: "Value | None" = None  # The shape of what was collected.

    def columns(self) -> list[Sql]:
        return [self.sql, *(column for part in self.parts for column in part.columns())]

    def moved(self, columns: Iterator[Sql]) -> "Value":
        """The same value, read from the columns of a subquery."""
        return replace(self, sql=next(columns), parts=tuple(part.moved(columns) for part in self.parts), row=None)

    def size(self) -> int:
        """How many members a list or a map has."""
        return len(self.parts if self.constant is VARIES else self.constant)

    def at(self, key: int | str) -> "Value":
        """A member of a list or a map, or null."""
        if not (key in self.names if isinstance(key, str) else -self.size() <= key < self.size()):
            return constant(None)
        if self.constant is not VARIES:
            return constant(self.constant[key])
        return self.parts[self.names.index(key) if isinstance(key, str) else key]

    def member_keys(self) -> Sequence[int | str]:
        if self.size() > _MOST_COMPARED:
            raise Misuse(f"Only {_MOST_COMPARED} members can be compared, unless IN looks for a string or a number.")
        return self.names or range(self.size())

    def read(self, column: Callable[[FromClause], Sql]) -> Sql:
        """Something from the entity's row."""
        assert self.entity
        if self.row is not None:
            return column(self.row)
        row = self.entity.table.alias()
        same = and_(*(row.c[name] == key for name, key in zip(self.entity.key, self.columns(), strict=True)))
        return select(column(row)).select_from(row).where(same).correlate_except(row).scalar_subquery()

    def label(self) -> "Value":
        assert self.entity
        return scalar(Kind.STRING, self.read(self.entity.label))

    def identity(self) -> Sql:
        """An entity's key as one string, which is part of no other's."""
        joined: Sql = constant("<").sql
        for column in self.columns():
            joined = joined + cast(column, Text) + ":"
        return joined + ">"


def scalar(kind: Kind, sql: Sql) -> Value:
    return Value(kind, type_coerce(sql, SQL_TYPES[kind]))


def boolean(sql: Sql) -> Value:
    return Value(Kind.BOOLEAN, sql)


def missing(kind: Kind) -> Value:
    return Value(kind, cast(null(), SQL_TYPES[kind]))


def in_range(number: float) -> float:
    fits = abs(number) < 2**63 if isinstance(number, int) else math.isfinite(number)
    if not fits:
        raise Misuse("This number does not fit in 64 bits.")
    return number


def constant(given: object) -> Value:
    if isinstance(given, list):
        return Value(Kind.LIST, constant(True).sql, constant=given)
    if isinstance(given, dict):
        return Value(Kind.MAP, constant(True).sql, names=tuple(given), constant=given)
    if isinstance(given, int | float):
        in_range(given)
    kind = _KINDS[type(given)]
    return Value(kind, cast(literal(given, SQL_TYPES[kind]), SQL_TYPES[kind]), constant=given)


def compound(kind: Kind, members: Sequence[Value], names: Sequence[str] = ()) -> Value:
    """A list or a map."""
    if all(member.constant is not VARIES for member in members):
        given = [member.constant for member in members]
        return constant(given if kind is Kind.LIST else dict(zip(names, given, strict=True)))
    return Value(kind, constant(True).sql, tuple(members), tuple(names))


def new_row(entity: Entity) -> Value:
    row = entity.table.alias()
    project, *rest = (row.c[name] for name in entity.key)
    parts = tuple(Value(Kind.STRING if isinstance(part.type, Text) else Kind.INTEGER, part) for part in rest)
    return Value(Kind.RELATIONSHIP if entity.ends else Kind.NODE, project, parts, entity=entity, row=row)


def expect(value: Value, *kinds: Kind) -> Sql:
    """The SQL of a value that has one of these kinds, or is null."""
    if value.kind is Kind.NULL:
        return cast(null(), SQL_TYPES.get(kinds[0], Text()))
    if value.kind not in kinds:
        raise Misuse(f"Expected {' or '.join(kind.value for kind in kinds)}, not {value.kind.value}.")
    return value.sql
