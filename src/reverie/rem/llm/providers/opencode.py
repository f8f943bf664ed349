"""OpenCode 1 as a plain model."""

import json
import re
from pathlib import Path

from reverie.config.environment import own_environment
from reverie.config.sections import LlmSettings
from reverie.rem.llm.providers.child import Finished
from reverie.rem.llm.providers.programs import Complaint, Invocation, Program, objects_in
from reverie.rem.llm.providers.replies import Reply, UnavailableError

_AGENT = "reverie-digest"
_SETTINGS = ("opencode.json", "opencode.jsonc")
_VARIABLES = {
    "OPENCODE_DB": ":memory:",  # So no session is kept. Its logins are in another file.
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
}


class OpenCode(Program):
    title = "OpenCode"
    overhead_tokens = 2_000
    # It would retry a rate limit for ever, and answer a model's tool calls for ever.
    give_up_at = r'(?:(?P<reason_follows>message="stream error")|"type":"step_finish").*\n'

    def __init__(self, path: str, settings: LlmSettings) -> None:
        super().__init__(path, settings)
        if not re.match(r"\D*1\.", self.query("--version")):
            raise UnavailableError("unsupported", "Only OpenCode 1 can be run without its plugins and tools.")
        self._config = json.loads(self.query("debug", "config", "--pure", **_VARIABLES))

    def invocation(self, instructions: Path) -> Invocation:
        config = {
            "agent": {
                _AGENT: {
                    "mode": "primary",
                    "prompt": f"{{file:{instructions.as_posix()}}}",
                    "permission": {"*": "deny"},
                }
            },
            "mcp": {name: {"enabled": False} for name in self._config.get("mcp", {})},
            "share": "disabled",
            "snapshot": False,
        }
        arguments = ["run", "--pure", "--agent", _AGENT, "--title", _AGENT, "--format", "json"]
        arguments += ["--print-logs", "--log-level", "ERROR"]
        if model := self.settings.model or self._config.get("small_model"):
            arguments += ["--model", model]
        limit = {"OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX": str(self.settings.max_output_tokens)}
        given = {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
        return Invocation(arguments, _VARIABLES | limit | given | _without_plugins(instructions.parent))

    def outcome(self, finished: Finished) -> Reply | Complaint:
        events = list(objects_in(finished.output))
        steps = [event["part"] for event in events if event.get("type") == "step_finish"]
        if not steps:
            failures = [event["error"].get("data") or {} for event in events if "error" in event]
            reasons = [f"{failure.get('statusCode')} {failure.get('message')}" for failure in failures]
            return Complaint("\n".join([*reasons, finished.errors]))
        counts = [step["tokens"] for step in steps]
        read = sum(count["input"] + sum(count["cache"].values()) for count in counts)
        written = sum(count["output"] + count["reasoning"] for count in counts)
        said = "\n".join(event["part"]["text"] for event in events if event.get("type") == "text")
        return Reply(said, (read, written), "cut" if steps[-1].get("reason") == "length" else "whole")


def _without_plugins(empty_folder: Path) -> dict[str, str]:
    """Despite `--pure`, a part of OpenCode loads the plugins of one folder: this one, or else the person's."""
    # It would download its plugin library into each new folder.
    variables = {"OPENCODE_CONFIG_DIR": str(empty_folder / "settings"), "npm_config_offline": "true"}
    environment = own_environment()
    if (own := environment.get("OPENCODE_CONFIG_DIR")) and "OPENCODE_CONFIG" not in environment:
        for path in filter(Path.exists, map(Path(own).joinpath, _SETTINGS)):
            variables["OPENCODE_CONFIG"] = str(path)
    return variables
