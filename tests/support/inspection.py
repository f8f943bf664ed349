"""Looking into a store from outside."""

import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import zstandard
from sqlalchemy import select

from reverie.store.schema import all_tables


class Clock:
    def __init__(self, now=datetime(2026, 6, 1, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


def every_byte(memory):
    """Every value of every row, with compressed ones opened, and every file of the home but the config."""
    found = []
    with memory.context.store.read() as connection:
        for table in all_tables().tables.values():
            for value in (value for row in connection.execute(select(table)) for value in row):
                found.append(value if isinstance(value, bytes) else str(value).encode())
                with suppress(zstandard.ZstdError):
                    found.append(zstandard.decompress(found[-1]))
    # Another process reads the files, because closing one here would drop SQLite's locks on it.
    files = [path for path in memory.home.rglob("*") if path.is_file() and path.name != "reverie.toml"]
    reader = "import sys\nfor path in sys.argv[1:]: sys.stdout.buffer.write(open(path, 'rb').read())"
    found.append(subprocess.run([sys.executable, "-ISc", reader, *files], capture_output=True, check=True).stdout)
    return b"\n".join(found)


def row_counts(memory):
    with memory.context.store.read() as connection:
        counts = ", ".join(f'(SELECT count(*) FROM "{name}") AS "{name}"' for name in all_tables().tables)
        return connection.exec_driver_sql(f"SELECT {counts}").one()._asdict()


def texts(memory, query, **options):
    return [hit.text for hit in memory.recall(query, **options).hits]
