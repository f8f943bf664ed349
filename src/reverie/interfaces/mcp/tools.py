"""Which operations are tools, and how each is described."""

from collections.abc import Sequence
from typing import Any, get_args

from reverie.errors import ReverieError
from reverie.interfaces.schemas import compact_schema
from reverie.operations.registry import OPERATIONS, Operation, Toolset

# An agent's writes add, or retire reversibly. Codex refuses a write in a headless run unless the tool says so.
_HINTS = {
    "reader": {"readOnlyHint": True},
    "agent": {"destructiveHint": False, "openWorldHint": False},
}


def chosen_tools(toolsets: Sequence[str] = ()) -> list[Operation]:
    """The default tools, and those of the named toolsets."""
    toolsets = " ".join(toolsets).replace(",", " ").split()
    known = get_args(Toolset)
    if unknown := set(toolsets) - {*known, "all"}:
        raise ReverieError("invalid_argument", f"There is no toolset {min(unknown)!r}. Try: all, {', '.join(known)}.")
    wanted = known if "all" in toolsets else toolsets
    return [tool for _, tool in sorted(OPERATIONS.items()) if tool.default_tool or tool.toolset in wanted]


def described(tool: Operation) -> dict[str, Any]:
    """A tool as `tools/list` gives it."""
    hints = {"annotations": _HINTS[tool.role]} if tool.role in _HINTS else {}
    return {"name": tool.name, "description": tool.description, "inputSchema": compact_schema(tool), **hints}
