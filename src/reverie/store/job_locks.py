"""Being the only process at some job, without keeping any writer waiting."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import func, select

from reverie.hashing import key_of
from reverie.store.sqlite import file_lock
from reverie.store.store import Store


@contextmanager
def job_lock(store: Store, job: str) -> Iterator[bool]:
    """Whether the job was free, in which case it is held until the block ends or the process dies."""
    with store.connect() as connection:
        if connection.dialect.name == "sqlite":
            with file_lock(f"{connection.engine.url.database}.{job}.lock", seconds=0) as free:
                yield free
        else:
            yield bool(connection.scalar(select(func.pg_try_advisory_xact_lock(key_of(f"reverie {job}")))))
