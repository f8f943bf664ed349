"""Assembling the command line: a command for each operation, and those in `commands/`."""

import io
import json
import os
import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module

import typer

from reverie.errors import ReverieError, explain_os_error
from reverie.interfaces.cli import commands
from reverie.interfaces.cli.generated import command_for
from reverie.interfaces.cli.panels import GROUP_SUMMARIES, panel_of, position_of
from reverie.interfaces.cli.terminal import printable
from reverie.operations import memory as _memory  # noqa: F401  (importing it declares the operations)
from reverie.operations.registry import OPERATIONS

Command = Callable[..., None]

_CALLED_HERE = {"search": "recall", "forget": "retract", "delete": "erase", "digest": "maintain", "init": "setup"}


def build_app(first_word: str | None = None) -> typer.Typer:
    """The whole command line, or only the part that starts with a word, which is quicker to build."""
    written = {module.name.replace("_", "-"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    known = {*written, *(operation.command.split()[0] for operation in OPERATIONS.values())}
    wanted = {first_word} if first_word in known else known
    found: dict[str, Command] = {
        operation.command: command_for(operation)
        for operation in OPERATIONS.values()
        if operation.command.split()[0] in wanted
    }
    for word in sorted(wanted & written.keys()):
        module = import_module(f"{commands.__name__}.{written[word]}")
        found |= module.COMMANDS

    app = _group("Reverie: a long-term memory for AI agents.")
    app.callback()(_top_level)
    groups: dict[str, typer.Typer] = {}
    for name, command in sorted(found.items(), key=lambda named: position_of(named[0].split()[0])):
        word, _, rest = name.partition(" ")
        panel = panel_of(word)
        if not any(other.startswith(f"{word} ") for other in found):
            app.command(word, rich_help_panel=panel)(command)
            continue
        if word not in groups:
            groups[word] = _group(GROUP_SUMMARIES[word], needs_subcommand=word not in found)
            app.add_typer(groups[word], name=word, rich_help_panel=panel)
        if rest:
            groups[word].command(rest)(command)
        else:
            groups[word].callback(invoke_without_command=True)(command)
    return app


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # PowerShell may pipe a byte order mark.
    words = ["--help"] if sys.argv[1:] == ["help"] else sys.argv[1:]
    try:
        if words and words[0] in _CALLED_HERE:
            raise ReverieError("invalid_argument", f"There is no `{words[0]}`. Try `reverie {_CALLED_HERE[words[0]]}`.")
        # Given no list, Typer on Windows would expand `*`, `~` and variables in users' text.
        build_app(words[0] if words else None)(words, prog_name="reverie")
    except ReverieError as error:
        _fail(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(explain_os_error(error))


def _fail(error: ReverieError) -> None:
    as_text = f"reverie: {printable(str(error))} [{error.code}]"
    print(json.dumps(error.as_json()) if "--json" in sys.argv else as_text, file=sys.stderr)
    sys.exit(1)


def _group(summary: str, *, needs_subcommand: bool = True) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=needs_subcommand,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"reverie {version('reverie')}")
        raise typer.Exit


def _top_level(
    _version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Show the version."),
) -> None:
    pass
