"""Seeing what digestion has done."""

from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.registry import operation
from reverie.operations.rem_context import RemContext
from reverie.record.sessions import find_session
from reverie.rem.axes import Axes, SessionYield, count_axes, yield_of
from reverie.rem.gaps import Gap, gaps_in
from reverie.rem.runs import Outcome, RunState

_RECENT_CYCLES = 5
_SESSIONS_SHOWN = 50


class RecentCycle(Struct, rename="camel"):
    run_id: str
    outcome: Outcome
    reason_code: str | None
    failure_reason: str | None
    started_at: int
    wall_clock_ms: int | None
    sessions: int


class PipelineState(Axes, omit_defaults=True, kw_only=True):
    recent_cycles: list[RecentCycle]
    per_session: SessionYield | None = None
    notices: list[str] = []


class Runs(Struct):
    runs: list[RunState]


class Gaps(Struct):
    gaps: list[Gap]


def in_brief(run: RunState) -> RecentCycle:
    sessions = len(run.per_session_states)
    return RecentCycle(
        run.run_id, run.outcome, run.reason_code, run.failure_reason, run.started_at, run.wall_clock_ms, sessions
    )


class RemStateOperations(RemContext):
    @operation(toolset="operations", role="reader", permission="rem.read", command="rem state")
    def get_rem_pipeline_state(
        self,
        sessionId: Annotated[str | None, Meta(description="Also count what this session yielded.")] = None,
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
    ) -> PipelineState:
        """How far digestion has come, on axes that are counted apart, and how its last cycles ended."""
        with self.store.read() as connection:
            project_ids = self.project_ids(connection, project, all_projects)
            runs = self.runs_in(project_ids, whole_store=self.covers_store(connection, project_ids))
            cycles = [in_brief(run) for run in islice(runs, _RECENT_CYCLES)]
            state = PipelineState(**asdict(count_axes(connection, project_ids)), recent_cycles=cycles)
            state.notices = self.why_nothing(connection, project, all_projects)
            if sessionId:
                session = find_session(connection, self.readable(connection, project, all_projects), sessionId)
                state.per_session = yield_of(connection, session)
        return state

    @operation(toolset="operations", role="reader", permission="rem.read", command="rem runs")
    def list_rem_runs(
        self,
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
        limit: Annotated[int, Meta(ge=1, le=200)] = 10,
    ) -> Runs:
        """Recent cycles with their phases, newest first. Each shows up to 50 sessions, those that failed first."""
        with self.store.read() as connection:
            project_ids = self.project_ids(connection, project, all_projects)
            runs = self.runs_in(project_ids, whole_store=self.covers_store(connection, project_ids))
        return Runs([_shortened(run) for run in islice(runs, limit)])

    @operation(toolset="operations", role="reader", permission="rem.read", command="rem gaps")
    def list_gaps(self, *, project: ProjectName = None, all_projects: AllProjects = False, limit: Limit = 20) -> Gaps:
        """Sessions that changed code and ran no test afterwards, most recent first."""
        with self.store.read() as connection:
            return Gaps(list(gaps_in(connection, self.project_ids(connection, project, all_projects), limit)))


def _shortened(run: RunState) -> RunState:
    states = sorted(run.per_session_states, key=lambda state: not state.failure_reasons)
    return replace(run, per_session_states=states[:_SESSIONS_SHOWN])
