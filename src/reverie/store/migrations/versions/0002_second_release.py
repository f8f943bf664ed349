"""The second format. It only adds tables, so an archive of the first loads as it is."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Integer, LargeBinary, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "code_findings",
        Column("project_id", BigInteger, primary_key=True, autoincrement=False),
        Column("kind", Text, primary_key=True),
        Column("key", BigInteger, primary_key=True, autoincrement=False),
        Column("commit", Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "derivations",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("name", Text, primary_key=True),
        Column("version", Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "excluded_folders",
        Column("folder", BigInteger, primary_key=True, autoincrement=False),
        Column("root", Text),
        Column("remote", Text),
    )
    op.create_table(
        "item_changes",
        Column("project_id", BigInteger, primary_key=True, autoincrement=False),
        Column("id", Text, primary_key=True),
        Column("part", Text, primary_key=True),
        Column("at", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "llm_pauses",
        Column("provider", Text, primary_key=True),
        Column("settings_key", BigInteger, nullable=False),
        Column("failures", Integer, nullable=False),
        Column("cause", Text, nullable=False),
        Column("message", Text, nullable=False),
        Column("until", BigInteger, nullable=False),
    )
    op.create_table(
        "llm_readings",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("through", Integer, nullable=False),
    )
    op.create_table(
        "masked_values",
        Column("project_id", BigInteger, primary_key=True, autoincrement=False),
        Column("session", BigInteger, primary_key=True, autoincrement=False),
        Column("digest", BigInteger, primary_key=True, autoincrement=False),
        Column("length", Integer, nullable=False),
        Column("pending", Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "metric_totals",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("series", BigInteger, primary_key=True, autoincrement=False),
        Column("start", BigInteger, nullable=False),
        Column("total", Float, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "private_lines",
        Column("project_id", BigInteger, primary_key=True, autoincrement=False),
        Column("key", BigInteger, primary_key=True, autoincrement=False),
        Column("session", BigInteger, primary_key=True, autoincrement=False),
        Column("in_span", Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "private_spans",
        Column("project_id", BigInteger, primary_key=True, autoincrement=False),
        Column("session", BigInteger, primary_key=True, autoincrement=False),
        Column("opening", BigInteger, primary_key=True, autoincrement=False),
        Column("stream", BigInteger, nullable=False),
        Column("opened_at", BigInteger, nullable=False),
        Column("closed_at", BigInteger),
        Column("pending", Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "project_clues",
        Column("project_id", BigInteger, primary_key=True, autoincrement=False),
        Column("clues", JSON, nullable=False),
    )
    op.create_table(
        "refusals",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("kind", Text, primary_key=True),
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("last", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "session_branches",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("sequence", Integer, primary_key=True, autoincrement=False),
        Column("branch", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "session_commands",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("key", BigInteger, primary_key=True, autoincrement=False),
        Column("command", Text, nullable=False),
        Column("passed", Integer, nullable=False),
        Column("failed", Integer, nullable=False),
        Column("last_sequence", Integer, nullable=False),
        Column("last_failed", Boolean, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "session_commits",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("sequence", Integer, primary_key=True, autoincrement=False),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("hash", Text),
        Column("subject", Text),
        Column("pull_request", Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "session_edits",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("sequence", Integer, primary_key=True, autoincrement=False),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("path", Text, nullable=False),
        Column("line_keys", LargeBinary, nullable=False),
    )
    op.create_table(
        "session_errors",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("key", BigInteger, primary_key=True, autoincrement=False),
        Column("sequence", Integer, nullable=False),
        Column("text", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "session_senders",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("name", Text, nullable=False),
    )
    op.create_table(
        "session_work",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("last_sequence", Integer, nullable=False),
        Column("branch", Text),
        Column("tasks", Text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "summaries",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("last_sequence", Integer, nullable=False),
        Column("title", Text),
        Column("text", Text),
        Column("open_items", Text),
    )
    op.create_table(
        "unmasked",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("session", BigInteger, nullable=False),
        Column("lines", Integer, nullable=False),
        sqlite_with_rowid=False,
    )
