"""The detached process that follows a turn. It takes the lock before it loads anything heavy."""

import gc
import os
import sys

from reverie.interfaces.hooks import error_log, requests


def run_passes(home: str) -> None:
    while (paths := requests.waiting(home)) and (lock := requests.claim_pass(home)):
        with lock:
            try:
                # Deep within other imports these load slower, since Python then keeps remapping its stack.
                import numpy  # noqa: F401
                import sqlalchemy  # noqa: F401

                from reverie.interfaces.hooks.passes import run_pass

                run_pass(home)
            except Exception as error:  # noqa: BLE001
                error_log.record(home, "pass", error)
                requests.discard(paths)  # The next pass finds their transcripts in the agents' folders.


if __name__ == "__main__":
    os.chdir(sys.argv[1])  # Out of the repository, which someone may be about to remove.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle BLAS threads spin.
    gc.set_threshold(500_000)  # Most of a pass is imports, which make many objects and no garbage.
    run_passes(sys.argv[1])
    os._exit(0)  # The store is closed, and the interpreter would spend a while on freeing every module.
