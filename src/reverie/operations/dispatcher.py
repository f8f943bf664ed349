"""Running an operation. Every interface comes through here, so permissions and arguments are checked once."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property, wraps
from os import PathLike, fspath
from types import MethodType
from typing import Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, get_args, get_origin

import msgspec

from reverie.errors import ReverieError, explain_os_error
from reverie.operations.context import Context
from reverie.operations.kept_out import require_recorded_session
from reverie.operations.registry import OPERATIONS, Operation
from reverie.operations.served_secrets import serves_history, without_old_secrets
from reverie.validation import plain_reason
from reverie.zones import in_zone

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_UNSTORABLE = "[\0\ud800-\udfff]"  # The pattern is slow to compile, and plain ASCII needs none of it.


class HasContext(Protocol):
    context: Context


def run_operation(operation: Operation, context: Context, arguments: object) -> Any:
    """Every operation takes `timezone`, besides its own arguments."""
    zone = None
    if isinstance(arguments, Mapping):
        zone = arguments.get("timezone")
        arguments = {name: value for name, value in arguments.items() if name != "timezone"}
    with in_zone(context.caller.timezone if zone is None else zone):
        return _run(operation, context, arguments)


def _run(operation: Operation, context: Context, arguments: object) -> Any:
    if operation.permission:
        context.caller.require(operation.permission)
    if operation.local_only and not context.caller.is_owner:
        raise ReverieError("permission_denied", f"{operation.name} uses this machine's disk, so no token may call it.")
    checked = _checked_arguments(operation, arguments)
    try:
        if operation.role == "agent" and context.caller.is_owner and not context.caller.is_person:
            require_recorded_session(context, operation.name, arguments)
        link = None if operation.local_only or context.caller.stays_local else context.link()
        if link is None:
            result = operation.function(context, **checked)
        else:
            # Only a laptop that has joined a server needs these, and they are slow to load.
            from reverie.operations.laptop import Laptop
            from reverie.operations.router import route_call

            result = route_call(Laptop(context, link, operation), checked)
        return without_old_secrets(context.store, result) if serves_history(operation) else result
    except ReverieError:
        raise
    except OSError as error:
        raise explain_os_error(error) from error
    except Exception as error:
        if not context.caller.is_owner:  # The server logs the failure of a token's call, and answers for it.
            raise
        raise ReverieError(
            "internal_error",
            f"{operation.name} failed unexpectedly ({type(error).__name__}). `reverie verify` says whether the store "
            "is damaged. If it is not, this is a fault in Reverie.",
        ) from error


def method(
    function: Callable[Concatenate[Context, Parameters], Result],
) -> Callable[Concatenate[HasContext, Parameters], Result]:
    """An operation as a typed method of `Memory`."""
    operation = OPERATIONS[function.__name__]
    positional = function.__code__.co_varnames[1 : function.__code__.co_argcount]

    @wraps(function)
    def call(memory: HasContext, /, *values: Parameters.args, **named: Parameters.kwargs) -> Result:
        if len(values) > len(positional) or named.keys() & set(positional[: len(values)]):
            raise TypeError(f"{operation.name}() takes only ({', '.join(positional)}) by position, and each once")
        result: Result = run_operation(operation, memory.context, dict(zip(positional, values, strict=False)) | named)
        return result

    return call


class LazyMethod:
    """A method of `Memory` whose operation loads on first use."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def function(self) -> Callable[..., Any]:
        return method(OPERATIONS[self.name].function)

    def __get__(self, memory: object, _owner: type) -> Callable[..., Any]:
        return self.function if memory is None else MethodType(self.function, memory)


def _checked_arguments(operation: Operation, arguments: object) -> dict[str, Any]:
    try:
        checked = msgspec.convert(_plain(arguments), operation.arguments_type)
    except (msgspec.ValidationError, RecursionError) as error:
        reason = plain_reason(error)
        raise ReverieError("invalid_argument", reason + _choices(operation, reason)) from None
    return msgspec.structs.asdict(checked)


def _choices(operation: Operation, reason: str) -> str:
    """msgspec says that a name or a value is not one of the choices, and not what they are."""
    if re.fullmatch(r"`\w+` is unknown\.", reason):
        names = ", ".join(parameter.name for parameter in operation.parameters)
        return f" {operation.name} takes {names or 'no arguments'}."
    refused = re.match(r"`(\w+)(?:\[\d+\])?` cannot be '", reason)
    for parameter in operation.parameters:
        if refused and parameter.name == refused[1] and (choices := _literals(parameter.annotation)):
            return f" Choose from {', '.join(choices)}."
    return ""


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
