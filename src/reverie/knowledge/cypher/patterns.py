"""Reading the patterns of one MATCH: which table each node and each relationship comes from."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from reverie.knowledge.cypher.expressions import Variables
from reverie.knowledge.cypher.graph import EDGES, ENTITIES, ITEMS, NODES
from reverie.knowledge.cypher.syntax import Fault, Syntax, name_of
from reverie.knowledge.cypher.values import Entity, Kind

LONGEST_PATH = 20

unnamed = count()


@dataclass(eq=False)
class Element:
    """A node or a relationship as it is written."""

    syntax: Syntax
    name: str | int
    labels: list[Syntax]  # Each lists alternatives, and a match must have one from every list.
    properties: list[Syntax]

    def label_names(self) -> set[str]:
        return {name_of(token) for alternatives in self.labels for token in alternatives.children}


@dataclass(eq=False)
class Step(Element):
    source: str | int
    target: str | int
    directed: bool
    hops: range | None
    entity: Entity = EDGES


class Patterns:
    def __init__(self, patterns: list[Syntax], bound: Variables) -> None:
        self.nodes: list[Element] = []
        self.steps: list[Step] = []
        self.paths: dict[str, list[Step]] = {}
        self.entities: dict[str | int, Entity] = {}  # It holds the entity of each node in the pattern.
        for pattern in patterns:
            name, *chain = pattern.children
            nodes = [_node(node) for node in chain[::2]]
            steps = list(map(_step, nodes, chain[1::2], nodes[1:]))
            self.nodes += nodes
            self.steps += steps
            if name:
                self.paths[name_of(name)] = steps
        self._check_names(patterns, bound)
        self._choose_tables(bound)

    def _check_names(self, patterns: list[Syntax], bound: Variables) -> None:
        kinds = {name: value.kind for name, value in bound.items()}
        fresh: set[str | int] = set()
        for where, name, kind in self._declarations(patterns):
            again = (kind is Kind.PATH and name in kinds) or (kind is Kind.RELATIONSHIP and name in fresh)
            if kinds.setdefault(name, kind) is not kind or again:
                raise Fault(where, f"The variable {name!r} already stands for {kinds[name].value}.")
            fresh.add(name)

    def _declarations(self, patterns: list[Syntax]) -> Iterator[tuple[Syntax, str | int, Kind]]:
        yield from ((node.syntax, node.name, Kind.NODE) for node in self.nodes)
        yield from ((step.syntax, step.name, Kind.PATH if step.hops else Kind.RELATIONSHIP) for step in self.steps)
        yield from ((pattern, name_of(pattern.children[0]), Kind.PATH) for pattern in patterns if pattern.children[0])

    def _choose_tables(self, bound: Variables) -> None:
        known = self.entities
        for node in self.nodes:
            if entity := (bound[node.name].entity if node.name in bound else _named_by(node, relationship=False)):
                known.setdefault(node.name, entity)
        typed = {
            step: entity
            for step in self.steps
            if (entity := bound[step.name].entity if step.name in bound else _named_by(step, relationship=True))
        }
        for step, entity in sorted(typed.items(), key=lambda pair: not pair[0].directed):
            self._assign(step, entity)
        for step in self.steps:
            if step not in typed:
                ends = {known.get(step.source, NODES), known.get(step.target, NODES)}
                self._assign(step, next(entity for entity in ENTITIES if {end for _, end in entity.ends} == ends))
        for node in self.nodes:
            known.setdefault(node.name, NODES)

    def _assign(self, step: Step, entity: Entity) -> None:
        step.entity = entity
        (_, source), (_, target) = entity.ends
        if source is not target and step.hops:
            raise Fault(step.syntax, "`belongs_to` is always one step long.")
        if source is not target and not step.directed:
            if step.source not in self.entities and step.target not in self.entities:
                raise Fault(step.syntax, "Give `belongs_to` a direction, or one of its ends a label.")
            if self.entities.get(step.source) is ITEMS or self.entities.get(step.target) is NODES:
                step.source, step.target = step.target, step.source
            step.directed = True
        self.entities.setdefault(step.source, source)
        self.entities.setdefault(step.target, target)


def _named_by(element: Element, *, relationship: bool) -> Entity | None:
    names = element.label_names()
    found = [entity for entity in ENTITIES if bool(entity.ends) == relationship and names & entity.labels.keys()]
    if len(found) > 1:
        raise Fault(element.syntax, "Types of knowledge and types of the board cannot be mixed in one place.")
    return found[0] if found else None


def _node(node: Syntax) -> Element:
    name, labels, properties = node.children
    return Element(node, _name(name), labels.children, properties.children if properties else [])


def _step(before: Element, relationship: Syntax, after: Element) -> Step:
    left, detail, right = relationship.children
    name, types, hops, properties = detail.children if detail else [None] * 4
    source, target = (after, before) if left and not right else (before, after)
    return Step(
        relationship,
        _name(name),
        [types] if types else [],
        properties.children if properties else [],
        source.name,
        target.name,
        directed=bool(left) != bool(right),
        hops=_hops(hops) if hops else None,
    )


def _hops(hops: Syntax) -> range:
    lower, dots, upper = hops.children
    least, most = float(str(lower or 1)), float(str((upper if dots else lower) or "inf"))
    if most > LONGEST_PATH:
        raise Fault(hops, f"A path needs an upper bound of at most {LONGEST_PATH}, as in *1..5.")
    if least > most:
        raise Fault(hops, "The lower bound is above the upper one.")
    return range(int(least), int(most) + 1)


def _name(token: object) -> str | int:
    return name_of(token) if token else next(unnamed)
