import getpass
import sys
from collections.abc import Sequence

import click

from reverie.interfaces.cli.generated import json_option, print_result, run_here
from reverie.operations.registry import OPERATIONS


@click.command
@click.argument("url")
@click.option(
    "--token", envvar="REVERIE_TOKEN", show_envvar=True, help="Without it you are asked, out of shell history."
)
@click.option("--project", "-p", multiple=True, help="A project to share; `.` is this folder's.")
@click.option("--all", "all_projects", is_flag=True, help="Share every project but `personal`, later ones too.")
@click.option("--allow-http", is_flag=True, help="Allow plain HTTP to another machine.")
@json_option
def join(
    url: str, token: str | None, project: Sequence[str], all_projects: bool, allow_http: bool, as_json: bool
) -> None:
    """Work against a team's server, and send it the history of the chosen projects. Run it again to add more."""
    if token is None:
        token = getpass.getpass("Token (empty keeps the present one): ") if sys.stdin.isatty() else sys.stdin.readline()
    chosen = {"projects": project or None, "all_projects": all_projects}
    arguments = {"url": url, "token": token.strip() or None, "allow_http": allow_http, **chosen}
    print_result(run_here(OPERATIONS["join_team"], arguments), as_json)
