import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path

import click
from msgspec import Struct

from reverie.config import CONFIG_FILE, Config, load_config
from reverie.errors import ReverieError
from reverie.home import default_home
from reverie.interfaces.cli.generated import json_option, print_result
from reverie.interfaces.cli.terminal import confirm, counted, notify, progress_bar, say
from reverie.interfaces.cli.views import show, view
from reverie.interfaces.hooks.follow_up import cancel_follow_up
from reverie.interfaces.setup.agents import known_agents
from reverie.interfaces.setup.changes import FileChange, FileProblem, change_settings
from reverie.interfaces.setup.digestion import CHOICES, check_choice, set_up_digestion
from reverie.interfaces.setup.targets import Agent
from reverie.operations.facade import Memory
from reverie.operations.memory.imports import Imported

_DIGESTED_AT_ONCE = 50


class SetUp(Struct):
    agents: list[str]
    changes: list[FileChange]
    problems: list[FileProblem]
    imported: Imported | None
    notices: list[str]
    dry_run: bool


@click.command
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--remove", is_flag=True, help="Disconnect the agents. The memory is kept.")
@click.option("--dry-run", is_flag=True, help="Only show what would be done.")
@click.option("--agent", multiple=True, help="Connect only this agent, found or not.")
@click.option(
    "--digest-with",
    type=click.Choice(CHOICES),
    help="Who writes the notes: each session's own agent, one agent, or no model.",
)
@json_option
def setup(yes: bool, remove: bool, dry_run: bool, agent: Sequence[str], digest_with: str | None, as_json: bool) -> None:
    """Connect Claude Code, Codex, Gemini CLI, OpenCode, Copilot CLI and Cursor, and import their history."""
    home = Path(default_home())
    agents = _chosen(known_agents(home, Config() if remove else load_config(home)), agent)
    check_choice(digest_with)
    result = _set_up(home, agents, remove, dry_run=dry_run or not yes)
    asks = not (dry_run or yes) and bool(result.changes or (result.imported and result.imported.projects))
    if asks:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            show(result)
        confirm("Go ahead?", "Nothing was changed.")
        result = _set_up(home, agents, remove, dry_run=False)
    if digest_with or not remove:
        coming = result.imported.sessions if dry_run and result.imported else 0
        result.notices += set_up_digestion(home, digest_with, may_ask=not yes, dry_run=dry_run, coming=coming)
    if asks and not as_json:
        _report_briefly(result)
    else:
        print_result(result, as_json)


def _chosen(agents: list[Agent], names: Sequence[str]) -> list[Agent]:
    known = [agent.name for agent in agents]
    if unknown := set(names) - set(known):
        raise ReverieError("invalid_argument", f"There is no agent {min(unknown)!r}. Try: {', '.join(known)}.")
    return [agent for agent in agents if agent.name in names or (not names and agent.is_installed())]


def _set_up(home: Path, agents: list[Agent], remove: bool, *, dry_run: bool) -> SetUp:
    imported = None
    if not remove:  # First, so that no agent is connected to a store that does not open.
        with Memory(home) as memory, progress_bar("import") as progress:
            imported = memory.acting_for(memory.context.caller, progress).import_history(dry_run=dry_run)
            if imported.messages and not dry_run:
                _digest_latest(memory)
    changes, problems = change_settings(home, agents, remove=remove, dry_run=dry_run)
    if remove and not dry_run:
        cancel_follow_up(str(home))
    changed = {change.agent for change in changes}
    notices = [] if agents else ["No agent was found. Start one once, or name it with --agent."]
    if remove:
        notices.append(f"The memory itself stays in {home}.")
    elif dry_run:
        notices.append(f"To keep a project out, list it under [import] exclude_projects in {home / CONFIG_FILE}.")
    elif changed:
        notices += [
            "Restart the agents that are running.",
            *(a.advice for a in agents if a.advice and a.name in changed),
        ]
        if os.environ.get("REVERIE_DATABASE_URL"):
            notices.append(
                "REVERIE_DATABASE_URL may hold a password, so it is not saved. Start the agents with it set."
            )
    return SetUp([agent.name for agent in agents], changes, problems, imported, notices, dry_run)


def _digest_latest(memory: Memory) -> None:
    """Digest the latest sessions now, so that the very first briefing knows what was decided."""
    with suppress(ReverieError):  # The hooks' passes digest the rest, try these again, and log what goes wrong.
        memory.end_turn([session.id for session in memory.list_sessions(limit=_DIGESTED_AT_ONCE).sessions])


@view.register
def _report(result: SetUp) -> None:
    if result.agents:
        say(f"Agents: {', '.join(result.agents)}")
    say(("Will change:" if result.dry_run else "Changed:") if result.changes else "No settings to change.", "bold")
    for change in result.changes:
        say(f"  {_from_home(change.path)}: {', '.join(change.changes)}")
    _report_the_rest(result)


def _report_briefly(result: SetUp) -> None:
    """Leave out the list of changes, since the person has just read it in the plan."""
    if result.changes:
        say(f"Changed {counted(len(result.changes), 'file')}.", "bold")
    _report_the_rest(result)
    notify(result.notices)


def _report_the_rest(result: SetUp) -> None:
    notify(f"Left alone: {problem.path}: {problem.reason}" for problem in result.problems)
    if result.imported:
        show(result.imported)


def _from_home(path: str) -> str:
    return str("~" / Path(path).relative_to(Path.home())) if Path(path).is_relative_to(Path.home()) else path
