"""Seeing what digestion has done."""

from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.merges import merge_lists
from reverie.operations.routes.route import Route
from reverie.operations.scopes import covers_store, empty_scope_notices, project_ids_for, runs_in
from reverie.rem.reports.axes import Axes, SessionYield, count_axes, yield_of
from reverie.rem.reports.gaps import Gap, gaps_in
from reverie.rem.reports.runs import Outcome, RunState
from reverie.sessions.reading.queries import find_session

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


@operation(
    toolset="operations", role="reader", permission="rem.read", command="rem state", route=Route(session="sessionId")
)
def get_rem_pipeline_state(
    context: Context,
    sessionId: Annotated[str | None, Meta(description="Also count what this session yielded.")] = None,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
) -> PipelineState:
    """How far digestion has come, and how its last runs ended."""
    with context.store.read() as connection:
        project_ids = project_ids_for(context, connection, project, all_projects)
        runs = runs_in(context, project_ids, whole_store=covers_store(context, connection, project_ids))
        cycles = [in_brief(run) for run in islice(runs, _RECENT_CYCLES)]
        state = PipelineState(**asdict(count_axes(connection, project_ids)), recent_cycles=cycles)
        state.notices = empty_scope_notices(context, connection, project, all_projects)
        if sessionId:
            session = find_session(connection, context.readable(connection, project, all_projects), sessionId)
            state.per_session = yield_of(connection, session)
    return state


@operation(toolset="operations", role="reader", permission="rem.read", command="rem runs")
def list_rem_runs(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    limit: Annotated[int, Meta(ge=1, le=200)] = 10,
) -> Runs:
    """Recent runs of digestion, with their phases, newest first. Each shows up to 50 sessions, those that failed first.

    Notes:
    - Each line of a run's file is a whole snapshot with the keys of `rem_run`'s result, so read the last one that
      parses. Times there are in milliseconds.
    - `reason` is `manual`, `scheduled`, `turn-ended`, `session-closed` or `reprocess`. `outcome` is `running`,
      `completed`, `skipped`, `failed`, or `interrupted` if its process is gone.
    - A model that had to stop gives the `reasonCode` `budget-clipped` or `provider-paused`. Each home lists only its
      own runs.
    """
    with context.store.read() as connection:
        project_ids = project_ids_for(context, connection, project, all_projects)
        runs = runs_in(context, project_ids, whole_store=covers_store(context, connection, project_ids))
    return Runs([_shortened(run) for run in islice(runs, limit)])


@operation(
    toolset="operations",
    role="reader",
    permission="rem.read",
    command="rem gaps",
    route=Route(merge=merge_lists(lambda result: result.gaps, limit="limit", order=lambda item: -item.at.timestamp())),
)
def list_gaps(
    context: Context, *, project: ProjectName = None, all_projects: AllProjects = False, limit: Limit = 20
) -> Gaps:
    """Sessions that changed code and ran no test afterwards, most recent first."""
    with context.store.read() as connection:
        return Gaps(list(gaps_in(connection, project_ids_for(context, connection, project, all_projects), limit)))


def _shortened(run: RunState) -> RunState:
    states = sorted(run.per_session_states, key=lambda state: not state.failure_reasons)
    return replace(run, per_session_states=states[:_SESSIONS_SHOWN])
