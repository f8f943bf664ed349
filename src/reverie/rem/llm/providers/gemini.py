"""Gemini CLI as a plain model, with an API key or Vertex AI.

Google's terms forbid other software to make use of its Google login. The program gets a home of its own, in which there
is no such login. That home also has no hook, MCP server or GEMINI.md, and takes the session with it.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from reverie.config.environment import own_environment
from reverie.config.sections import LlmSettings
from reverie.rem.llm.providers.child import Finished
from reverie.rem.llm.providers.programs import Complaint, Invocation, Program, objects_in
from reverie.rem.llm.providers.replies import Reply, UnavailableError

# The settings file may have comments.
_AUTHENTICATION = re.compile(r'^(?!\s*//).*?"selectedType"\s*:\s*"([\w-]+)"', re.MULTILINE)
_STACK_FRAME = re.compile(r"^ +at .*", re.MULTILINE)
_PAID_BY_USE = ("gemini-api-key", "vertex-ai", "gateway")
_KEY_FILES = (".env", ".gemini/.env", ".gemini/gemini-credentials.json")
_SETTINGS = {
    "tools": {"core": []},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"includeDirectoryTree": False},
    "model": {"maxSessionTurns": 1},
    "general": {"maxAttempts": 1, "enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
}
_DENY_ALL = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'


class GeminiCli(Program):
    title = "Gemini CLI"
    overhead_tokens = 500

    def __init__(self, path: str, settings: LlmSettings) -> None:
        super().__init__(path, settings)
        variables = own_environment()
        self._home = Path(variables.get("GEMINI_CLI_HOME") or Path.home())
        self._authentication = {}
        with suppress(OSError):
            written = (self._home / ".gemini/settings.json").read_text(encoding="utf-8", errors="replace")
            if chosen := _AUTHENTICATION.search(written):
                self._authentication = {"selectedType": chosen[1]}
        by_variable = "oauth-personal" if variables.get("GOOGLE_GENAI_USE_GCA") == "true" else "gemini-api-key"
        if self._authentication.get("selectedType", by_variable) not in _PAID_BY_USE:
            reason = "Gemini CLI digests only with an API key or Vertex AI. Google's terms keep its login for itself."
            raise UnavailableError("unsupported", reason)

    def invocation(self, instructions: Path) -> Invocation:
        home = instructions.with_name("home")
        (home / ".gemini/policies").mkdir(parents=True)
        (home / ".gemini/policies/deny.toml").write_text(_DENY_ALL)
        (home / ".gemini/settings.json").write_text(
            json.dumps(_SETTINGS | {"security": {"auth": self._authentication}})
        )
        for name in _KEY_FILES:  # They are linked, so that only the program itself reads a key.
            if (self._home / name).is_file():
                with suppress(OSError):
                    (home / name).symlink_to(self._home / name)
        arguments = ["--skip-trust", "--output-format", "stream-json", "--model", self.settings.model or "flash"]
        variables = {
            "GEMINI_CLI_HOME": str(home),
            "GEMINI_SYSTEM_MD": str(instructions),
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SANDBOX": "false",
        }
        return Invocation(arguments, variables)

    def outcome(self, finished: Finished) -> Reply | Complaint:
        events = list(objects_in(finished.output))
        result = next((event for event in events if event.get("type") == "result"), {})
        counts = result.get("stats") or {}
        if result.get("status") != "success" and not counts.get("output_tokens"):
            return Complaint(f"{result.get('error') or ''}\n{_STACK_FRAME.sub('', finished.errors)}")
        said = "".join(event["content"] for event in events if event.get("role") == "assistant")
        return Reply(said, (counts["input_tokens"], counts["total_tokens"] - counts["input_tokens"]))
