"""What has become of the statements in some documents, and what now stands in their place."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from reverie.index.documents import DocumentIds, document_of_node
from reverie.knowledge.model import Node
from reverie.knowledge.rows import load_nodes
from reverie.store import among
from reverie.store.schema.knowledge import edges, nodes
from reverie.store.schema.record import split_event_id

Status = Literal["superseded", "retracted", "disputed"]


class Standing(NamedTuple):
    status: Status
    replacement: Node | None = None  # The head of its chain, or the later side of its dispute.


def head_of(connection: Connection, project_id: int, node: Node, as_of: datetime | None = None) -> Node:
    while node.superseded_by and _had_happened(node.superseded_at, as_of):
        node = load_nodes(connection, project_id, [node.superseded_by])[node.superseded_by]
    return node


def standings_of(
    connection: Connection, project_ids: Collection[int], documents: Collection[int], as_of: datetime | None
) -> dict[int, Standing]:
    """By document. One whose statements all hold, or that has none, is left out."""
    ids = DocumentIds.of(documents)
    citing = _citing(connection, project_ids, ids.events)
    stated = citing + [(document_of_node(node_id), node_id) for node_id in ids.nodes]
    found: dict[int, Standing] = {}
    for project_id in project_ids if stated else ():
        loaded = load_nodes(connection, project_id, {node_id for _, node_id in stated})
        rivals = live_rivals(connection, project_id, list(loaded))
        for document, node_id in stated:
            node = loaded.get(node_id)
            if node is None or node.type == "Entity" or node.retired_for not in (None, "retracted"):
                continue
            head = head_of(connection, project_id, node, as_of)
            if node.retired_for:
                found[document] = Standing("retracted")
            elif head is not node and (document, head.id) not in citing:  # A merged duplicate still holds.
                found[document] = Standing("superseded", None if head.retired_at else head)
            elif against := [rival for rival in rivals.get(node_id, ()) if _had_happened(rival.said_at, as_of)]:
                latest = max(against, key=lambda rival: rival.last_said_at)
                is_later = latest.last_said_at > node.last_said_at
                found.setdefault(document, Standing("disputed", latest if is_later else None))
    return found


def live_rivals(connection: Connection, project_id: int, ids: Collection[int]) -> dict[int, list[Node]]:
    """The live nodes that contradict each of some nodes."""
    pairs: list[tuple[int, int]] = []
    for own, other in ((edges.c.source_id, edges.c.target_id), (edges.c.target_id, edges.c.source_id)):
        conflicts = select(own, other).filter_by(project_id=project_id, type="contradicts").where(among(own, ids))
        pairs += [(node_id, rival_id) for node_id, rival_id in connection.execute(conflicts)] if ids else []
    loaded = load_nodes(connection, project_id, {rival_id for _, rival_id in pairs}) if pairs else {}
    rivals: dict[int, list[Node]] = {}
    for node_id, rival_id in pairs:
        if loaded[rival_id].status == "active":
            rivals.setdefault(node_id, []).append(loaded[rival_id])
    return rivals


def _citing(connection: Connection, project_ids: Collection[int], event_ids: Collection[int]) -> list[tuple[int, int]]:
    """(event, node) for each node that cites one of the events."""
    anchored = select(nodes.c.id, nodes.c.event_id).where(
        among(nodes.c.project_id, project_ids),
        among(nodes.c.session_id, {split_event_id(event)[0] for event in event_ids}),
        among(nodes.c.event_id, event_ids),
    )
    event_of = {anchor: event for anchor, event in connection.execute(anchored)} if event_ids else {}
    cites = select(edges.c.target_id, edges.c.source_id).where(
        among(edges.c.target_id, event_of), edges.c.type == "cites"
    )
    return [(event_of[anchor], node_id) for anchor, node_id in connection.execute(cites)] if event_of else []


def _had_happened(moment: datetime | None, as_of: datetime | None) -> bool:
    return as_of is None or (moment is not None and moment <= as_of)
