"""A large import's second process. It screens records and finds the terms of texts, while the first parses and writes.

If it dies, the import does that work itself.
`multiprocessing` would import the caller's script again, and so run one that has no `__main__` guard.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from reverie.ingest.prefilter import suspects_among
from reverie.text.terms import LONGEST_TEXT, Analyser, packed_text

_READY = b"reverie-ready\n"
_PIPE_BYTES, _BUFFER_BYTES = 1 << 20, 1 << 16


class SecondProcess:
    """It answers in the order in which it was asked. If it dies, the caller does the work itself."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        same_code = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=same_code, pipesize=_PIPE_BYTES)
        self._sender = ThreadPoolExecutor(1)  # A pipe holds little, so sending waits until the process is free.
        self._unanswered: deque[Future[Any]] = deque()
        self.started = self._sender.submit(self._await_start)

    def screen(self, records: Sequence[bytes]) -> Callable[[], set[int] | None]:
        """Returns a function that waits for `suspects_among` them, or gives None."""
        return self._ask("screen", list(map(len, records)), records)

    def analyser(self, texts: Sequence[str]) -> Analyser:
        """Returns what stands in for `packed_text`, with these texts worked out meanwhile."""
        sent = [text for text in texts if len(text) <= LONGEST_TEXT]
        answer = self._ask("analyse", sent)
        known = cache(lambda: dict(zip(sent, answer() or (), strict=False)))
        return lambda text: known().get(text) or packed_text(text)

    def close(self) -> None:
        self._process.kill()
        self._sender.shutdown(cancel_futures=True)
        with suppress(OSError):
            self._process.__exit__(None, None, None)

    def _await_start(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:  # Python's start-up may print lines of its own.
            if line.endswith(_READY):
                break

    def _ask(self, task: str, argument: object, records: Sequence[bytes] = ()) -> Callable[[], Any]:
        self._sender.submit(self._send, [pickle.dumps((task, argument)), *records])
        self._unanswered.append(Future())
        return partial(self._wait_for, self._unanswered[-1])

    def _send(self, pieces: list[bytes]) -> None:
        assert self._process.stdin
        try:
            # The pieces are joined because this thread must wait for the GIL after each write.
            self._process.stdin.write(b"".join(pieces))
            self._process.stdin.flush()
        except (OSError, MemoryError):
            self._process.kill()  # Otherwise its later answers would be taken for the wrong requests.

    def _wait_for(self, answer: Future[Any]) -> Any:
        while not answer.done():
            self._unanswered.popleft().set_result(self._receive())
        return answer.result()

    def _receive(self) -> Any:
        assert self._process.stdout
        try:
            return pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError, MemoryError):
            self._process.kill()
            self._process.stdout.read()  # The rest of a broken answer must not pass for the next one.
            return None


def _serve() -> None:
    """The end of its input raises EOFError, so it never outlives the importing process."""
    suspects_among([], sieved=True)  # The patterns are compiled before the first records come.
    sys.stdout.flush()
    requests, answers = open(0, "rb", _BUFFER_BYTES), open(1, "wb")  # noqa: SIM115
    answers.write(_READY)
    while True:
        answers.flush()
        task, argument = pickle.load(requests)
        if task == "screen":
            pickle.dump(suspects_among([requests.read(length) for length in argument], sieved=True), answers)
        else:
            pickle.dump([packed_text(text) for text in argument], answers)


if __name__ == "__main__":
    _serve()
