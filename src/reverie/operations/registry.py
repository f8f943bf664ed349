"""Declaring an operation. Its method's signature and docstring become its schema and its help in every door."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, wraps
from os import PathLike, fspath
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

import msgspec
from sqlalchemy import select

from reverie.briefing_files import forget_briefings
from reverie.errors import ReverieError, damaged_store, explain_os_error
from reverie.operations.context import Context
from reverie.store.schema.knowledge import nodes
from reverie.store.schema.record import events

Toolset = Literal["memory", "graph", "board", "operations"]
Role = Literal["reader", "agent", "admin"]
Method = TypeVar("Method", bound=Callable[..., Any])

_QUICKLY_VERIFIED_ROWS = 5000
_UNSTORABLE = "[\0\ud800-\udfff]"  # Slow to compile, and plain ASCII needs none of it.


@dataclass(frozen=True)
class Operation:
    method: Callable[..., Any]
    toolset: Toolset | None  # None: never an MCP tool.
    role: Role  # The weakest role that has its permission.
    permission: str
    default_tool: bool
    local_only: bool  # It touches the disk of the machine that runs it, so no server offers it.
    keeps_briefings: bool  # A write that cannot change a briefing.
    command: str  # Its name in the CLI for people. A space makes a subcommand.

    @property
    def name(self) -> str:
        return self.method.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.method) or ""

    @property
    def outdates_briefings(self) -> bool:
        return self.role != "reader" and not self.keeps_briefings

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        hints = get_type_hints(self.method, include_extras=True)
        declared = list(inspect.signature(self.method).parameters.values())[1:]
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
        return get_type_hints(self.method)["return"]

    def run(self, context: Context, arguments: object) -> Any:
        """Check the permission and the arguments, then do it. Every door comes through here."""
        if self.permission:
            context.caller.require(self.permission)
        if self.local_only and context.caller.flags is not None:
            raise ReverieError("permission_denied", f"{self.name} uses this machine's disk, so no token may call it.")
        try:
            checked = msgspec.convert(_plain(arguments), self.arguments_type)
        except (msgspec.ValidationError, RecursionError) as error:
            reason = str(error).replace("`$.", "`").replace("Object missing required field", "Missing")
            raise ReverieError("invalid_argument", f"{self.name}: {reason}{self._choices(reason)}") from None
        try:
            return self._dispatch(context, msgspec.structs.asdict(checked))
        except ReverieError:
            raise
        except OSError as error:
            raise explain_os_error(error) from error
        except Exception as error:
            # A token's call does not get to start a check of the store, and the server logs its failure.
            if self.name != "verify" and context.caller.flags is None:
                _blame_the_store(context, self.name, error)
            raise
        finally:
            if self.outdates_briefings:
                forget_briefings(context.home)

    def _choices(self, reason: str) -> str:
        """msgspec says that a value is not one of the choices, and not what they are."""
        refused = re.fullmatch(r"Invalid enum value .* - at `(\w+)(?:\[\d+\])?`", reason)
        annotations = [
            parameter.annotation for parameter in self.parameters if refused and parameter.name == refused[1]
        ]
        choices = [choice for annotation in annotations for choice in _literals(annotation)]
        return f"; choose from {', '.join(choices)}" if choices else ""

    def _dispatch(self, context: Context, arguments: dict[str, Any]) -> Any:
        link = None if self.local_only or context.caller.stays_here else context.link()
        if link is None:
            return self.method(context, **arguments)
        from reverie.operations.forwarding import Forwarding

        return Forwarding(context, link, self, arguments).run()


OPERATIONS: dict[str, Operation] = {}


def operation(
    *,
    toolset: Toolset | None,
    role: Role,
    permission: str,
    default_tool: bool = False,
    local_only: bool = False,
    keeps_briefings: bool = False,
    command: str | None = None,
) -> Callable[[Method], Method]:
    """Declare a method as an operation. Parameters before `*` are the CLI's positional arguments.

    An empty `permission` means that the method itself requires one that depends on its arguments.
    """

    def declare(method: Method) -> Method:
        name = method.__name__
        declared = Operation(
            method,
            toolset,
            role,
            permission,
            default_tool,
            local_only,
            keeps_briefings,
            command or name.replace("_", "-"),
        )
        OPERATIONS[name] = declared
        positional = method.__code__.co_varnames[1 : method.__code__.co_argcount]

        @wraps(method)
        def call(context: Context, /, *values: object, **named: object) -> Any:
            if len(values) > len(positional) or named.keys() & set(positional[: len(values)]):
                raise TypeError(f"{name}() takes only ({', '.join(positional)}) by position, and each once")
            return declared.run(context, dict(zip(positional, values, strict=False)) | named)

        return cast(Method, call)

    return declare


def _blame_the_store(context: Context, name: str, error: Exception) -> None:
    """Raises if damage may lie behind an unexpected error. Only a small store is checked then and there."""
    with context.store.read() as connection:
        beyond = (select(table.c.project_id).offset(_QUICKLY_VERIFIED_ROWS).limit(1) for table in (events, nodes))
        if any(connection.execute(query).first() for query in beyond):
            cause = f"{name} failed unexpectedly ({type(error).__name__})."
            advice = "`reverie verify` says whether the store is damaged. If it is not, this is a fault in Reverie."
            raise ReverieError("internal_error", f"{cause} {advice}") from error
    if not OPERATIONS["verify"].method(context).ok:
        raise damaged_store(f"{name} failed") from error


def _literals(annotation: object) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [choice for inner in get_args(annotation) for choice in _literals(inner)]


def _plain(value: object) -> object:
    """Arguments as plain data, with characters that no database stores replaced."""
    if isinstance(value, str | PathLike):
        text = fspath(value)
        return text if text.isascii() and "\0" not in text else re.sub(_UNSTORABLE, "\ufffd", text)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    return _plain(msgspec.to_builtins(value)) if isinstance(value, msgspec.Struct) else value
