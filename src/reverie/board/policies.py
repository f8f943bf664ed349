"""What becomes of the board's tables."""

from sqlalchemy import Connection, Table, delete, intersect, select, update

from reverie.board.changes import erase_items
from reverie.board.editor import last_position
from reverie.errors import ReverieError
from reverie.store.policy import (
    ProjectMerge,
    TablePolicy,
    move_rows,
    plain_text,
)
from reverie.store.schema.board import item_changes, item_links, items


def _merge_items(table: Table, merge: ProjectMerge) -> None:
    """Every item keeps its id and its archive marks, and comes after those that the target has."""
    connection = merge.connection
    in_both = intersect(*(select(table.c.id).filter_by(project_id=key) for key in (merge.source_id, merge.target_id)))
    if shared := connection.scalar(in_both):
        raise ReverieError("conflict", f"Both boards hold a copy of {shared}, and merging would lose one.")
    after = table.c.position + last_position(connection, merge.target_id)
    moved = update(table).filter_by(project_id=merge.source_id).values(project_id=merge.target_id, position=after)
    connection.execute(moved)


def _merge_changes(table: Table, merge: ProjectMerge) -> None:
    """Both boards may know of one erased item."""
    in_target = select(table.c.id).filter_by(project_id=merge.target_id).correlate(None)
    merge.connection.execute(delete(table).filter_by(project_id=merge.source_id).where(table.c.id.in_(in_target)))
    move_rows(table, merge)


def _erase_board(table: Table, connection: Connection, project_id: int) -> int:
    ids = connection.scalars(select(table.c.id).filter_by(project_id=project_id)).all()
    return erase_items(connection, project_id, ids)


TABLES = [
    TablePolicy(
        items,
        text=dict.fromkeys(("title", "description", "archive_reason"), plain_text),
        erase_project=_erase_board,
        merge=_merge_items,
        counted_as="items",
    ),
    TablePolicy(item_links, merge=move_rows, counted_as=None),
    TablePolicy(item_changes, merge=_merge_changes, counted_as=None),
]
