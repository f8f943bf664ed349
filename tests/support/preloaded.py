"""Importing this loads what most commands and operations would, for a process from which others are forked."""

import gc
import pkgutil
from importlib import import_module

from reverie.privacy.secrets import mask_text
from reverie.text.lazy_patterns import _LazyPattern

_PACKAGES = ["reverie.lifecycle", "reverie.operations", "reverie.sources"]
_MODULES = [
    "alembic.command",
    "filelock",
    "numpy.ma",
    "pgvector.sqlalchemy",
    "platformdirs",
    "psycopg",
    "reverie.export.otlp.sender",
    "reverie.interfaces.cli.app",
    "reverie.rem.digester",
    "reverie.store.postgres",
    "rich.console",
    "rich.progress",
    "rich.table",
    "sqlalchemy.dialects.postgresql.psycopg",
    "sqlalchemy.dialects.sqlite",
    "tomlkit",
]

for name in _MODULES:
    import_module(name)
for package in map(import_module, _PACKAGES):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)

# Patterns are compiled on first use, which would be half of a short command's time in every fork.
for pattern in [found for found in gc.get_objects() if type(found) is _LazyPattern]:
    for method in ("findall", "finditer", "fullmatch", "match", "search", "split", "sub"):
        getattr(pattern, method)
mask_text("Nothing to hide.")
mask_text("password = made-up-1234")
