"""What a model wrote about a session."""

from sqlalchemy import Column, Integer, Table, Text

from reverie.store.schema.columns import key_column, metadata, required

summaries = Table(
    "summaries",
    metadata,
    key_column("session_id"),
    required("last_sequence", Integer),  # The last event that the model had read.
    Column("title", Text),
    Column("text", Text),
    Column("open_items", Text),  # One item to a line.
)
