"""Finding the built-in formats, so that a new one needs only its own file."""

import pkgutil
from importlib import import_module
from types import ModuleType


def format_modules() -> list[ModuleType]:
    package = import_module("reverie.sources.formats")
    return [import_module(f"{package.__name__}.{module.name}") for module in pkgutil.iter_modules(package.__path__)]
