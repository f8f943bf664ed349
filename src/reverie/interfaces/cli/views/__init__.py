"""How results read in a terminal. Each module here registers views; a result without one is shown as an outline."""

import pkgutil
from functools import singledispatch
from importlib import import_module

import msgspec

from reverie.interfaces.cli.terminal import notify, say


@singledispatch
def view(result: object) -> None:
    _outline(msgspec.to_builtins(result), "")


def show(result: object) -> None:
    # Views load the operations that they show, so the one named like the result's package is tried first.
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    for name in sorted(names, key=lambda name: name not in type(result).__module__):
        if type(result) not in view.registry:
            import_module(f"{__name__}.{name}")
    view(result)
    notify(getattr(result, "notices", ()))


def _outline(value: object, indent: str) -> None:
    if not isinstance(value, dict | list):
        return
    members = value.items() if isinstance(value, dict) else [("-", item) for item in value]
    for name, member in members:
        if name == "notices":  # `show` prints these after any view.
            continue
        label = f"{indent}-" if name == "-" else f"{indent}{name}:"
        if member and isinstance(member, dict | list):
            say(label)
            _outline(member, indent + "  ")
        elif member is not None:
            say(f"{label} {'none' if member in ([], {}) else member}")
