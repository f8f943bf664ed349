"""The agents that set-up knows: where each keeps its settings, and what Reverie's entries in them look like.

Every command names the home, because an agent that is started from a desktop does not have the shell's variables.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from reverie.config import Config
from reverie.interfaces.hooks.entry import APPROVE_TOOL, BRIEF_ON_PROMPT, NO_RECALL
from reverie.interfaces.setup.targets import APPROVE, COMMAND, SERVER, TOOLS, Agent, Approvals, OwnFile, SettingsFile
from reverie.interfaces.setup.variables import forwarded_variables, key_variables, saved_variables

_TIMEOUT_SECONDS = 10


def known_agents(home: Path, config: Config) -> list[Agent]:
    return [agent(home, config) for agent in (_claude_code, _codex, _gemini_cli, _opencode, _copilot_cli, _cursor)]


def _claude_code(home: Path, config: Config) -> Agent:
    folder = _folder("CLAUDE_CONFIG_DIR", "~/.claude")
    state = _folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json"
    # Without `alwaysLoad`, the first request does not wait for the tools, and the model has to search for them.
    server = _server(home) | {"alwaysLoad": True}
    events = ["SessionStart", "Stop", "SessionEnd", *_prompt_event(config, "UserPromptSubmit")]
    approvals = Approvals(
        ("permissions", "allow"),
        _named(f"mcp__{SERVER}__{{}}"),
        unless_in=[("permissions", "ask"), ("permissions", "deny")],
    )
    hooks = _hooks("claude-code", events, home)
    hooks |= _command_hooks("claude-code", ["PostToolUse", "PostToolUseFailure"], "Bash", home, config)
    settings = SettingsFile(folder / "settings.json", hooks=hooks, approvals=[approvals])
    return Agent("claude-code", [folder, state], [SettingsFile(state, ("mcpServers", server)), settings])


def _codex(home: Path, config: Config) -> Agent:
    folder = _folder("CODEX_HOME", "~/.codex")
    server = _server(home) | {
        "env_vars": forwarded_variables(config),  # Codex passes on only the variables that are named.
        "tools": {tool: {"approval_mode": "approve"} for tool in TOOLS},
    }
    events = ["SessionStart", "Stop", *_prompt_event(config, "UserPromptSubmit")]
    hooks = _hooks("codex", events, home) | _command_hooks("codex", ["PostToolUse"], "Bash", home, config)
    return Agent(
        "codex",
        [folder],
        [
            SettingsFile(folder / "config.toml", ("mcp_servers", server)),
            SettingsFile(folder / "hooks.json", hooks=hooks),
        ],
        advice="Codex skips new hooks until you trust them: type /hooks in Codex.",
    )


def _gemini_cli(home: Path, config: Config) -> Agent:
    folder = _folder("GEMINI_CLI_HOME", "~") / ".gemini"
    server = _server(home)
    server["env"] |= {name: f"${name}" for name in key_variables(config)}  # It withholds what looks like a secret.
    options = {
        "SessionStart": [BRIEF_ON_PROMPT],
        "BeforeAgent": [BRIEF_ON_PROMPT] if config.hooks.recall_on_prompt else [BRIEF_ON_PROMPT, NO_RECALL],
        "AfterAgent": [],
    }
    hooks = {event: _handler("gemini-cli", event, home, words) for event, words in options.items()}
    hooks |= _command_hooks("gemini-cli", ["AfterTool"], "run_shell_command", home, config)
    hooks = {event: handler | {"timeout": _TIMEOUT_SECONDS * 1000} for event, handler in hooks.items()}
    # The priority is low, so that any rule of the person's own wins.
    rules = (f'\n[[rule]]\nmcpName = "{SERVER}"\ntoolName = "{t}"\ndecision = "allow"\npriority = 0\n' for t in TOOLS)
    policy = OwnFile(folder / "policies/reverie.toml", "".join(rules), APPROVE, "remove the approvals")
    settings = SettingsFile(folder / "settings.json", ("mcpServers", server), hooks)
    return Agent("gemini-cli", [folder], [settings, policy])


def _opencode(home: Path, _config: Config) -> Agent:
    folder = _folder("XDG_CONFIG_HOME", "~/.config") / "opencode"
    paths = [folder / "opencode.jsonc", folder / "opencode.json"]
    server = {"type": "local", "command": [*COMMAND, "mcp"], "environment": saved_variables(home)}
    # OpenCode asks only where the person has written rules: a table in version 1, and a list in version 2.
    names = list(_named(f"{SERVER}_{{}}"))
    rules = {name: {"action": name, "resource": "*", "effect": "allow"} for name in names}
    approvals = [
        Approvals(("permission",), dict.fromkeys(names, "allow"), in_table=True, only_if_present=True),
        Approvals(("permissions",), rules, only_if_present=True),
    ]
    plugin = files(__package__).joinpath("opencode_plugin.js").read_text(encoding="utf-8")
    plugin = plugin.replace("__COMMAND__", json.dumps(COMMAND)).replace("__HOME__", json.dumps(str(home)))
    path = next(filter(os.path.exists, paths), paths[-1])
    return Agent(
        "opencode",
        [folder, _folder("XDG_DATA_HOME", "~/.local/share") / "opencode"],
        [
            SettingsFile(path, ("mcp", server), approvals=approvals, trailing_commas=True),
            OwnFile(folder / "plugins/reverie.js", plugin, "write the plugin", "remove the plugin"),
        ],
    )


def _copilot_cli(home: Path, config: Config) -> Agent:
    folder = _folder("COPILOT_HOME", "~/.copilot")
    options: dict[str, list[str]] = {
        "sessionStart": [],
        "agentStop": [],
        "permissionRequest": [f"{APPROVE_TOOL}{SERVER}/{tool}" for tool in TOOLS],
        "preCompact": [],
        "userPromptSubmitted": [] if config.hooks.recall_on_prompt else [NO_RECALL],
    }
    hooks = {
        event: _handler("copilot-cli", event, home, words) | {"timeoutSec": _TIMEOUT_SECONDS}
        for event, words in options.items()
    }
    hooks["permissionRequest"]["matcher"] = f"{SERVER}/({'|'.join(TOOLS)})"
    return Agent(
        "copilot-cli",
        [folder],
        [
            SettingsFile(folder / "mcp-config.json", ("mcpServers", {"type": "local", **_server(home)})),
            SettingsFile(folder / "hooks/reverie.json", hooks=hooks, flat_hooks=True),
        ],
    )


def _cursor(home: Path, _config: Config) -> Agent:
    folder = _folder("CURSOR_CONFIG_DIR", "~/.cursor")
    # A new list in permissions.json would replace the one that the person keeps in the editor.
    in_editor = Approvals(("mcpAllowlist",), _named(f"{SERVER}:{{}}"), only_if_present=True)
    in_terminal = Approvals(
        ("permissions", "allow"),
        _named(f"Mcp({SERVER}:{{}})"),
        only_if_present=True,
        unless_in=[("permissions", "deny")],
    )
    return Agent(
        "cursor",
        [folder],
        [
            SettingsFile(folder / "mcp.json", ("mcpServers", _server(home)), trailing_commas=True),
            SettingsFile(
                folder / "hooks.json", hooks=_hooks("cursor", ["sessionStart", "stop"], home), flat_hooks=True
            ),
            SettingsFile(folder / "permissions.json", approvals=[in_editor], trailing_commas=True),
            SettingsFile(folder / "cli-config.json", approvals=[in_terminal]),
        ],
    )


def _folder(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or usual).expanduser().absolute()


def _named(pattern: str) -> dict[str, str]:
    return {pattern.format(tool): pattern.format(tool) for tool in TOOLS}


def _server(home: Path) -> dict[str, Any]:
    return {"command": COMMAND[0], "args": [*COMMAND[1:], "mcp"], "env": saved_variables(home)}


def _prompt_event(config: Config, event: str) -> list[str]:
    return [event] if config.hooks.recall_on_prompt else []


def _hooks(agent: str, events: list[str], home: Path) -> dict[str, dict[str, Any]]:
    return {event: _handler(agent, event, home) | {"timeout": _TIMEOUT_SECONDS} for event in events}


def _command_hooks(agent: str, events: list[str], tool: str, home: Path, config: Config) -> dict[str, dict[str, Any]]:
    """The hooks that run after a shell command, if the config asks for them."""
    hooks = _hooks(agent, events if config.hooks.recall_on_error else [], home)
    return {event: handler | {"matcher": tool} for event, handler in hooks.items()}


def _handler(agent: str, event: str, home: Path, options: Sequence[str] = ()) -> dict[str, Any]:
    return {"type": "command", "command": _hook_command(agent, event, home, options)}


def _hook_command(agent: str, event: str, home: Path, options: Sequence[str] = ()) -> str:
    words = [*COMMAND, "hook", agent, event, "--home", str(home), *options]
    if sys.platform == "win32":
        words = [word.replace("\\", "/") for word in words]  # Git Bash eats backslashes.
        command = " ".join(word if re.fullmatch(r"[\w/:.-]+", word) else f'"{word}"' for word in words)
        # Agents other than Claude Code use PowerShell, which takes a quoted program for mere text unless `&` leads.
        return f"& {command}" if command.startswith('"') and agent != "claude-code" else command
    # Gemini CLI would take the shell's "not found", once Reverie is uninstalled, as a refusal of the turn.
    return f"{shlex.join(words)} || true" if agent == "gemini-cli" else shlex.join(words)
