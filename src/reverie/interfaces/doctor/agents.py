"""Whether each agent is connected."""

from pathlib import Path

from reverie.config import Config
from reverie.interfaces.doctor.checks import Check
from reverie.interfaces.setup.agents import Agent, known_agents
from reverie.interfaces.setup.changes import change_settings


def agent_checks(home: Path, config: Config) -> list[Check]:
    return [_wiring(home, agent) for agent in known_agents(home, config.hooks)]


def _wiring(home: Path, agent: Agent) -> Check:
    if not agent.is_installed():
        return Check(agent.name, True, "Not installed.")
    changes, problems = change_settings(home, [agent], dry_run=True)
    if problems:
        detail = " ".join(f"{problem.path} cannot be used: {problem.reason}." for problem in problems)
        return Check(agent.name, False, detail, "Correct the file, and run `reverie setup`.")
    if changes:
        needed = "; ".join(f"{', '.join(change.changes)} in {change.path}" for change in changes)
        return Check(
            agent.name, False, f"Not connected, or out of date. Set-up would {needed}.", "Run `reverie setup`."
        )
    return Check(agent.name, True, f"Connected. {agent.advice}".strip())
