"""Scratch stores, timers and reports for the benchmarks."""

import fcntl
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from reverie import Memory
from tests.support.isolation import isolate
from tests.support.postgres import Postgres, lasting_cache

DATABASES = ["sqlite", "postgres"]

# A child's peak memory starts at its parent's size, so a small process starts it.
_MEASURE = """
import contextlib, os, subprocess, sys, threading, time

def watch_its_children():  # The kernel reports the largest process of a family, and not their sum.
    while not time.sleep(0.5):
        with contextlib.suppress(OSError, IndexError):
            for pid in open(f"/proc/{child.pid}/task/{child.pid}/children").read().split():
                peaks.append(int(open(f"/proc/{pid}/status").read().split("VmHWM:")[1].split()[0]))

start, peaks = time.perf_counter(), [0]
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
threading.Thread(target=watch_its_children, daemon=True).start()
_, status, used = os.wait4(child.pid, 0)
print(time.perf_counter() - start, (used.ru_maxrss + max(peaks)) / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Process(NamedTuple):
    seconds: float
    peak_mb: float


class Bench(ExitStack):
    def __init__(self, databases=DATABASES, scale=1, lock=None):
        """`lock` is a file that the suites which run together share while they are not timing."""
        super().__init__()
        self._lock = self.enter_context(open(lock)) if lock else None  # noqa: SIM115
        if self._lock:
            fcntl.flock(self._lock, fcntl.LOCK_SH)
        self.databases, self.scale = databases, scale
        self.data = Path(os.environ.get("REVERIE_TEST_DATA") or Path(__file__).parents[2] / "shared")
        self.cache = lasting_cache() / "bench"
        self.cache.mkdir(exist_ok=True)
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="reverie-bench-")))
        isolate(self.scratch / "home")

    @cached_property
    def postgres(self):
        return self.enter_context(Postgres(durable=True))

    def start_timing(self, *stores):
        """Wait until no other suite is at work, and keep the machine to the end of this one."""
        for memory in stores:
            settle(memory)
        if not self._lock:
            return
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        os.sync()
        _read_into_cache(self.scratch)
        if "postgres" in vars(self):
            _read_into_cache(self.postgres.folder / "data/base")

    def scaled(self, size):
        return max(int(size * self.scale), 1)

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def memory(self, database, config=None, clock=None):
        """A new, empty store."""
        home = self.folder()
        if config:
            (home / "reverie.toml").write_text(config)
        url = self.postgres.url(self.postgres.create_database()) if database == "postgres" else None
        return self.enter_context(Memory(home, url, clock))


def settle(memory):
    """Do now what PostgreSQL does by itself in the minutes after a bulk load, so that it is not what is timed."""
    if memory.context.store.backend.name == "postgresql":
        with memory.context.store.connect() as connection:
            for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(statement)
                connection.commit()


def _read_into_cache(folder):
    """Other suites' stores may have pushed these out. Closing a database here would drop SQLite's locks on it."""
    subprocess.run(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"], stdout=subprocess.DEVNULL)


def report(label, value):
    print(f"{label:<64} {value}", flush=True)


def milliseconds(action, inputs):
    """How long `action` takes on each input."""
    times = []
    for given in inputs:
        start = time.perf_counter()
        action(given)
        times.append((time.perf_counter() - start) * 1000)
    return times


def spread(times):
    return f"median {statistics.median(times):.1f} ms, p95 {sorted(times)[int(len(times) * 0.95)]:.1f} ms"


def whole_process(command, environment, cwd=None, stdin=b""):
    measured = [sys.executable, "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(measured, env=environment, cwd=cwd, input=stdin, stdout=subprocess.PIPE, check=True)
    return Process(*map(float, done.stdout.split()))


def folder_bytes(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
