import signal
from collections.abc import Sequence

import click

from reverie.operations.facade import Memory


@click.command
@click.option("--tools", multiple=True, help="Add toolsets: all, or any of memory,graph,board,operations.")
def mcp(tools: Sequence[str]) -> None:
    """Serve MCP over stdio, for the project of the working folder."""
    from reverie.interfaces.mcp.stdio import serve_stdio
    from reverie.interfaces.mcp.tools import chosen_tools
    from reverie.interfaces.mcp.wire import Wire

    # An orderly stop would wait for the next line on stdin. Every answered write is already stored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with Memory() as memory:
        serve_stdio(memory, chosen_tools(tools), Wire.of_process(tools))
