"""Changing one's mind about stored nodes. Each function adds to a draft, which the caller seals."""

from collections.abc import Collection, Iterator

from sqlalchemy import exists, select

from reverie.errors import ReverieError
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import remove_marks, texts_on
from reverie.knowledge.model import ANCHOR_EDGES, ANCHOR_TYPES, PROVISIONAL_BELOW, Cause, Edge, Node
from reverie.knowledge.relevance import rescore
from reverie.moments import to_micros
from reverie.store import among
from reverie.store.schema.knowledge import belongs_to, edges, nodes, texts

# A text with the time at which a node's supersedence was undone in another store. Digestion here must not redo it.
RESTORED = "restored"


def supersede(draft: Draft, new_id: int, old_id: int, confidence: float = 1.0, *, by_time: bool = False) -> None:
    """Make one node the successor of another. A node has one successor, so a chain has one head.

    If the old node has one already, that is an error; or, `by_time`, the new one joins the chain where it was said,
    and never replaces what was said after it.
    """
    new, old = knowledge_node(draft, new_id), knowledge_node(draft, old_id)
    later = list(successors(draft, old))
    if new.id in (node.id for node in later) or (by_time and new.last_said_at < old.said_at):
        return
    if by_time and _was_restored_since(draft, old, new):
        return
    if old.id in (node.id for node in (new, *successors(draft, new))):
        if by_time:
            return
        raise ReverieError("supersedence_cycle", f"{new.name} cannot supersede {old.name}: that would make a cycle.")
    standing = [node for node in later if not node.retired_at]
    if standing and not by_time:
        raise ReverieError(
            "already_superseded",
            f"{old.name} is already superseded. Supersede {standing[-1].name}, the head of its chain.",
            head=standing[-1].name,
        )
    for successor in later:
        if by_time and successor.said_at > new.said_at:
            if new.superseded_by:
                return
            undo_supersedence(draft, old.id)
            supersede(draft, successor.id, new.id, confidence)
            break
        old = successor
    draft.link(Edge(new.id, "supersedes", old.id), confidence)
    # The successor may be an old statement, made again: it replaces the other only from then on.
    since = new.said_at if new.said_at >= old.said_at else max(new.last_said_at, old.said_at)
    draft.change(old.id, superseded_by=new.id, superseded_at=since)


def _was_restored_since(draft: Draft, old: Node, new: Node) -> bool:
    marks = texts_on(draft.connection, draft.project_id, [old.id], RESTORED)
    return any(mark.text.isdecimal() and int(mark.text) >= to_micros(new.last_said_at) for mark in marks)


def successors(draft: Draft, node: Node) -> Iterator[Node]:
    while node.superseded_by:
        node = draft.node(node.superseded_by)
        yield node


def undo_supersedence(draft: Draft, old_id: int) -> None:
    old = draft.node(old_id)
    if old.superseded_by is None:
        raise ReverieError("conflict", f"Nothing supersedes {old.name}. Name the note that was replaced.")
    draft.unlink(Edge(old.superseded_by, "supersedes", old.id))
    draft.change(old.id, superseded_by=None, superseded_at=None)
    remove_marks(draft, old.id, "change_accepted")


def retire(draft: Draft, node_id: int, cause: Cause, reason: str | None = None) -> None:
    """Take a node out of ranked reads. One that decayed comes back with new evidence; the others do not."""
    node = knowledge_node(draft, node_id)
    if node.retired_for not in (cause, "erased"):
        draft.change(node.id, retired_at=node.retired_at or draft.now, retired_for=cause)
        if reason:
            draft.entry.account["reason"] = {"text_id": draft.keep_text("reason", reason, node.id)}


def reinstate(draft: Draft, node_id: int) -> None:
    node = knowledge_node(draft, node_id)
    if node.retired_for == "erased":
        raise ReverieError("conflict", f"{node.name} was erased, and cannot come back.")
    if node.retired_at:
        draft.change(node.id, retired_at=None, retired_for=None, confidence=node.stated_confidence)
        draft.change(node.id, evidence_at=max(node.evidence_at, draft.now))


def confirm(draft: Draft, node_id: int) -> None:
    """A person vouches for a node: it has their authority, no longer decays, and is their latest word."""
    reinstate(draft, node_id)
    node = draft.change(node_id, last_said_at=max(draft.node(node_id).last_said_at, draft.now))
    if node.authority != "user" or node.confidence < 1 or node.extracted:
        draft.change(node.id, authority="user", confidence=1.0, stated_confidence=1.0, extracted=False)
        draft.change(node.id, evidence_at=max(node.evidence_at, draft.now))
        rescore(draft, [node.id])


def weaken(draft: Draft, node_id: int, confidence: float) -> None:
    """Lower a provisional belief's confidence. `stated_confidence` and `evidence_at` stay, to count from."""
    node = knowledge_node(draft, node_id)
    if node.confidence < PROVISIONAL_BELOW:
        draft.change(node.id, confidence=min(node.confidence, confidence))


def collect_orphans(draft: Draft) -> list[Node]:
    """Remove the extracted entities that no node mentions any more. A retired node's mention does not count."""
    mentioner = nodes.alias()
    here = edges.c.project_id == draft.project_id
    still_stands = exists().where(
        mentioner.c.project_id == draft.project_id, mentioner.c.id == edges.c.source_id, mentioner.c.status != "retired"
    )
    ids = draft.connection.scalars(
        select(nodes.c.id).where(
            nodes.c.project_id == draft.project_id,
            nodes.c.type == "Entity",
            nodes.c.extracted,
            nodes.c.status == "active",
            ~exists(edges.c.source_id).where(
                here, edges.c.target_id == nodes.c.id, (edges.c.type != "mentions") | still_stands
            ),
            ~exists().where(here, edges.c.source_id == nodes.c.id, edges.c.type.not_in(ANCHOR_EDGES)),
            ~exists().where(belongs_to.c.project_id == draft.project_id, belongs_to.c.node_id == nodes.c.id),
        )
    ).all()
    incoming = select(edges.c.source_id, edges.c.type, edges.c.target_id).where(here, among(edges.c.target_id, ids))
    loose = [*draft.edges_from(*ids), *(Edge(*row) for row in draft.connection.execute(incoming))]
    draft.edges_from(*{edge.source_id for edge in loose})
    for edge in sorted(loose):
        draft.unlink(edge)
    for node_id in ids:
        draft.remove(node_id)
    return [draft.node(node_id) for node_id in ids]


def erase_nodes(draft: Draft, ids: Collection[int]) -> None:
    """Delete every text about these nodes, and retire them. Their messages yield no node of their type again."""
    about = select(texts.c.id).where(texts.c.project_id == draft.project_id, among(texts.c.node_id, ids))
    draft.erase_remaining_texts(draft.connection.scalars(about))
    draft.load(ids)
    for node_id in ids:
        if node_id in draft.nodes:  # A node that is not in the draft was collected as garbage.
            retire(draft, node_id, "erased")


def knowledge_node(draft: Draft, node_id: int) -> Node:
    node = draft.node(node_id)
    if node.type in ANCHOR_TYPES:
        raise ReverieError("invalid_argument", f"{node.name} is a {node.type} anchor, and anchors never change.")
    return node
