"""The database's own check of its pages and indexes."""

from contextlib import suppress

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from reverie.errors import ReverieError
from reverie.store.store import Store


def file_faults(connection: Connection) -> list[str]:
    """What SQLite finds wrong with its file. PostgreSQL's counterpart, amcheck, is for its administrator to run."""
    if connection.dialect.name != "sqlite":
        return []
    try:
        found = connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars().all()
    except DatabaseError as error:
        return [str(error.orig)]
    return [" ".join(fault.split()) for fault in found if fault != "ok"]


def require_sound_file(connection: Connection) -> None:
    if file_faults(connection):
        raise ReverieError("store_damaged", "The store's file is damaged. Keep a copy of it, and run `reverie verify`.")


def rebuild_file_indexes(store: Store) -> bool:
    """Returns whether rebuilding the indexes mended the file. If it did not, nothing is changed."""
    with store.connect() as connection, suppress(DatabaseError):
        store.backend.begin(connection, writing=True)
        connection.exec_driver_sql("REINDEX")
        if not file_faults(connection):
            connection.commit()
            return True
    return False
