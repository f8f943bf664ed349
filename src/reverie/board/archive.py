"""Which items an archive or a restore takes, and marking them. No row is deleted, and the graph is not written."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, distinct, func, select, update

from reverie.board.changes import note_change
from reverie.board.items import LIVE, Item, items_among, rank
from reverie.board.links import parents_of, subtree
from reverie.errors import ReverieError
from reverie.privacy.secrets import mask_text
from reverie.projects.catalog import Project
from reverie.store import among
from reverie.store.schema.board import ENTITY_TYPES, EntityType, items
from reverie.store.schema.knowledge import belongs_to
from reverie.zones import local_day


class Member(NamedTuple):
    id: str
    entity_type: EntityType
    live: bool


def to_archive(connection: Connection, board: Project, root: Item) -> list[Member]:
    """The root, and each live item below it that is left with no live parent."""
    if root.archived_at:
        raise ReverieError(
            "conflict",
            f"{root.id} is already archived, by {root.archived_by} on {local_day(root.archived_at)}. Nothing changed.",
            reason="already_archived",
        )
    parents = parents_of(connection, board.id, subtree(connection, board.id, root.id) - {root.id})
    involved = _members(connection, items_among(board.id, {root.id, *parents}.union(*parents.values())))
    live = {member.id for member in involved if member.live}
    reached = {root.id}
    for member in sorted(involved, key=lambda member: rank(member.entity_type)):
        above = parents.get(member.id, ())
        if not reached.isdisjoint(above) and all(parent in reached or parent not in live for parent in above):
            reached.add(member.id)
    return [member for member in involved if member.live and member.id in reached]


def to_restore(connection: Connection, board: Project, root: Item) -> list[Member]:
    """What was archived together with an item: all of it for that operation's root, else the part below the item."""
    if not root.archived:
        raise ReverieError("conflict", f"{root.id} is not archived. Nothing changed.", reason="not_archived")
    scope = items.c.project_id == board.id
    if root.archived_with != root.id:
        scope = items_among(board.id, subtree(connection, board.id, root.id))
    return _members(connection, scope & (items.c.archived_with == root.archived_with))


def archive(
    connection: Connection, board: Project, root: Item, ids: list[str], at: datetime, by: str, reason: str | None
) -> None:
    _mark(connection, board, ids, archived_at=at, archived_by=by, archived_with=root.id)
    note_change(connection, board.id, ids, "archived", at)
    if reason:
        _mark(connection, board, [root.id], archive_reason=mask_text(reason))


def restore(connection: Connection, board: Project, ids: list[str], at: datetime) -> None:
    _mark(connection, board, ids, archived_at=None, archived_by=None, archived_with=None, archive_reason=None)
    note_change(connection, board.id, ids, "archived", at)


def cascade(members: list[Member], first: EntityType = "ideation") -> dict[str, list[str]]:
    """Ids under the plural of their type, for the types from `first` down."""
    return {
        f"{entity_type}s": [member.id for member in members if member.entity_type == entity_type]
        for entity_type in ENTITY_TYPES[rank(first) :]
    }


def count_nodes(connection: Connection, board: Project, item_ids: list[str]) -> int:
    """A node counts once, whatever its status. Anchors belong to no item."""
    wanted = (belongs_to.c.project_id == board.id) & among(belongs_to.c.item_id, item_ids)
    return connection.execute(select(func.count(distinct(belongs_to.c.node_id))).where(wanted)).scalar_one()


def _members(connection: Connection, wanted: ColumnElement[bool]) -> list[Member]:
    # Sorted here, or the database would walk the whole board in order to save itself the sort.
    rows = connection.execute(select(items.c.position, items.c.id, items.c.entity_type, LIVE).where(wanted))
    return [Member._make(row[1:]) for row in sorted(map(tuple, rows))]


def _mark(connection: Connection, board: Project, ids: Iterable[str], **values: object) -> None:
    connection.execute(update(items).where(items_among(board.id, ids)).values(**values))
