"""Work that a test's own process can skip, since it opens thousands of stores where a user's opens one.

The processes that tests start, and so all that are killed, take none of these shortcuts.
"""

from sqlalchemy import Engine, event

from reverie.store import sqlite


class _SharedStatements:
    """SQLAlchemy keeps compiled statements for each engine. These are kept for each kind of database."""

    def __init__(self):
        self._compiled = {}

    def get(self, key):
        dialect, *statement = key
        return self._compiled.get((dialect.name, *statement))

    def __setitem__(self, key, compiled):
        dialect, *statement = key
        self._compiled[dialect.name, *statement] = compiled


def share_compiled_statements():
    shared = _SharedStatements()
    event.listen(Engine, "engine_connect", lambda connection: connection.execution_options(compiled_cache=shared))


def stop_waiting_for_the_disk():
    """Only a power cut could show the difference."""
    configure = sqlite._configure

    def configure_without_syncing(connection, record):
        configure(connection, record)
        connection.execute("PRAGMA synchronous = OFF")

    sqlite._configure = configure_without_syncing
