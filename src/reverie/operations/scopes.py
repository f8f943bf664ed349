"""What the operations of digestion and maintenance share."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta
from sqlalchemy import ColumnElement, Connection

from reverie.operations.context import Context
from reverie.rem.cycle import Cycle
from reverie.rem.reports.run_files import recent_runs
from reverie.rem.reports.runs import RunState
from reverie.store import among
from reverie.store.schema.record import sessions

Ended = Annotated[Sequence[str] | None, Meta(description="Sessions whose turn has just ended.")]
Offset = Annotated[int, Meta(ge=0, le=10**9)]


def named_sessions(names: Sequence[str]) -> ColumnElement[bool]:
    return among(sessions.c.external_id, names)


def project_ids_for(
    context: Context, connection: Connection, project: str | None, all_projects: bool = False
) -> list[int]:
    """The ids of the projects that a read covers. A misspelt name is an error, since zeros would read as good news."""
    return [found.id for found in context.named_or_all(connection, project, all_projects)]


def empty_scope_notices(context: Context, connection: Connection, project: str | None, all_projects: bool) -> list[str]:
    """The notices of a read for which `project_ids_for` found no project."""
    return context.scope_notices(project, all_projects, context.named_or_all(connection, project, all_projects))


def digestion_cycle(context: Context, project: str | None, all_projects: bool = False) -> Cycle:
    with context.store.read() as connection:
        project_ids = project_ids_for(context, connection, project, all_projects)
    return Cycle(context.store, context.views, context.config, context.home, context.now, context.progress, project_ids)


def covers_store(context: Context, connection: Connection, project_ids: Sequence[int]) -> bool:
    """Whether a call reaches all that a caller without limits could, and so also what belongs to no project."""
    return context.caller.project_ids is None and len(project_ids) == len(context.readable(connection, None, True))


def runs_in(context: Context, project_ids: Sequence[int], *, whole_store: bool) -> Iterator[RunState]:
    """Recent runs, each with only these projects' sessions."""
    visible = set(project_ids)
    for run in recent_runs(context.home):
        if whole_store and context.caller.is_owner:
            yield run
        elif (narrowed := run.narrowed(visible)).per_session_states or (whole_store and not run.per_session_states):
            yield narrowed
