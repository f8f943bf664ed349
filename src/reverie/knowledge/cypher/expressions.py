"""Compiling an expression."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, TypeAlias

from lark import Token
from sqlalchemy import AliasedReturnsRows, Grouping, and_, case, or_

from reverie.knowledge.cypher import functions, operators
from reverie.knowledge.cypher.graph import ENTITIES
from reverie.knowledge.cypher.syntax import Fault, Syntax, name_of, text_of
from reverie.knowledge.cypher.values import (
    NUMBERS,
    VARIES,
    Kind,
    Misuse,
    Sql,
    Value,
    boolean,
    compound,
    constant,
    expect,
    scalar,
)

Variables: TypeAlias = dict[str | int, Value]  # What the query leaves unnamed has a number.

_MOST_SQL_ELEMENTS = 60_000  # Summed over every expression and subexpression.


@dataclass
class Compilation:
    """What all the parts of one query share."""

    params: Mapping[str, Any]
    project_ids: list[int]
    exists: Callable[["Scope", list[Syntax], Syntax | None], Sql]
    notices: list[str] = field(default_factory=list)
    elements_left: int = _MOST_SQL_ELEMENTS


@contextmanager
def located(where: Syntax | Token) -> Iterator[None]:
    try:
        yield
    except Misuse as misuse:
        raise Fault(where, str(misuse)) from None


def _elements(sql: Any) -> Iterator[object]:
    yield sql
    if not isinstance(sql, AliasedReturnsRows):
        for child in sql.get_children():
            yield from _elements(child)


@dataclass
class Scope:
    """What an expression can refer to. There is a method for each rule of the grammar."""

    query: Compilation
    variables: Variables
    computed: Mapping[Syntax, Value] = field(default_factory=dict)  # Grouping keys and aggregates.

    def value(self, tree: Syntax) -> Value:
        if tree.data != "variable" and self.computed and tree in self.computed:
            return self.computed[tree]
        with located(tree):
            found: Value = getattr(self, f"_{tree.data}")(*tree.children)
        # Some operators repeat an operand, so nesting them could make the SQL grow exponentially.
        self.query.elements_left -= sum(1 for column in found.columns() for _ in _elements(column))
        # A query could use a large parameter many times, so each use counts.
        if isinstance(found.constant, str | list | dict):
            self.query.elements_left -= len(found.constant) // (100 if found.kind is Kind.STRING else 1)
        if self.query.elements_left < 0:
            raise Fault(tree, "This expression is too complex.")
        return found

    def condition(self, tree: Syntax) -> Sql:
        with located(tree):
            return expect(self.value(tree), Kind.BOOLEAN)

    def property_of(self, owner: Value, name: str) -> Value:
        expect(owner, Kind.NODE, Kind.RELATIONSHIP, Kind.MAP)
        if owner.entity is None:
            return owner.at(name)
        if name not in owner.entity.properties:
            known = ", ".join(owner.entity.properties)
            self.query.notices.append(f"There is no property {name!r} here, so it is null. There are: {known}.")
            return constant(None)
        kind, column = owner.entity.properties[name]
        return replace(owner, kind=kind, names=(name,)) if kind is Kind.FETCHED else scalar(kind, owner.read(column))

    def labelled(self, owner: Value, alternatives: Syntax) -> Value:
        expect(owner, Kind.NODE, Kind.RELATIONSHIP)
        if owner.entity is None:
            return operators.UNKNOWN
        names = [name_of(token) for token in alternatives.children]
        known = [
            label for entity in ENTITIES if bool(entity.ends) == bool(owner.entity.ends) for label in entity.labels
        ]
        for name in set(names).difference(known):
            self.query.notices.append(f"Nothing has the type {name!r}. There are: {', '.join(known)}.")
        stored = [owner.entity.labels.get(name, "") for name in names]
        return boolean(owner.label().sql.in_(stored))

    def _variable(self, name: Token) -> Value:
        if name_of(name) not in self.variables:
            after = " After DISTINCT or an aggregate, only what is returned can be used." if self.computed else ""
            raise Misuse(f"The variable {name_of(name)!r} is not defined here.{after}")
        return self.variables[name_of(name)]

    def _parameter(self, token: Token) -> Value:
        if (name := name_of(token[1:])) not in self.query.params:
            raise Misuse(f"`params` has no {name!r}.")
        return constant(self.query.params[name])

    def _string(self, token: Token) -> Value:
        return constant(text_of(token))

    def _integer(self, token: Token) -> Value:
        return constant(int(token.lstrip("0")[:20] or 0))  # Twenty digits are already too many.

    def _decimal(self, token: Token) -> Value:
        return constant(float(token))

    def _boolean(self, token: Token) -> Value:
        return constant(token.lower() == "true")

    def _null(self) -> Value:
        return constant(None)

    def _list(self, *members: Syntax) -> Value:
        return compound(Kind.LIST, [self.value(member) for member in members])

    def _map(self, *entries: Syntax) -> Value:
        members = {name_of(entry.children[0]): self.value(entry.children[1]) for entry in entries}
        return compound(Kind.MAP, list(members.values()), list(members))

    def _bracketed(self, inner: Syntax) -> Value:
        return self.value(inner)

    def _property(self, owner: Syntax, name: Token) -> Value:
        return self.property_of(self.value(owner), name_of(name))

    def _subscript(self, owner: Syntax, subscript: Syntax) -> Value:
        whole, index = self.value(owner), self.value(subscript).constant
        if isinstance(index, str):
            return self.property_of(whole, index)
        if whole.kind is not Kind.LIST or type(index) is not int:
            raise Misuse("A subscript takes a list that is not collected, and a fixed integer.")
        return whole.at(index)

    def _has_label(self, owner: Syntax, alternatives: Syntax) -> Value:
        return self.labelled(self.value(owner), alternatives)

    def _disjunction(self, *parts: Syntax) -> Value:
        return boolean(or_(*map(self.condition, parts)))

    def _conjunction(self, *parts: Syntax) -> Value:
        return boolean(and_(*map(self.condition, parts)))

    def _exclusion(self, *parts: Syntax) -> Value:
        if len(parts) > 8:
            raise Misuse("XOR may join 8 conditions.")
        conditions = (boolean(self.condition(part)) for part in parts)
        return reduce(lambda left, right: operators.compare(left, "<>", right), conditions)

    def _negation_of(self, inner: Syntax) -> Value:
        return operators.negated(self.value(inner))

    def _comparison(self, *chain: Any) -> Value:
        values = [self.value(operand) for operand in chain[::2]]
        tests = map(operators.compare, values, map(str, chain[1::2]), values[1:])
        return boolean(and_(*(test.sql for test in tests)))

    def _membership(self, member: Syntax, of: Syntax) -> Value:
        return operators.is_member(self.value(member), self.value(of))

    def _search(self, text: Syntax, how: Token, part: Syntax) -> Value:
        return operators.search(how.upper(), self.value(text), self.value(part))

    def _is_null(self, inner: Syntax) -> Value:
        value = self.value(inner)
        if value.kind is Kind.FETCHED:
            raise Misuse(f"Cannot test {value.kind.value}.")
        return constant(False) if value.kind is Kind.COLLECTED else boolean(Grouping(value.sql).is_(None))

    def _is_not_null(self, inner: Syntax) -> Value:
        return operators.negated(self._is_null(inner))

    def _arithmetic(self, left: Syntax, operator: Token, right: Syntax) -> Value:
        return operators.calculate(self.value(left), str(operator), self.value(right))

    def _negative(self, inner: Syntax) -> Value:
        value = self.value(inner)
        if value.kind in NUMBERS and value.constant is not VARIES:
            return constant(-value.constant)
        return operators.calculate(constant(0), "-", value)

    def _case(self, subject: Syntax | None, *branches: Any) -> Value:
        *whens, otherwise = branches
        tests = [
            operators.equal(self.value(subject), self.value(test)).sql if subject else self.condition(test)
            for test, _ in (when.children for when in whens)
        ]
        outcomes = [self.value(when.children[1]) for when in whens]
        kind, results = operators.unified([*outcomes, self.value(otherwise) if otherwise else constant(None)])
        return scalar(kind, case(*zip(tests, results, strict=False), else_=results[-1]))

    def _call(self, name: Token, once: Token | None, *arguments: Syntax) -> Value:
        if name.lower() in functions.AGGREGATES:
            return self._count_rows(name)
        if once:
            raise Misuse("Only an aggregate takes DISTINCT.")
        if name.lower() == "exists" and len(arguments) == 1:
            return (self.value if arguments[0].data == "bare_pattern" else self._is_not_null)(arguments[0])
        return functions.call(name.lower(), [self.value(argument) for argument in arguments])

    def _count_rows(self, _name: Token) -> Value:
        raise Misuse("An aggregate belongs in RETURN, outside any other aggregate.")

    def _exists(self, patterns: Syntax, where: Syntax | None) -> Value:
        return boolean(self.query.exists(self, patterns.children, where))

    def _bare_pattern(self, *chain: Syntax) -> Value:
        return boolean(self.query.exists(self, [Syntax("pattern", [None, *chain])], None))
