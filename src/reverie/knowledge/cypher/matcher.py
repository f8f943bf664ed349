"""MATCH, OPTIONAL MATCH and EXISTS, as joins and recursive queries."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

from sqlalchemy import BigInteger, Text, and_, case, cast, func, null, union_all

from reverie.knowledge.cypher.expressions import Scope, located
from reverie.knowledge.cypher.operators import equal
from reverie.knowledge.cypher.patterns import Element, Patterns, Step, unnamed
from reverie.knowledge.cypher.rows import Rows
from reverie.knowledge.cypher.syntax import Fault, Syntax, conjuncts, name_of, variables_in
from reverie.knowledge.cypher.values import Entity, Kind, Sql, Value, constant, new_row
from reverie.store.portable import position


def match(rows: Rows, scope: Scope, clause: Syntax) -> None:
    optional, patterns, where = clause.children
    matcher = _Matcher(rows, scope, patterns.children, where)
    if not optional:
        matcher.run()
        return
    # Each row so far is followed through the pattern, and is also kept as it is. The kept copy stays only if the row
    # has no match. A LEFT JOIN would say this too, but SQLite would first compute its right side for the whole graph.
    number, flag, best = next(unnamed), next(unnamed), next(unnamed)
    numbered = scope.variables | {number: Value(Kind.INTEGER, func.row_number().over())}
    before = rows.restart(rows.select(numbered.values()).cte().prefix_with("MATERIALIZED"), numbered)
    unmatched, scope.variables = Rows(rows.source), dict(before)
    matcher.run()
    after = scope.variables | {flag: constant(1)}
    kept = {name: before.get(name) or _absent(value) for name, value in after.items()} | {flag: constant(0)}
    both = rows.restart(union_all(rows.select(after.values()), unmatched.select(kept.values())).subquery(), after)
    both[best] = Value(Kind.INTEGER, func.max(both[flag].sql).over(partition_by=both[number].sql))
    both = rows.nest(both)
    rows.conditions.append(both[flag].sql == both[best].sql)
    scope.variables = {name: value for name, value in both.items() if isinstance(name, str)}


def exists(outer: Scope, patterns: list[Syntax], where: Syntax | None) -> Sql:
    rows = Rows()
    matcher = _Matcher(rows, Scope(outer.query, dict(outer.variables)), patterns, where)
    for step in matcher.patterns.steps:
        if step.hops:
            raise Fault(step.syntax, "A path of variable length belongs in MATCH or OPTIONAL MATCH.")
    matcher.run()
    return rows.select([constant(1)]).correlate_except(None).exists()


class _Matcher:
    """Starts at the most specific node and works outwards, applying each condition as soon as it can."""

    def __init__(self, rows: Rows, scope: Scope, patterns: list[Syntax], where: Syntax | None) -> None:
        self.rows, self.scope = rows, scope
        self.patterns = Patterns(patterns, scope.variables)
        self.where = list(conjuncts(where))
        self.trail = next(unnamed)  # Names the identities of the relationships that walks have used.
        self.waiting: list[tuple[set[str | int], Callable[[], Sql]]] = []

    def run(self) -> None:
        outer = set(self.scope.variables)
        self._list_conditions()
        steps = list(self.patterns.steps)
        while steps or any(node.name not in self.scope.variables for node in self.patterns.nodes):
            self._apply_conditions()
            bound = self.scope.variables
            if reachable := [step for step in steps if step.source in bound or step.target in bound]:
                step = min(reachable, key=lambda step: step.hops is not None)
                steps.remove(step)
                self._follow(step)
            else:
                self._start(max((node for node in self.patterns.nodes if node.name not in bound), key=self._precision))
        self._use_each_relationship_once()
        for name, path in self.patterns.paths.items():
            lengths = (self.scope.variables[step.name].sql if step.hops else constant(1).sql for step in path)
            self.scope.variables[name] = Value(Kind.PATH, sum(lengths, constant(0).sql))
        self._apply_conditions()
        self.rows.conditions += [condition() for _, condition in self.waiting]
        self.scope.variables = {
            name: value for name, value in self.scope.variables.items() if isinstance(name, str) or name in outer
        }

    def _list_conditions(self) -> None:
        self.waiting = [({*variables_in(tree)}, partial(self.scope.condition, tree)) for tree in self.where]
        for element in [*self.patterns.nodes, *(step for step in self.patterns.steps if not step.hops)]:
            needed = {element.name}.union(*map(variables_in, element.properties))
            self.waiting.append((needed, partial(self._fits_variable, element)))

    def _apply_conditions(self) -> None:
        bound = self.scope.variables.keys()
        self.rows.conditions += [condition() for needed, condition in self.waiting if needed <= bound]
        self.waiting = [(needed, condition) for needed, condition in self.waiting if not needed <= bound]

    def _fits_variable(self, element: Element) -> Sql:
        return self._fits(element, self.scope.variables[element.name])

    def _fits(self, element: Element, value: Value) -> Sql:
        tests = [self.scope.labelled(value, alternatives).sql for alternatives in element.labels]
        for entry in element.properties:
            name, wanted = entry.children
            with located(entry):
                tests.append(equal(self.scope.property_of(value, name_of(name)), self.scope.value(wanted)).sql)
        return and_(value.sql.is_not(None), *tests)

    def _precision(self, node: Element) -> tuple[bool, int, bool]:
        own = [tree for tree in self.where if variables_in(tree) == {node.name}]
        properties = [entry.children[0] for entry in node.properties]
        properties += [used.children[1] for tree in own for used in tree.find_data("property")]
        return "id" in properties, len(node.properties) + len(own), bool(node.labels)

    def _start(self, node: Element) -> None:
        self.scope.variables[node.name] = value = new_row(self.patterns.entities[node.name])
        self.rows.scan(value)
        # Every other row is looked up within the project of one that came from here.
        self.rows.conditions.append(value.sql.in_(self.scope.query.project_ids))

    def _follow(self, step: Step) -> None:
        forwards = step.source in self.scope.variables
        near, far = (step.source, step.target) if forwards else (step.target, step.source)
        project, reached = (self._walk if step.hops else self._hop)(step, self.scope.variables[near], forwards)
        variables = self.scope.variables
        end = variables.get(far) or new_row(self.patterns.entities[far])
        _, (_, far_entity) = _near_and_far(step, forwards)
        fits = end.entity is far_entity
        there = and_(end.sql == project, end.parts[0].sql == reached) if fits else constant(False).sql
        if far in variables:
            self.rows.conditions.append(there)
        elif fits and isinstance(far, int):
            variables[far] = end.moved(iter([project, reached]))  # Its row is seldom read, so it is not joined.
        else:
            variables[far] = end
            self.rows.look_up(end, there)

    def _hop(self, step: Step, start: Value, forwards: bool) -> tuple[Sql, Sql]:
        relationship, reached = self._leave(step, start, forwards)
        earlier = self.scope.variables.setdefault(step.name, relationship)
        if earlier is not relationship:
            self.rows.conditions.append(equal(earlier, relationship).sql)
        return relationship.sql, reached

    def _leave(self, step: Step, start: Value, forwards: bool) -> tuple[Value, Sql]:
        """Join a relationship at `start`. Returns it, and the id of its other end."""
        relationship = new_row(step.entity)
        assert relationship.row is not None
        (near_column, near_entity), (far_column, _) = _near_and_far(step, forwards)
        near, far = relationship.row.c[near_column], relationship.row.c[far_column]
        if start.entity is not near_entity:
            self.rows.look_up(relationship, constant(False).sql)
            return relationship, far
        here, same_project = start.parts[0].sql, relationship.sql == start.sql
        if step.directed:
            self.rows.look_up(relationship, same_project & (near == here))
            return relationship, far
        self.rows.look_up(relationship, same_project & (near == here), same_project & (far == here) & (near != here))
        return relationship, case((near == here, far), else_=near)

    def _walk(self, step: Step, start: Value, forwards: bool) -> tuple[Sql, Sql]:
        """A recursive query that carries each row so far along every trail from `start`."""
        assert step.hops
        rows, scope, head = self.rows, self.scope, next(unnamed)
        seed = {self.trail: constant(""), **scope.variables, head: start, step.name: Value(Kind.PATH, constant(0).sql)}
        walk = rows.select(seed.values()).cte(recursive=True)
        scope.variables = now = rows.restart(walk, seed)
        relationship, reached = self._leave(step, now[head], forwards)
        trail, length = now[self.trail].sql, now[step.name].sql
        rows.conditions += [
            length < step.hops[-1],
            self._fits(step, relationship),
            position(trail, relationship.identity()) == 0,
        ]
        fits = start.entity is step.entity.ends[0][1]  # A card starts no path of knowledge, for example.
        onwards = now | {
            self.trail: Value(Kind.STRING, cast(trail + relationship.identity(), Text)),
            head: now[head].moved(iter([now[head].sql, reached])) if fits else now[head],
            step.name: Value(Kind.PATH, cast(length + 1, BigInteger)),
        }
        scope.variables = rows.restart(walk.union_all(rows.select(onwards.values())), seed)
        rows.conditions.append(scope.variables[step.name].sql >= step.hops[0])
        project, last = scope.variables.pop(head).columns()
        return project, last if fits else null()

    def _use_each_relationship_once(self) -> None:
        variables = self.scope.variables
        single = [variables[step.name] for step in self.patterns.steps if not step.hops]
        pairs = combinations(single, 2)
        self.rows.conditions += [~equal(one, other).sql for one, other in pairs if one.entity is other.entity]
        if self.trail in variables:
            self.rows.conditions += [position(variables[self.trail].sql, one.identity()) == 0 for one in single]


def _near_and_far(step: Step, forwards: bool) -> tuple[tuple[str, Entity], tuple[str, Entity]]:
    """The column and the entity of each end of a step, in the order in which it is followed."""
    source, target = step.entity.ends
    return (source, target) if forwards else (target, source)


def _absent(value: Value) -> Value:
    return value.moved(cast(null(), column.type) for column in value.columns())
