"""Processes that answer a server's recalls.

Ranking is many short array operations. Threads that do it at once spend more time handing the interpreter over than
working, and use one core between them.
"""

import asyncio
import gc
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path

import msgspec

from reverie.errors import ReverieError
from reverie.operations.caller import Caller
from reverie.operations.dispatcher import run_operation
from reverie.operations.facade import Memory
from reverie.operations.registry import OPERATIONS

MOST_PROCESSES = 4
_TOLERATED_BACKLOG = 4  # Another process must first load the project's index, so a short wait is cheaper.


class RecallPool:
    """Each process starts with its first question. A project keeps to one, which then has its index in memory."""

    def __init__(self, memory: Memory) -> None:
        self._store = (memory.home, memory.context.store.url)
        self._pools = [_new_pool() for _ in range(min(os.cpu_count() or 1, MOST_PROCESSES))]
        self._backlogs = [0] * len(self._pools)

    async def recall(self, caller: Caller, project: object, body: bytes) -> msgspec.Raw:
        scope = project if isinstance(project, str) else None, caller.project_ids, caller.location
        chosen = hash(scope) % len(self._pools)
        if self._backlogs[chosen] > min(self._backlogs) + _TOLERATED_BACKLOG:
            chosen = self._backlogs.index(min(self._backlogs))
        pool = self._pools[chosen]
        self._backlogs[chosen] += 1
        try:
            asked = pool.submit(_recall, *self._store, caller, body)
            return msgspec.Raw(await asyncio.wrap_future(asked))
        except BrokenProcessPool as error:
            if self._pools[chosen] is pool:
                self._pools[chosen] = _new_pool()
            raise ReverieError("store_busy", "The process that was answering stopped. Try again.") from error
        finally:
            self._backlogs[chosen] -= 1

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_the_server)


def _follow_the_server() -> None:
    """The server stops its processes once its requests are answered. If it is killed, they go too."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)

    def exit_after_it() -> None:
        server = multiprocessing.parent_process()
        assert server
        server.join()
        os._exit(1)

    threading.Thread(target=exit_after_it, daemon=True).start()


@cache
def _memory(home: Path, url: str) -> Memory:
    memory = Memory(home, url)
    gc.freeze()  # Otherwise each full collection walks every imported library while requests wait.
    return memory


def _recall(home: Path, url: str, caller: Caller, body: bytes) -> bytes:
    context = _memory(home, url).acting_for(caller).context
    arguments = msgspec.json.decode(body or b"{}")
    return msgspec.json.encode(run_operation(OPERATIONS["recall"], context, arguments))
