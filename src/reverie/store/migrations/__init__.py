"""Bringing a database to this release's schema. Alembic is slow to import, so it loads only when needed."""

from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, text

from reverie.errors import ReverieError
from reverie.store.dialects import Backend

# Oldest first. Append only: every released format must keep opening.
REVISIONS = ("0001", "0002")
VERSION_TABLE = "reverie_version"


def bring_up_to_date(engine: Engine, backend: Backend) -> None:
    with engine.connect() as connection:
        if _is_current(connection):
            return
    from alembic import command
    from alembic.config import Config

    with backend.migrating(engine) as connection:
        if not _is_current(connection):
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
            command.upgrade(config, REVISIONS[-1])


def _is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table(VERSION_TABLE):
        return False
    revision = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if revision is None:
        raise ReverieError(
            "store_damaged", "This store has lost its format's number. Keep a copy, and restore a backup."
        )
    if revision not in REVISIONS:
        raise ReverieError(
            "store_too_new", f"This store has format {revision}, from a newer Reverie. Upgrade Reverie to open it."
        )
    return bool(revision == REVISIONS[-1])
