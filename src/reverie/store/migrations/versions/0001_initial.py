"""The first format. Once released it never changes: a later change is a new migration."""

from typing import Any

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    Text,
    UniqueConstraint,
    text,
)

from reverie.store.schema.columns import Serial, Vector

revision = "0001"
down_revision = None

_REFUSAL = "the ledger is append-only"


def upgrade() -> None:
    op.create_table(
        "belongs_to",
        _key("project_id", BigInteger),
        _key("node_id", BigInteger),
        _key("item_id", Text),
        _required("created_at", BigInteger),
        Index("belongs_to_by_project_id_item_id_node_id", "project_id", "item_id", "node_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "candidates",
        _key("project_id", BigInteger),
        _key("consolidation_id", Text),
        _key("id", Text),
        _required("position", Integer),
        _required("kind", Text),
        _required("body", Text),
        Column("hint", Text),
    )
    op.create_table(
        "chunks",
        _key("project_id", BigInteger),
        _key("session_id", BigInteger),
        _key("number", Integer),
        Column("stream", Text),
        _required("source", Text),
        _required("import_id", Text),
        _required("landed_at", BigInteger),
        _required("lines", Integer),
        _required("size", BigInteger),
        _required("digest", LargeBinary),
        Column("text_sum", BigInteger),
        Column("removed_at", BigInteger),
        Column("generation", Integer),
        Column("line_keys", LargeBinary),
        Column("data", LargeBinary),
    )
    op.create_table(
        "code_blocks",
        _key("project_id", BigInteger),
        _key("id", BigInteger),
        _required("size", Integer),
        _required("documents", LargeBinary),
        _required("codes", LargeBinary),
        Index("code_blocks_by_project_id_size", "project_id", "size"),
    )
    op.create_table(
        "conflicts",
        Column("id", Serial, primary_key=True),
        _required("session_id", BigInteger),
        _required("kind", Text),
        Column("sequence", Integer),
        Column("node_id", BigInteger),
        Column("other_id", BigInteger),
        Column("item_id", Text),
        _required("found_at", BigInteger),
        Column("settled_at", BigInteger),
        Column("settled_by", Text),
        Column("resolution", Text),
        Index("conflicts_by_other_id", "other_id"),
        Index("conflicts_by_session_id", "session_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "consolidations",
        _key("id", Text),
        _required("project_id", BigInteger),
        _required("agent", Text),
        _required("artifact_type", Text),
        _required("artifact_id", Text),
        _required("content_hash", Text),
        _required("unchanged", Boolean),
        _required("expires_at", BigInteger),
        _required("committed", Boolean),
        Index("consolidations_by_project_id", "project_id"),
    )
    op.create_table(
        "counted",
        _key("project_id", BigInteger),
        _key("key", BigInteger),
        _required("output_tokens", BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "cursors",
        _key("file", BigInteger),
        _required("stamp", BigInteger),
        _required("scope", BigInteger),
        _required("position", LargeBinary),
    )
    op.create_table(
        "dead_letters",
        Column("id", Serial, primary_key=True),
        _required("session_id", BigInteger),
        _required("proposer", Text),
        _required("project_id", BigInteger),
        _required("errors", JSON),
        _required("dead_lettered_at", BigInteger),
        Index("dead_letters_by_session_id_proposer", "session_id", "proposer"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliveries",
        _key("session_id", BigInteger),
        _key("chunk", Integer),
        _required("receiver", Text),
        _required("owner", Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "digests",
        _key("session_id", BigInteger),
        _required("rules_through", Integer),
        _required("through", Integer),
        _required("agent_through", Integer),
        Column("untested", JSON),
    )
    op.create_table(
        "edges",
        _key("project_id", BigInteger),
        _key("source_id", BigInteger),
        _key("type", Text),
        _key("target_id", BigInteger),
        _required("confidence", Double),
        _required("created_at", BigInteger),
        Index("edges_by_target_id_project_id_type_source_id", "target_id", "project_id", "type", "source_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "erased_lines",
        _key("key", BigInteger),
        _key("session_id", BigInteger),
        _required("everywhere", Boolean),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        _key("project_id", BigInteger),
        _key("id", BigInteger),
        _required("type", Text),
        _required("actor", Text),
        _required("at", BigInteger),
        Column("stream", Text),
        Column("run_id", Text),
        Column("message_id", Text),
        Column("speaker", Text),
        Column("tool", Text),
        Column("call_id", Text),
        _required("failed", Boolean),
        Column("origin", BigInteger),
        _required("repeated", Boolean),
        Column("chunk", Integer),
        Column("line", Integer),
        Column("pointer", Text),
        Column("text", Text),
    )
    op.create_table(
        "export_marks",
        _key("session_id", BigInteger),
        _required("sent_chunk", Integer),
        _required("sent_sequence", Integer),
        _required("derived_sequence", Integer),
        _required("underived", Integer),
        Column("window_ends", LargeBinary),
        sqlite_with_rowid=False,
    )
    op.create_table("export_pauses", _key("endpoint", Text), _required("until", BigInteger), sqlite_with_rowid=False)
    op.create_table(
        "graphs",
        _key("project_id", BigInteger),
        _required("sequence", BigInteger),
        _required("hash", LargeBinary),
        _required("at", BigInteger),
        _required("last_number", BigInteger),
        _required("nodes", BigInteger),
        _required("edges", BigInteger),
        _required("memory_nodes", BigInteger),
        _required("session_nodes", BigInteger),
        _required("memory_edges", BigInteger),
        _required("session_edges", BigInteger),
        Column("ticked_at", BigInteger),
    )
    op.create_table(
        "growth_samples",
        _key("project_id", BigInteger),
        _key("day", Text),
        _required("sessions", BigInteger),
        _required("nodes", BigInteger),
        _required("edges", BigInteger),
        _required("record_bytes", BigInteger),
        _required("store_bytes", BigInteger),
    )
    op.create_table(
        "item_links",
        _key("project_id", BigInteger),
        _key("parent_id", Text),
        _key("child_id", Text),
        Index("item_links_by_project_id_child_id_parent_id", "project_id", "child_id", "parent_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "items",
        _key("project_id", BigInteger),
        _key("id", Text),
        _required("position", BigInteger),
        _required("entity_type", Text),
        _required("title", Text),
        Column("description", Text),
        _required("created_at", BigInteger),
        _required("updated_at", BigInteger),
        Column("archived_at", BigInteger),
        Column("archived_by", Text),
        Column("archived_with", Text),
        Column("archive_reason", Text),
        Index("items_by_project_id_position", "project_id", "position"),
    )
    op.create_table(
        "ledger",
        _key("project_id", BigInteger),
        _key("sequence", BigInteger),
        _required("at", BigInteger),
        _required("action", Text),
        _required("agent", Text),
        _required("body", LargeBinary),
        _required("hash", LargeBinary),
    )
    op.create_table(
        "llm_spend",
        _key("day", Text),
        _key("model", Text),
        _required("calls", BigInteger),
        _required("input_tokens", BigInteger),
        _required("output_tokens", BigInteger),
        _required("reserved_tokens", BigInteger),
    )
    op.create_table(
        "metric_outbox", _key("session_id", BigInteger), _key("id", BigInteger), _required("points", LargeBinary)
    )
    op.create_table(
        "node_history",
        _key("project_id", BigInteger),
        _key("node_id", BigInteger),
        _key("version", Integer),
        _required("replaced_at", BigInteger),
        _required("fields", Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "nodes",
        *_node_columns(),
        Index("nodes_by_name", "name", unique=True),
        Index("nodes_by_project_id_session_id_event_id", "project_id", "session_id", "event_id"),
        Index("nodes_by_project_id_status", "project_id", "status"),
        Index("nodes_by_project_id_superseded_by", "project_id", "superseded_by"),
        Index("nodes_by_project_id_type_id", "project_id", "type", "id"),
        Index(
            "nodes_by_standing",
            "project_id",
            "type",
            "authority",
            "status",
            "relevance_score",
            "id",
            sqlite_where=text("authority IS NOT NULL"),
            postgresql_where=text("authority IS NOT NULL"),
        ),
    )
    op.create_table("pages", _key("project_id", BigInteger), _key("id", BigInteger), _required("postings", LargeBinary))
    op.create_table(
        "past_edges",
        _key("project_id", BigInteger),
        _key("source_id", BigInteger),
        _key("type", Text),
        _key("target_id", BigInteger),
        _required("confidence", Double),
        _required("created_at", BigInteger),
        _key("sequence", BigInteger),
        _required("removed_at", BigInteger),
        Index("past_edges_by_target_id", "target_id"),
    )
    op.create_table(
        "past_nodes",
        *_node_columns(),
        _required("removed_at", BigInteger),
        Index("past_nodes_by_name", "name"),
    )
    op.create_table(
        "pending_compactions", _key("id", BigInteger), _required("traceless", Boolean), sqlite_with_rowid=False
    )
    op.create_table(
        "project_keys",
        _key("key", Text),
        _required("project_id", BigInteger),
        Index("project_keys_by_project_id", "project_id"),
    )
    op.create_table(
        "projects",
        Column("id", Serial, primary_key=True),
        _required("name", Text),
        _required("created_at", BigInteger),
        _required("index_version", BigInteger),
        Column("embedding_model", Text),
        UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rem_jobs",
        _key("session_id", BigInteger),
        _key("proposer", Text),
        _required("errors", JSON),
        _required("not_before", BigInteger),
        Column("lease", Text),
    )
    op.create_table(
        "removed_lines",
        _key("session_id", BigInteger),
        _key("generation", Integer),
        _required("line_keys", LargeBinary),
        Column("traces", LargeBinary),
    )
    op.create_table(
        "schedule",
        _key("project_id", BigInteger),
        _key("step", Text),
        _required("not_before", BigInteger),
        _required("sequence", BigInteger),
    )
    op.create_table(
        "seen",
        _key("project_id", BigInteger),
        _key("key", BigInteger),
        _key("session_id", BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "segments",
        _key("project_id", BigInteger),
        _key("id", BigInteger),
        _required("size", Integer),
        _required("page_bits", Integer),
        _required("documents", LargeBinary),
    )
    op.create_table(
        "sent", _key("project_id", BigInteger), _key("session_id", BigInteger), _required("last_chunk", BigInteger)
    )
    op.create_table(
        "sessions",
        Column("id", Serial, primary_key=True),
        _required("project_id", BigInteger),
        _required("external_id", Text),
        _required("source", Text),
        Column("title", Text),
        Column("folder", Text),
        Column("branch", Text),
        _required("created_at", BigInteger),
        _required("updated_at", BigInteger),
        _required("arrived_at", BigInteger),
        Column("closed_at", BigInteger),
        _required("content", Text),
        _required("listed", Boolean),
        _required("last_sequence", Integer),
        _required("last_chunk", Integer),
        _required("messages", Integer),
        Column("removals", Integer, nullable=False, server_default="0"),
        Column("retired_sequence", Integer, nullable=False, server_default="0"),
        Column("retired_chunk", Integer, nullable=False, server_default="0"),
        UniqueConstraint("external_id", "project_id"),
        Index("sessions_by_project_id_updated_at_id", "project_id", "updated_at", "id"),
        Index("sessions_by_updated_at_id", "updated_at", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table("shares", _key("project_id", BigInteger), _required("name", Text))
    op.create_table(
        "skeletons",
        _key("session_id", BigInteger),
        _key("last_sequence", Integer),
        _required("has_tools", Boolean),
        _required("data", LargeBinary),
    )
    op.create_table(
        "texts",
        _key("project_id", BigInteger),
        _key("id", BigInteger),
        Column("node_id", BigInteger),
        _required("field", Text),
        Column("key", BigInteger),
        _required("created_at", BigInteger),
        _required("salt", LargeBinary),
        _required("text", Text),
        Index("texts_by_project_id_key_id", "project_id", "key", "id"),
        Index("texts_by_project_id_node_id", "project_id", "node_id"),
    )
    op.create_table(
        "tokens",
        _key("id", Text),
        _required("digest", LargeBinary),
        _required("name", Text),
        Column("role", Text),
        _required("flags", JSON),
        Column("project_ids", JSON),
        _required("created_by", Text),
        _required("created_at", BigInteger),
        Column("expires_at", BigInteger),
        Column("revoked_at", BigInteger),
        UniqueConstraint("digest"),
    )
    op.create_table("unembedded", _key("project_id", BigInteger), _key("document", BigInteger), sqlite_with_rowid=False)
    op.create_table(
        "usage",
        _key("project_id", Integer),
        _required("session_id", Integer),
        _key("response", BigInteger),
        _required("at", BigInteger),
        _required("input_tokens", Integer),
        _required("output_tokens", Integer),
        _required("cache_read_tokens", Integer),
        _required("cache_write_tokens", Integer),
        _required("cache_write_1h_tokens", Integer),
        Column("exported_output", Integer),
        _required("subagent", Boolean),
        _required("model", Text),
        Index("usage_by_project_id_session_id", "project_id", "session_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "vectors",
        _key("project_id", BigInteger),
        _key("document", BigInteger),
        _key("passage", Integer),
        _required("model", BigInteger),
        _required("vector", Vector),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "shelved",
        _key("project_id", BigInteger),
        _key("event_id", BigInteger),
        _required("session_id", BigInteger),
        _required("key", BigInteger),
        _required("created_at", BigInteger),
        ForeignKeyConstraint(
            ["project_id", "event_id"], ["events.project_id", "events.id"], ondelete="CASCADE", onupdate="CASCADE"
        ),
        Index("shelved_by_project_id_session_id_key", "project_id", "session_id", "key", unique=True),
        sqlite_with_rowid=False,
    )
    _make_ledger_append_only(op.get_bind())


def _node_columns() -> list[Column[Any]]:
    return [
        _key("project_id", BigInteger),
        _key("id", BigInteger),
        _required("name", Text),
        _required("type", Text),
        _required("said_at", BigInteger),
        _required("created_at", BigInteger),
        _required("last_said_at", BigInteger),
        _required("evidence_at", BigInteger),
        _required("recomputed_at", BigInteger),
        _required("agent", Text),
        Column("authority", Text),
        _required("status", Text),
        _required("confidence", Double),
        _required("stated_confidence", Double),
        _required("relevance_score", Double),
        _required("extracted", Boolean),
        Column("session_id", BigInteger),
        Column("event_id", BigInteger),
        Column("message_id", Text),
        Column("superseded_by", BigInteger),
        Column("superseded_at", BigInteger),
        Column("retired_at", BigInteger),
        Column("retired_for", Text),
        _required("version", Integer),
    ]


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _make_ledger_append_only(connection: Connection) -> None:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
    statements = {
        "sqlite": [
            f"CREATE TRIGGER ledger_no_update BEFORE UPDATE ON ledger {refuse}",
            f"CREATE TRIGGER ledger_no_delete BEFORE DELETE ON ledger {refuse}",
            # INSERT OR REPLACE deletes without firing a delete trigger.
            "CREATE TRIGGER ledger_no_replace BEFORE INSERT ON ledger WHEN EXISTS "
            f"(SELECT 1 FROM ledger WHERE project_id = NEW.project_id AND sequence = NEW.sequence) {refuse}",
        ],
        "postgresql": [
            "CREATE FUNCTION refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE EXCEPTION '{_REFUSAL}'; END $$",
            "CREATE TRIGGER ledger_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger "
            "FOR EACH STATEMENT EXECUTE FUNCTION refuse_ledger_change()",
        ],
    }
    for statement in statements[connection.dialect.name]:
        connection.exec_driver_sql(statement)
