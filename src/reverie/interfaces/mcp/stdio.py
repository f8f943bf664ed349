"""Serving one agent over standard input and output."""

import logging
import threading
from collections.abc import Sequence
from typing import IO, cast

import anyio
from mcp.server.stdio import stdio_server

from reverie.errors import ReverieError
from reverie.interfaces.mcp.roots import Workspace
from reverie.interfaces.mcp.server import build_server
from reverie.interfaces.mcp.wire import Wire
from reverie.operations.facade import Memory
from reverie.operations.registry import Operation

log = logging.getLogger(__name__)


def serve_stdio(memory: Memory, tools: Sequence[Operation], wire: Wire) -> None:
    """Serve until stdin closes."""
    workspace = Workspace()
    server = build_server(tools, lambda _context: memory.acting_for(workspace.caller), workspace)
    stopping = threading.Event()
    stream = anyio.wrap_file(cast(IO[str], wire))

    async def serve() -> None:
        async with stdio_server(stream, stream) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    arguments = (memory.acting_for(workspace.caller), stopping)
    threading.Thread(target=_embed_meanwhile, args=arguments, daemon=True).start()
    try:
        anyio.run(serve)
    finally:
        stopping.set()


def _embed_meanwhile(memory: Memory, stopping: threading.Event) -> None:
    """Vectors fill in behind imports while an agent is connected."""
    while not stopping.wait(5):
        try:
            memory.build_index()
        except ReverieError as error:
            log.warning("Embedding is put off: %s", error)
            stopping.wait(600)
        except RuntimeError:
            if not stopping.is_set():  # Otherwise the interpreter is closing, and took the threads away.
                raise
