"""Ranked reads of the graph: the one ranker, kept to some nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, select

from reverie.index.analyzer import term_keys, token_terms, tokens
from reverie.index.corpora import View
from reverie.index.documents import COLUMNS, Role
from reverie.index.reading import occurrences
from reverie.knowledge.describing import NodeView, describe
from reverie.knowledge.model import KNOWLEDGE_TYPES
from reverie.knowledge.snapshot import Snapshot
from reverie.recall.query import telling_terms
from reverie.recall.ranking import Ranked
from reverie.recall.search import Search
from reverie.store import among
from reverie.store.schema.knowledge import texts

_ALL_WORDS_FOUND = 0.5  # The least similarity of a node that has every word asked for.
_TEXTS = select(texts.c.id, texts.c.text).where(
    among(texts.c.project_id, bindparam("projects")), among(texts.c.id, bindparam("ids"))
)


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
    standing = search.standing
    allowed = np.zeros(search.corpus.size, bool)
    allowed[standing.of_types(query.types, query.min_confidence)] = True
    allowed[standing.outdated(superseded=not query.include_superseded, retired=not query.include_retired)] = False
    allowed &= search.said_between(query.since, query.until)
    if not allowed.any():
        return []
    measured = query.min_similarity is not None
    ranked = search.ranker(query.text, allowed, "default", now).ranked(query.limit * (2 if measured else 1))
    found: dict[int, Ranked] = {-int(search.corpus.ids[hit.position]): hit for hit in ranked}
    similarity: defaultdict[int, float | None] = defaultdict(lambda: None)
    if query.min_similarity is not None:
        cosines = search.cosines(query.text, {-node_id: hit.text for node_id, hit in found.items()})
        scores = {key: max(cosines.get(-key, 0), _shared_words(query.text, hit.text)) for key, hit in found.items()}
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


def worded_like(connection: Connection, view: View, text: str, limit: int) -> dict[int, str]:
    """The nodes, of any status, that share the rarest words with a text. Cheap enough to ask at every write."""
    segments = {key: segment for key, segment in view.segments.items() if segment.has_nodes}
    terms = telling_terms(term for token in tokens(text) for term in token_terms(token))
    holders = {term: [np.empty(0, COLUMNS)] for term in terms}
    for found in occurrences(connection, segments, terms):
        documents = segments[found.segment_id].documents
        holders[found.term].append(documents[found.places[documents["role"][found.places] == Role.NODE]])
    by_term = [np.concatenate(parts) for parts in holders.values()]
    if not any(map(len, by_term)):
        return {}
    rarity = np.concatenate([np.full(len(held), np.log1p(view.size / (1 + len(held)))) for held in by_term])
    held = np.concatenate(by_term)
    ids, firsts, places = np.unique(held["id"], return_index=True, return_inverse=True)
    best = ids[np.lexsort((held["length"][firsts], -np.bincount(places, rarity)))[:limit]]
    projects = [version.id for version in view.versions]
    return dict(connection.execute(_TEXTS, {"projects": projects, "ids": (-best).tolist()}).all())


def _shared_words(asked: str, text: str) -> float:
    wanted, held = set(term_keys(asked).tolist()), set(term_keys(text).tolist())
    shared = len(wanted & held)
    return max(shared / len(wanted | held), _ALL_WORDS_FOUND * shared / len(wanted)) if shared else 0.0
