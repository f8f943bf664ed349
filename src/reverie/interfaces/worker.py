"""Embedding and maintenance in a loop. The store's leases see to it that workers share the work."""

import logging
import threading
import time

from reverie.errors import ReverieError
from reverie.operations.facade import Memory

log = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 60


class _Stopping(BaseException):
    """Ends a long step between two of its transactions. No job's handler mistakes it for a failure."""


def work(memory: Memory, stopping: threading.Event, *, interval: float, once: bool = False) -> None:
    """Work until `stopping` is set. A failed pass, as while the database restarts, is tried again."""

    def report(_done: int, _total: int) -> None:
        if stopping.is_set():
            raise _Stopping

    failures = 0
    while not stopping.is_set():
        start = time.perf_counter()
        try:
            errors = memory.acting_for(memory.context.caller, report).call("maintain")["errors"]
        except _Stopping:
            return
        except Exception as error:
            if once:
                raise
            failures += 1
            log.warning("A pass failed: %s", error, exc_info=not isinstance(error, ReverieError))
        else:
            failures = failures + 1 if errors else 0
            for failed in errors:
                log.warning("A step failed: %s", failed["message"], extra={"fields": {"step": failed["step"]}})
            log.debug("pass", extra={"fields": {"ms": round((time.perf_counter() - start) * 1000)}})
        if once:
            return
        stopping.wait(min(interval * 2 ** min(failures, 6), max(interval, _LONGEST_PAUSE_SECONDS)))
