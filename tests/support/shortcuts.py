"""Work that a test's own process can skip, since it opens thousands of stores where a user's opens one.

The processes that tests start, and so all that are killed, take none of these shortcuts.
"""

import os
from functools import cache

import httpcore2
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


def share_trusted_certificates():
    """Each HTTP client would read the system's certificates again, though nearly all speak plain HTTP."""
    load = httpcore2.default_ssl_context

    @cache
    def loaded(_file, _folder, **options):
        return load(**options)

    def shared(**options):
        return loaded(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"), **options)

    httpcore2.default_ssl_context = shared


def stop_waiting_for_the_disk():
    """Only a power cut could show the difference."""
    configure = sqlite._configure

    def configure_without_syncing(connection, record):
        configure(connection, record)
        connection.execute("PRAGMA synchronous = OFF")

    sqlite._configure = configure_without_syncing
