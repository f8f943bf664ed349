"""The MCP prompt that has the user's own agent digest a session."""

from collections.abc import Callable
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import ServerRequestContext

from reverie.errors import ReverieError
from reverie.interfaces.mcp.roots import Workspace
from reverie.operations.facade import Memory

DIGEST = types.Prompt(
    name="digest_session",
    description="Digest an earlier session into long-term memory.",
    arguments=[
        types.PromptArgument(name="session", description="By default, the next that no agent has digested."),
        types.PromptArgument(name="project"),
    ],
)


def prompt_handlers(
    memory_for: Callable[[ServerRequestContext[Any]], Memory], workspace: Workspace | None = None
) -> dict[str, Any]:
    """Keyword arguments for the SDK's `Server`."""

    async def list_prompts(_context: ServerRequestContext[Any], _paging: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[DIGEST])

    async def get_prompt(
        context: ServerRequestContext[Any], request: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        if request.name != DIGEST.name:
            raise MCPError(types.INVALID_PARAMS, f"There is no prompt {request.name[:80]!r}.")
        if workspace and (question := await workspace.follow_roots(context, request)):
            return question
        arguments = {name: value for name, value in (request.arguments or {}).items() if value}
        try:
            handed = await anyio.to_thread.run_sync(lambda: memory_for(context).call("rem_next_session", arguments))
        except ReverieError as error:
            raise MCPError(types.INVALID_PARAMS, error.message, error.as_json()) from error
        message = types.PromptMessage(role="user", content=types.TextContent(text=handed["prompt"]))
        return types.GetPromptResult(description=DIGEST.description, messages=[message])

    return {"on_list_prompts": list_prompts, "on_get_prompt": get_prompt}
