"""How each agent words a hook's input and its reply."""

import json

from reverie.errors import ReverieError

AGENTS = ("claude-code", "codex", "gemini-cli", "cursor", "opencode", "copilot-cli")
SHORT_NAMES = {"claude": "claude-code", "gemini": "gemini-cli", "copilot": "copilot-cli"}

_LARGEST_INPUT = 32 << 20
_OTHER_NAMES = {
    "conversation_id": "session_id",
    "sessionId": "session_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
}


def read_input() -> dict[str, object]:
    """The agent's JSON. It is read as bytes, because it is UTF-8 whatever the code page."""
    with open(0, "rb", closefd=False) as stdin:
        data = stdin.read(_LARGEST_INPUT)
    try:
        given = json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise ReverieError("invalid_input", "The input on stdin is malformed: it must be one JSON object under 32 MB.")
    if not given.get("cwd") and isinstance(roots := given.get("workspace_roots"), list) and roots:
        root = roots[0]
        is_drive = isinstance(root, str) and root.startswith("/") and root[2:3] == ":"
        given["cwd"] = root[1:] if is_drive else root  # Cursor writes C:\shop as /c:/shop.
    if not isinstance(given.get("cwd") or "", str):
        raise ReverieError("invalid_input", "The input on stdin is malformed: `cwd` must be a path.")
    return given


def text_fields(given: dict[str, object]) -> dict[str, str]:
    """The fields that hold text, each also under the name that most agents have for it."""
    texts = {name: value for name, value in given.items() if isinstance(value, str) and value}
    return {usual: texts[name] for name, usual in _OTHER_NAMES.items() if name in texts} | texts


def with_context(agent: str, event: str, text: str) -> dict[str, object] | None:
    """The reply that hands `text` to the model."""
    if not text:
        return None
    if agent == "cursor":
        return {"additional_context": text}
    if agent == "copilot-cli":
        return {"additionalContext": text}
    if agent == "gemini-cli" and event.lower() == "sessionstart":
        text = text.replace("@", "\\@")  # This joins the prompt, where `@name` would attach that file.
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
