"""What set-up changes: entries in an agent's settings files, and files that are Reverie's alone."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reverie.interfaces.hooks.requests import PYTHON
from reverie.interfaces.mcp.handshake import default_listings

SERVER = "reverie"
COMMAND = [*PYTHON, "reverie"]
TOOLS: list[str] = [tool["name"] for tool in default_listings()["tools"]]
APPROVE = f"approve the tools {', '.join(TOOLS)}"


@dataclass(frozen=True)
class Approvals:
    """Entries of a list or a table, each of which lets one tool run without a question."""

    keys: tuple[str, ...]
    entries: dict[str, Any]  # By the agent's name for the tool. A list takes only the values.
    in_table: bool = False
    only_if_present: bool = False  # The list or table is not created.
    unless_in: Sequence[tuple[str, ...]] = ()  # A tool in one of these lists has the person's own ruling.


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    server: tuple[str, dict[str, Any]] | None = None  # The table of MCP servers, and Reverie's entry in it.
    hooks: dict[str, dict[str, Any]] | None = None  # The handler for each event.
    approvals: Sequence[Approvals] = ()
    flat_hooks: bool = False  # Handlers are listed directly, and not in groups.
    trailing_commas: bool = False


@dataclass(frozen=True)
class OwnFile:
    path: Path
    text: str
    adding: str  # What writing it does, and what deleting it does, as set-up shows them.
    removing: str


@dataclass(frozen=True)
class Agent:
    name: str
    traces: list[Path]  # It is installed if any of these exists.
    files: list[SettingsFile | OwnFile]
    advice: str = ""

    def is_installed(self) -> bool:
        return any(map(os.path.exists, self.traces))
