"""Writing a project's rules into an instruction file."""

import os
from pathlib import Path

from reverie.errors import ReverieError
from reverie.export.rules import rules_text, update_file
from reverie.operations.context import Context
from reverie.operations.dispatcher import run_operation
from reverie.operations.registry import OPERATIONS
from reverie.operations.working_copy import working_checkout
from reverie.projects.catalog import PERSONAL

_DEFAULT_NAME = "AGENTS.md"
_ROOM_FOR_ALL = 100_000


def export_rules(context: Context, path: str, project: str | None) -> tuple[Path, list[str]]:
    """Returns the file and any notices. The rules come from the briefing, so a shared project's are its server's."""
    with context.store.read() as connection:
        within = [found.name for found in context.readable(connection, project) if found.name != PERSONAL]
    if project == PERSONAL:
        raise ReverieError("invalid_argument", f"The project {PERSONAL!r} is never written into a repository.")
    if len(within) != 1 and not (project and context.link()):
        raise ReverieError("invalid_argument", "Name the `project` whose rules to write, or run this in its folder.")
    # A key that no sentence has keeps the briefing from leaving out what the file says already.
    arguments = {"project": project or within[0], "max_tokens": _ROOM_FOR_ALL, "already_said": [-1]}
    briefing = run_operation(OPERATIONS["briefing"], context, arguments)
    if briefing.notices:
        raise ReverieError("not_found" if not within else "server_unreachable", " ".join(briefing.notices))
    body = rules_text([line for line in briefing.lines if line.project != PERSONAL])
    checkout = working_checkout(context, project)
    target = checkout.root if checkout and path == "." else Path(os.path.expanduser(path)).absolute()
    target = target / _DEFAULT_NAME if target.is_dir() else target
    update_file(target, body)
    return target, [] if body else ["The user has stated no rule or decision yet, so the block is empty."]
