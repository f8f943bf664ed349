"""The second format. It only adds tables, so an archive of the first loads as it is."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "derivations",
        Column("session_id", BigInteger, primary_key=True, autoincrement=False),
        Column("name", Text, primary_key=True),
        Column("version", Integer, nullable=False),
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
