"""`rem-runs/<runId>.jsonl`: each line is a whole snapshot of a run, and the last good one counts."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from io import BufferedWriter
from pathlib import Path

import msgspec

from reverie.home import private_folder, private_opener, try_lock
from reverie.rem.reports.runs import RunState

_LOCKS = "rem-locks"


class RunFile(ExitStack):
    """A run's file while the run lasts. A disk that refuses it is reported in the run, and stops no digestion."""

    def __init__(self, home: Path, kept: int) -> None:
        super().__init__()
        self.home, self.kept = home, kept
        numbers = [path.name.split("-")[1] for path in _newest_first(home)]
        latest = max((int(number) for number in numbers if number.isdecimal()), default=0)
        self.run_id = f"rem-{latest + 1:06}-{secrets.token_hex(4)}"
        self.path = home / "rem-runs" / f"{self.run_id}.jsonl"
        self._lock: BufferedWriter | None = None
        self.callback(self._tidy)

    def append(self, run: RunState) -> None:
        try:
            if self._lock is None:
                for folder in (self.path.parent.name, _LOCKS):
                    private_folder(self.home, folder)
                self._lock = try_lock(_lock_path(self.path))
            with open(self.path, "ab", opener=private_opener) as file:
                file.write(msgspec.json.encode(run) + b"\n")
        except OSError as error:
            run.state_write_error = f"Cannot write {self.path.name}: {error.strerror}."

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _tidy(self) -> None:
        if self._lock:
            self._lock.close()
        with suppress(OSError):
            _lock_path(self.path).unlink(missing_ok=True)
            for path in _newest_first(self.home)[self.kept :] if self.kept else ():
                if not _is_running(path):
                    path.unlink(missing_ok=True)


def recent_runs(home: Path) -> Iterator[RunState]:
    """Runs, newest first. One whose process died without a last word reads `interrupted`."""
    for path in _newest_first(home):
        running = _is_running(path)  # This is checked first, or a run that ends meanwhile would look killed.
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


def _lock_path(path: Path) -> Path:
    """It is locked while the run lasts. The system lets go of it when the process dies."""
    return path.parents[1] / _LOCKS / f"{path.stem}.lock"


def _is_running(path: Path) -> bool:
    lock_path = _lock_path(path)
    if not lock_path.exists():
        return False
    lock = try_lock(lock_path)
    if lock is None:
        return True
    lock.close()
    lock_path.unlink(missing_ok=True)
    return False
