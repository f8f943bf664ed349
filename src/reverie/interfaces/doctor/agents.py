"""Whether each agent is connected."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from reverie.config import Config
from reverie.errors import ReverieError
from reverie.interfaces.doctor.checks import Check, checked
from reverie.interfaces.doctor.servers import Launch, Started, launch_of, start
from reverie.interfaces.doctor.switches import hooks_that_codex_skips, switched_off
from reverie.interfaces.setup.agents import known_agents
from reverie.interfaces.setup.changes import change_settings
from reverie.interfaces.setup.settings_file import Wiring
from reverie.interfaces.setup.targets import Agent, SettingsFile

Start = Callable[[Launch], Started]


def agent_checks(home: Path, config: Config, *, store_works: bool) -> list[Check]:
    """A server is started only on a store that works, since it would start an empty one in place of a lost one."""
    start_once = cache(start) if store_works else None  # Several agents start the same server alike.
    return [_check(home, agent, start_once) for agent in known_agents(home, config)]


def _check(home: Path, agent: Agent, start_server: Start | None) -> Check:
    if not agent.is_installed():
        return Check(agent.name, True, "Not installed.")
    changes, problems = change_settings(home, [agent], dry_run=True)
    if problems:
        detail = " ".join(f"{problem.path} cannot be used: {problem.reason}." for problem in problems)
        return Check(agent.name, False, detail, "Correct the file, and run `reverie setup`.")
    switches = list(switched_off(agent))
    if changes:
        needed = "; ".join(f"{', '.join(change.changes)} in {change.path}" for change in changes)
        detail = f"Not connected, or out of date. Set-up would {needed}."
        also = f" It is also turned off by {' and '.join(switches)}." if switches else ""
        return Check(agent.name, False, detail + also, "Run `reverie setup`.")
    file = next(file for file in agent.files if isinstance(file, SettingsFile) and file.server)
    entry = Wiring(file, None).server_entry()
    if entry.get("enabled") is False or entry.get("disabled") is True:
        switches.append(f"its server's entry in {file.path}")
    if switches:
        return Check(agent.name, False, f"Turned off by {' and '.join(switches)}.", "Remove that setting.")
    check = checked(agent.name, lambda: _connection(agent, entry, start_server))
    if check.ok and agent.name == "codex" and (skipped := list(hooks_that_codex_skips(agent))):
        detail = f"Codex skips these hooks until you trust them: {', '.join(skipped)}."
        return Check(agent.name, False, detail, "Start Codex and trust them, or type /hooks there.")
    return check


def _connection(agent: Agent, entry: dict[str, Any], start_server: Start | None) -> str:
    if start_server is None or "command" not in entry:
        return "Connected."
    try:
        launch = launch_of(agent.name, entry)
    except (TypeError, AttributeError) as error:
        raise ReverieError("server_failed", "Its MCP server's entry is malformed.") from error
    started = start_server(launch)
    return f"Connected. Its server listed {len(started.tools)} tools in {started.seconds:.1f} s, and read the store."
