"""Declaring an operation. Its function's signature and docstring become its schema and its help in every interface."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Literal, TypeVar, get_type_hints

import msgspec

from reverie.operations.catalog import CATALOG
from reverie.operations.routes.route import Route

Toolset = Literal["memory", "graph", "board", "operations"]
Role = Literal["reader", "agent", "admin"]
Function = TypeVar("Function", bound=Callable[..., Any])
NOTES_HEADING = "\n\nNotes:\n"


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]  # It takes a `Context`, and then the operation's arguments.
    toolset: Toolset | None  # An operation without a toolset is never an MCP tool.
    role: Role  # The weakest role that has its permission.
    permission: str
    default_tool: bool
    local_only: bool  # It touches the disk of the machine that runs it, so no server offers it.
    command: str  # Its name in the CLI for people. A space makes a subcommand.
    route: Route

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        """The docstring without its notes, which only the reference shows: agents pay for every word of this."""
        return (inspect.getdoc(self.function) or "").partition(NOTES_HEADING)[0]

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        hints = get_type_hints(self.function, include_extras=True)
        declared = list(inspect.signature(self.function).parameters.values())[1:]
        return [parameter.replace(annotation=hints[parameter.name]) for parameter in declared]

    @cached_property
    def arguments_type(self) -> type[msgspec.Struct]:
        fields = [
            (field.name, field.annotation, msgspec.NODEFAULT if field.default is field.empty else field.default)
            for field in self.parameters
        ]
        return msgspec.defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True)

    @cached_property
    def result_type(self) -> Any:
        return get_type_hints(self.function)["return"]


class Registry(Mapping[str, Operation]):
    """Every operation by name. Each one's module loads on first use, since a command needs only its own."""

    def __init__(self) -> None:
        self.declared: dict[str, Operation] = {}

    def __getitem__(self, name: str) -> Operation:
        if name not in self.declared:
            import_module(f"reverie.operations.{CATALOG[name].module}")
        return self.declared[name]

    def __iter__(self) -> Iterator[str]:
        return iter(CATALOG)

    def __len__(self) -> int:
        return len(CATALOG)


OPERATIONS = Registry()


def operation(
    *,
    toolset: Toolset | None,
    role: Role,
    permission: str,
    default_tool: bool = False,
    local_only: bool = False,
    command: str | None = None,
    route: Route | None = None,
) -> Callable[[Function], Function]:
    """Declare a function as an operation. Parameters before `*` are the CLI's positional arguments.

    An empty `permission` means that the function itself requires one that depends on its arguments.
    """

    def declare(function: Function) -> Function:
        name = function.__name__
        OPERATIONS.declared[name] = Operation(
            function,
            toolset,
            role,
            permission,
            default_tool,
            local_only,
            command or name.replace("_", "-"),
            route or Route(),
        )
        return function

    return declare
