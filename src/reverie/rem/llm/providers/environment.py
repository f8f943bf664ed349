"""The agents' programs, and where the person's own environment finds them."""

import shutil

from reverie.config.environment import own_environment

# The agents that can digest, by the source of their sessions.
COMMANDS = {"claude-code": "claude", "codex": "codex", "gemini-cli": "gemini", "opencode": "opencode"}


def own_program(command: str) -> str | None:
    """A project may put a program of its own first on the `PATH`."""
    return shutil.which(command, path=own_environment().get("PATH"))
