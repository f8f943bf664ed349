import getpass
import sys
from typing import Annotated

import typer

from reverie.interfaces.cli.generated import AsJson, print_result, run_here
from reverie.interfaces.cli.terminal import confirm, console
from reverie.interfaces.cli.views.erasure import summary
from reverie.operations.registry import OPERATIONS


def erase(
    session: Annotated[str | None, typer.Option(help="A session's whole id.")] = None,
    node: Annotated[str | None, typer.Option(help="A node's id.")] = None,
    text: Annotated[
        str | None, typer.Option(help="Words to take out. `-` reads them from stdin, out of shell history.")
    ] = None,
    import_id: Annotated[str | None, typer.Option("--import", "--import-id", help="From `reverie imports`.")] = None,
    project: Annotated[
        str | None, typer.Option("--project", "-p", help="Alone, the project to erase. Else where to look.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase one session, node, text, import or project, for good."""
    if text == "-":
        text = getpass.getpass("Text to erase: ") if sys.stdin.isatty() else sys.stdin.read()
    target = {"session": session, "node": node, "text": text, "import_id": import_id, "project": project}
    if not (yes or dry_run):
        preview = run_here(OPERATIONS["erase"], target | {"dry_run": True})
        for line in summary(preview):
            console(stderr=True).print(line, soft_wrap=True)
        confirm("This cannot be undone. Erase?", "Nothing was erased.")
    print_result(run_here(OPERATIONS["erase"], target | {"dry_run": dry_run}), as_json)


COMMANDS = {"erase": erase}
