"""Assembling the command line: a command for each operation, and those in `commands/`."""

import io
import json
import pkgutil
import sys
from importlib import import_module
from itertools import groupby
from typing import Any

import click

from reverie.errors import ReverieError, explain_os_error
from reverie.interfaces.cli import commands
from reverie.interfaces.cli.generated import command_for
from reverie.interfaces.cli.panels import COMMON_PANELS, GROUP_SUMMARIES, panel_of, position_of
from reverie.interfaces.cli.terminal import printable
from reverie.operations.catalog import CATALOG
from reverie.operations.registry import OPERATIONS

_WRITTEN = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}
_WORDS = sorted({*_WRITTEN, *(entry.command.split()[0] for entry in CATALOG.values())}, key=position_of)
_CALLED_HERE = {"search": "recall", "forget": "retract", "delete": "erase", "digest": "maintain", "init": "setup"}
_INTERRUPTED = 130


class _CommandLine(click.Group):
    """It builds a command only when that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _WORDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name in _CALLED_HERE:
            ctx.fail(f"No such command {cmd_name!r}. Try `reverie {_CALLED_HERE[cmd_name]}`.")
        if cmd_name not in _WORDS:
            raise click.NoSuchCommand(cmd_name, possibilities=_WORDS, ctx=ctx)
        return _command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shows_all = ctx.meta.get("shows_all")
        for panel, words in groupby(_WORDS, panel_of):
            if shows_all or panel in COMMON_PANELS:
                with formatter.section(panel):
                    formatter.write_dl([(word, _command(word).get_short_help_str(limit=200)) for word in words])
        if not shows_all:
            formatter.write_paragraph()
            formatter.write_text("`reverie --help-all` lists the rest. `reverie COMMAND --help` explains one.")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)


def _show_all(ctx: click.Context, _option: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        ctx.meta["shows_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


@click.group(cls=_CommandLine, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="reverie", message="reverie %(version)s")
@click.option("--help-all", is_flag=True, expose_value=False, callback=_show_all, help="List every command and exit.")
def command_line() -> None:
    """Reverie: a long-term memory for AI agents."""


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # PowerShell may pipe a byte order mark.
    try:
        # Given no list, Click on Windows would expand `*`, `~` and variables in users' text.
        command_line(["--help"] if sys.argv[1:] == ["help"] else sys.argv[1:], prog_name="reverie")
    except ReverieError as error:
        _fail(error)
    except OSError as error:
        _fail(explain_os_error(error))


def _command(word: str) -> click.Command:
    if word in _WRITTEN:
        written: click.Command = getattr(import_module(f"{commands.__name__}.{_WRITTEN[word]}"), _WRITTEN[word])
        return written
    under = {
        entry.command.removeprefix(word).strip(): command_for(OPERATIONS[name])
        for name, entry in CATALOG.items()
        if entry.command.split()[0] == word
    }
    own = under.pop("", None)
    if own and not under:
        return own
    callback, params = (own.callback, own.params) if own else (None, [])
    return click.Group(
        word, under, invoke_without_command=bool(own), help=GROUP_SUMMARIES[word], callback=callback, params=params
    )


def _fail(error: ReverieError) -> None:
    as_text = f"reverie: {printable(str(error))} [{error.code}]"
    print(json.dumps(error.as_json()) if "--json" in sys.argv else as_text, file=sys.stderr)
    sys.exit(1)
