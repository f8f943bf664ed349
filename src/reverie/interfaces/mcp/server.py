"""The server's handlers, which stdio and HTTP share."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from reverie.errors import ReverieError
from reverie.interfaces.hooks.renewal import briefings_renewed
from reverie.interfaces.mcp.handshake import server_info
from reverie.interfaces.mcp.instructions import INSTRUCTIONS
from reverie.interfaces.mcp.prompts import prompt_handlers
from reverie.interfaces.mcp.replies import refusal, reply
from reverie.interfaces.mcp.roots import Workspace
from reverie.interfaces.mcp.tools import described
from reverie.operations.facade import Memory
from reverie.operations.memory.authors import PATH_AND_LINE
from reverie.operations.registry import OPERATIONS, Operation


def build_server(
    tools: Sequence[Operation],
    memory_for: Callable[[ServerRequestContext[Any]], Memory],
    workspace: Workspace | None = None,
) -> Server[Any]:
    """`memory_for` gives the memory as the caller behind a request may use it. Only stdio has a `workspace`."""
    names = {tool.name for tool in tools}

    async def list_tools(_context: ServerRequestContext[Any], _paging: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(described(tool)) for tool in tools])

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if request.name not in names:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {request.name[:80]!r} here.")
        if workspace and (question := await workspace.follow_roots(context, request)):
            return question
        arguments, greeting = request.arguments or {}, context.session.client_params
        try:
            tool, result = await anyio.to_thread.run_sync(_answer, memory_for(context), request.name, arguments)
        except ReverieError as error:
            return refusal(error)
        return reply(tool, result, arguments, greeting.client_info.name if greeting else "")

    return Server(
        server_info()["name"],
        version=server_info()["version"],
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        **prompt_handlers(memory_for, workspace),
    )


def _answer(memory: Memory, name: str, arguments: dict[str, Any]) -> tuple[str, Any]:
    """The operation that answers a tool, and its result. `why` is no default tool, so `recall` leads there."""
    asked = str(arguments.get("query")).strip()
    if name == "recall" and " " not in asked and PATH_AND_LINE.fullmatch(asked):
        with suppress(ReverieError):
            found = memory.call("why", {"path": asked, "project": arguments.get("project")})
            if found["commits"] or found["sessions"]:
                return "why", found
    caller = memory.context.caller
    is_beside_the_hooks = caller.is_owner and caller.location
    with briefings_renewed(memory, OPERATIONS[name]) if is_beside_the_hooks else nullcontext():
        return name, memory.call(name, arguments)
