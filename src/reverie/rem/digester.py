"""Taking one session through the phases. Its knowledge, its conflicts and its place commit together, or not at all."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Row, select

from reverie.config import Config
from reverie.errors import ReverieError
from reverie.knowledge.draft import Draft
from reverie.recall.views import Views
from reverie.rem import queue, rules
from reverie.rem.admission import admit
from reverie.rem.failures import failure_of
from reverie.rem.progress import RULES_VERSION, digestible_events, mark
from reverie.rem.proposals import Proposal
from reverie.rem.queue import Job, Lease
from reverie.rem.relations.neighbours import Neighbours
from reverie.rem.relations.topology import relate
from reverie.rem.reports.gaps import untested_edits
from reverie.rem.reports.runs import ANCHORS, EXTRACTION, GAPS, TOPOLOGY, SessionState
from reverie.sessions.derivations import KNOWLEDGE, record_versions
from reverie.sessions.events import EventRow
from reverie.store import Store
from reverie.store.schema.record import event_id, sessions
from reverie.store.schema.rem import digests

_CHARACTERS_PER_TOKEN = 4


class Digester:
    """One cycle's worker. `states` says what became of each session that it took."""

    def __init__(
        self, store: Store, views: Views, config: Config, now: Callable[[], datetime], budget_wait: timedelta
    ) -> None:
        self.store, self.config, self.now, self.budget_wait = store, config, now, budget_wait
        self.states: dict[int, SessionState] = {}
        self._views = views

    def digest(self, job: Job, wanted: ColumnElement[bool]) -> None:
        """Do a job unless another worker has it. A failure goes to the queue and the session's state."""
        settings = self.config.rem
        with self.store.write() as connection:
            lease = queue.take(connection, job, wanted, settings, self.now())
            if lease is None:
                return None
            with_marks = select(sessions, digests).outerjoin(digests, digests.c.session_id == sessions.c.id)
            session = connection.execute(with_marks.where(sessions.c.id == job.session_id)).one()
        fresh = SessionState(session_id=session.external_id, project_id=lease.project_id)
        state = self.states.setdefault(job.session_id, fresh)
        state.proposers.append(job.proposer)
        state.tri_vector.attempts = len(lease.errors)
        if not queue.is_spent(lease, settings):
            state.tri_vector.attempts += 1
            before = state.tri_vector.status
            try:
                return self._run_phases(lease, session, state)
            except Exception as error:  # noqa: BLE001  (one bad session must not stop the others)
                if isinstance(error, ReverieError) and error.code == "budget_exhausted":
                    state.tri_vector.status, state.defer_reason = before, error.code
                    with self.store.write() as connection:
                        return queue.put_off(connection, lease, self.now() + self.budget_wait)
                phase = state.failed_phase() or EXTRACTION
                lease.errors.append(failure_of(error, len(lease.errors) + 1, phase, self.now()))
        return self._fail(lease, state)

    def _run_phases(self, lease: Lease, session: Row[Any], state: SessionState) -> None:
        by_rules = lease.job.proposer == "rules"
        after, through = (
            (session.rules_through or 0, session.last_sequence)
            if by_rules
            else (session.through, session.rules_through)
        )
        with state.phase(ANCHORS), self.store.read() as connection:
            read = digestible_events(connection, lease.project_id, session.id, through)
            new = [event for event in read if event.id > event_id(session.id, after)]
            size = sum(len(event.text or "") for event in new) // _CHARACTERS_PER_TOKEN
            state.payload_size_tokens = max(state.payload_size_tokens, size)
        with state.phase(EXTRACTION):
            proposals = rules.propose(read, after) if by_rules else self._ask_llm(lease, read, after)
        reached: dict[str, object] = {} if by_rules and self.config.llm.model else {"through": through}
        with self.store.write() as connection:
            draft = Draft(connection, lease.project_id, lease.job.proposer, self.now())
            known = Neighbours(draft, self._views)
            if not queue.finish(connection, lease):
                state.tri_vector.status, state.defer_reason = "skipped", "taken_over"
                return
            with state.phase(EXTRACTION):
                made = admit(draft, lease.job.proposer, session.id, read, proposals, known)
            with state.phase(TOPOLOGY):
                conflicts = relate(draft, session.id, made, new, known)
            if by_rules:
                with state.phase(GAPS):
                    untested = untested_edits(session.untested or [], new)
                    state.gap_session.gap_count = len(untested)
                    reached |= {"rules_through": through, "untested": untested or None}
            mark(connection, session.id, **reached)
            if by_rules and session.rules_through is None:
                record_versions(connection, [(session.id, KNOWLEDGE, RULES_VERSION)])
        state.tri_vector.node_count += len(made)
        state.topology.conflict_count += conflicts
        if "through" in reached:
            state.graph_digested_flag, state.digest_state = True, "digested"

    def _ask_llm(self, lease: Lease, read: list[EventRow], after: int) -> list[Proposal]:
        from reverie.rem import llm

        with self._renewing(lease):
            return llm.propose(self.store, self.config.llm, lease.project_id, read, after, self.now())

    @contextmanager
    def _renewing(self, lease: Lease) -> Iterator[None]:
        """Keep a lease while a slow model answers, so that no other worker pays for the same session."""
        answered = threading.Event()

        def renew() -> None:
            while not answered.wait(self.config.rem.lease_seconds / 3):
                with suppress(ReverieError), self.store.write() as connection:
                    queue.renew(connection, lease, self.config.rem, self.now())

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            answered.set()
            renewer.join()

    def _fail(self, lease: Lease, state: SessionState) -> None:
        failure = lease.errors[-1]
        phase = failure.phase or EXTRACTION
        state.steps()[phase].status = "failed"
        state.failure_reasons.append(f"{failure.error_type}: {failure.message}")
        if phase == ANCHORS:
            state.memory_session_ingest.error_reasons.append(failure.message)
        elif phase == EXTRACTION:
            state.tri_vector.error_kind = failure.error_type
        state.digest_state = "undigestible" if queue.is_spent(lease, self.config.rem) else "retrying"
        with self.store.write() as connection:
            queue.retry_or_bury(connection, lease, self.config.rem, self.now())
