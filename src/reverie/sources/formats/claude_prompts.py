"""Who sent a prompt to Claude Code, by the marks on its record."""

import re

from reverie.sources.content import dig
from reverie.sources.formats.claude_lines import Line
from reverie.sources.records import decoded
from reverie.text.lazy_patterns import lazy_pattern

_TYPED_SOURCES = ("typed", "queued", "suggestion_accepted")
_SCRIPTS = ("sdk-", "claude-code-github-action", "mcp")
# These entry points drive the agent through its SDK, for a person.
_FRONT_ENDS = ("claude-desktop", "claude-vscode", "local-agent", "remote")
_REJECTION = lazy_pattern(r"The user doesn't want to proceed.{0,300}?the user said:\s*(.+)", re.DOTALL)
_ADVICE = "\n\nNote: The user's next message"
_ANSWERS = lazy_pattern(
    r"(?:User has answered your questions|Your questions have been answered): (.+?)(?:\. You can now continue.*)?$",
    re.DOTALL,
)
_ANSWER = lazy_pattern(r'"="(.*?)"(?=, "| [a-z]|\.?$)', re.DOTALL)


def is_marked_typed(line: Line) -> bool:
    if kind := dig(line.origin, "kind"):
        return kind == "human"
    return line.turn_origin == "human" or line.prompt_source in _TYPED_SOURCES


def is_harness_text(line: Line) -> bool:
    kind = dig(line.origin, "kind")
    return bool(
        line.is_meta
        or line.is_compact_summary
        or line.is_api_error_message
        or (line.message and line.message.model == "<synthetic>")
        or kind == "task-notification"
        or (line.prompt_source == "system" and not kind)
    )


def sender_of(line: Line, has_front_end: bool) -> str:
    """`user` or `agent`. A mark that is new is not taken for a person's."""
    if line.is_sidechain:
        return "agent"
    if is_marked_typed(line):
        return "user"
    if line.origin or line.prompt_source not in (None, "sdk"):
        return "agent"
    entrypoint = str(line.entrypoint)
    if has_front_end or entrypoint.startswith(_FRONT_ENDS):
        return "user"
    return "agent" if line.prompt_source == "sdk" or entrypoint.startswith(_SCRIPTS) else "user"


def typed_into_result(output: str, tool: str | None, record: bytes) -> tuple[str, str]:
    """What the person answered in a tool's result, and the rest of it. Any tool can print the same words."""
    answers, rejection = _ANSWERS.match(output), _REJECTION.match(output)
    fields = decoded(record) if answers or rejection else None
    if not isinstance(fields, dict):
        return "", output
    details = fields.get("toolUseResult")
    given = details.get("answers") if isinstance(details, dict) else None
    if answers and (tool == "AskUserQuestion" or (tool is None and isinstance(given, dict))):
        # The questions are the agent's words, so they stay with the result.
        chosen = map(str, given.values()) if isinstance(given, dict) else _ANSWER.findall(answers[1])
        return "\n".join(chosen), answers[1]
    # A tool that ran has details of its own, and a server's error is in its own words.
    is_refusal = "toolDenialKind" in fields or not (isinstance(details, dict) or (tool or "").startswith("mcp__"))
    if rejection and is_refusal:
        return rejection[1].partition(_ADVICE)[0], ""
    return "", output
