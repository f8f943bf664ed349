"""What keeps private spans and masked values out of the lines that arrive later. None of it is text.

`session` is the key of a session's own id, since these rows are read before the session may exist.
"""

from sqlalchemy import BigInteger, Boolean, Column, Integer, Table

from reverie.store.schema.columns import Moment, key_column, metadata, required

private_spans = Table(
    "private_spans",
    metadata,
    key_column("project_id"),
    key_column("session"),
    key_column("opening"),  # The key of the line that opened it.
    required("stream", BigInteger),  # The key of the subagent whose copy of the history has it, or 0.
    required("opened_at", Moment),
    Column("closed_at", Moment),
    required("pending", Boolean),  # Whether subagents' lines that landed before it have yet to be hidden.
    sqlite_with_rowid=False,
)

# The lines and subagents that spans have hidden, so that their copies are hidden too.
private_lines = Table(
    "private_lines",
    metadata,
    key_column("project_id"),
    key_column("key"),
    key_column("session"),
    required("in_span", Boolean),  # Whether the session was still off the record after the line.
    sqlite_with_rowid=False,
)

masked_values = Table(
    "masked_values",
    metadata,
    key_column("project_id"),
    key_column("session"),
    key_column("digest"),  # See `privacy.repeats.Mark`.
    required("length", Integer),
    required("pending", Boolean),  # Whether the lines that landed before it have yet to be masked.
    sqlite_with_rowid=False,
)

# The sessions from an older release that `mask` would change.
unmasked = Table(
    "unmasked",
    metadata,
    key_column("session_id"),
    required("session", BigInteger),
    required("lines", Integer),
    sqlite_with_rowid=False,
)
