"""Codex as a plain model."""

import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from reverie.config.environment import own_environment
from reverie.config.sections import LlmSettings
from reverie.rem.llm.providers.child import Finished
from reverie.rem.llm.providers.programs import Complaint, Invocation, Program, objects_in
from reverie.rem.llm.providers.replies import Reply

_FEATURES_OFF = """hooks shell_tool unified_exec shell_snapshot code_mode code_mode_only multi_agent multi_agent_v2
goals apps plugins memories image_generation view_image browser_use computer_use sleep_tool tool_suggest
daemon_auto_start unbounded_connection_retries"""
_SETTINGS = {
    "approval_policy": "never",
    "web_search": "disabled",
    "model_reasoning_effort": "low",
    "notify": [],
    "project_doc_max_bytes": 0,
    "history.persistence": "none",
    "agents.enabled": False,
    "skills.include_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "include_collaboration_mode_instructions": False,
}
# Codex gives a model the tools that its entry in the catalog lists, whatever the features say.
_NO_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_CHEAP = re.compile(r"-(?:luna|mini)$")


class Codex(Program):
    title = "Codex"
    overhead_tokens = 2_000
    # It would repeat a refused request many times, and answer a model's tool calls for ever.
    give_up_at = r'"message":"Reconnecting.*(?:\b429\b|\b401\b|high demand).*\n|tools::router: error'

    def __init__(self, path: str, settings: LlmSettings) -> None:
        super().__init__(path, settings)
        self._models = json.loads(self.query("debug", "models"))["models"]
        self._servers = [server["name"] for server in json.loads(self.query("mcp", "list", "--json"))]

    def invocation(self, instructions: Path) -> Invocation:
        catalog = instructions.with_name("models.json")
        catalog.write_text(json.dumps({"models": [model | _NO_TOOLS for model in self._models]}), encoding="utf-8")
        # Codex sends this file twice, so the real instructions go with the prompt.
        system = instructions.with_name("system.md")
        system.write_text("Follow the instructions that open the message.", encoding="utf-8")
        files = {"model_instructions_file": str(system), "model_catalog_json": str(catalog)}
        settings = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in (_SETTINGS | files).items()]
        settings += [f"features.{name}=false" for name in _FEATURES_OFF.split()]
        servers = ",".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in self._servers)
        settings.append(f"mcp_servers={{{servers}}}")
        arguments = [
            "exec",
            "--ephemeral",
            "--skip-git-repo-check",
            "--ignore-rules",
            "--sandbox",
            "read-only",
            "--json",
        ]
        if model := self.settings.model or self._cheap_model():
            arguments += ["--model", model]
        for setting in settings:
            arguments += ["-c", setting]
        return Invocation([*arguments, "-"], {}, sends_instructions=False)

    def outcome(self, finished: Finished) -> Reply | Complaint:
        events = list(objects_in(finished.output))
        usage = next((event["usage"] for event in events if event.get("type") == "turn.completed"), None)
        if usage is None and "tools::router: error" in finished.errors:
            return Reply("", None)
        if usage is None:
            failures = [
                str(event.get("error") or event.get("message"))
                for event in events
                if event.keys() & {"error", "message"}
            ]
            return Complaint("\n".join(failures) or finished.errors)
        said = [item["text"] for event in events if (item := event.get("item", {})).get("type") == "agent_message"]
        return Reply("\n".join(said), (usage["input_tokens"], usage["output_tokens"]))

    def _cheap_model(self) -> str | None:
        """None where the person has set up another provider with a model of its own, which OpenAI's would not suit."""
        config: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            folder = Path(own_environment().get("CODEX_HOME") or Path.home() / ".codex")
            config = tomllib.loads((folder / "config.toml").read_text(encoding="utf-8"))
        if config.get("model_provider", "openai") != "openai" and "model" in config:
            return None
        listed = sorted(
            (model for model in self._models if model["visibility"] == "list"), key=lambda model: model["priority"]
        )
        return next((model["slug"] for model in listed if _CHEAP.search(model["slug"])), None)
