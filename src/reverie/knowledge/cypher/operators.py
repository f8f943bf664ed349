"""Cypher's operators, with its three-valued logic."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Boolean, Double, Grouping, Text, and_, case, cast, func, or_, type_coerce

from reverie.knowledge.cypher.values import (
    NUMBERS,
    SQL_TYPES,
    VARIES,
    Kind,
    Misuse,
    Sql,
    Value,
    boolean,
    constant,
    expect,
    in_range,
    missing,
    scalar,
)
from reverie.moments import parse_moment, to_micros
from reverie.store import among
from reverie.store.portable import by_code_point, position
from reverie.zones import from_local

UNKNOWN = missing(Kind.BOOLEAN)


def compare(left: Value, operator: str, right: Value) -> Value:
    if operator == "=":
        return equal(left, right)
    if operator in ("<>", "!="):
        return negated(equal(left, right))
    left, right = _comparable(left, right)
    if not _alike(left, right):
        if left.kind is right.kind is Kind.LIST or Kind.COLLECTED in (left.kind, right.kind):
            raise Misuse("Lists cannot be compared by order.")
        return UNKNOWN
    return boolean(_test(ordered(left), operator, right.sql))


def equal(left: Value, right: Value) -> Value:
    left, right = _comparable(left, right)
    for side in (left, right):
        if side.kind in (Kind.PATH, Kind.COLLECTED, Kind.FETCHED):
            raise Misuse(f"Cannot compare {side.kind.value}.")
    if _alike(left, right):
        return boolean(_test(left.sql, "=", right.sql))
    if left.entity and left.entity is right.entity:
        return boolean(and_(*(ours == theirs for ours, theirs in zip(left.columns(), right.columns(), strict=True))))
    same = constant(False).sql
    containers = left.kind is right.kind and left.kind in (Kind.LIST, Kind.MAP)
    if containers and left.size() == right.size() and set(left.member_keys()) == set(right.member_keys()):
        same = and_(constant(True).sql, *(equal(left.at(key), right.at(key)).sql for key in left.member_keys()))
    return boolean(unless_null([left, right], same))


def negated(value: Value) -> Value:
    return boolean(~Grouping(expect(value, Kind.BOOLEAN)))


def is_member(value: Value, of: Value) -> Value:
    expect(of, Kind.LIST)
    if of.kind is Kind.NULL:
        return UNKNOWN
    if of.constant is VARIES or value.kind not in (Kind.STRING, *NUMBERS):
        found = or_(constant(False).sql, *(equal(value, of.at(key)).sql for key in of.member_keys()))
        return boolean(unless_null([of], found))
    alike = [given for given in of.constant if type(given) in ((str,) if value.kind is Kind.STRING else (int, float))]
    if not alike:
        found = unless_null([value], constant(False).sql) if of.constant else constant(False).sql
    elif value.kind is Kind.STRING:
        found = among(type_coerce(value.sql, Text), alike)
    else:
        found = cast(value.sql, Double).in_([float(in_range(number)) for number in alike])
    return boolean(or_(found, UNKNOWN.sql) if None in of.constant else found)


def search(how: str, text: Value, part: Value) -> Value:
    """CONTAINS, STARTS WITH or ENDS WITH. None of them has wildcards."""
    if not text.kind is part.kind is Kind.STRING:
        return UNKNOWN
    if how == "ENDS":
        start = func.length(text.sql) - func.length(part.sql) + 1
        return boolean(func.substr(text.sql, start, type_=Text) == part.sql)
    found = position(text.sql, part.sql)
    return boolean(found > 0 if how == "CONTAINS" else found == 1)


def calculate(left: Value, operator: str, right: Value) -> Value:
    if Kind.NULL in (left.kind, right.kind):
        return constant(None)
    if operator == "+" and left.kind is right.kind is Kind.STRING:
        return scalar(Kind.STRING, Grouping(left.sql).op("||")(Grouping(right.sql)))
    allowed = (Kind.INTEGER,) if operator == "%" else NUMBERS
    first, second = expect(left, *allowed), expect(right, *allowed)
    if operator in "/%":
        second = func.nullif(second, 0)
    kind = Kind.INTEGER if left.kind is right.kind is Kind.INTEGER else Kind.FLOAT
    return Value(kind, cast(first, SQL_TYPES[kind]).op(operator)(Grouping(second)))


def unified(values: Sequence[Value]) -> tuple[Kind, list[Sql]]:
    """Alternatives, such as the branches of a CASE, as one type."""
    kinds = {value.kind for value in values} - {Kind.NULL} or {Kind.NULL}
    if kinds == set(NUMBERS):
        kinds = {Kind.FLOAT}
    kind, *others = kinds
    if others or kind not in SQL_TYPES:
        raise Misuse("The alternatives must all be strings, all numbers, all booleans or all times.")
    return kind, [cast(value.sql if value.kind is not Kind.NULL else None, SQL_TYPES[kind]) for value in values]


def ordered(value: Value) -> Sql:
    return by_code_point(value.sql) if value.kind is Kind.STRING else value.sql


def unless_null(values: Sequence[Value], result: Sql) -> Sql:
    return case((and_(*(Grouping(value.sql).is_not(None) for value in values)), result))


def as_time(value: Value) -> Value:
    if isinstance(value.constant, str):
        with suppress(ValueError):
            return Value(Kind.TIME, constant(to_micros(parse_moment(value.constant, from_local))).sql)
    raise Misuse("Write a time as a string or a parameter, like '2026-03-01T09:00:00Z'.")


def _comparable(left: Value, right: Value) -> tuple[Value, Value]:
    if {left.kind, right.kind} != {Kind.TIME, Kind.STRING}:
        return left, right
    return (left, as_time(right)) if left.kind is Kind.TIME else (as_time(left), right)


def _alike(left: Value, right: Value) -> bool:
    kinds = {left.kind, right.kind}
    return kinds <= set(NUMBERS) or (len(kinds) == 1 and left.kind in SQL_TYPES)


def _test(left: Sql, operator: str, right: Sql) -> Sql:
    return Grouping(left).op(operator, is_comparison=True, return_type=Boolean)(Grouping(right))
