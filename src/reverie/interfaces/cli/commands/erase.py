import getpass
import sys

import click

from reverie.interfaces.cli.generated import json_option, print_result, run_here
from reverie.interfaces.cli.parser import CarefulCommand
from reverie.interfaces.cli.terminal import confirm, say
from reverie.interfaces.cli.views.erasure import summary
from reverie.operations.registry import OPERATIONS


@click.command(cls=CarefulCommand)
@click.option("--session", help="A session's whole id.")
@click.option("--node", help="A note's id.")
@click.option("--text", help="Words to take out. `-` reads them from stdin, out of shell history.")
@click.option("--import", "--import-id", "import_id", help="From `reverie imports`.")
@click.option("--project", "-p", help="Alone, the project to erase. Else where to look.")
@click.option("--inside-words", is_flag=True, help="Take the text out of longer words too.")
@click.option("--with-parents", is_flag=True, help="Take a fork's lines out of its parent too.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@json_option
def erase(dry_run: bool, yes: bool, as_json: bool, **target: str | bool | None) -> None:
    """Erase one session, node, text, import or project, for good."""
    if target["text"] == "-":
        target["text"] = getpass.getpass("Text to erase: ") if sys.stdin.isatty() else sys.stdin.read()
    if not (yes or dry_run):
        preview = run_here(OPERATIONS["erase"], target | {"dry_run": True})
        for line in [*summary(preview), *preview.notices]:
            say(line, stderr=True)
        confirm("This cannot be undone. Erase?", "Nothing was erased.")
    print_result(run_here(OPERATIONS["erase"], target | {"dry_run": dry_run}), as_json)
