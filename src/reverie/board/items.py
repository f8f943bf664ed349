"""Work items, and reading them."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, select

from reverie.board.links import parents_of
from reverie.errors import ReverieError
from reverie.projects.catalog import Project
from reverie.store import among
from reverie.store.schema.board import ENTITY_TYPES, EntityType, items

LIVE: ColumnElement[bool] = items.c.archived_at.is_(None)


class Item(Struct):
    id: str
    entity_type: EntityType
    title: str
    description: str | None
    created_at: datetime
    updated_at: datetime
    archived_at: datetime | None
    archived_by: str | None
    archived_with: str | None
    archive_reason: str | None
    position: int
    archived: bool
    parents: list[str]


_STORED = [items.c[name] for name in Item.__struct_fields__ if name in items.c]


def rank(entity_type: EntityType) -> int:
    return ENTITY_TYPES.index(entity_type)


def items_among(project_id: int, ids: Iterable[str]) -> ColumnElement[bool]:
    return (items.c.project_id == project_id) & among(items.c.id, ids)


def read_items(
    connection: Connection, project_id: int, *wanted: ColumnElement[bool], limit: int | None = None
) -> list[Item]:
    """The wanted items, in the order of their creation."""
    statement = select(*_STORED).where(items.c.project_id == project_id, *wanted)
    rows = connection.execute(statement.order_by(items.c.position).limit(limit)).mappings().all()
    parents = parents_of(connection, project_id, [row["id"] for row in rows])
    return [Item(**row, archived=row["archived_at"] is not None, parents=sorted(parents[row["id"]])) for row in rows]


def open_items(connection: Connection, project_id: int) -> list[Item]:
    """The items that are not archived."""
    return read_items(connection, project_id, LIVE)


def find_item(connection: Connection, board: Project, item_id: str, entity_type: EntityType | None = None) -> Item:
    for item in read_items(connection, board.id, items.c.id == item_id):
        if entity_type in (None, item.entity_type):
            return item
    raise ReverieError("not_found", f"The board {board.name!r} has no {entity_type or 'item'} {item_id[:80]!r}.")
