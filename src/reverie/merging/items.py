"""Merging a board. Of each part of an item, the later change wins."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, delete, insert, update

from reverie.board.changes import Part, changes_in, erase_items, erased_ids, note_change
from reverie.board.editor import last_position
from reverie.board.items import Item, items_among, read_items
from reverie.merging.erased_phrases import Removed, removed_from_text
from reverie.moments import EPOCH
from reverie.store.schema.board import item_links, items

_FIELDS: dict[Part, tuple[str, ...]] = {
    "title": ("title",),
    "description": ("description",),
    "archived": ("archived_at", "archived_by", "archived_with", "archive_reason"),
    "parents": (),
}
_TEXTS: dict[Part, str] = {"title": "title", "description": "description", "archived": "archive_reason"}


class Board:
    """One store's copy of a board."""

    def __init__(self, connection: Connection, project_id: int) -> None:
        self.connection, self.project_id = connection, project_id
        self.items = {item.id: item for item in read_items(connection, project_id)}
        self.erased = erased_ids(connection, project_id)
        self.changes = changes_in(connection, project_id)

    @property
    def is_unused(self) -> bool:
        return not (self.items or self.erased)

    def changed_at(self, item: Item, part: Part) -> datetime:
        """Without a record the part is as the item began, unless the first release archived it."""
        unrecorded = (item.archived_at or EPOCH) if part == "archived" else EPOCH
        return self.changes.get((item.id, part), unrecorded)


def removed_from_items(ours: Board, theirs: Board) -> Iterator[Removed]:
    """An erasure changes a text and leaves its time, which tells it from an edit."""
    for item_id in ours.items.keys() & theirs.items.keys():
        our_item, their_item = ours.items[item_id], theirs.items[item_id]
        for part, field in _TEXTS.items():
            if ours.changed_at(our_item, part) == theirs.changed_at(their_item, part):
                yield from removed_from_text(getattr(our_item, field) or "", getattr(their_item, field) or "")


def merge_items(ours: Board, theirs: Board) -> int:
    """Returns how many items were added or changed here."""
    erase_items(ours.connection, ours.project_id, theirs.erased - ours.items.keys() - ours.erased)
    position, changed = last_position(ours.connection, ours.project_id), 0
    for item in theirs.items.values():
        if item.id in ours.erased:
            continue
        if known := ours.items.get(item.id):
            later = [part for part in _FIELDS if theirs.changed_at(item, part) > ours.changed_at(known, part)]
        else:
            position, later = position + 1, list(_FIELDS)
            row = {name: getattr(item, name) for name in ("id", "entity_type", "title", "created_at", "updated_at")}
            ours.connection.execute(insert(items).values(project_id=ours.project_id, position=position, **row))
        for part in later:
            _take_part(ours, item, part, max(item.updated_at, (known or item).updated_at))
            if (at := theirs.changed_at(item, part)) != EPOCH:
                note_change(ours.connection, ours.project_id, [item.id], part, at)
        changed += bool(later)
    return changed


def _take_part(ours: Board, item: Item, part: Part, updated_at: datetime) -> None:
    values = {field: getattr(item, field) for field in _FIELDS[part]}
    its_row = items_among(ours.project_id, [item.id])
    ours.connection.execute(update(items).where(its_row).values(updated_at=updated_at, **values))
    if part == "parents":
        its_links = {"project_id": ours.project_id, "child_id": item.id}
        ours.connection.execute(delete(item_links).filter_by(**its_links))
        for parent_id in sorted(set(item.parents) - ours.erased):
            ours.connection.execute(insert(item_links).values(parent_id=parent_id, **its_links))
