"""What keeps erased lines from landing again."""

from sqlalchemy import Boolean, Table

from reverie.store.schema.columns import key_column, metadata, required

# A row names its project through its session, and so follows a merge.
erased_lines = Table(
    "erased_lines",
    metadata,
    key_column("key"),  # A line's origin, or its `sessions.hidden.erased_lines.fingerprint`.
    key_column("session_id"),
    required("everywhere", Boolean),  # Whether other projects refuse the line too.
    sqlite_with_rowid=False,
)
