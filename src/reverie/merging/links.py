"""Merging the links from notes to other notes and to work items."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from reverie.knowledge.draft import Draft
from reverie.knowledge.ledger import entry_of
from reverie.knowledge.model import ANCHOR_EDGES, Edge, Node
from reverie.knowledge.transfer.statements import AUTOMATIC
from reverie.store import among
from reverie.store.schema.board import items
from reverie.store.schema.knowledge import belongs_to, edges, ledger, past_edges
from reverie.store.schema.rem import conflicts

_IN_STATEMENTS = (*ANCHOR_EDGES, "supersedes")


def linked_ids(there: Connection, project_id: int) -> set[int]:
    """The nodes that somebody linked on purpose, which digesting would not do again."""
    ids = set(there.scalars(select(belongs_to.c.node_id).filter_by(project_id=project_id)))
    commits = select(ledger).filter_by(project_id=project_id).where(ledger.c.action.not_in(AUTOMATIC))
    for row in there.execute(commits):
        for edge, _confidence in entry_of(row).linked:
            if edge.type not in (*_IN_STATEMENTS, "mentions"):
                ids.update((edge.source_id, edge.target_id))
    return ids


def merge_links(draft: Draft, there: Connection, their_id: int, ours: Mapping[int, Node]) -> int:
    """`ours` has this store's nodes by their ids there. Returns how many links were new here."""
    live = {node_id: node.id for node_id, node in ours.items() if node.retired_for != "erased"}
    _link_nodes(draft, there, their_id, live)
    _link_items(draft, there, their_id, live)
    return len(draft.linked) + len(draft.entry.attached)


def _link_nodes(draft: Draft, there: Connection, their_id: int, ours: Mapping[int, int]) -> None:
    """A contradiction that has been taken back here, or that has a conflict there, goes by its conflict."""
    theirs = select(edges).filter_by(project_id=their_id).where(edges.c.type.not_in(_IN_STATEMENTS))
    links = there.execute(theirs.where(among(edges.c.source_id, ours), among(edges.c.target_id, ours))).all()
    if not links:
        return
    removed = select(*past_edges.c["source_id", "target_id"]).filter_by(type="contradicts")
    settled_here = set(map(frozenset, draft.connection.execute(removed.filter_by(project_id=draft.project_id))))
    disputed_there = set(map(frozenset, there.execute(select(*conflicts.c["node_id", "other_id"]))))
    draft.edges_from(*ours.values())
    for row in links:
        source, target = ours[row.source_id], ours[row.target_id]
        is_known = row.type == "contradicts" and (
            {source, target} in settled_here
            or {row.source_id, row.target_id} in disputed_there
            or draft.has(Edge(target, row.type, source))
        )
        if not is_known:
            draft.link(Edge(source, row.type, target), row.confidence)


def _link_items(draft: Draft, there: Connection, their_id: int, ours: Mapping[int, int]) -> None:
    here, pairs = draft.connection, select(*belongs_to.c["node_id", "item_id"])
    links = there.execute(pairs.filter_by(project_id=their_id)).all()
    if not links:
        return
    on_board = set(here.scalars(select(items.c.id).filter_by(project_id=draft.project_id)))
    known = set(map(tuple, here.execute(pairs.filter_by(project_id=draft.project_id))))
    for node_id, item_id in links:
        if node_id in ours and item_id in on_board and (ours[node_id], item_id) not in known:
            draft.entry.attached.append((ours[node_id], item_id))
