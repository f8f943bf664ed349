"""Taking one session through the phases. Its knowledge, its conflicts and its place commit together, or not at all."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, Row, select

from reverie.config import Config
from reverie.errors import ReverieError
from reverie.knowledge.draft import Draft
from reverie.projects.catalog import lock_project
from reverie.recall.views import Views
from reverie.rem import queue, rules
from reverie.rem.admission import admit
from reverie.rem.failures import failure_of
from reverie.rem.llm.choice import is_held_for_model, provider_for
from reverie.rem.llm.providers.replies import UnavailableError
from reverie.rem.progress import RULES_VERSION, digestible_events, mark, mark_model_read, model_read_through
from reverie.rem.queue import Job, Lease
from reverie.rem.relations.neighbours import Neighbours
from reverie.rem.relations.topology import relate
from reverie.rem.reports.gaps import untested_edits
from reverie.rem.reports.runs import ANCHORS, EXTRACTION, GAPS, TOPOLOGY, SessionState
from reverie.rem.typed_messages import typed_messages
from reverie.sessions.derivations import KNOWLEDGE, record_versions
from reverie.sessions.events import EventRow
from reverie.store import Store
from reverie.store.schema.record import event_id, sessions
from reverie.store.schema.rem import digests

if TYPE_CHECKING:
    from reverie.rem.llm.reader import Reader

_EVENTS_OF_CONTEXT = 2000  # The rules look back no further, so a turn costs the same however long its session is.
_CHARACTERS_PER_TOKEN = 4


class Digester(ExitStack):
    """One cycle's worker. `states` says what became of each session that it took."""

    def __init__(self, store: Store, views: Views, config: Config, home: Path, now: Callable[[], datetime]) -> None:
        super().__init__()
        self.store, self.config, self.now = store, config, now
        self.states: dict[int, SessionState] = {}
        self._views, self._home = views, home
        self._read_by: dict[int, str] = {}  # The provider that read each project's newest session.

    def digest(self, job: Job, wanted: ColumnElement[bool]) -> None:
        """Do a job unless another worker has it. A failure goes to the queue and the session's state."""
        settings = self.config.rem
        if job.proposer == "llm" and not self._reader.can_read(job.session_id):
            return None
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
                digest = self._digest_by_rules if job.proposer == "rules" else self._digest_by_model
                return digest(lease, session, state)
            except UnavailableError as error:
                state.tri_vector.status, state.defer_reason = before, error.code
                return self._give_back(lease, error)
            except Exception as error:  # noqa: BLE001  (one bad session must not stop the others)
                phase = state.failed_phase() or EXTRACTION
                lease.errors.append(failure_of(error, len(lease.errors) + 1, phase, self.now()))
        return self._fail(lease, state)

    def tidy(self) -> None:
        """Have the model tidy the projects that it has read, if that is due."""
        for project_id, provider in self._read_by.items():
            self._reader.tidy(project_id, provider)

    @cached_property
    def _reader(self) -> "Reader":
        from reverie.rem.llm.reader import Reader

        return self.enter_context(Reader(self.store, self._views, self.config, self._home, self.now))

    def _load(
        self, session: Row[Any], state: SessionState, after: int, through: int, since: int = 0
    ) -> tuple[list[EventRow], list[EventRow]]:
        """The session's events from `since` to `through`, and those of them past `after`."""
        with state.phase(ANCHORS), self.store.read() as connection:
            read = digestible_events(connection, session.project_id, session.id, through, since)
            new = [event for event in read if event.id > event_id(session.id, after)]
            size = sum(len(event.text or "") for event in new) // _CHARACTERS_PER_TOKEN
            state.payload_size_tokens = max(state.payload_size_tokens, size)
        return read, new

    def _digest_by_rules(self, lease: Lease, session: Row[Any], state: SessionState) -> None:
        after, through = session.rules_through or 0, session.last_sequence
        read, new = self._load(session, state, after, through, since=max(after - _EVENTS_OF_CONTEXT, 0))
        with state.phase(EXTRACTION), self.store.read() as connection:
            proposals = rules.propose(read, after, partial(typed_messages, connection, lease.project_id))
        with self.store.write() as connection:
            draft = Draft(connection, lease.project_id, "rules", self.now())
            known = Neighbours(draft, self._views)
            if not queue.finish(connection, lease):
                return _taken_over(state)
            with state.phase(EXTRACTION):
                by_model = model_read_through(connection, session.id)
                unread = [proposal for proposal in proposals if proposal.citations[0] > by_model]
                made = admit(draft, "rules", session.id, read, unread, known)
            with state.phase(TOPOLOGY):
                conflicts = relate(draft, session.id, made, new, known)
            with state.phase(GAPS):
                untested = untested_edits(session.untested or [], new)
                state.gap_session.gap_count = len(untested)
            reached: dict[str, object] = {"rules_through": through, "untested": untested or None}
            if not self._is_held_for_model(connection, session.id):
                reached["through"] = through
                if by_model:
                    queue.drop_abandoned(connection, Job(session.id, "llm"), self.now())
            mark(connection, session.id, **reached)
            if session.rules_through is None:
                record_versions(connection, [(session.id, KNOWLEDGE, RULES_VERSION)])
        state.tri_vector.node_count += len(made)
        state.topology.conflict_count += conflicts
        if "through" in reached:
            state.graph_digested_flag, state.digest_state = True, "digested"
        return None

    def _is_held_for_model(self, connection: Connection, session_id: int) -> bool:
        if not self.config.llm.is_on:
            return False
        awaiting = select(sessions.c.id).where(sessions.c.id == session_id, is_held_for_model(self.config.llm))
        return connection.scalar(awaiting) is not None

    def _digest_by_model(self, lease: Lease, session: Row[Any], state: SessionState) -> None:
        with self.store.read() as connection:
            after, through = model_read_through(connection, session.id), session.rules_through
        read, _ = self._load(session, state, after, through)
        for piece in self._reader.pieces(read, after, through):
            is_last_try = bool(lease.errors) or self.config.rem.kg_queue_max_attempts == 1
            with state.phase(EXTRACTION), self._renewing(lease):
                answered = self._reader.ask(session, read, piece, is_last_try=is_last_try)
            with state.phase(EXTRACTION), self.store.write() as connection:
                lock_project(connection, lease.project_id)
                is_ours = queue.renew(connection, lease, self.config.rem, self.now())
                made, conflicts = self._reader.commit(connection, session, answered) if is_ours else ([], 0)
            if not is_ours:
                return _taken_over(state)
            state.tri_vector.node_count += len(made)
            state.topology.conflict_count += conflicts
            if answered.reading is None:
                state.tri_vector.error_kind = "llm_invalid_output"
            self._read_by.setdefault(lease.project_id, provider_for(self.config.llm, session.source))
        with state.phase(EXTRACTION), self.store.write(keeps_briefings=True) as connection:
            if is_ours := queue.finish(connection, lease):
                mark_model_read(connection, session.id, through)
                mark(connection, session.id, through=through)
        if not is_ours:
            return _taken_over(state)
        state.graph_digested_flag, state.digest_state = True, "digested"
        return None

    def _give_back(self, lease: Lease, error: UnavailableError) -> None:
        """A pause costs the session no attempt. One whose call hung goes to the end of the queue, in case it is why."""
        with self.store.write(keeps_briefings=True) as connection:
            if lease.errors or error.code == "timeout":
                queue.put_off(connection, lease, self.now())
            else:
                queue.finish(connection, lease)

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


def _taken_over(state: SessionState) -> None:
    state.tri_vector.status, state.defer_reason = "skipped", "taken_over"
