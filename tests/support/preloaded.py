"""Importing this loads what most commands and operations would, for a process from which others are forked."""

import pkgutil
from importlib import import_module

_PACKAGES = ["reverie.lifecycle", "reverie.operations", "reverie.sources"]
_MODULES = [
    "alembic.command",
    "filelock",
    "numpy",
    "pgvector.sqlalchemy",
    "platformdirs",
    "psycopg",
    "reverie.export.otlp.sender",
    "reverie.interfaces.cli.app",
    "reverie.rem.digester",
    "reverie.store.postgres",
    "rich.console",
    "rich.table",
    "sqlalchemy.dialects.postgresql.psycopg",
    "sqlalchemy.dialects.sqlite",
]

for name in _MODULES:
    import_module(name)
for package in map(import_module, _PACKAGES):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
