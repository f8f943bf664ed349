"""The settings with which an agent ignores hooks or a server that are wired correctly."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from reverie.interfaces.setup.json_text import JsonText
from reverie.interfaces.setup.settings_file import Wiring
from reverie.interfaces.setup.targets import SERVER, Agent, SettingsFile
from reverie.projects.locations import location_of

# The person's file in the agent's folder, then the project's files. A later one overrides an earlier one.
_LAYERS = {
    "claude-code": ("settings.json", ".claude/settings.json", ".claude/settings.local.json"),
    "codex": ("config.toml", ".codex/config.toml"),
    "gemini-cli": ("settings.json", ".gemini/settings.json"),
    "copilot-cli": ("settings.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"),
}
# A setting, and the value that turns Reverie off. A list does so by holding that value.
_SWITCHES: dict[str, dict[str, object]] = {
    "claude-code": {"disableAllHooks": True, "permissions.deny": f"mcp__{SERVER}"},
    "codex": {"features.hooks": False, "features.codex_hooks": False},
    "gemini-cli": {"hooksConfig.enabled": False, "mcp.excluded": SERVER},
    "copilot-cli": {"disableAllHooks": True, "disabledMcpServers": SERVER},
}


def switched_off(agent: Agent) -> Iterator[str]:
    """Each setting that turns a part of Reverie off in the working folder, with its file."""
    if agent.name not in _LAYERS:
        return
    own, *of_project = _LAYERS[agent.name]
    folders = dict.fromkeys([Path(location_of(str(Path.cwd())).root), Path.cwd()])
    paths = [agent.traces[0] / own, *(folder / name for folder in folders for name in of_project)]
    layers = [(path, _settings_in(path)) for path in reversed(paths)]
    for name, off in _SWITCHES[agent.name].items():
        for path, settings in layers:
            value = _setting(settings, name)
            if value is off or (isinstance(value, list) and off in value):
                yield f"`{name}` in {path}"
            if isinstance(value, bool):
                break


def hooks_that_codex_skips(agent: Agent) -> Iterator[str]:
    """The events of Reverie's hooks that the person has not trusted. Codex notes a hook by its file and its place."""
    states = _setting(_settings_in(agent.traces[0] / "config.toml"), "hooks.state")
    states = states if isinstance(states, dict) else {}
    trusted = [
        hook
        for hook, state in states.items()
        if _setting(state, "trusted_hash") and _setting(state, "enabled") is not False
    ]
    file = next(file for file in agent.files if isinstance(file, SettingsFile) and file.hooks)
    for event in file.hooks or ():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", event).lower()
        places = tuple(f"hooks.json:{name}:{keys[2]}:{keys[-1]}" for keys in Wiring(file, None).hook_places(event))
        if not any(hook.endswith(places) for hook in trusted):
            yield event


def _settings_in(path: Path) -> Any:
    with suppress(OSError, ValueError, RecursionError):
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text) if path.suffix == ".toml" else JsonText(text, trailing_commas=True).value
    return {}


def _setting(settings: Any, name: str) -> Any:
    for key in name.split("."):
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings
