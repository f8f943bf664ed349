"""The caller behind an interface that has a working folder."""

import os
from dataclasses import replace

from reverie.errors import ReverieError
from reverie.ingest.router import masked_location
from reverie.operations.caller import Caller

# Each agent sets one of these for the commands that it runs.
_AGENT_VARIABLES = (
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_CI",
    "GEMINI_CLI",
    "OPENCODE",
    "CURSOR_AGENT",
    "COPILOT_CLI",
)


def at_terminal(caller: Caller) -> Caller:
    """A command that an agent runs does not speak for the person, though it runs under their account."""
    is_agent = any(os.environ.get(name) for name in _AGENT_VARIABLES)
    return replace(caller, name="agent", is_person=False) if is_agent else caller


def caller_in(folder: str | None = None, *, name: str = "owner", is_person: bool) -> Caller:
    try:
        location = masked_location(folder or os.getcwd())
    except FileNotFoundError as error:
        raise ReverieError("not_found", "The working folder no longer exists.") from error
    return Caller(name, is_owner=True, location=location, roams=is_person, is_person=is_person)
