"""One cycle: every session that is due, and a record of what became of each."""

import logging
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from time import perf_counter

import msgspec
from sqlalchemy import ColumnElement, false

from reverie.config import Config
from reverie.moments import to_micros
from reverie.recall.views import Views
from reverie.rem import queue
from reverie.rem.failures import kind_of, reason_for
from reverie.rem.llm.pauses import current_pauses
from reverie.rem.progress import idle_since
from reverie.rem.queue import Job, Proposer
from reverie.rem.reports.axes import count_axes
from reverie.rem.reports.run_files import RunFile
from reverie.rem.reports.runs import RunState
from reverie.store import Store, among
from reverie.store.schema.record import sessions

SCHEDULED = "scheduled"

log = logging.getLogger(__name__)


@dataclass
class Cycle:
    store: Store
    views: Views
    config: Config
    home: Path
    now: Callable[[], datetime]
    progress: Callable[[int, int], None]
    project_ids: Collection[int]

    def idle(self) -> ColumnElement[bool]:
        return idle_since(self.now() - timedelta(minutes=self.config.rem.idle_minutes))

    def jobs(self, proposer: Proposer, chosen: ColumnElement[bool]) -> tuple[list[Job], ColumnElement[bool]]:
        """A proposer's due jobs among some sessions, and the condition that each meets for as long as it is due."""
        settings = self.config.llm
        if proposer == "llm" and not settings.is_on:
            return [], false()
        with self.store.read() as connection:
            pauses = current_pauses(connection, settings, self.now()) if proposer == "llm" else []
            pending = queue.pending(proposer, settings, [pause.provider for pause in pauses])
            wanted = among(sessions.c.project_id, self.project_ids) & chosen & pending
            return queue.due(connection, proposer, wanted, self.now()), wanted

    def sessions_due(self, for_rules: ColumnElement[bool], for_llm: ColumnElement[bool]) -> int:
        due = [*self.jobs("rules", for_rules)[0], *self.jobs("llm", for_llm)[0]]
        return len({job.session_id for job in due})

    def run(self, reason: str, for_rules: ColumnElement[bool], for_llm: ColumnElement[bool]) -> RunState:
        """Digest the due sessions that meet each proposer's condition."""
        from reverie.rem.digester import Digester  # It compiles the rules, which no read should pay for.

        digester = Digester(self.store, self.views, self.config, self.home, self.now)
        started = perf_counter()
        with RunFile(self.home, self.config.rem.run_files_kept) as file, digester:
            run = RunState(run_id=file.run_id, reason=reason, started_at=self._milliseconds())
            file.append(run)
            try:
                for done in self._work(digester.digest, {"rules": for_rules, "llm": for_llm}):
                    # A snapshot is written at 1, 2, 4, …, which keeps the file linear in the run's size.
                    if done.bit_count() == 1:
                        run.per_session_states = list(digester.states.values())
                        file.append(run.summed_up())
                digester.tidy()
            except Exception as error:  # noqa: BLE001  (the run's record must say why it ended)
                run.cycle_error = f"{kind_of(error)}: {reason_for(error)}"
            run.per_session_states = list(digester.states.values())
            run.completed_at, run.wall_clock_ms = self._milliseconds(), round((perf_counter() - started) * 1000)
            run = run.summed_up()
            file.append(run)
            if reason == SCHEDULED and run.outcome == "skipped":
                file.discard()
        self._log(run)
        return run

    def _work(
        self, digest: Callable[[Job, ColumnElement[bool]], None], chosen: dict[Proposer, ColumnElement[bool]]
    ) -> Iterator[int]:
        done = 0
        for proposer, condition in chosen.items():
            jobs, wanted = self.jobs(proposer, condition)
            total = done + len(jobs)
            for job in jobs:
                digest(job, wanted)
                done += 1
                self.progress(done, total)
                yield done

    def _milliseconds(self) -> int:
        return to_micros(self.now()) // 1000

    def _log(self, run: RunState) -> None:
        fields = {"runId": run.run_id, "outcome": run.outcome, "failureReason": run.failure_reason}
        if log.isEnabledFor(logging.INFO) and not run.cycle_error:
            with self.store.read() as connection:
                fields |= msgspec.to_builtins(count_axes(connection, self.project_ids))
            extracted = sum(state.tri_vector.node_count for state in run.per_session_states)
            fields |= msgspec.to_builtins({"entityCount": extracted})
        line = " ".join(f"{name}={value}" for name, value in fields.items() if value is not None)
        log.log(logging.INFO if run.ok else logging.WARNING, "REM cycle %s", line, extra={"fields": fields})
