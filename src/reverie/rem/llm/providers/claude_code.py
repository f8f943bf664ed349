"""Claude Code as a plain model."""

from pathlib import Path

from reverie.rem.llm.providers.child import Finished
from reverie.rem.llm.providers.programs import Complaint, Invocation, Program, objects_in
from reverie.rem.llm.providers.replies import Reply

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ClaudeCode(Program):
    title = "Claude Code"
    overhead_tokens = 1_000

    def invocation(self, instructions: Path) -> Invocation:
        # `--safe-mode` leaves out CLAUDE.md, plugins, hooks and MCP servers. `--bare` would leave out the login too.
        arguments = [
            *("-p", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence"),
            *("--tools", "", "--max-turns", "1", "--output-format", "json"),
            *("--settings", '{"disableAllHooks":true}', "--system-prompt-file", str(instructions)),
            *("--model", self.settings.model or "haiku"),
        ]
        variables = {
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(self.settings.max_output_tokens),
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            "CLAUDE_CODE_EFFORT_LEVEL": "low",
            "MAX_THINKING_TOKENS": "0",
            "DISABLE_AUTOUPDATER": "1",
        }
        return Invocation(arguments, variables)

    def outcome(self, finished: Finished) -> Reply | Complaint:
        result = next((line for line in objects_in(finished.output) if line.get("type") == "result"), None)
        if result is None:
            return Complaint(finished.errors + finished.output)
        usage = result.get("usage") or {}
        tokens = (sum(usage.get(name, 0) for name in _INPUT_COUNTS), usage.get("output_tokens", 0))
        if result.get("stop_reason") == "refusal":
            return Reply("", tokens, "refused")
        if result.get("is_error") and (result.get("api_error_status") or not tokens[1]):
            return Complaint(f"{result.get('api_error_status') or ''} {result.get('result')}")
        return Reply(result.get("result") or "", tokens)
