"""Work items and their links. A board is a project."""

from typing import Literal, get_args

from sqlalchemy import BigInteger, Column, Index, Table, Text

from reverie.store.schema.columns import Moment, key_column, metadata, required

EntityType = Literal["ideation", "refinement", "spec", "sprint", "card"]
ENTITY_TYPES: tuple[EntityType, ...] = get_args(EntityType)  # A parent comes before its children.

items = Table(
    "items",
    metadata,
    key_column("project_id"),
    key_column("id", Text),  # Its type and a random suffix, such as spec_1a2b3c4d5e6f.
    required("position", BigInteger, default=0),  # The order of creation.
    required("entity_type", Text),
    required("title", Text),
    Column("description", Text),
    required("created_at", Moment),
    required("updated_at", Moment),
    Column("archived_at", Moment),  # The time is null while the item is live.
    Column("archived_by", Text),
    Column("archived_with", Text),  # The root of the operation that archived it.
    Column("archive_reason", Text),  # Only the root of an archive has a reason.
    Index(None, "project_id", "position"),
)

item_links = Table(
    "item_links",
    metadata,
    key_column("project_id"),
    key_column("parent_id", Text),
    key_column("child_id", Text),
    Index(None, "project_id", "child_id", "parent_id"),
    sqlite_with_rowid=False,
)

# When each part of an item last changed. See `board.changes`.
item_changes = Table(
    "item_changes",
    metadata,
    key_column("project_id"),
    key_column("id", Text),
    key_column("part", Text),
    required("at", Moment),
    sqlite_with_rowid=False,
)
