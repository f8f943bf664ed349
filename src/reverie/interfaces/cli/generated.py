"""An operation's declaration as a command."""

import inspect
import json
from typing import Any

import click
import msgspec
from msgspec import inspect as shapes

from reverie.errors import ReverieError
from reverie.interfaces.cli.parser import CarefulCommand
from reverie.interfaces.cli.terminal import progress_bar
from reverie.interfaces.cli.views import show
from reverie.interfaces.hooks.renewal import briefings_renewed
from reverie.interfaces.working_folder import at_terminal, caller_in
from reverie.operations.dispatcher import run_operation
from reverie.operations.facade import Memory
from reverie.operations.registry import Operation

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
always_json = click.option("--json", is_flag=True, hidden=True, expose_value=False)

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
    "erase": ("--yes", "-y"),
    "flags": ("--flag",),
    "kinds": ("--kinds", "--kind"),
    "limit": ("--limit", "-n"),
    "max_rows": ("--limit", "-n", "--max-rows"),
    "top_k": ("--limit", "-n", "--top-k"),
}
# The help for an option that its operation does not describe. MCP leaves these out, since agents pay for each word.
_USUAL_HELP = {
    "project": "A project's name.",
    "limit": "The most to show.",
    "max_rows": "The most to show.",
    "top_k": "The most to show.",
    "offset": "How many to skip.",
    "max_tokens": "About how long it may be.",
    "branch": "Only sessions on this branch.",
    "source": "Only sessions from this agent, such as claude-code.",
    "reason": "Why, for the record.",
    "include_superseded": "Also find notes that were replaced.",
}
_HIDDEN = ("already_said", "as_hook")  # Only hooks and laptops give these.


def run_here(operation: Operation, arguments: dict[str, Any]) -> Any:
    """Run an operation as the person in the working folder."""
    with Memory() as memory, briefings_renewed(memory, operation), progress_bar(operation.command) as progress:
        caller = at_terminal(caller_in(is_person=True))
        return run_operation(operation, memory.acting_for(caller, progress).context, arguments)


def print_result(result: object, as_json: bool) -> None:
    """Print a result, and fail if it says that it is not `ok`."""
    if as_json:
        print(msgspec.json.encode(result).decode())
    else:
        show(result)
    if getattr(result, "ok", True) is False:
        raise click.exceptions.Exit(1)


def parse_json(name: str, text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ReverieError("invalid_argument", f"{name} must be JSON: {error}") from None


def command_for(operation: Operation) -> click.Command:
    def command(as_json: bool, **given: Any) -> None:
        context = click.get_current_context()
        if context.invoked_subcommand is None:
            as_json = as_json or bool(context.parent and context.parent.params.get("as_json"))
            arguments = {names[key]: value for key, value in given.items() if value not in (None, ())}
            print_result(run_here(operation, arguments), as_json)

    params = list(map(_parameter, operation.parameters))
    # Click changes the case of a name such as `sessionId`.
    names = {made.name: declared.name for made, declared in zip(params, operation.parameters, strict=True)}
    name = operation.command.split()[-1]
    return json_option(CarefulCommand(name, callback=command, params=params, help=operation.description))


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    """What is not given is left out of the call, so the operation's own default holds."""
    name, required = parameter.name, parameter.default is parameter.empty
    positional = parameter.kind is not parameter.KEYWORD_ONLY
    shape, description = _unwrapped(shapes.type_info(parameter.annotation))
    description = description or _USUAL_HELP.get(name, "")
    member = _unwrapped(shape.item_type)[0] if isinstance(shape, shapes.CollectionType) else shape
    many, kind = member is not shape, _SCALARS.get(type(member))
    settings: dict[str, Any] = {"type": kind, "required": required}
    if isinstance(member, shapes.LiteralType):
        description += f" One of: {', '.join(map(str, member.values))}."
        settings |= {"type": click.Choice(member.values, case_sensitive=False), "metavar": name.upper()}
    elif kind is None:
        many, description = False, f"{description} As JSON."
        settings["callback"] = lambda _context, _self, text: None if text is None else parse_json(name, text)
    elif positional and name in ("query", "text"):  # Quotation marks are optional.
        many = True
        settings["callback"] = lambda _context, _self, words: " ".join(words) if words else None
    if not required and parameter.default and not many:
        description += f" By default: {'yes' if parameter.default is True else parameter.default}."
    if positional:
        return click.Argument([name], nargs=-1 if many else 1, help=description.strip() or None, **settings)
    flags = _FLAGS.get(name, (f"--{name.replace('_', '-')}",))
    if kind is bool:
        flags = flags if parameter.default is False else (f"{flags[0]}/--no-{flags[0][2:]}",)
        settings |= {"is_flag": True, "default": None}
    return click.Option([*flags, name], multiple=many, help=description.strip(), hidden=name in _HIDDEN, **settings)


def _unwrapped(shape: shapes.Type) -> tuple[shapes.Type, str]:
    """The shape without its description and its alternatives, and that description."""
    if isinstance(shape, shapes.Metadata):
        return _unwrapped(shape.type)[0], (shape.extra_json_schema or {}).get("description", "")
    if isinstance(shape, shapes.UnionType):
        choices = [choice for choice in shape.types if not isinstance(choice, shapes.NoneType)]
        return _unwrapped(next((choice for choice in choices if isinstance(choice, shapes.CollectionType)), choices[0]))
    return shape, ""
