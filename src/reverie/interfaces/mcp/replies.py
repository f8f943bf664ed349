"""An operation's result as a tool's reply."""

from typing import Any

import msgspec
from mcp import types

from reverie.errors import ReverieError

REPLY_CHARACTERS = 60_000


def reply(tool: str, result: dict[str, Any]) -> types.CallToolResult:
    if tool == "briefing":
        result = {key: result[key] for key in ("text", "notices") if key in result}
    text = msgspec.json.encode(result).decode()
    if len(text) > REPLY_CHARACTERS and isinstance(result.get("hits"), list):
        kept = len(result["hits"]) * REPLY_CHARACTERS * 9 // (len(text) * 10)
        notices = [*result.get("notices", []), f"Only the best {kept} hits fit in one reply."]
        result = result | {"hits": result["hits"][:kept], "notices": notices}
        text = msgspec.json.encode(result).decode()
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result, is_error=False)


def refusal(error: ReverieError) -> types.CallToolResult:
    text = types.TextContent(text=msgspec.json.encode(error.as_json()).decode())
    return types.CallToolResult(content=[text], structured_content=error.as_json(), is_error=True)
