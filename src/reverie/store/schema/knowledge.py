"""Knowledge: the ledger, the graph that it projects, and the free text that both refer to."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    BindParameter,
    Boolean,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    bindparam,
)

from reverie.store.dialects import among
from reverie.store.schema.columns import Moment, key_column, metadata, required

# A row per commit. The rows of a project that was merged away stay under its id; its heir's chain vouches for them.
ledger = Table(
    "ledger",
    metadata,
    key_column("project_id"),
    key_column("sequence"),
    required("at", Moment),
    required("action", Text),
    required("agent", Text),
    required("body", LargeBinary),  # A `knowledge.model.Entry`, which holds no free text.
    required("hash", LargeBinary),  # The hash covers this row and the hash before it.
)

# The head of each project's ledger, and counters that every commit keeps.
graphs = Table(
    "graphs",
    metadata,
    key_column("project_id"),
    required("sequence", BigInteger),
    required("hash", LargeBinary),
    required("at", Moment),
    required("last_number", BigInteger),  # Nodes and texts take their ids from this counter.
    required("nodes", BigInteger),  # The count includes anchors.
    required("edges", BigInteger),
    required("memory_nodes", BigInteger),
    required("session_nodes", BigInteger),
    required("memory_edges", BigInteger),  # These edges touch a MEMORY node: `cites` and `part_of`.
    required("session_edges", BigInteger),  # These edges touch a SESSION node: `part_of`.
    Column("ticked_at", Moment),
)

# All free text. The ledger has only salted hashes of it, so deleting a row leaves nothing to guess from.
texts = Table(
    "texts",
    metadata,
    key_column("project_id"),
    key_column("id"),  # A node's own text has the node's id.
    Column("node_id", BigInteger),  # The node that it is about, if any.
    required("field", Text),
    Column("key", BigInteger),  # Texts that say the same have the same key.
    required("created_at", Moment),
    required("salt", LargeBinary),
    required("text", Text),
    Index(None, "project_id", "key", "id"),
    Index(None, "project_id", "node_id"),
)


def _node_columns() -> list[Column[Any]]:
    """`knowledge.model.Node` explains them."""
    return [
        key_column("project_id"),
        key_column("id"),
        required("name", Text),
        required("type", Text),
        required("said_at", Moment),
        required("created_at", Moment),
        required("last_said_at", Moment),
        required("evidence_at", Moment),
        required("recomputed_at", Moment),
        required("agent", Text),
        Column("authority", Text),
        required("status", Text),
        required("confidence", Double),
        required("stated_confidence", Double),
        required("relevance_score", Double),
        required("extracted", Boolean),
        Column("session_id", BigInteger),
        Column("event_id", BigInteger),
        Column("message_id", Text),
        Column("superseded_by", BigInteger),
        Column("superseded_at", Moment),
        Column("retired_at", Moment),
        Column("retired_for", Text),
        required("version", Integer),
    ]


def _edge_columns() -> list[Column[Any]]:
    return [
        key_column("project_id"),
        key_column("source_id"),
        key_column("type", Text),
        key_column("target_id"),
        required("confidence", Double),
        required("created_at", Moment),
    ]


# It keeps its rowid: otherwise SQLite scans a project by the primary key rather than use these indexes.
nodes = Table(
    "nodes",
    metadata,
    *_node_columns(),
    Index(None, "name", unique=True),
    Index(None, "project_id", "type", "id"),
    Index(None, "project_id", "status"),
    Index(None, "project_id", "superseded_by"),
    Index(None, "project_id", "session_id", "event_id"),
)

edges = Table(
    "edges",
    metadata,
    *_edge_columns(),
    Index(None, "target_id", "project_id", "type", "source_id"),
    sqlite_with_rowid=False,
)

# The edges from nodes to work items.
belongs_to = Table(
    "belongs_to",
    metadata,
    key_column("project_id"),
    key_column("node_id"),
    key_column("item_id", Text),
    required("created_at", Moment),
    Index(None, "project_id", "item_id", "node_id"),
    sqlite_with_rowid=False,
)

# The next three are the ledger indexed for reading the past: what each commit overwrote or removed.
node_history = Table(
    "node_history",
    metadata,
    key_column("project_id"),
    key_column("node_id"),
    key_column("version", Integer),
    required("replaced_at", Moment),
    required("fields", Text),  # JSON: what this version had where the next differs.
    sqlite_with_rowid=False,
)

past_nodes = Table("past_nodes", metadata, *_node_columns(), required("removed_at", Moment), Index(None, "name"))

past_edges = Table(
    "past_edges",
    metadata,
    *_edge_columns(),
    key_column("sequence"),  # This commit removed the edge.
    required("removed_at", Moment),
    Index(None, "target_id"),
)

# Consolidations that are open, and what has been staged in them.
consolidations = Table(
    "consolidations",
    metadata,
    key_column("id", Text),
    required("project_id", BigInteger, index=True),
    required("agent", Text),
    required("artifact_type", Text),
    required("artifact_id", Text),
    required("content_hash", Text),
    required("unchanged", Boolean),
    required("expires_at", Moment),
    required("committed", Boolean, default=False),
)

candidates = Table(
    "candidates",
    metadata,
    key_column("project_id"),
    key_column("consolidation_id", Text),
    key_column("id", Text),
    required("position", Integer),
    required("kind", Text),  # The kind is "node" or "edge".
    required("body", Text),  # The text is JSON.
    Column("hint", Text),  # The text is JSON.
)


def edges_at(end: Column[int], ids: BindParameter[Any]) -> ColumnElement[bool]:
    """The condition for the edges, in the project bound as `project`, that have one of some nodes at an end.

    A node's id is unique in the store. Naming the project beside a target would tempt a planner that has no statistics
    for it yet to scan all its edges by the primary key.
    """
    wanted = among(end, ids)
    return wanted if end.name == "target_id" else wanted & (end.table.c.project_id == bindparam("project"))
