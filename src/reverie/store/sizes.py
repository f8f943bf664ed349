"""How much room a store takes."""

from contextlib import suppress
from os.path import getsize

from sqlalchemy import Connection, func, select


def sqlite_bytes(connection: Connection) -> list[int]:
    """The sizes of the database file, its WAL and its shared memory. A missing file has 0, as has PostgreSQL."""
    sizes = [0, 0, 0]
    if connection.dialect.name != "sqlite":
        return sizes
    for place, suffix in enumerate(("", "-wal", "-shm")):
        with suppress(OSError):
            sizes[place] = getsize(f"{connection.engine.url.database}{suffix}")
    return sizes


def store_bytes(connection: Connection) -> int:
    if connection.dialect.name == "sqlite":
        return sum(sqlite_bytes(connection))
    return int(connection.execute(select(func.pg_database_size(func.current_database()))).scalar_one())
