"""An operation's result as a tool's reply."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from mcp import types

from reverie.errors import ReverieError
from reverie.interfaces.mcp.renderings import RENDERINGS

REPLY_CHARACTERS = 60_000
NOTHING_RELEVANT = "Nothing relevant was found."

# When a reply has both, these agents give their model the structured result and drop the text.
_AGENTS = re.compile(r"claude|codex|opencode|copilot|cursor|gemini|qwen|visual studio", re.IGNORECASE)


def reply(tool: str, result: dict[str, Any], arguments: Mapping[str, Any], client: str) -> types.CallToolResult:
    """The everyday reads answer in plain text, which takes about half the characters of their JSON."""
    if tool in ("briefing", "handoff"):
        result = {key: result[key] for key in ("text", "notices") if key in result}
    if tool == "recall" and all(hit.get("weak") for hit in result["hits"]):
        result = {"hits": [], "notices": [*result["notices"], NOTHING_RELEVANT]}
    text = _text(tool, result, arguments)
    if len(text) > REPLY_CHARACTERS and isinstance(result.get("hits"), list):
        kept = len(result["hits"]) * REPLY_CHARACTERS * 9 // (len(text) * 10)
        notices = [*result.get("notices", []), f"Only the best {kept} hits fit in one reply."]
        result = result | {"hits": result["hits"][:kept], "notices": notices}
        text = _text(tool, result, arguments)
    structured = None if tool in RENDERINGS and _AGENTS.search(client) else result
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=structured, is_error=False)


def refusal(error: ReverieError) -> types.CallToolResult:
    text = types.TextContent(text=msgspec.json.encode(error.as_json()).decode())
    return types.CallToolResult(content=[text], structured_content=error.as_json(), is_error=True)


def _text(tool: str, result: dict[str, Any], arguments: Mapping[str, Any]) -> str:
    if tool not in RENDERINGS:
        return msgspec.json.encode(result).decode()
    parts = [RENDERINGS[tool](result, bool(arguments.get("all_projects"))), *result.get("notices", [])]
    if result.get("next"):
        parts.append(f"For more, cursor: {result['next']}")
    return "\n".join(filter(None, parts)) or ("Nothing matches." if arguments else "There is nothing yet.")
