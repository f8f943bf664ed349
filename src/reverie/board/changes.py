"""When each part of an item last changed, so that the later change wins when two machines merge their boards."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, delete, select

from reverie.moments import EPOCH
from reverie.store import among, put_rows
from reverie.store.schema.board import item_changes, item_links, items

# `erased` outlasts its item, and keeps another machine's copy from coming back.
# `reopened` is when a conflict with the item was reopened.
Part = Literal["title", "description", "parents", "archived", "erased", "reopened"]


def note_change(connection: Connection, project_id: int, ids: Iterable[str], part: Part, at: datetime) -> None:
    if rows := [{"project_id": project_id, "id": item_id, "part": part, "at": at} for item_id in ids]:
        put_rows(connection, item_changes, rows)


def changes_in(connection: Connection, project_id: int) -> dict[tuple[str, str], datetime]:
    """The time of each change, by the item's id and the part."""
    rows = connection.execute(select(item_changes).filter_by(project_id=project_id))
    return {(row.id, row.part): row.at for row in rows}


def erased_ids(connection: Connection, project_id: int) -> set[str]:
    return set(connection.scalars(select(item_changes.c.id).filter_by(project_id=project_id, part="erased")))


def erase_items(connection: Connection, project_id: int, ids: Collection[str]) -> int:
    """Returns how many of them the board had."""
    links = among(item_links.c.child_id, ids) | among(item_links.c.parent_id, ids)
    connection.execute(delete(item_links).filter_by(project_id=project_id).where(links))
    connection.execute(delete(item_changes).filter_by(project_id=project_id).where(among(item_changes.c.id, ids)))
    note_change(connection, project_id, ids, "erased", EPOCH)
    return connection.execute(delete(items).filter_by(project_id=project_id).where(among(items.c.id, ids))).rowcount
