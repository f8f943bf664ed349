import json
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

import click

from reverie.errors import ReverieError
from reverie.interfaces.cli.generated import json_option
from reverie.interfaces.working_folder import caller_in
from reverie.operations.facade import Memory
from reverie.projects.catalog import find_project
from reverie.projects.checkouts import checkout_of

if TYPE_CHECKING:
    from reverie.interfaces.http.server import Running

USUAL_PORT = 7412  # Open tabs and bookmarks outlive the command only if it comes back on the same port.


@click.command
@click.option("--port", type=click.IntRange(0, 65535), help=f"By default {USUAL_PORT}, or a free one if that is taken.")
@click.option("--browser/--no-browser", default=True, help="Open the browser, or only print the link.")
@json_option
def ui(port: int | None, browser: bool, as_json: bool) -> None:
    """See, question and correct your memory in a browser."""
    from reverie.interfaces.http.sign_in import invite

    with Memory() as memory, ExitStack() as stack, suppress(KeyboardInterrupt):
        place = _project_and_branch(memory)  # This also migrates, or fails, before the browser opens.
        url, token = _serve(stack, memory, port)
        invitation, purpose = invite(url, token, *place), f"Reverie is at {url} until Ctrl+C. To sign in"
        if browser:  # Some browsers' commands return only when their window closes.
            Thread(target=webbrowser.open, args=(invitation.link,), daemon=True).start()
        while True:
            line = json.dumps({"url": url, "link": invitation.link}) if as_json else f"{purpose}: {invitation.link}"
            print(line, flush=True)
            while not invitation.used.wait(0.5):  # On Windows, Ctrl+C does not end a wait.
                pass
            invitation, purpose = invite(url, token, *place), "Signed in. For another browser"


def _serve(stack: ExitStack, memory: Memory, port: int | None) -> "Running":
    from reverie.interfaces.http.server import running

    if port is None:
        with suppress(ReverieError):
            return stack.enter_context(running(memory, USUAL_PORT))
    return stack.enter_context(running(memory, port or 0))


def _project_and_branch(memory: Memory) -> tuple[str | None, str | None]:
    """The working folder's project and branch, if it has a project."""
    here = memory.acting_for(caller_in(is_person=True)).context
    with here.store.read() as connection:
        project = find_project(connection, here.default_target())
    if project is None:
        return None, None
    checkout = checkout_of(Path.cwd())
    return project.name, checkout.branch() if checkout else None
