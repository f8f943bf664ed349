"""What has been pushed. Rows keyed by session follow it from project to project."""

from sqlalchemy import BigInteger, Column, Float, Integer, LargeBinary, Table, Text

from reverie.store.schema.columns import Moment, key_column, metadata, required

# A row for each chunk whose sending was tried.
deliveries = Table(
    "deliveries",
    metadata,
    key_column("session_id"),
    key_column("chunk", Integer),
    required("receiver", Text),  # `accepted`, `rejected` or `unconfirmed`.
    required("owner", Text),  # endpoint|service|instance
    sqlite_with_rowid=False,
)

# How far each session has been exported.
export_marks = Table(
    "export_marks",
    metadata,
    key_column("session_id"),
    required("sent_chunk", Integer, default=0),
    required("sent_sequence", Integer, default=0),
    required("derived_sequence", Integer, default=0),
    required("underived", Integer, default=0),  # Tool results that metrics first met as skeletons.
    Column("window_ends", LargeBinary),  # Where each of its metric series has got to in time.
    sqlite_with_rowid=False,
)

# Metric points that are derived and not yet answered for. They are written with the marks that they moved.
metric_outbox = Table(
    "metric_outbox",
    metadata,
    key_column("session_id"),
    key_column("id"),
    required("points", LargeBinary),
)

# What a receiver has refused, which waits for `push --again`.
refusals = Table(
    "refusals",
    metadata,
    key_column("session_id"),
    key_column("kind", Text),  # `lines`, `structure` or `points`.
    key_column("number"),  # The chunk, the first event's sequence number, or the row of `metric_outbox`.
    required("last", BigInteger),  # The last event's sequence number, or else `number` again.
    sqlite_with_rowid=False,
)

# The running total of each series that has been sent as a cumulative sum.
metric_totals = Table(
    "metric_totals",
    metadata,
    key_column("session_id"),
    key_column("series"),  # The key of its name and attributes.
    required("start", BigInteger),  # Microseconds since 1970.
    required("total", Float),
    sqlite_with_rowid=False,
)

# What metrics have counted and a fork might bring again: MCP calls, and the responses of retired sessions.
counted = Table(
    "counted",
    metadata,
    key_column("project_id"),
    key_column("key"),
    required("output_tokens", BigInteger, default=0),
    sqlite_with_rowid=False,
)

# Receivers that asked to be left alone for a while.
export_pauses = Table(
    "export_pauses",
    metadata,
    key_column("endpoint", Text),
    required("until", Moment),
    sqlite_with_rowid=False,
)
