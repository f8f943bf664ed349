"""The agents that set-up knows: where each keeps its settings, and what Reverie's entries in them look like."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reverie.config.sections import HooksSettings
from reverie.interfaces.hooks.requests import PYTHON

SERVER = "reverie"
COMMAND = [*PYTHON, "reverie"]

_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    server: tuple[str, dict[str, Any]] | None = None  # The table of MCP servers, and Reverie's entry in it.
    hooks: dict[str, dict[str, Any]] | None = None  # The handler for each event.
    flat_hooks: bool = False  # Cursor lists handlers directly, where the others put them in groups.
    trailing_commas: bool = False


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    traces: list[Path]  # It is installed if any of these exists.
    files: list[SettingsFile]
    advice: str = ""

    def is_installed(self) -> bool:
        return any(map(os.path.exists, self.traces))


def known_agents(home: Path, settings: HooksSettings) -> list[Agent]:
    """Every command names the home, because an agent started from a desktop does not have the shell's variables."""

    def hooks(agent: str, events: list[str], prompt_event: str = "", unit: int = 1) -> dict[str, dict[str, Any]]:
        return {
            event: {"type": "command", "command": _hook_command(agent, event, home), "timeout": _TIMEOUT_SECONDS * unit}
            for event in ([*events, prompt_event] if prompt_event and settings.recall_on_prompt else events)
        }

    variables = {"REVERIE_HOME": str(home)}
    server = {"command": COMMAND[0], "args": [*COMMAND[1:], "mcp"], "env": variables}
    claude = _folder("CLAUDE_CONFIG_DIR", "~/.claude")
    claude_state = _folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json"
    codex = _folder("CODEX_HOME", "~/.codex")
    gemini = _folder("GEMINI_CLI_HOME", "~") / ".gemini"
    cursor = _folder("CURSOR_CONFIG_DIR", "~/.cursor")
    opencode = _folder("XDG_CONFIG_HOME", "~/.config") / "opencode"
    opencode_files = [opencode / "opencode.jsonc", opencode / "opencode.json"]
    return [
        Agent(
            "claude-code",
            "Claude Code",
            [claude, claude_state],
            [
                SettingsFile(claude_state, server=("mcpServers", server)),
                SettingsFile(
                    claude / "settings.json",
                    hooks=hooks("claude-code", ["SessionStart", "Stop", "SessionEnd"], "UserPromptSubmit"),
                ),
            ],
        ),
        Agent(
            "codex",
            "Codex",
            [codex],
            [
                SettingsFile(codex / "config.toml", ("mcp_servers", server | {"env_vars": ["REVERIE_DATABASE_URL"]})),
                SettingsFile(codex / "hooks.json", hooks=hooks("codex", ["SessionStart", "Stop"], "UserPromptSubmit")),
            ],
            advice="Codex skips new hooks until you trust them: type /hooks in Codex.",
        ),
        Agent(
            "gemini-cli",
            "Gemini CLI",
            [gemini],
            [
                SettingsFile(
                    gemini / "settings.json",
                    ("mcpServers", server),
                    hooks("gemini-cli", ["SessionStart", "AfterAgent"], "BeforeAgent", unit=1000),
                )
            ],
        ),
        Agent(
            "opencode",
            "OpenCode",
            [opencode, _folder("XDG_DATA_HOME", "~/.local/share") / "opencode"],
            [
                SettingsFile(
                    next(filter(os.path.exists, opencode_files), opencode_files[-1]),
                    ("mcp", {"type": "local", "command": [*COMMAND, "mcp"], "environment": variables}),
                    trailing_commas=True,
                )
            ],
        ),
        Agent(
            "cursor",
            "Cursor",
            [cursor],
            [
                SettingsFile(cursor / "mcp.json", ("mcpServers", server), trailing_commas=True),
                SettingsFile(cursor / "hooks.json", hooks=hooks("cursor", ["sessionStart", "stop"]), flat_hooks=True),
            ],
        ),
    ]


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or usual).expanduser().absolute()


def _hook_command(agent: str, event: str, home: Path) -> str:
    words = [*COMMAND, "hook", agent, event, "--home", str(home)]
    if sys.platform == "win32":
        words = [word.replace("\\", "/") for word in words]  # Git Bash eats backslashes.
        command = " ".join(word if re.fullmatch(r"[\w/:.-]+", word) else f'"{word}"' for word in words)
        # Agents other than Claude Code use PowerShell, which takes a quoted program for mere text unless `&` leads.
        return f"& {command}" if command.startswith('"') and agent != "claude-code" else command
    # Gemini CLI would take the shell's "not found", once Reverie is uninstalled, as a refusal of the turn.
    return f"{shlex.join(words)} || true" if agent == "gemini-cli" else shlex.join(words)
