"""`rem-runs/<runId>.jsonl`: each line is a whole snapshot of a run, and the last good one counts."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from reverie.rem.reports.runs import RunState

if TYPE_CHECKING:
    from filelock import BaseFileLock


class RunFile(ExitStack):
    """A run's file while the run lasts. A disk that refuses it is reported in the run, and stops no digestion."""

    def __init__(self, home: Path, kept: int) -> None:
        super().__init__()
        self.home, self.kept = home, kept
        numbers = [path.name.split("-")[1] for path in _newest_first(home)]
        latest = max((int(number) for number in numbers if number.isdecimal()), default=0)
        self.run_id = f"rem-{latest + 1:06}-{secrets.token_hex(4)}"
        self.path = home / "rem-runs" / f"{self.run_id}.jsonl"
        self._lock = _lock_of(self.path)
        self.callback(self._tidy)

    def append(self, run: RunState) -> None:
        try:
            if not self._lock.is_locked:
                for folder in (self.home, self.path.parent):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._lock.acquire()
            with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(msgspec.json.encode(run) + b"\n")
        except OSError as error:
            run.state_write_error = f"Cannot write {self.path.name}: {error.strerror}."

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _tidy(self) -> None:
        self._lock.release()
        with suppress(OSError):
            Path(self._lock.lock_file).unlink(missing_ok=True)
            for path in _newest_first(self.home)[self.kept :] if self.kept else ():
                if not _is_running(path):
                    path.unlink(missing_ok=True)


def recent_runs(home: Path) -> Iterator[RunState]:
    """Runs, newest first. One whose process died without a last word reads `interrupted`."""
    for path in _newest_first(home):
        running = _is_running(path)  # Asked first, or a run that ends meanwhile would look killed.
        if run := _last_snapshot(path):
            if run.outcome == "running" and not running:
                run.outcome = "interrupted"
            yield run


def _last_snapshot(path: Path) -> RunState | None:
    with suppress(OSError):
        for line in reversed(path.read_bytes().splitlines()):
            with suppress(msgspec.DecodeError, UnicodeError):
                return msgspec.json.decode(line, type=RunState)
    return None


def _newest_first(home: Path) -> list[Path]:
    return sorted((home / "rem-runs").glob("rem-*.jsonl"), key=lambda path: (len(path.name), path.name), reverse=True)


def _lock_of(path: Path) -> "BaseFileLock":
    """Held while the run lasts; the system lets go of it when the process dies."""
    from filelock import FileLock

    return FileLock(path.parents[1] / "rem-locks" / f"{path.stem}.lock", mode=0o600)


def _is_running(path: Path) -> bool:
    lock = _lock_of(path)
    if not os.path.exists(lock.lock_file):
        return False
    try:
        lock.acquire(timeout=0)
    except TimeoutError:
        return True
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)
    return False
