"""Running an agent's program once: in an empty folder, under a deadline, and with nothing left behind."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, Self

from reverie.config.environment import own_environment

_POLL_SECONDS = 0.03
_REASON_SECONDS = 1.5
_MOST_OUTPUT_BYTES = 8 << 20
_APART: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _APART = {"creationflags": subprocess.CREATE_NO_WINDOW}


class Finished(NamedTuple):
    status: int | None  # None if it had to be stopped.
    output: str
    errors: str
    is_late: bool


class Child:
    """`folder` is for the files that the program is pointed at. It runs in an empty folder inside that."""

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="reverie-"))
        watchdog = [sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py")), str(self.folder)]
        quiet = subprocess.DEVNULL
        self._watchdog = subprocess.Popen(watchdog, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **_APART)
        self._process: subprocess.Popen[bytes] | None = None
        return self

    def __exit__(self, *_exception: object) -> None:
        self._watchdog.communicate()
        if self._process:
            self._process.kill()
            self._process.wait()

    def run(
        self,
        words: Sequence[str],
        variables: Mapping[str, str],
        stdin: str,
        seconds: float,
        give_up_at: str | None = None,
    ) -> Finished:
        """`give_up_at` matches the output of a program that would otherwise go on calling its model.

        If its group `reason_follows` matches, the program gets a moment in which to say why it failed.
        """
        empty, given, output, errors = (self.folder / name for name in ("empty", "stdin", "stdout", "stderr"))
        empty.mkdir()
        given.write_bytes(stdin.encode())
        environment = own_environment()
        environment |= {"PWD": str(empty), "NO_COLOR": "1", "REVERIE_DIGESTING": "1", **variables}
        # The programs leave libraries in the temporary folder, and reports that quote the prompt.
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.folder))
        # Files stand in for pipes, which a grandchild could hold open.
        with given.open("rb") as source, output.open("wb") as out, errors.open("wb") as err:
            process = self._process = subprocess.Popen(
                words, cwd=empty, env=environment, stdin=source, stdout=out, stderr=err, **_APART
            )
        assert self._watchdog.stdin
        self._watchdog.stdin.write(str(process.pid).encode())
        self._watchdog.stdin.flush()
        deadline = monotonic() + seconds
        while process.returncode is None and monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            is_flooding = output.stat().st_size + errors.stat().st_size > _MOST_OUTPUT_BYTES
            sign = re.search(give_up_at, _text_of(output) + _text_of(errors)) if give_up_at else None
            if sign and sign.lastgroup == "reason_follows":
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_REASON_SECONDS)
            if is_flooding or sign:
                break
        return Finished(process.returncode, _text_of(output), _text_of(errors), monotonic() >= deadline)


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_MOST_OUTPUT_BYTES).decode(errors="replace")
