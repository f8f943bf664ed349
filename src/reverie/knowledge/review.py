"""What waits for a person to look at it, and their verdicts."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, func, select

from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import add_mark, add_time_mark, marks_in, remove_marks, texts_on
from reverie.knowledge.model import Node
from reverie.knowledge.relevance import rescore
from reverie.knowledge.rows import load_nodes
from reverie.knowledge.withdrawals import ask_withdrawal, asked_withdrawal, forget_withdrawal, withdraw
from reverie.store import among
from reverie.store.schema.knowledge import nodes

Kind = Literal["withdrawal", "change", "note"]  # The most pressing comes first.
Verdict = Literal["accept", "drop"]

_VOUCHED_FIELDS = ("authority", "confidence", "stated_confidence", "extracted", "last_said_at")


class Waiting(NamedTuple):
    kind: Kind
    at: datetime
    node_id: int
    successor_id: int | None = None
    reason: str | None = None


class _Review(Struct):
    """What undoing a verdict needs. It holds no free text."""

    kind: Kind
    verdict: Verdict
    successor_id: int | None
    before: dict[str, Any]


def waiting_in(connection: Connection, project_id: int, most: int) -> tuple[list[Waiting], int]:
    """The newest of each kind, and how many wait in all."""
    found = _withdrawals(connection, project_id)
    total = len(found)
    successor = nodes.alias("successor")
    accepted = [mark.node_id for mark in marks_in(connection, project_id, "change_accepted")]
    changes = (
        select(successor.c.created_at, nodes.c.id, successor.c.id.label("successor_id"))
        .join(successor, (successor.c.project_id == project_id) & (successor.c.id == nodes.c.superseded_by))
        .where(nodes.c.project_id == project_id, nodes.c.status == "superseded", ~among(nodes.c.id, accepted))
        .where(_is_unvouched(successor))
        .order_by(successor.c.id.desc())
    )
    notes = (
        select(nodes.c.created_at, nodes.c.id)
        .where(nodes.c.project_id == project_id, nodes.c.status == "active", nodes.c.type != "Entity")
        .where(nodes.c.authority.is_not(None), _is_unvouched(nodes))
        .where(nodes.c.id.not_in(select(changes.order_by(None).subquery().c.successor_id)))  # Its change shows it.
        .order_by(nodes.c.id.desc())
    )
    found += [Waiting("change", *row) for row in connection.execute(changes.limit(most))]
    found += [Waiting("note", *row) for row in connection.execute(notes.limit(most))]
    for query in (changes, notes):
        total += connection.execute(select(func.count()).select_from(query.order_by(None).subquery())).scalar_one()
    return found, total


def give_verdict(draft: Draft, node_id: int, verdict: Verdict) -> None:
    node = draft.node(node_id)
    if asked := asked_withdrawal(draft, node.id):
        review = _Review("withdrawal", verdict, asked[0], {})
        if verdict == "accept":
            withdraw(draft, node.id, *asked)
            add_mark(draft, node.id, "change_accepted")
        else:
            forget_withdrawal(draft, node.id)
    elif node.status == "superseded":
        review = _Review("change", verdict, node.superseded_by, {})
        if verdict == "accept":
            add_mark(draft, node.id, "change_accepted")
        else:
            revisions.undo_supersedence(draft, node.id)
    elif node.status == "active":
        review = _Review("note", verdict, None, {name: getattr(node, name) for name in _VOUCHED_FIELDS})
        if verdict == "accept":
            revisions.confirm(draft, node.id)
        else:
            revisions.retire(draft, node.id, "retracted")
    else:
        raise ReverieError("conflict", f"{node.name} is retired, so nothing about it waits for review.")
    remove_marks(draft, node.id, "reviewed")
    add_mark(draft, node.id, "reviewed", msgspec.json.encode(review).decode())


def undo_verdict(draft: Draft, node_id: int) -> None:
    """Put a node back as it waited before its latest verdict."""
    node = draft.node(node_id)
    review = _latest_review(draft, node)
    remove_marks(draft, node.id, "reviewed", "change_accepted")
    match review.kind, review.verdict:
        case "note", "accept":
            restored = node.with_fields(review.before)
            draft.change(node.id, **{name: getattr(restored, name) for name in _VOUCHED_FIELDS})
            add_time_mark(draft, node.id, "unconfirmed", node.last_said_at)
            rescore(draft, [node.id])
        case "note", "drop":
            revisions.reinstate(draft, node.id)
        case "change", "drop" if review.successor_id:
            revisions.supersede(draft, review.successor_id, node.id)
        case "withdrawal", _:
            if review.verdict == "accept" and review.successor_id:
                revisions.undo_supersedence(draft, node.id)
            elif review.verdict == "accept":
                revisions.reinstate(draft, node.id)
            ask_withdrawal(draft, node.id, review.successor_id)


def _latest_review(draft: Draft, node: Node) -> _Review:
    marks = texts_on(draft.connection, draft.project_id, [node.id], "reviewed")
    try:
        return msgspec.json.decode(marks[-1].text, type=_Review)
    except (IndexError, msgspec.DecodeError):  # Erasing a word may have changed the mark.
        raise ReverieError("conflict", f"{node.name} has no verdict to undo.") from None


def _is_unvouched(table: Any) -> Any:
    return table.c.extracted | (table.c.authority != "user")


def _withdrawals(connection: Connection, project_id: int) -> list[Waiting]:
    marks = marks_in(connection, project_id, "withdrawal")
    rules = load_nodes(connection, project_id, [mark.node_id for mark in marks])
    reasons = {mark.node_id: mark.text for mark in marks_in(connection, project_id, "withdrawal_reason")}
    named = select(nodes.c.name, nodes.c.id).where(among(nodes.c.name, [mark.text for mark in marks]))
    successors = {name: node_id for name, node_id in connection.execute(named)}
    return [
        Waiting("withdrawal", mark.at, mark.node_id, successors.get(mark.text), reasons.get(mark.node_id))
        for mark in marks
        if rules[mark.node_id].status == "active"
    ]
