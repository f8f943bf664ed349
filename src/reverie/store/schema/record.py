"""The record: projects, sessions, their events, and the source lines as they landed."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from reverie.store.dialects import narrow
from reverie.store.schema.columns import Moment, Serial, key_column, metadata, required

projects = Table(
    "projects",
    metadata,
    Column("id", Serial, primary_key=True),
    required("name", Text, unique=True),
    required("created_at", Moment),
    # A fresh random number after each change to the project's index; readers cache by it.
    required("index_version", BigInteger, default=0),
    Column("embedding_model", Text),
    sqlite_autoincrement=True,
)

# How a project is recognised: `remote:`, `git:`, `root:`, `path:`, or `name:` for a former name.
project_keys = Table(
    "project_keys",
    metadata,
    key_column("key", Text),
    required("project_id", BigInteger, index=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Serial, primary_key=True),
    required("project_id", BigInteger),
    required("external_id", Text),
    required("source", Text),
    Column("title", Text),
    Column("folder", Text),
    Column("branch", Text),
    required("created_at", Moment),
    required("updated_at", Moment),  # The last real activity, by the source's clock.
    required("arrived_at", Moment),  # When activity last landed, by this store's clock.
    Column("closed_at", Moment),
    required("content", Text, default="full"),  # The other values are `metadata_only` and `retired`.
    required("listed", Boolean, default=True),
    required("last_sequence", Integer, default=0),
    required("last_chunk", Integer, default=0),
    required("messages", Integer, default=0),
    required("removals", Integer, server_default="0"),  # How many times its content has been removed.
    # A session's events and chunks up to these numbers went when it was retired.
    required("retired_sequence", Integer, server_default="0"),
    required("retired_chunk", Integer, server_default="0"),
    UniqueConstraint("external_id", "project_id"),
    Index(None, "project_id", "updated_at", "id"),
    Index(None, "updated_at", "id"),
    sqlite_autoincrement=True,
)

SEQUENCES_PER_SESSION = 10**9

events = Table(
    "events",
    metadata,
    key_column("project_id"),
    key_column("id"),  # See `event_id`. One number names an event in the index too.
    required("type", Text),
    required("actor", Text),
    required("at", Moment),
    Column("stream", Text),  # The subagent; null in the main conversation.
    Column("run_id", Text),
    Column("message_id", Text),
    Column("speaker", Text),
    Column("tool", Text),
    Column("call_id", Text),
    required("failed", Boolean, default=False),
    Column("origin", BigInteger),  # The origin is equal in every copy of a message that forks and resumes repeat.
    required("repeated", Boolean, default=False),  # Another copy is the one indexed and counted.
    Column("chunk", Integer),
    Column("line", Integer),
    Column("pointer", Text),  # Where bulk text lies in the landed line, so that it is stored once.
    Column("text", Text),
)

chunks = Table(
    "chunks",
    metadata,
    key_column("project_id"),
    key_column("session_id"),
    key_column("number", Integer),
    Column("stream", Text),
    required("source", Text),
    required("import_id", Text),
    required("landed_at", Moment),
    required("lines", Integer),
    required("size", BigInteger),
    required("digest", LargeBinary),  # SHA-256 of the uncompressed lines.
    Column("text_sum", BigInteger),  # It checks the text of the chunk's events. See `sessions.chunks.text_sum`.
    Column("removed_at", Moment),
    Column("generation", Integer),  # Which of the session's removals took its content.
    Column("line_keys", LargeBinary),  # Its rows of `seen`, which has no index by session.
    Column("data", LargeBinary),
)

# The tables keyed by session alone have few rows for each, and follow it from project to project.

# The events of reduced sessions, without their text, packed a run of sequence numbers to a row.
skeletons = Table(
    "skeletons",
    metadata,
    key_column("session_id"),
    key_column("last_sequence", Integer),
    required("has_tools", Boolean),
    required("data", LargeBinary),
)

# The keys that left `seen` with a session's content, so that importing again brings nothing back.
removed_lines = Table(
    "removed_lines",
    metadata,
    key_column("session_id"),
    key_column("generation", Integer),
    required("line_keys", LargeBinary),
    Column("traces", LargeBinary),  # See `sessions.hidden.erased_lines`. Null if an erasure removed the lines.
)

# A row is written with each removal, and deleted once the removed bytes have left the disk.
pending_compactions = Table(
    "pending_compactions",
    metadata,
    key_column("id"),
    required("traceless", Boolean),  # Whether no byte may be left, whatever that costs.
    sqlite_with_rowid=False,
)

# The key of every line that a session has its content for.
seen = Table(
    "seen",
    metadata,
    key_column("project_id"),
    key_column("key"),
    key_column("session_id"),
    sqlite_with_rowid=False,
)

# These rows outlive their sessions' content, so the columns are narrow, and ordered to need no padding.
usage = Table(
    "usage",
    metadata,
    key_column("project_id", Integer),
    required("session_id", Integer),
    key_column("response"),
    required("at", Moment),
    required("input_tokens", Integer),
    required("output_tokens", Integer),
    required("cache_read_tokens", Integer),
    required("cache_write_tokens", Integer),
    required("cache_write_1h_tokens", Integer),
    Column("exported_output", Integer),  # The output tokens that metrics have counted; null if nothing was.
    required("subagent", Boolean),
    required("model", Text),
    Index(None, "project_id", "session_id"),
    sqlite_with_rowid=False,
)

# The version of the code that last derived something from a session. No row means 0, as the first release left it.
derivations = Table(
    "derivations",
    metadata,
    key_column("session_id"),
    key_column("name", Text),
    required("version", Integer),
    sqlite_with_rowid=False,
)

# How far each file has been read.
cursors = Table(
    "cursors",
    metadata,
    key_column("file"),  # The key of its path.
    required("stamp", BigInteger),  # The key of its size and times when it was read to the end.
    required("scope", BigInteger),  # The key of the project and exclusions that it was read with.
    required("position", LargeBinary),
)


# These join each row of `sessions` to its own rows of `events` and `chunks`.
ITS_EVENTS = (events.c.project_id == sessions.c.project_id) & events.c.id.between(
    sessions.c.id * SEQUENCES_PER_SESSION, (sessions.c.id + 1) * SEQUENCES_PER_SESSION - 1
)
ITS_CHUNKS = (chunks.c.project_id == sessions.c.project_id) & (chunks.c.session_id == sessions.c.id)


def event_id(session_id: int, sequence: int) -> int:
    return session_id * SEQUENCES_PER_SESSION + sequence


def split_event_id(identifier: int) -> tuple[int, int]:
    """(session id, sequence)."""
    return divmod(identifier, SEQUENCES_PER_SESSION)


def usage_of(project_id: int, session_id: int) -> ColumnElement[bool]:
    return (usage.c.project_id == project_id) & narrow(usage.c.session_id == session_id)


def events_of(project_id: int, session_id: int, after: int = 0) -> ColumnElement[bool]:
    """The condition for a session's events past a sequence number: one range of the primary key."""
    return (events.c.project_id == project_id) & events.c.id.between(
        event_id(session_id, after + 1), event_id(session_id, SEQUENCES_PER_SESSION - 1)
    )
