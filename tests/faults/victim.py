"""A process that makes calls, reports each answer, and is killed on the way."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Engine, event

from reverie import Memory, ReverieError
from reverie.index import embedding_queue
from reverie.ingest import importer
from reverie.lifecycle import retention
from tests.faults.workloads import AGENTS_FOLDER
from tests.support.interfaces import environment_of

_PRELOADED = [__name__, "pytest", "tests.support.preloaded", "tests.faults.warming"]
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # On Windows, TerminateProcess.
_PATIENCE_SECONDS = 120


class Site(NamedTuple):
    home: Path
    url: str | None

    def open(self, now):
        return Memory(self.home, self.url, lambda: now)


def site_of(memory):
    return Site(memory.home, environment_of(memory).get("REVERIE_DATABASE_URL"))


class Aim(NamedTuple):
    """A moment, by the work done, so that it does not depend on how busy the machine is."""

    step: int  # Each statement and each commit is a step.
    delay: float  # Seconds from the start of that step.


class Outcome(NamedTuple):
    answers: int
    steps: list[str]  # Those of the calls that were answered.
    killed: bool


def run(site: Site, now: datetime, calls, aim: Aim | None = None, after_each=None) -> Outcome:
    """`after_each` is called after every answer, while the process waits."""
    answers, sender = processes().Pipe(duplex=bool(after_each))
    process = processes().Process(target=_work, args=(site, now, calls, aim, sender, bool(after_each)))
    process.start()
    sender.close()
    heard = []
    with answers, suppress(EOFError, BrokenPipeError):
        while answers.poll(_PATIENCE_SECONDS):
            heard.append(answers.recv())
            if after_each:
                after_each()
                answers.send("go on")
        process.kill()
        raise AssertionError(f"{calls[len(heard)]} hangs")
    process.join()
    killed = abs(process.exitcode) == _KILL
    assert killed or process.exitcode == 0, f"{calls[len(heard)]} failed"
    return Outcome(len(heard), [step for steps in heard for step in steps], killed)


@cache
def processes():
    """Forking from a process that has imported everything makes a kill cheap."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    return context


def _work(site, now, calls, aim, answers, waits):
    # Small batches give a small store the many transactions of a large one.
    importer._BATCH_RECORDS, retention._BATCH_SESSIONS, embedding_queue._BATCH = 15, 2, 8
    os.environ["PATH"] = os.pathsep.join([str(site.home / AGENTS_FOLDER), os.environ["PATH"]])
    steps, reported = [], 0
    killer = aim and threading.Timer(aim.delay, os.kill, (os.getpid(), _KILL))

    def note(step):
        if aim and len(steps) == aim.step:
            killer.start()
        steps.append(step)

    event.listen(Engine, "before_cursor_execute", lambda *_: note("statement"))
    event.listen(Engine, "commit", lambda *_: note("commit"))
    with site.open(now) as memory:
        for operation, arguments in calls:
            try:
                result = memory.call(operation, arguments)
                assert result.get("ok", True) and not result.get("errors") and not result.get("problems"), result
            except ReverieError as error:
                if (operation, error.code) != ("erase", "not_found"):  # The killed run had got that far.
                    raise
            answers.send(steps[reported:])
            reported = len(steps)
            if waits:
                answers.recv()
    if aim and len(steps) > aim.step:
        killer.join()
