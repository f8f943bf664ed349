"""An operation's declaration as a command."""

import inspect
import json
from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
import typer
from msgspec import inspect as shapes

from reverie.errors import ReverieError
from reverie.interfaces.cli.terminal import progress_bar
from reverie.interfaces.cli.views import show
from reverie.interfaces.hooks.context import briefings_renewed
from reverie.interfaces.working_folder import caller_in
from reverie.operations.memory import Memory
from reverie.operations.registry import Operation

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]

_SCALARS: dict[type[shapes.Type], type] = {
    shapes.StrType: str,
    shapes.AnyType: str,
    shapes.IntType: int,
    shapes.FloatType: float,
    shapes.BoolType: bool,
}
_FLAGS = {
    "all_projects": ("--all", "--all-projects"),
    "project": ("--project", "-p"),
    "projects": ("--project", "--projects", "-p"),
    "flags": ("--flag",),
    "limit": ("--limit", "-n"),
}


def run_here(operation: Operation, arguments: dict[str, Any]) -> Any:
    """Run an operation as the person in the working folder."""
    with Memory() as memory, briefings_renewed(memory, operation), progress_bar(operation.command) as progress:
        return operation.run(memory.acting_for(caller_in(is_person=True), progress), arguments)


def print_result(result: object, as_json: bool) -> None:
    """Print a result, and fail if it says that it is not `ok`."""
    if as_json:
        print(msgspec.json.encode(result).decode())
    else:
        show(result)
    if getattr(result, "ok", True) is False:
        raise typer.Exit(1)


def parse_json(name: str, text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ReverieError("invalid_argument", f"{name} must be JSON: {error}") from None


def command_for(operation: Operation) -> Callable[..., None]:
    readers: dict[str, Callable[[Any], Any]] = {}
    parameters = [inspect.Parameter("_context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    for parameter in operation.parameters:
        annotation, readers[parameter.name] = _typed(parameter)
        parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=annotation))
    parameters.append(inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=AsJson))

    def command(_context: typer.Context, as_json: bool, **given: Any) -> None:
        if _context.invoked_subcommand is None:
            arguments = {name: readers[name](value) for name, value in given.items() if value is not None}
            print_result(run_here(operation, arguments), as_json)

    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = operation.description
    return command


def _typed(parameter: inspect.Parameter) -> tuple[Any, Callable[[Any], Any]]:
    """The parameter's annotation for Typer, and how to turn what Typer gives into the argument."""
    shape, description = _unwrapped(shapes.type_info(parameter.annotation))
    positional = parameter.kind is not parameter.KEYWORD_ONLY
    kind, read = _scalar(shape), lambda value: value
    if isinstance(shape, shapes.CollectionType) and (member := _scalar(_unwrapped(shape.item_type)[0])):
        kind = list[str if member not in (int, float) else member]  # type: ignore[misc]
    elif kind is None:
        kind, read, description = str, lambda text: parse_json(parameter.name, text), f"{description} As JSON."
    elif kind is str and positional and parameter.name in ("query", "text"):
        kind, read = list[str], " ".join  # Quotation marks are optional.
    flags = _FLAGS.get(parameter.name, (f"--{parameter.name.replace('_', '-')}",))
    if kind is bool and parameter.default is not False:
        flags = (f"{flags[0]}/--no-{flags[0][2:]}",)
    shown: dict[str, Any] = {"help": description}
    if isinstance(shape, shapes.LiteralType) and not positional:
        choices = f"One of: {', '.join(map(str, shape.values))}."
        shown = {"help": f"{description} {choices}".strip(), "case_sensitive": False, "metavar": "<name>"}
    declared = typer.Argument(**shown) if positional else typer.Option(*flags, **shown)
    return Annotated[kind | None if parameter.default is None else kind, declared], read


def _unwrapped(shape: shapes.Type) -> tuple[shapes.Type, str]:
    """The shape without its description and its alternatives, and that description."""
    if isinstance(shape, shapes.Metadata):
        return _unwrapped(shape.type)[0], (shape.extra_json_schema or {}).get("description", "")
    if isinstance(shape, shapes.UnionType):
        choices = [choice for choice in shape.types if not isinstance(choice, shapes.NoneType)]
        return _unwrapped(next((choice for choice in choices if isinstance(choice, shapes.CollectionType)), choices[0]))
    return shape, ""


def _scalar(shape: shapes.Type) -> Any:
    return Literal[shape.values] if isinstance(shape, shapes.LiteralType) else _SCALARS.get(type(shape))
