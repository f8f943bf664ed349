"""A server's tokens, and what a laptop has sent to its server."""

from sqlalchemy import JSON, BigInteger, Column, LargeBinary, Table, Text

from reverie.store.schema.columns import Moment, key_column, metadata, required

tokens = Table(
    "tokens",
    metadata,
    key_column("id", Text),
    required("digest", LargeBinary, unique=True),  # SHA-256 of the token, which is kept nowhere.
    required("name", Text),
    Column("role", Text),
    required("flags", JSON),  # These flags were given singly, besides the role's.
    Column("project_ids", JSON(none_as_null=True)),  # Null is every project.
    required("created_by", Text),
    required("created_at", Moment),
    Column("expires_at", Moment),
    Column("revoked_at", Moment),
)

# On a laptop: the server's name for each shared project.
shares = Table("shares", metadata, key_column("project_id"), required("name", Text))

# On a laptop: the last chunk of each session that the server has acknowledged. The record itself is the outbox.
sent = Table("sent", metadata, key_column("project_id"), key_column("session_id"), required("last_chunk", BigInteger))

# On a server: the name of the token that sent each session.
session_senders = Table("session_senders", metadata, key_column("session_id"), required("name", Text))
