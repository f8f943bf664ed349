"""The agents under test: their packages, and how each is started and pointed at the scripted model."""

import json
import os
import platform
import subprocess
from dataclasses import dataclass, field
from functools import cache

from filelock import FileLock

from tests.support.postgres import lasting_cache

KEY = "made-up"

_PLATFORM = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


@dataclass(frozen=True)
class Program:
    agent: str  # Set-up's name for it, which is also the source of its sessions.
    command: str
    package: str
    version: str
    path: str  # Under node_modules.
    headless: list[str]  # The prompt follows.
    resume: list[str]
    variables: dict[str, str] = field(default_factory=dict)  # {url} stands for the model's address, here and below.
    files: dict[str, str] = field(default_factory=dict)


_CLAUDE_STATE = {
    "hasCompletedOnboarding": True,
    "customApiKeyResponses": {"approved": [KEY], "rejected": []},
    "projects": {"{folder}": {"hasTrustDialogAccepted": True}},
}
_CODEX_CONFIG = """\
# A comment that must survive.
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[projects."{folder}"]
trust_level = "trusted"

[features]
plugins = false
apps = false
daemon_auto_start = false
daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_MODEL_KEY"
wire_api = "responses"
"""
_GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
_OPENCODE_CONFIG = {
    "$schema": "https://opencode.ai/config.json",
    "autoupdate": False,
    "share": "disabled",
    "model": "scripted/model",
    "enabled_providers": ["scripted"],
    "provider": {
        "scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "{url}/v1", "apiKey": KEY},
            "models": {"model": {"limit": {"context": 200_000, "output": 8000}}},
        }
    },
}
_OPENCODE_FILES = {".config/opencode/opencode.json": json.dumps(_OPENCODE_CONFIG, indent=2)}
_OPENCODE_VARIABLES = {
    f"OPENCODE_DISABLE_{name}": "1"
    for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")
} | {"npm_config_offline": "true"}

PROGRAMS = {
    "claude-code": Program(
        "claude-code",
        "claude",
        "@anthropic-ai/claude-code",
        "2.1.358",
        f"@anthropic-ai/claude-code-{_PLATFORM}/claude",
        headless=["-p"],
        resume=["-c", "-p"],
        variables={
            "ANTHROPIC_BASE_URL": "{url}",
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        },
        files={".claude/settings.json": '{"theme": "dark"}\n', ".claude.json": json.dumps(_CLAUDE_STATE, indent=2)},
    ),
    "codex": Program(
        "codex",
        "codex",
        "@openai/codex",
        "0.177.4",
        ".bin/codex",
        headless=["exec"],
        resume=["exec", "resume", "--last"],
        variables={"SCRIPTED_MODEL_KEY": KEY},
        files={".codex/config.toml": _CODEX_CONFIG},
    ),
    "gemini-cli": Program(
        "gemini-cli",
        "gemini",
        "@google/gemini-cli",
        "0.72.0",
        ".bin/gemini",
        headless=["-p"],
        resume=["-r", "latest", "-p"],
        variables={"GOOGLE_GEMINI_BASE_URL": "{url}", "GEMINI_API_KEY": KEY},
        files={
            ".gemini/settings.json": json.dumps(_GEMINI_SETTINGS, indent=2),
            ".gemini/trustedFolders.json": '{"{folder}": "TRUST_FOLDER"}',
        },
    ),
    "opencode": Program(
        "opencode",
        "opencode",
        "opencode-ai",
        "1.19.5",
        f"opencode-{_PLATFORM}/bin/opencode",
        headless=["run"],
        resume=["run", "-c"],
        variables=_OPENCODE_VARIABLES,
        files=_OPENCODE_FILES,
    ),
    "opencode-2": Program(
        "opencode",
        "opencode",
        "@opencode/cli",
        "2.2.5",
        f"@opencode/cli-{_PLATFORM}/bin/opencode",
        headless=["run"],
        resume=["run", "-c"],
        variables=_OPENCODE_VARIABLES,
        files=_OPENCODE_FILES,
    ),
    "copilot-cli": Program(
        "copilot-cli",
        "copilot",
        "@github/copilot",
        "1.0.102",
        f"@github/copilot-{_PLATFORM}/copilot",
        headless=["-p"],
        resume=["--continue", "-p"],
        variables={
            "COPILOT_PROVIDER_BASE_URL": "{url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        },
        files={".copilot/config.json": '{"trustedFolders": ["{folder}"]}\n'},
    ),
}


@cache
def version_to_test(name):
    if os.environ.get("REVERIE_TEST_AGENTS") == "newest":
        return _npm(lasting_cache(), "view", PROGRAMS[name].package, "version").strip()
    return PROGRAMS[name].version


def installed_path(name):
    """The program, which is installed from npm into the lasting cache on first use."""
    program, version = PROGRAMS[name], version_to_test(name)
    prefix = lasting_cache() / "agents" / f"{name}-{version}"
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "complete").exists():
            (prefix / "package.json").write_text('{"private": true}')
            _npm(prefix, "install", "--ignore-scripts", "--no-audit", "--no-fund", f"{program.package}@{version}")
            (prefix / "complete").touch()
    return prefix / "node_modules" / program.path


def _npm(folder, *arguments):
    done = subprocess.run(["npm", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"npm {' '.join(arguments)} failed: {done.stderr}")
    return done.stdout
