from typing import Annotated

import typer

from reverie.interfaces.working_folder import caller_in
from reverie.operations.memory import Memory


def mcp(
    tools: Annotated[
        list[str] | None, typer.Option(help="Add toolsets: all, or any of memory,graph,board,operations.")
    ] = None,
) -> None:
    """Serve MCP over stdio, for the project of the working folder."""
    from reverie.interfaces.mcp import serve_stdio

    with Memory() as memory:
        serve_stdio(memory.acting_for(caller_in(name="mcp", is_person=False)), tools or ())


COMMANDS = {"mcp": mcp}
