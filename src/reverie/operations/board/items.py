"""Work items: editing them, listing them, archive and restore."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Connection

from reverie.board import archive, editor
from reverie.board.items import LIVE, Item, find_item, read_items
from reverie.board.links import subtree
from reverie.board.tree import Branch, as_tree
from reverie.errors import ReverieError
from reverie.operations.arguments import Cursor, Limit
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.projects.catalog import Project, lock_project
from reverie.sessions.reading.queries import cursor_numbers
from reverie.store import among
from reverie.store.schema.board import ENTITY_TYPES, EntityType, items

ENTITY_FLAGS = frozenset(f"{entity}.entity.{action}" for entity in ENTITY_TYPES for action in ("archive", "restore"))

BoardId = Annotated[str, Meta(description="A project's name.")]
Title = Annotated[str, Meta(max_length=1_000)]
Prose = Annotated[str, Meta(max_length=100_000)]
ParentIds = Annotated[list[str], Meta(max_length=1_000, description="Ids of items of an earlier type.")]

_BY_BOARD = Route(projects=["board_id"])


class ItemPage(Struct):
    items: list[Item]
    next: str | None


class Tree(Struct):
    board_id: str
    roots: list[Branch]


class KnowledgeImpact(Struct):
    nodes_kept: int
    nodes_marked_stale: int


class Archived(Struct, omit_defaults=True):
    board_id: str
    entity_type: EntityType
    entity_id: str
    archived_at: datetime
    archived_by: str
    cascade: dict[str, list[str]]
    kg_impact: KnowledgeImpact
    dry_run: bool = False
    titles: dict[str, str] = {}  # A dry run names each item of the cascade, by its id.


class Restored(Struct):
    board_id: str
    entity_type: EntityType
    entity_id: str
    restored_at: datetime
    restored_by: str
    cascade: dict[str, list[str]]


@operation(toolset="board", role="agent", permission="board.edit", command="board add", route=_BY_BOARD)
def create_item(
    context: Context,
    board_id: BoardId,
    entity_type: EntityType,
    title: Title,
    *,
    parents: ParentIds | None = None,
    description: Prose | None = None,
) -> Item:
    """Add a work item to a board.

    Notes:
    - The types' order is `ideation`, `refinement`, `spec`, `sprint`, `card`. A title has up to 1,000 characters, and a
      description 100,000.
    """
    with context.store.write() as connection:
        board, now = context.writable(connection, board_id), context.now()
        lock_project(connection, board.id)
        item = editor.create_item(connection, board, entity_type, title, description, now)
        for parent in parents or ():
            editor.link(connection, board, item, find_item(connection, board, parent), now)
        return find_item(connection, board, item.id)


@operation(toolset="board", role="agent", permission="board.edit", command="board edit", route=_BY_BOARD)
def edit_item(
    context: Context, board_id: BoardId, entity_id: str, *, title: Title | None = None, description: Prose | None = None
) -> Item:
    """Change an item's title or description. An empty description removes it."""
    with _on_item(context, board_id, entity_id) as (connection, board, item):
        editor.edit_item(connection, board, item, title, description, context.now())
        return find_item(connection, board, item.id)


@operation(toolset="board", role="agent", permission="board.edit", command="board link", route=_BY_BOARD)
def link_item(context: Context, board_id: BoardId, entity_id: str, parent: str) -> Item:
    """Give an item another parent."""
    with _on_item(context, board_id, entity_id) as (connection, board, item):
        editor.link(connection, board, item, find_item(connection, board, parent), context.now())
        return find_item(connection, board, item.id)


@operation(toolset="board", role="agent", permission="board.edit", command="board unlink", route=_BY_BOARD)
def unlink_item(context: Context, board_id: BoardId, entity_id: str, parent: str) -> Item:
    """Take an item from under one of its parents."""
    with _on_item(context, board_id, entity_id) as (connection, board, item):
        editor.unlink(connection, board, item, parent, context.now())
        return find_item(connection, board, item.id)


@operation(toolset="board", role="reader", permission="board.read", command="board show", route=_BY_BOARD)
def get_item(context: Context, board_id: BoardId, entity_id: str) -> Item:
    """Read one item, archived or not."""
    with _on_item(context, board_id, entity_id, writing=False) as (_connection, _board, item):
        return item


@operation(toolset="board", role="reader", permission="board.read", command="board list", route=_BY_BOARD)
def list_items(
    context: Context,
    board_id: BoardId,
    *,
    include_archived: bool = False,
    entity_type: EntityType | None = None,
    limit: Limit | None = None,
    cursor: Cursor = None,
) -> ItemPage:
    """List a board's items, oldest first."""
    wanted = [] if include_archived else [LIVE]
    if cursor:
        wanted.append(items.c.position > cursor_numbers(cursor, 1)[0])
    if entity_type:
        wanted.append(items.c.entity_type == entity_type)
    with context.store.read() as connection:
        board = context.existing(connection, board_id)
        found = read_items(connection, board.id, *wanted, limit=limit and limit + 1)
    page = found[:limit]
    return ItemPage(page, str(page[-1].position) if len(found) > len(page) else None)


@operation(toolset="board", role="reader", permission="board.read", command="board tree", route=_BY_BOARD)
def show_tree(
    context: Context,
    board_id: BoardId,
    *,
    root: Annotated[str | None, Meta(description="Only this item and what is below it.")] = None,
    include_archived: bool = False,
) -> Tree:
    """Show a board as a tree."""
    wanted = [] if include_archived else [LIVE]
    with context.store.read() as connection:
        board = context.existing(connection, board_id)
        if root is not None:
            wanted.append(among(items.c.id, subtree(connection, board.id, find_item(connection, board, root).id)))
        return Tree(board.name, as_tree(read_items(connection, board.id, *wanted)))


@operation(toolset="board", role="agent", permission="", command="board archive", route=_BY_BOARD)
def archive_tree(
    context: Context,
    board_id: BoardId,
    entity_type: EntityType,
    entity_id: str,
    *,
    reason: Prose | None = None,
    dry_run: Annotated[bool, Meta(description="Show the cascade, and change nothing.")] = False,
    expected: Annotated[list[str] | None, Meta(description="A dry run's ids. Any other cascade is refused.")] = None,
) -> Archived:
    """Hide an item and those below it that have no other live parent. Their knowledge stays queryable.

    Notes:
    - It needs the flag `TYPE.entity.archive` for the root's type. No note is changed: `kg_impact.nodes_kept` counts
      those that belong to the items.
    - An archived item cannot be edited or linked. Archiving it again fails with `conflict`.
    """
    context.caller.require(f"{entity_type}.entity.archive")
    with _on_item(context, board_id, entity_id, entity_type, writing=not dry_run) as (connection, board, root):
        members = archive.to_archive(connection, board, root)
        ids, at, by = [member.id for member in members], context.now(), context.caller.name
        if expected is not None and set(expected) != set(ids):
            raise ReverieError(
                "conflict", "The items below it have changed, so nothing was archived.", reason="cascade_changed"
            )
        shown = read_items(connection, board.id, among(items.c.id, ids)) if dry_run else []
        if not dry_run:
            archive.archive(connection, board, root, ids, at, by, reason)
        impact = KnowledgeImpact(nodes_kept=archive.count_nodes(connection, board, ids), nodes_marked_stale=0)
    titles = {item.id: item.title for item in shown}
    return Archived(board.name, entity_type, root.id, at, by, archive.cascade(members), impact, dry_run, titles)


@operation(toolset="board", role="agent", permission="", command="board restore", route=_BY_BOARD)
def restore_tree(context: Context, board_id: BoardId, entity_type: EntityType, entity_id: str) -> Restored:
    """Bring back an item and those below it that were archived in the same operation.

    Notes:
    - It needs the flag `TYPE.entity.restore` for the root's type. What was archived separately stays archived, and so
      does whatever lies above the item.
    """
    context.caller.require(f"{entity_type}.entity.restore")
    with _on_item(context, board_id, entity_id, entity_type) as (connection, board, root):
        members = archive.to_restore(connection, board, root)
        archive.restore(connection, board, [member.id for member in members], context.now())
    cascade = archive.cascade(members, first=entity_type)
    return Restored(board.name, entity_type, root.id, context.now(), context.caller.name, cascade)


@contextmanager
def _on_item(
    context: Context, board_id: str, entity_id: str, entity_type: EntityType | None = None, *, writing: bool = True
) -> Iterator[tuple[Connection, Project, Item]]:
    with context.store.write() if writing else context.store.read() as connection:
        board = context.existing(connection, board_id)
        if writing:
            lock_project(connection, board.id)
        yield connection, board, find_item(connection, board, entity_id, entity_type)
