"""Nodes as callers see them: with their text, their citations and their work items."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import bindparam, select

from reverie.knowledge.anchors import AWAITED, NOTES_SOURCE
from reverie.knowledge.authors import authors_of
from reverie.knowledge.model import ANCHOR_TYPES, DETAILS, QUOTE, Authority, Cause, Node, Status
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.knowledge.user_rules import is_rule
from reverie.privacy.markers import ERASED
from reverie.sessions.skeletons import FULL
from reverie.store import among
from reverie.store.schema.knowledge import belongs_to, texts
from reverie.store.schema.record import events, sessions, split_event_id

_NEVER = datetime.max.replace(tzinfo=UTC)

_TEXTS = select(texts.c.id, texts.c.node_id, texts.c.field, texts.c.created_at, texts.c.text).where(
    texts.c.project_id == bindparam("project"), among(texts.c.node_id, bindparam("ids"))
)
_ITEMS = select(belongs_to.c.node_id, belongs_to.c.item_id, belongs_to.c.created_at).where(
    belongs_to.c.project_id == bindparam("project"), among(belongs_to.c.node_id, bindparam("ids"))
)
_SESSIONS = select(sessions.c.id, sessions.c.external_id, sessions.c.source, sessions.c.content).where(
    among(sessions.c.id, bindparam("ids"))
)
_STILL_SAID = select(events.c.id).where(
    events.c.project_id == bindparam("project"), among(events.c.id, bindparam("ids")), events.c.text.is_not(None)
)


class Citation(Struct, omit_defaults=True):
    session: str | None
    message: str | None  # None if the session as a whole was named as the source.
    at: datetime
    sequence: int | None = None
    source_removed: bool = False  # Retention or an erasure removed the cited message.


class NodeView(Struct, omit_defaults=True):
    id: str
    project: str
    type: str
    text: str
    status: Status
    confidence: float
    relevance_score: float
    authority: Authority | None
    agent: str
    said_at: datetime
    created_at: datetime
    last_recomputed_at: datetime
    citations: list[Citation]
    items: list[str] = []  # The work items that it belongs to.
    superseded_by: str | None = None
    superseded_at: datetime | None = None
    retired_at: datetime | None = None
    retired_for: Cause | None = None
    reason: str | None = None  # Why it was retracted.
    details: dict[str, str] = {}
    rule: bool = False  # While it is active, agents are told it as a rule of the user's.
    author: str | None = None  # In a team, the name of the token whose word it is.
    pinned: bool = False
    awaits_withdrawal: bool = False  # An agent asked to withdraw it, and no person has answered.
    score: float | None = None  # Only a ranked read gives a score.
    similarity: float | None = None
    notices: list[str] = []


def describe(graph: Snapshot, found: Sequence[Node]) -> list[NodeView]:
    ids = [node.id for node in found]
    cited = graph.edges("source_id", ids, ["cites"])
    others = graph.nodes({*(edge.target_id for edge in cited), *filter(None, (node.superseded_by for node in found))})
    anchors = defaultdict(list, {node.id: [node] for node in found if node.type in ANCHOR_TYPES})
    for edge in cited:
        if edge.target_id in others:
            anchors[edge.source_id].append(others[edge.target_id])
    citations = _citations(graph, [anchor for held in anchors.values() for anchor in held])
    written: defaultdict[int, dict[str, str]] = defaultdict(dict)
    retired_at = {node.id: node.retired_at for node in found if node.retired_for == "retracted"}
    for _, node_id, field, since, text in sorted(_rows(graph, _TEXTS, {*ids, *citations})):
        if field == AWAITED:
            citations[node_id] = Citation(text, None, citations[node_id].at)
        known = field == "text" or graph.known_at is None or since <= graph.known_at
        # A reason speaks of one retraction, not of a later one.
        if known and (field != "reason" or since >= (retired_at.get(node_id) or _NEVER)):
            written[node_id].setdefault(field, text)
    items = defaultdict(list)
    for node_id, item, since in sorted(_rows(graph, _ITEMS, ids)):
        if graph.known_at is None or since <= graph.known_at:
            items[node_id].append(item)
    authors = authors_of(graph.connection, found)
    return [
        NodeView(
            id=node.name,
            project=graph.project.name,
            type=node.type,
            text="" if node.type in ANCHOR_TYPES else written[node.id].get("text", ERASED),
            status=node.status,
            confidence=node.confidence,
            relevance_score=node.relevance_score,
            authority=node.authority,
            agent=node.agent,
            said_at=node.said_at,
            created_at=node.created_at,
            last_recomputed_at=node.recomputed_at,
            citations=[citations[anchor.id] for anchor in _main_first(node, anchors[node.id])],
            items=items[node.id],
            superseded_by=others[node.superseded_by].name if node.superseded_by in others else None,
            superseded_at=node.superseded_at,
            retired_at=node.retired_at,
            retired_for=node.retired_for,
            reason=written[node.id].get("reason"),
            details={field: text for field, text in written[node.id].items() if field in DETAILS},
            rule=is_rule(node, written[node.id].get("text", ""), QUOTE in written[node.id]),
            author=authors.get(node.id),
            pinned="pinned" in written[node.id],
            awaits_withdrawal=node.status == "active" and "withdrawal" in written[node.id],
        )
        for node in found
    ]


def _main_first(node: Node, anchors: list[Node]) -> list[Node]:
    return sorted(anchors, key=lambda anchor: (not node.event_id or anchor.event_id != node.event_id, anchor.id))


def _citations(graph: Snapshot, anchors: Sequence[Node]) -> dict[int, Citation]:
    held_in = {row.id: row for row in _rows(graph, _SESSIONS, {anchor.session_id for anchor in anchors})}
    still_said = {
        row.id for row in _rows(graph, _STILL_SAID, [anchor.event_id for anchor in anchors if anchor.event_id])
    }
    citations = {}
    for anchor in anchors:
        session = held_in.get(anchor.session_id)
        if session is None or session.source == NOTES_SOURCE:
            removed = session is None
        else:
            removed = anchor.event_id not in still_said if anchor.event_id else session.content != FULL
        sequence = split_event_id(anchor.event_id)[1] if anchor.event_id else None
        name = session.external_id if session else None
        citations[anchor.id] = Citation(name, anchor.message_id, anchor.said_at, sequence, removed)
    return citations


def _rows(graph: Snapshot, query: Any, ids: Collection[int | None]) -> Sequence[Any]:
    return graph.connection.execute(query, {"project": graph.project.id, "ids": ids}).all() if ids else []
