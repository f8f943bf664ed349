"""The server's handlers, which stdio and HTTP share."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from reverie.errors import ReverieError
from reverie.interfaces.hooks.context import briefings_renewed
from reverie.interfaces.mcp.handshake import server_info
from reverie.interfaces.mcp.instructions import INSTRUCTIONS
from reverie.interfaces.mcp.prompts import prompt_handlers
from reverie.interfaces.mcp.replies import refusal, reply
from reverie.interfaces.mcp.roots import Workspace
from reverie.interfaces.mcp.tools import described
from reverie.operations.facade import Memory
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
        try:
            result = await anyio.to_thread.run_sync(_call, memory_for(context), request.name, request.arguments)
        except ReverieError as error:
            return refusal(error)
        return reply(request.name, result)

    return Server(
        server_info()["name"],
        version=server_info()["version"],
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        **prompt_handlers(memory_for, workspace),
    )


def _call(memory: Memory, name: str, arguments: dict[str, Any] | None) -> Any:
    caller = memory.context.caller
    is_beside_the_hooks = caller.is_owner and caller.location
    with briefings_renewed(memory, OPERATIONS[name]) if is_beside_the_hooks else nullcontext():
        return memory.call(name, arguments)
