"""Creating, editing and linking items. The caller holds the board's lock."""

import secrets
from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select, update

from reverie.board.changes import note_change
from reverie.board.items import Item, find_item, items_among, rank
from reverie.errors import ReverieError
from reverie.privacy.secrets import mask_text
from reverie.projects.catalog import Project
from reverie.store import upsert
from reverie.store.schema.board import ENTITY_TYPES, EntityType, item_links, items


def create_item(
    connection: Connection, board: Project, entity_type: EntityType, title: str, description: str | None, now: datetime
) -> Item:
    item_id = f"{entity_type}_{secrets.token_hex(6)}"
    connection.execute(
        insert(items).values(
            project_id=board.id,
            id=item_id,
            position=last_position(connection, board.id) + 1,
            entity_type=entity_type,
            created_at=now,
            updated_at=now,
            **_texts(title, description),
        )
    )
    return find_item(connection, board, item_id)


def edit_item(
    connection: Connection, board: Project, item: Item, title: str | None, description: str | None, now: datetime
) -> None:
    if title is None and description is None:
        raise ReverieError("invalid_argument", "Give a new `title`, a new `description`, or both.")
    _require_live(item)
    texts = _texts(title, description)
    _touch(connection, board, item, now, **texts)
    for part in ("title", "description"):
        if part in texts and texts[part] != getattr(item, part):
            note_change(connection, board.id, [item.id], part, now)


def link(connection: Connection, board: Project, child: Item, parent: Item, now: datetime) -> None:
    # Links only ever point down the order of types, so there can be no cycle.
    if rank(parent.entity_type) >= rank(child.entity_type):
        raise ReverieError(
            "invalid_argument",
            f"{parent.id} cannot be a parent of this {child.entity_type}. "
            f"A parent's type comes earlier in: {', '.join(ENTITY_TYPES)}.",
        )
    _require_live(child)
    _require_live(parent)
    added = upsert(connection, item_links).values(project_id=board.id, parent_id=parent.id, child_id=child.id)
    connection.execute(added.on_conflict_do_nothing())
    _touch(connection, board, child, now)
    note_change(connection, board.id, [child.id], "parents", now)


def unlink(connection: Connection, board: Project, child: Item, parent_id: str, now: datetime) -> None:
    _require_live(child)
    if parent_id not in child.parents:
        raise ReverieError("not_found", f"{parent_id[:80]!r} is not a parent of {child.id}.")
    connection.execute(delete(item_links).filter_by(project_id=board.id, parent_id=parent_id, child_id=child.id))
    _touch(connection, board, child, now)
    note_change(connection, board.id, [child.id], "parents", now)


def last_position(connection: Connection, project_id: int) -> int:
    return connection.scalar(select(func.max(items.c.position)).where(items.c.project_id == project_id)) or 0


def _touch(connection: Connection, board: Project, item: Item, now: datetime, **texts: str | None) -> None:
    connection.execute(update(items).where(items_among(board.id, [item.id])).values(updated_at=now, **texts))


def _texts(title: str | None, description: str | None) -> dict[str, str | None]:
    """The given texts as they are stored."""
    if title is not None and not title.strip():
        raise ReverieError("invalid_argument", "`title` must not be blank.")
    given = {"title": title, "description": description}
    return {name: mask_text(text) or None for name, text in given.items() if text is not None}


def _require_live(item: Item) -> None:
    if item.archived:
        raise ReverieError("conflict", f"{item.id} is archived. Restore it first.", reason="archived")
