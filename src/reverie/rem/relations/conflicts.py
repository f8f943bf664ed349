"""Listing and settling the conflicts that digestion found."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import Connection, Row, Select, case, func, insert, select, update

from reverie.board.changes import note_change
from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import add_time_mark, texts_on, time_marks
from reverie.knowledge.model import Authority, Edge
from reverie.rem.row_ids import number_in, tagged
from reverie.store import among
from reverie.store.schema.board import item_changes, items
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.record import event_id, events, projects, sessions, split_event_id
from reverie.store.schema.rem import conflicts

Resolution = Literal["keep_new", "keep_old", "keep_both"]

_LONGEST_QUOTATION = 400
_UNSETTLED = dict.fromkeys(("settled_at", "settled_by", "resolution"))
_new, _old = nodes.alias("later"), nodes.alias("earlier")
# A conflict lapses by itself once either side is superseded, retired or archived.
_STANDS = (
    (conflicts.c.node_id.is_(None) | (_new.c.status == "active"))
    & (conflicts.c.other_id.is_(None) | (_old.c.status == "active"))
    & (conflicts.c.item_id.is_(None) | (items.c.id.is_not(None) & items.c.archived_at.is_(None)))
)
_STATUS = case((conflicts.c.settled_at.is_not(None), "settled"), (_STANDS, "open"), else_="lapsed")


class Side(Struct):
    kind: Literal["node", "message", "item"]
    id: str | None
    text: str | None
    at: datetime | None = None
    authority: Authority | None = None
    session: str | None = None
    sequence: int | None = None


class Conflict(Struct):
    id: str
    project: str
    type: str
    status: Literal["open", "settled", "lapsed"]
    session: str
    found_at: datetime
    new: Side
    old: Side
    resolution: Resolution | None
    settled_by: str | None
    settled_at: datetime | None


def conflicts_in(project_ids: Collection[int], *, only_open: bool) -> Select[Any]:
    """Newest first. A conflict is in the project of the session that raised it."""
    here = sessions.c.project_id
    query: Select[Any] = (
        select(conflicts, here, sessions.c.external_id, projects.c.name.label("project"), items.c.title)
        .add_columns(_STATUS.label("status"))
        .join_from(conflicts, sessions, sessions.c.id == conflicts.c.session_id)
        .join(projects, projects.c.id == here)
        .outerjoin(_new, (_new.c.project_id == here) & (_new.c.id == conflicts.c.node_id))
        .outerjoin(_old, (_old.c.project_id == here) & (_old.c.id == conflicts.c.other_id))
        .outerjoin(items, (items.c.project_id == here) & (items.c.id == conflicts.c.item_id))
        .where(among(here, project_ids))
        .order_by(conflicts.c.id.desc())
    )
    return query.where(conflicts.c.settled_at.is_(None), _STANDS) if only_open else query


def count_conflicts(connection: Connection, project_ids: Collection[int], *, only_open: bool = True) -> int:
    counted = conflicts_in(project_ids, only_open=only_open).order_by(None).subquery()
    return connection.execute(select(func.count()).select_from(counted)).scalar_one()


def find_conflict(connection: Connection, project_ids: Collection[int], name: str) -> Row[Any]:
    numbered = conflicts_in(project_ids, only_open=False).where(conflicts.c.id == number_in(name))
    if (row := connection.execute(numbered).first()) and _name(row) == name:
        return row
    raise ReverieError("not_found", f"There is no conflict {name[:80]!r}.")


def settled_pairs(connection: Connection, node_ids: Collection[int]) -> set[tuple[int, int]]:
    """The conflicts of these nodes that a person has settled, and so has ruled on both sides of."""
    sides = among(conflicts.c.node_id, node_ids) | among(conflicts.c.other_id, node_ids)
    settled = select(conflicts.c.node_id, conflicts.c.other_id).where(sides, conflicts.c.settled_at.is_not(None))
    return {(later, earlier) for later, earlier in connection.execute(settled)}


def describe_conflicts(connection: Connection, rows: Sequence[Row[Any]]) -> list[Conflict]:
    project_ids = {row.project_id for row in rows}
    node_ids = [node_id for row in rows for node_id in (row.node_id, row.other_id) if node_id]
    stated = _node_sides(connection, project_ids, node_ids)
    message_ids = [event_id(row.session_id, row.sequence) for row in rows if row.sequence]
    quoted = select(events.c.id, events.c.message_id, events.c.at, func.substr(events.c.text, 1, _LONGEST_QUOTATION))
    quoted = quoted.where(among(events.c.project_id, project_ids), among(events.c.id, message_ids))
    said = {event: (name, text, at) for event, name, at, text in connection.execute(quoted)}

    def new_side(row: Row[Any]) -> Side:
        if row.node_id:
            return stated[row.node_id]
        name, text, at = said.get(event_id(row.session_id, row.sequence), (None, None, None))
        return Side("message", name, text, at, "user", row.external_id, row.sequence)

    return [
        Conflict(
            _name(row),
            row.project,
            row.kind,
            row.status,
            row.external_id,
            row.found_at,
            new_side(row),
            Side("item", row.item_id, row.title) if row.item_id else stated[row.other_id],
            row.resolution,
            row.settled_by,
            row.settled_at,
        )
        for row in rows
    ]


def _node_sides(connection: Connection, project_ids: Collection[int], node_ids: Collection[int]) -> dict[int, Side]:
    stated = (
        select(*nodes.c["id", "name", "said_at", "authority", "event_id"], texts.c.text, sessions.c.external_id)
        .outerjoin(texts, (texts.c.project_id == nodes.c.project_id) & (texts.c.id == nodes.c.id))
        .outerjoin(sessions, (sessions.c.id == nodes.c.session_id) & sessions.c.listed)
        .where(among(nodes.c.project_id, project_ids), among(nodes.c.id, node_ids))
    )
    sides = {node_id: Side("node", None, None) for node_id in node_ids}
    for row in connection.execute(stated):
        sequence = split_event_id(row.event_id)[1] if row.event_id else None
        sides[row.id] = Side("node", row.name, row.text, row.said_at, row.authority, row.external_id, sequence)
    return sides


def settle(draft: Draft, row: Row[Any], resolution: Resolution) -> None:
    """Between nodes, the one that is kept supersedes the other. A work item is the board's to archive."""
    if row.status != "open":
        raise ReverieError("conflict", f"{_name(row)} is already {row.status}.")
    if row.other_id:
        pair = (row.node_id, row.other_id)
        for source, target in (pair, pair[::-1]):
            draft.unlink(Edge(source, "contradicts", target))
        if resolution != "keep_both":
            kept, replaced = pair if resolution == "keep_new" else pair[::-1]
            revisions.supersede(draft, kept, replaced)
        draft.entry.account["resolution"] = resolution
        draft.seal("settle_conflict")
    outcome = {"settled_at": draft.now, "settled_by": draft.agent, "resolution": resolution}
    draft.connection.execute(update(conflicts).where(conflicts.c.id == row.id).values(outcome))


def reopen(draft: Draft, row: Row[Any]) -> None:
    """Take back the settling of a conflict."""
    if row.status != "settled":
        raise ReverieError("conflict", f"{_name(row)} is {row.status}, not settled.")
    if row.other_id:
        for kept, replaced in ((row.node_id, row.other_id), (row.other_id, row.node_id)):
            if draft.node(replaced).superseded_by == kept:
                revisions.undo_supersedence(draft, replaced)
    mark_reopened(draft, row, draft.now)
    draft.seal("reopen_conflict")


def mark_reopened(draft: Draft, row: Row[Any], at: datetime) -> None:
    """Its sides keep the time, so that merging with a store where it is still settled does not settle it again."""
    draft.connection.execute(update(conflicts).where(conflicts.c.id == row.id).values(_UNSETTLED))
    if row.item_id:
        note_change(draft.connection, draft.project_id, [row.item_id], "reopened", at)
        return
    if not draft.has(Edge(row.other_id, "contradicts", row.node_id)):
        draft.link(Edge(row.node_id, "contradicts", row.other_id))
    for node_id in (row.node_id, row.other_id):
        add_time_mark(draft, node_id, "reopened", at)


def reopened_at(connection: Connection, project_id: int, row: Row[Any]) -> datetime | None:
    if row.item_id:
        its_change = {"project_id": project_id, "id": row.item_id, "part": "reopened"}
        at: datetime | None = connection.scalar(select(item_changes.c.at).filter_by(**its_change))
        return at
    times = time_marks(connection, project_id, [row.node_id, row.other_id], "reopened")
    return max(times[row.node_id] & times[row.other_id], default=None)


def restore_conflict(draft: Draft, successor_id: int, replaced_id: int) -> None:
    """After a supersedence is undone: two live nodes that were in conflict, or that disagree, are in conflict."""
    from reverie.rem.relations.stances import disagree, stance_of  # Its patterns take 30 ms to compile.

    pair = [successor_id, replaced_id]
    if any(draft.node(node_id).status != "active" for node_id in pair):
        return
    between = among(conflicts.c.node_id, pair) & among(conflicts.c.other_id, pair)
    stored = draft.connection.execute(select(conflicts).where(between).order_by(conflicts.c.id.desc())).first()
    if stored:
        mark_reopened(draft, stored, draft.now)
        return
    stances = [stance_of(said.text) for said in texts_on(draft.connection, draft.project_id, pair, "text")]
    if len(stances) == 2 and disagree(*stances):
        found = {"session_id": draft.node(successor_id).session_id, "kind": "CONTRADICTS", "found_at": draft.now}
        draft.connection.execute(insert(conflicts), found | {"node_id": successor_id, "other_id": replaced_id})
        draft.link(Edge(successor_id, "contradicts", replaced_id))


def _name(row: Row[Any]) -> str:
    return tagged("conflict", row.id, row.found_at)
