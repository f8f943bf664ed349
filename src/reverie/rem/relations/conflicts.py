"""Listing and settling the conflicts that digestion found."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import Connection, Row, Select, case, func, select, update

from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Edge
from reverie.rem.row_ids import number_in, tagged
from reverie.store import among
from reverie.store.schema.board import items
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.record import event_id, events, projects, sessions
from reverie.store.schema.rem import conflicts

Resolution = Literal["keep_new", "keep_old", "keep_both"]

_LONGEST_QUOTATION = 400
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
        .add_columns(_new.c.name.label("new_name"), _old.c.name.label("old_name"), _STATUS.label("status"))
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


def describe_conflicts(connection: Connection, rows: Sequence[Row[Any]]) -> list[Conflict]:
    project_ids = {row.project_id for row in rows}
    node_ids = [node_id for row in rows for node_id in (row.node_id, row.other_id) if node_id]
    stated = select(texts.c.id, texts.c.text).where(among(texts.c.project_id, project_ids), among(texts.c.id, node_ids))
    written = {node_id: text for node_id, text in connection.execute(stated)}
    message_ids = [event_id(row.session_id, row.sequence) for row in rows if row.sequence]
    quoted = select(events.c.id, events.c.message_id, func.substr(events.c.text, 1, _LONGEST_QUOTATION)).where(
        among(events.c.project_id, project_ids), among(events.c.id, message_ids)
    )
    said = {event: Side("message", name, text) for event, name, text in connection.execute(quoted)}

    def new_side(row: Row[Any]) -> Side:
        if row.node_id:
            return Side("node", row.new_name, written.get(row.node_id))
        return said.get(event_id(row.session_id, row.sequence), Side("message", None, None))

    return [
        Conflict(
            _name(row),
            row.project,
            row.kind,
            row.status,
            row.external_id,
            row.found_at,
            new_side(row),
            Side("item", row.item_id, row.title)
            if row.item_id
            else Side("node", row.old_name, written.get(row.other_id)),
            row.resolution,
            row.settled_by,
            row.settled_at,
        )
        for row in rows
    ]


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


def _name(row: Row[Any]) -> str:
    return tagged("conflict", row.id, row.found_at)
