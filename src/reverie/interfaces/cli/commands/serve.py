from collections.abc import Sequence

import click

from reverie.interfaces.cli.generated import always_json
from reverie.interfaces.logs import log_as_json
from reverie.operations.facade import Memory


@click.command
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=7411, show_default=True, help="0 takes a free one.")
@click.option(
    "--allow-host", multiple=True, envvar="REVERIE_ALLOWED_HOSTS", show_envvar=True, help="A name that clients use."
)
@click.option("--tools", multiple=True, help="Add toolsets to /mcp: all, or any of memory,graph,board,operations.")
@always_json
def serve(host: str, port: int, allow_host: Sequence[str], tools: Sequence[str]) -> None:
    """Serve REST, MCP and the web UI to the holders of tokens."""
    from reverie.interfaces.http import server

    log_as_json()
    with Memory() as memory:
        with memory.context.store.connect():  # Migrate, or fail, before the first request.
            pass
        server.serve(memory, host, port, hosts=allow_host, toolsets=tools)
