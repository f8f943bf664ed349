"""Ranked reads of the graph: the one ranker, kept to some nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from reverie.index.documents import document_of_node, node_of
from reverie.knowledge.model import KNOWLEDGE_TYPES
from reverie.knowledge.queries.node_views import NodeView, describe
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.recall.ranker import Ranked
from reverie.recall.search import Search
from reverie.text.terms import term_keys

_ALL_WORDS_FOUND = 0.5  # The least similarity of a node that has every word asked for.


class NodeQuery(NamedTuple):
    text: str
    limit: int
    types: Collection[str] = KNOWLEDGE_TYPES
    min_confidence: float = 0
    min_similarity: float | None = None
    since: datetime | None = None
    until: datetime | None = None
    include_superseded: bool = False
    include_retired: bool = False


def rank_nodes(search: Search, graphs: Iterable[Snapshot], query: NodeQuery, now: datetime) -> list[NodeView]:
    """The best first. `graphs` are those of the projects searched."""
    node_scores = search.node_scores
    allowed = np.zeros(search.corpus.size, bool)
    allowed[node_scores.of_types(query.types, query.min_confidence)] = True
    allowed[node_scores.outdated(superseded=not query.include_superseded, retired=not query.include_retired)] = False
    allowed &= search.said_between(query.since, query.until)
    if not allowed.any():
        return []
    measured = query.min_similarity is not None
    ranked = search.ranker(query.text, allowed, "default", now).ranked(query.limit * (2 if measured else 1))
    found: dict[int, Ranked] = {node_of(int(search.corpus.ids[hit.position])): hit for hit in ranked}
    similarity: defaultdict[int, float | None] = defaultdict(lambda: None)
    if query.min_similarity is not None:
        cosines = search.cosines(query.text, {document_of_node(node_id): hit.text for node_id, hit in found.items()})
        scores = {
            key: max(cosines.get(document_of_node(key), 0), _shared_words(query.text, hit.text))
            for key, hit in found.items()
        }
        similarity |= {key: round(min(score, 1), 3) for key, score in scores.items()}
        found = {key: hit for key, hit in found.items() if scores[key] >= query.min_similarity}
    best = list(found)[: query.limit]
    views = {}
    for graph in graphs:
        nodes = list(graph.nodes(best).values())
        for node, view in zip(nodes, describe(graph, nodes), strict=True):
            view.score, view.similarity = found[node.id].score, similarity[node.id]
            views[node.id] = view
    return [views[node_id] for node_id in best]


def _shared_words(asked: str, text: str) -> float:
    wanted, held = set(term_keys(asked).tolist()), set(term_keys(text).tolist())
    shared = len(wanted & held)
    return max(shared / len(wanted | held), _ALL_WORDS_FOUND * shared / len(wanted)) if shared else 0.0
