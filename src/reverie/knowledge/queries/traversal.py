"""Following edges: supersedence chains and neighbourhoods."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from sqlalchemy import Select, bindparam, literal_column, select

from reverie.knowledge.model import Edge, Node
from reverie.knowledge.queries.snapshot import End, Snapshot
from reverie.store import among
from reverie.store.schema.knowledge import nodes

Direction = Literal["both", "outgoing", "incoming"]

_ENDS: dict[Direction, tuple[End, ...]] = {
    "both": ("source_id", "target_id"),
    "outgoing": ("source_id",),
    "incoming": ("target_id",),
}
# A walk reads this many edges for each node that it may return, so that a hub costs no more than others.
_EDGES_PER_NODE = 10


class EdgeView(Struct):
    source: str
    type: str
    target: str


class Walked(NamedTuple):
    nodes: list[Node]  # The nearest node comes first.
    edges: list[EdgeView]
    truncated: bool


def _chains() -> Select[int, int]:
    here = nodes.c.project_id == bindparam("project")
    start = select(nodes.c.id, nodes.c.superseded_by).where(here, among(nodes.c.id, bindparam("ids")))
    later = start.cte("later", recursive=True)
    later = later.union(select(nodes.c.id, nodes.c.superseded_by).where(here, nodes.c.id == later.c.superseded_by))
    heads: Any = select(later.c.id, literal_column("0").label("steps")).where(later.c.superseded_by.is_(None))
    earlier = heads.cte("earlier", recursive=True)
    step = select(nodes.c.id, earlier.c.steps + literal_column("1")).where(here, nodes.c.superseded_by == earlier.c.id)
    return select(earlier.union_all(step))


_CHAINS = _chains()


def chains(graph: Snapshot, ids: Collection[int]) -> list[Node]:
    """Every link of these nodes' chains, each before its successor."""
    steps = dict(graph.connection.execute(_CHAINS, {"project": graph.project.id, "ids": ids}).all())
    return sorted(graph.nodes(steps).values(), key=lambda node: (-steps[node.id], node.said_at, node.id))


def walk(
    graph: Snapshot,
    start: Sequence[Node],
    types: Collection[str],
    *,
    direction: Direction = "both",
    depth: int = 1,
    limit: int,
    min_confidence: float = 0,
) -> Walked:
    """The nodes within `depth` edges of some others, and the edges that were followed."""
    found = {node.id: node for node in start[:limit]}
    frontier, truncated, most_edges = list(found), len(start) > limit, limit * _EDGES_PER_NODE
    followed: dict[Edge, None] = {}
    for _ in range(depth):
        step = [edge for end in _ENDS[direction] for edge in graph.edges(end, frontier, types, most_edges)]
        followed |= dict.fromkeys(step)
        ends = dict.fromkeys(end for edge in step for end in (edge.source_id, edge.target_id))
        waiting, frontier = [end for end in ends if end not in found], []
        while waiting and (room := limit - len(found)):
            reached = graph.nodes(waiting[:room])
            kept = [key for key in waiting[:room] if key in reached and reached[key].confidence >= min_confidence]
            found |= {key: reached[key] for key in kept}
            waiting, frontier = waiting[room:], frontier + kept
        truncated = truncated or bool(waiting) or len(step) >= most_edges
    edges = [
        EdgeView(found[edge.source_id].name, edge.type, found[edge.target_id].name)
        for edge in followed
        if edge.source_id in found and edge.target_id in found and _held(graph, edge, found[edge.target_id])
    ]
    return Walked(list(found.values()), edges, truncated)


def _held(graph: Snapshot, edge: Edge, target: Node) -> bool:
    return graph.as_of is None or edge.type != "supersedes" or target.superseded_by == edge.source_id
