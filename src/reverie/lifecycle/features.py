"""Finding what each feature has declared in its `policies` module."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from reverie.sessions.derivations import EVENTS, Derivation
from reverie.store.policy import TablePolicy


@cache
def table_policies() -> list[TablePolicy]:
    """The record's policies come last, since the others may need to read what those remove."""
    modules = sorted(_policy_modules(), key=lambda module: module.__package__ == "reverie.sessions")
    return [policy for module in modules for policy in module.TABLES]


@cache
def derivations() -> list[Derivation]:
    """The derivation of events comes first, since the others read those."""
    declared = [derivation for module in _policy_modules() for derivation in vars(module).get("DERIVATIONS", ())]
    return sorted(declared, key=lambda derivation: derivation.name != EVENTS)


def _policy_modules() -> list[ModuleType]:
    packages = pkgutil.iter_modules([str(Path(__file__).parents[1])])
    names = [f"reverie.{package.name}.policies" for package in packages if package.ispkg]
    return [import_module(name) for name in sorted(names) if find_spec(name)]
