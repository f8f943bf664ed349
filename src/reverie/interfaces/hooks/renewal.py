"""Keeping the hooks' briefings ready after a write through the command line or MCP."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reverie.briefing.files import current_folders, read_briefing
from reverie.errors import ReverieError
from reverie.operations.facade import Memory
from reverie.operations.registry import Operation

_RENEWING_SECONDS = 0.05


@contextmanager
def briefings_renewed(memory: Memory, operation: Operation) -> Iterator[None]:
    """After a write, compose again the briefings that it removed: the working folder's, and others while time allows.

    A laptop that has joined a server leaves that to the hooks, since no write should wait on the network for it.
    """
    # One that a commit has outdated would take a look at the repository, which a write should not wait for.
    folders = current_folders(memory.home) if operation.role != "reader" else []
    yield
    if not folders:
        return
    from reverie.interfaces.hooks.context import fresh_briefing  # A read is spared loading the briefing's code.

    until = time.monotonic() + _RENEWING_SECONDS
    with suppress(ReverieError, OSError):  # The write stands, and the next hook composes what is missing.
        for folder in sorted(folders, key=lambda folder: not Path.cwd().is_relative_to(folder)):
            if time.monotonic() < until and not memory.context.link() and read_briefing(memory.home, folder) is None:
                fresh_briefing(memory, folder)
