"""The state of one cycle. Its outcome is derived from its sessions, so it cannot claim more than they show."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

Status = Literal["completed", "skipped", "failed"]
Outcome = Literal["running", "completed", "skipped", "failed", "interrupted"]

QUERY_PHASE = "sessionQuery"
ANCHORS, EXTRACTION, TOPOLOGY, GAPS = SESSION_PHASES = ("memorySessionIngest", "triVector", "topology", "gapSession")


class _Keys(Struct, rename="camel", kw_only=True):
    pass


class Step(_Keys):
    """One phase of one session."""

    status: Status = "skipped"
    wall_clock_ms: float = 0


class Anchoring(Step):
    error_reasons: list[str] = []


class Extraction(Step):
    attempts: int = 0
    node_count: int = 0
    error_kind: str | None = None


class Topology(Step):
    conflict_count: int = 0


class Gaps(Step):
    gap_count: int = 0


class SessionState(_Keys):
    session_id: str
    project_id: int
    proposers: list[str] = []
    payload_size_tokens: int = 0
    memory_session_ingest: Anchoring = field(default_factory=Anchoring)
    tri_vector: Extraction = field(default_factory=Extraction)
    topology: Topology = field(default_factory=Topology)
    gap_session: Gaps = field(default_factory=Gaps)
    graph_digested_flag: bool = False
    failure_reasons: list[str] = []
    digest_state: Literal["digested", "waiting", "retrying", "undigestible"] = "waiting"
    defer_reason: str | None = None

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Time a phase. It reads `failed` unless the block gets to its end."""
        step, started = self.steps()[name], perf_counter()
        step.status = "failed"
        try:
            yield
            step.status = "completed"
        finally:
            step.wall_clock_ms = round(step.wall_clock_ms + (perf_counter() - started) * 1000, 1)

    def failed_phase(self) -> str | None:
        return next((name for name, step in self.steps().items() if step.status == "failed"), None)

    def steps(self) -> dict[str, Step]:
        steps = (self.memory_session_ingest, self.tri_vector, self.topology, self.gap_session)
        return dict(zip(SESSION_PHASES, steps, strict=True))


class PhaseState(_Keys):
    """One phase, over all of a run's sessions."""

    phase: str
    status: Status
    wall_clock_ms: float = 0
    details: dict[str, int] = {}


class RunState(_Keys):
    run_id: str
    reason: str
    started_at: int  # The time is in milliseconds since 1970.
    completed_at: int | None = None
    wall_clock_ms: int | None = None
    outcome: Outcome = "running"
    reason_code: str | None = None
    failure_phase: str | None = None
    failure_reason: str | None = None
    last_successful_phase: str | None = None
    cycle_scope_phases: list[str] = []
    per_phase_states: list[PhaseState] = []
    per_session_states: list[SessionState] = []
    cycle_error: str | None = None  # A failure outside any session.
    state_write_error: str | None = None

    @property
    def ok(self) -> bool:
        return self.outcome not in ("failed", "interrupted")

    def summed_up(self) -> "RunState":
        """The run, with its phases and outcome brought up to date with its sessions."""
        states = self.per_session_states
        phases = [PhaseState(phase=QUERY_PHASE, status="failed" if self.cycle_error else "completed")]
        phases += [_phase(name, [state.steps()[name] for state in states]) for name in SESSION_PHASES if states]
        failed = next((phase for phase in phases if phase.status == "failed"), None)
        before_failure = phases[: phases.index(failed)] if failed else phases
        succeeded = [phase for phase in before_failure if phase.status == "completed"]
        reasons = [self.cycle_error, *(reason for state in states for reason in state.failure_reasons)]
        outcome, reason_code = self._verdict(failed)
        return replace(
            self,
            outcome=outcome,
            reason_code=reason_code,
            failure_phase=failed.phase if failed else None,
            failure_reason=next(filter(None, reasons), None),
            last_successful_phase=succeeded[-1].phase if succeeded else None,
            cycle_scope_phases=[phase.phase for phase in phases],
            per_phase_states=phases,
        )

    def narrowed(self, project_ids: Container[int]) -> "RunState":
        """The run as if it had had only some projects' sessions."""
        states = [state for state in self.per_session_states if state.project_id in project_ids]
        return replace(self, per_session_states=states).summed_up()

    def _verdict(self, failed: PhaseState | None) -> tuple[Outcome, str | None]:
        states = self.per_session_states
        if self.completed_at is None:
            return self.outcome, None
        if failed:
            return "failed", _FAILURE_CODES[failed.phase]
        deferred = {state.defer_reason for state in states} - {None, "taken_over", "busy"}
        cut_short = None
        if deferred:
            cut_short = "budget-clipped" if "budget_exhausted" in deferred else "provider-paused"
        if any(state.tri_vector.status == "completed" for state in states):
            return "completed", cut_short or "ok"
        return "skipped", cut_short or ("already-processing" if states else "no-undigested-sessions")


_FAILURE_CODES = {
    QUERY_PHASE: "session-query-failed",
    ANCHORS: "ingestion-failed",
    EXTRACTION: "extraction-failed",
    TOPOLOGY: "topology-failed",
    GAPS: "gap-failed",
}


def _phase(name: str, steps: list[Step]) -> PhaseState:
    counts: dict[str, int] = {
        status: sum(step.status == status for step in steps) for status in ("completed", "failed")
    }
    return PhaseState(
        phase=name,
        status="failed" if counts["failed"] else "completed" if counts["completed"] else "skipped",
        wall_clock_ms=round(sum(step.wall_clock_ms for step in steps), 1),
        details=counts,
    )
