"""The person's own agent as the model: its maker's program, run headless under the login that it has."""

import re

from reverie.config.sections import LlmSettings
from reverie.errors import ReverieError
from reverie.rem.llm.instructions import Prompt
from reverie.rem.llm.providers.child import Child
from reverie.rem.llm.providers.claude_code import ClaudeCode
from reverie.rem.llm.providers.codex import Codex
from reverie.rem.llm.providers.environment import COMMANDS, own_program
from reverie.rem.llm.providers.gemini import GeminiCli
from reverie.rem.llm.providers.opencode import OpenCode
from reverie.rem.llm.providers.programs import Program
from reverie.rem.llm.providers.replies import Cause, Reply, UnavailableError

PROGRAMS: dict[str, type[Program]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "gemini-cli": GeminiCli,
    "opencode": OpenCode,
}

# The programs report their failures in prose. The first cause that fits is taken.
_CAUSES: list[tuple[Cause, str, str]] = [
    (
        "rate_limited",
        r"\b(?:429|402)\b|rate.?limit|usage.limit|(?:hit|reached) your .{0,20}limit"
        r"|quota|too many requests|credit balance",
        "has reached a limit of its plan.",
    ),
    (
        "logged_out",
        r"\b(?:401|403)\b|log(?:ged)? ?(?:in|out)\b|sign in|unauthori[sz]ed|auth(?:enticat|.method)"
        r"|api.?key|environment variable",
        "is not logged in. Start it and log in, then run `reverie rem run`.",
    ),
    (
        "misconfigured",
        r"\b404\b|unknown (?:option|argument)|unexpected argument|model.?not.?found",
        "does not take Reverie's options or model. Update it, or check `llm.model`.",
    ),
]
_PROMPT_AT_FAULT = re.compile(r"\b(?:400|413)\b|invalid_request|too long")
# In a prompt, `@path` makes an agent read that file, and `$name` load that skill. JSON lets both be escaped.
_ESCAPES = str.maketrans({"@": r"\u0040", "$": r"\u0024"})
_UNKNOWN_OUTPUT = (LookupError, TypeError, ValueError, AttributeError)


class HeadlessAgent:
    def __init__(self, settings: LlmSettings, name: str) -> None:
        kind, path = PROGRAMS[name], own_program(COMMANDS[name])
        self.model, self.overhead_tokens, self._title = name, kind.overhead_tokens, kind.title
        self._seconds = settings.timeout_seconds
        if path is None:
            raise UnavailableError("misconfigured", f"{kind.title}'s `{COMMANDS[name]}` is not on the PATH.")
        try:
            self._program = kind(path, settings)
        except (OSError, *_UNKNOWN_OUTPUT):
            raise self._not_understood(billed=False) from None

    def ask(self, prompt: Prompt) -> Reply:
        program = self._program
        try:
            with Child() as child:
                instructions = child.folder / "instructions.md"
                instructions.write_text(prompt.instructions, encoding="utf-8")
                arguments, variables, sends_instructions = program.invocation(instructions)
                text = ("" if sends_instructions else f"{prompt.instructions}\n\n") + prompt.text.translate(_ESCAPES)
                finished = child.run([program.path, *arguments], variables, text, self._seconds, program.give_up_at)
            outcome = program.outcome(finished)
        except OSError as error:
            raise UnavailableError("misconfigured", f"{self._title} could not be started: {error.strerror}.") from None
        except _UNKNOWN_OUTPUT:
            raise self._not_understood(billed=True) from None
        if isinstance(outcome, Reply):
            return outcome
        for cause, wording, advice in _CAUSES:
            if re.search(wording, outcome.text, re.IGNORECASE):
                raise UnavailableError(cause, f"{self._title} {advice}")
        if _PROMPT_AT_FAULT.search(outcome.text):
            raise ReverieError("llm_failed", f"{self._title}'s model did not accept the prompt.")
        if finished.is_late:
            raise UnavailableError(
                "timeout", f"{self._title} did not answer within {self._seconds:g} seconds.", billed=True
            )
        raise UnavailableError(
            "outage", f"{self._title} got no answer from its model, which may be down or at a limit."
        )

    def close(self) -> None:
        """Each call has a process of its own, so nothing is open."""

    def _not_understood(self, *, billed: bool) -> UnavailableError:
        reason = f"{self._title} does not answer as Reverie expects. Update both."
        return UnavailableError("misconfigured", reason, billed=billed)
