"""The stored notes on a new note's subject, one of which it may be meant to replace."""

from collections import Counter
from heapq import nlargest

from msgspec import Struct
from sqlalchemy import Connection, select, union_all

from reverie.hashing import key_of
from reverie.index.documents import document_of_node, node_of
from reverie.index.reader import nodes_holding
from reverie.knowledge.marks import texts_on
from reverie.knowledge.model import RULE_TYPES, Authority
from reverie.knowledge.rows import load_nodes
from reverie.recall.search import Search
from reverie.recall.views import Views
from reverie.store.schema.knowledge import nodes
from reverie.text.wording import subject_of

_MOST_SHOWN = 3
_MOST_COMPARED = 20
_MOST_TERMS = 40
_LONGEST_TEXT = 200
_CLOSE = 0.33  # It is a cosine, or the share of the shorter note's terms that both have.


class CloseNote(Struct):
    id: str
    text: str
    authority: Authority | None


def close_notes(
    connection: Connection, views: Views, project_id: int, node_id: int, text: str, by_meaning: Search | None
) -> list[CloseNote]:
    terms = subject_of(text)
    keys = [key_of(term) for term in sorted(terms)[:_MOST_TERMS]]
    weights: Counter[int] = Counter()
    for holders in nodes_holding(connection, views.view(connection, [project_id]).segments, keys).values():
        weights.update(dict.fromkeys(nlargest(_MOST_COMPARED, holders), 1000 // max(len(holders), 1) + 1))
    ids = {other_id for other_id, _ in weights.most_common(_MOST_COMPARED)}
    if by_meaning:
        ids.update(_leading_rules(connection, project_id))
    found = load_nodes(connection, project_id, ids - {node_id})
    live = [node.id for node in found.values() if node.status == "active" and node.type != "Entity"]
    text_of = {row.node_id: row.text for row in texts_on(connection, project_id, live, "text")}
    closeness = {
        other_id: len(terms & subject_of(other)) / max(min(len(terms), len(subject_of(other))), 1)
        for other_id, other in text_of.items()
    }
    if by_meaning:
        documents = {document_of_node(other_id): other for other_id, other in text_of.items()}
        for document, cosine in by_meaning.cosines(text, documents).items():
            closeness[node_of(document)] = max(closeness[node_of(document)], cosine)
    closest = nlargest(_MOST_SHOWN, (key for key, score in closeness.items() if score >= _CLOSE), closeness.__getitem__)
    return [CloseNote(found[key].name, text_of[key][:_LONGEST_TEXT], found[key].authority) for key in closest]


def _leading_rules(connection: Connection, project_id: int) -> list[int]:
    """A rule's replacement may have no word in common with it."""
    stated = select(nodes.c.id).filter_by(project_id=project_id, authority="user", status="active")
    best = stated.order_by(nodes.c.relevance_score.desc(), nodes.c.id.desc()).limit(_MOST_COMPARED)
    kinds = [select(best.filter_by(type=name).subquery()) for name in (*RULE_TYPES, "Decision", "Fact")]
    return list(connection.scalars(union_all(*kinds)))
