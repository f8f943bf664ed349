"""Marks on nodes, such as a pin. Each is a row of `texts`, so the ledger records it and erasure covers it."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select

from reverie.hashing import key_of
from reverie.knowledge.draft import Draft
from reverie.moments import from_micros, to_micros
from reverie.store import among, narrow
from reverie.store.schema.knowledge import texts

Kind = Literal[
    "pinned",  # The briefing shows the node first.
    "pinned_at",  # Its text is when the node was last pinned or unpinned. See `knowledge.pins`.
    "claimed_quote",  # Its text is what an agent says the user typed. No transcript has shown that yet.
    "withdrawal",  # An agent asked to withdraw this rule. Its text is the successor's name, or empty.
    "withdrawal_reason",
    "withdrawal_quote",  # As `claimed_quote`, for the withdrawal.
    "change_accepted",  # A person agreed that the node is superseded.
    "branch",  # Its text is the branch that was checked out when the node was stored.
    "reviewed",  # Its text is the latest verdict, as JSON.
    "unconfirmed",  # Its text is the time of a confirmation that was taken back.
    "reopened",  # Its text is when a conflict was reopened. Both sides have it.
]

# These two have the id of an event as their key, so that erasing it reaches a node that does not cite it.
BORROWED_FROM = "borrowed_from"  # The node's quotation, or the reason for withdrawing it, came from the event.
RESTS_ON = "rests_on"  # An agent stored the node as what the user said in the event.

_COLUMNS = select(texts.c.id, texts.c.node_id, texts.c.created_at, texts.c.text)
_IN_PROJECT = _COLUMNS.where(texts.c.project_id == bindparam("project"))
_OF_KIND = _IN_PROJECT.where(texts.c.key == bindparam("key")).order_by(texts.c.id)
_ON_NODES = _IN_PROJECT.where(narrow(among(texts.c.node_id, bindparam("ids"))), texts.c.field == bindparam("field"))


class Mark(NamedTuple):
    id: int
    node_id: int
    at: datetime
    text: str


def add_mark(draft: Draft, node_id: int, kind: Kind, text: str = "") -> None:
    draft.keep_text(kind, text, node_id, mark_key(kind))
    draft.entry.account.setdefault("marked", []).append([draft.node(node_id).name, kind])


def add_time_mark(draft: Draft, node_id: int, kind: Kind, at: datetime) -> None:
    add_mark(draft, node_id, kind, str(to_micros(at)))


def time_marks(
    connection: Connection, project_id: int, node_ids: Collection[int], kind: Kind
) -> defaultdict[int, set[datetime]]:
    """The marked times of each node. A mark that is no number is skipped: an erasure may have rewritten it."""
    times = defaultdict(set)
    for mark in texts_on(connection, project_id, node_ids, kind):
        if mark.text.isdecimal():
            times[mark.node_id].add(from_micros(int(mark.text)))
    return times


def note_borrowing(draft: Draft, node_id: int, event_id: int, *, rests_on_it: bool = False) -> None:
    draft.keep_text(RESTS_ON if rests_on_it else BORROWED_FROM, "", node_id, event_id)


def remove_marks(draft: Draft, node_id: int, *kinds: Kind) -> None:
    for kind in kinds:
        draft.erase_remaining_texts(mark.id for mark in texts_on(draft.connection, draft.project_id, [node_id], kind))


def marks_in(connection: Connection, project_id: int, kind: Kind) -> list[Mark]:
    """A project's marks of one kind, oldest first."""
    return [Mark(*row) for row in connection.execute(_OF_KIND, {"project": project_id, "key": mark_key(kind)})]


def texts_on(connection: Connection, project_id: int, node_ids: Collection[int], field: str) -> list[Mark]:
    """Some nodes' marks of one kind, or their other texts of one field, oldest first."""
    wanted = {"project": project_id, "ids": node_ids, "field": field}
    return sorted(Mark(*row) for row in connection.execute(_ON_NODES, wanted)) if node_ids else []


def mark_key(kind: Kind) -> int:
    return key_of(f"mark\0{kind}")
