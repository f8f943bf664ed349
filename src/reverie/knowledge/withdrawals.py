"""An agent or a model cannot withdraw what a person laid down. It can only ask, and the request waits for them."""

from sqlalchemy import select

from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import add_mark, remove_marks, texts_on
from reverie.knowledge.model import PROVISIONAL_BELOW, RULE_TYPES, Node
from reverie.store.schema.knowledge import nodes


def is_protected(node: Node) -> bool:
    """Whether it is the user's rule, or something that they remembered or confirmed."""
    is_firm = node.status == "active" and node.authority == "user" and node.confidence >= PROVISIONAL_BELOW
    return is_firm and node.type != "Entity" and (node.type in RULE_TYPES or not node.extracted)


def is_users_change(draft: Draft, node_id: int) -> bool:
    """Whether a node is superseded, and the user stated either side or chose between the two."""
    old = draft.node(node_id)
    if old.superseded_by is None:
        return False
    if "user" in (old.authority, draft.node(old.superseded_by).authority):
        return True
    return bool(texts_on(draft.connection, draft.project_id, [old.id], "change_accepted"))


def ask_withdrawal(draft: Draft, node_id: int, successor_id: int | None = None, reason: str | None = None) -> None:
    """Ask that a node be replaced by another or, with none, retracted. It takes the place of an earlier request."""
    forget_withdrawal(draft, node_id)
    add_mark(draft, node_id, "withdrawal", draft.node(successor_id).name if successor_id else "")
    if reason:
        add_mark(draft, node_id, "withdrawal_reason", reason)


def forget_withdrawal(draft: Draft, node_id: int) -> None:
    remove_marks(draft, node_id, "withdrawal", "withdrawal_reason", "withdrawal_quote")


def asked_withdrawal(draft: Draft, node_id: int) -> tuple[int | None, str | None] | None:
    """The successor and the reason of the request that waits for a node, if one does."""
    asked = texts_on(draft.connection, draft.project_id, [node_id], "withdrawal")
    reasons = texts_on(draft.connection, draft.project_id, [node_id], "withdrawal_reason")
    if not asked or draft.node(node_id).status != "active":
        return None
    named = select(nodes.c.id).filter_by(project_id=draft.project_id, name=asked[-1].text)
    return draft.connection.scalar(named), reasons[-1].text if reasons else None


def withdraw(draft: Draft, node_id: int, successor_id: int | None, reason: str | None) -> None:
    forget_withdrawal(draft, node_id)
    if successor_id:
        revisions.supersede(draft, successor_id, node_id)
    else:
        revisions.retire(draft, node_id, "retracted", reason)
