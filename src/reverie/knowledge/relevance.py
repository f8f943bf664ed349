"""How much a node should count in ranked reads."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from math import log

from sqlalchemy import bindparam, func, select, union_all

from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Node
from reverie.store.schema.knowledge import edges, edges_at

HALF_LIFE = timedelta(days=90)
# These fields follow from the rest of the graph and the time, so the tick rewrites them without a commit.
DERIVED_FIELDS = ("relevance_score", "recomputed_at")
_MANY_CITATIONS = 10
_MANY_EDGES = 100

_DEGREES = union_all(
    *(
        select(end, func.count(), func.count().filter(edges.c.type == "cites"))
        .where(edges_at(end, bindparam("ids")))
        .group_by(end)
        for end in (edges.c.source_id, edges.c.target_id)
    )
)


def relevance(node: Node, citations: int, degree: int, now: datetime) -> float:
    """A score from 0 to 1. The node's age counts from when it was last said."""
    cited = min(log(1 + citations, 1 + _MANY_CITATIONS), 1)
    central = min(log(1 + degree, 1 + _MANY_EDGES), 1)
    return round(_share_of_age(node, now) + 0.2 * cited + 0.2 * central + 0.2 * node.confidence, 4)


def relevance_at(node: Node, moment: datetime) -> float:
    """What a node's relevance was at another age."""
    return round(node.relevance_score - _share_of_age(node, node.recomputed_at) + _share_of_age(node, moment), 4)


def _share_of_age(node: Node, now: datetime) -> float:
    freshness: float = 0.5 ** max((now - node.last_said_at) / HALF_LIFE, 0)
    return 0.4 * freshness


def rescore(draft: Draft, ids: Collection[int]) -> None:
    """Recompute the relevance that these nodes will have once the draft is sealed."""
    draft.load(ids)
    counts: Counter[tuple[int, bool]] = Counter()
    if stored := [node_id for node_id in ids if node_id in draft.stored]:
        for node_id, total, cites in draft.connection.execute(_DEGREES, {"project": draft.project_id, "ids": stored}):
            counts[node_id, True] += cites
            counts[node_id, False] += total - cites
    for changed, step in ((draft.linked, 1), (draft.entry.unlinked, -1)):
        for edge in changed:
            counts[edge.source_id, edge.type == "cites"] += step
            counts[edge.target_id, False] += step
    for node_id in ids:
        score = relevance(draft.nodes[node_id], counts[node_id, True], counts[node_id, False], draft.now)
        draft.change(node_id, relevance_score=score, recomputed_at=draft.at)
