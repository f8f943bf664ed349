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
