"""Digestion and maintenance. Rows name a session by its global id, so merging projects moves none, and hold no text."""

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, Table, Text

from reverie.store.schema.columns import Moment, Serial, key_column, metadata, required

# How far each session has been read, as sequence numbers.
digests = Table(
    "digests",
    metadata,
    key_column("session_id"),
    required("rules_through", Integer, default=0),
    required("through", Integer, default=0),  # By the rules and, if one is configured, the LLM.
    required("agent_through", Integer, default=0),  # Handed to the user's agent.
    Column("untested", JSON(none_as_null=True)),  # The edits that no test run followed.
)

# A job has a row only while it is leased or waits for another attempt.
rem_jobs = Table(
    "rem_jobs",
    metadata,
    key_column("session_id"),
    key_column("proposer", Text),
    required("errors", JSON),
    required("not_before", Moment),  # The end of the lease, or of the wait.
    Column("lease", Text),
)

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("id", Serial, primary_key=True),
    required("session_id", BigInteger),
    required("proposer", Text),
    required("project_id", BigInteger),  # Counts only once the session has been erased.
    required("errors", JSON),
    required("dead_lettered_at", Moment),
    Index(None, "session_id", "proposer"),
    sqlite_autoincrement=True,
)

# A node against another node, or a node or a message against a work item.
conflicts = Table(
    "conflicts",
    metadata,
    Column("id", Serial, primary_key=True),
    required("session_id", BigInteger, index=True),  # The digestion of this session found the conflict.
    required("kind", Text),
    Column("sequence", Integer),
    Column("node_id", BigInteger),
    Column("other_id", BigInteger, index=True),
    Column("item_id", Text),
    required("found_at", Moment),
    Column("settled_at", Moment),
    Column("settled_by", Text),
    Column("resolution", Text),
    sqlite_autoincrement=True,
)

# Until when each step of ageing has nothing to do, unless the ledger moves past `sequence`.
schedule = Table(
    "schedule",
    metadata,
    key_column("project_id"),
    key_column("step", Text),
    required("not_before", Moment),
    required("sequence", BigInteger),
)

growth_samples = Table(
    "growth_samples",
    metadata,
    key_column("project_id"),
    key_column("day", Text),
    required("sessions", BigInteger),
    required("nodes", BigInteger),
    required("edges", BigInteger),
    required("record_bytes", BigInteger),
    required("store_bytes", BigInteger),  # This is the size of the whole database.
)
