"""Running the prefilter in a second process, where it takes nothing from the one that parses and writes.

`multiprocessing` would import the caller's script again, and so run one that has no `__main__` guard.
"""

import os
import pickle
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate, pairwise
from subprocess import DEVNULL, PIPE, Popen

from reverie.ingest.prefilter import suspects_among

_ANSWER = b"reverie-suspects"


class PrefilterProcess:
    """It answers in the order in which it was asked."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        same_code = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=same_code)
        self._sender = ThreadPoolExecutor(1)  # A pipe holds little, so sending waits until the process is ready.

    def ask(self, records: Sequence[bytes]) -> None:
        self._sender.submit(self._send, records)

    def answer(self) -> set[int] | None:
        """None if the process has died."""
        assert self._process.stdout
        for line in self._process.stdout:  # Python's start-up may print lines of its own.
            if _ANSWER in line and line.endswith(b"\n"):
                return set(map(int, line.partition(_ANSWER)[2].split()))
        return None

    def close(self) -> None:
        self._process.kill()
        self._sender.shutdown(cancel_futures=True)
        with suppress(OSError):
            self._process.__exit__(None, None, None)

    def _send(self, records: Sequence[bytes]) -> None:
        assert self._process.stdin
        try:
            # One large piece is joined and written without the interpreter's lock, and many small ones are not.
            pickle.dump((list(map(len, records)), b"".join(records)), self._process.stdin)
            self._process.stdin.flush()
        except (OSError, MemoryError):
            self._process.kill()  # Otherwise its later answers would be taken for the wrong records.


def _serve() -> None:
    """The end of its input raises EOFError, so it never outlives the importing process."""
    suspects_among([], sieved=True)  # The patterns are compiled before the first records come.
    while True:
        lengths, joined = pickle.load(sys.stdin.buffer)
        records = [joined[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]
        print(_ANSWER.decode(), *suspects_among(records, sieved=True), flush=True)


if __name__ == "__main__":
    _serve()
