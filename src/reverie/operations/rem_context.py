"""What the operations of digestion and maintenance share."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta
from sqlalchemy import ColumnElement, Connection

from reverie.operations.context import Context
from reverie.rem.cycle import Cycle
from reverie.rem.run_files import recent_runs
from reverie.rem.runs import RunState
from reverie.store import among
from reverie.store.schema.record import sessions

Ended = Annotated[Sequence[str] | None, Meta(description="Sessions whose turn has just ended.")]
Offset = Annotated[int, Meta(ge=0, le=10**9)]


def named_sessions(names: Sequence[str]) -> ColumnElement[bool]:
    return among(sessions.c.external_id, names)


class RemContext(Context):
    def project_ids(self, connection: Connection, project: str | None, all_projects: bool = False) -> list[int]:
        """Those of `readable`. A misspelt name is an error, since zeros would read as good news."""
        within = [self.existing(connection, project)] if project else self.readable(connection, None, all_projects)
        return [found.id for found in within]

    def why_nothing(self, connection: Connection, project: str | None, all_projects: bool) -> list[str]:
        """The notices of a read that `project_ids` had no project for."""
        return [] if project else self.scope_notices(None, all_projects, self.readable(connection, None, all_projects))

    def cycle(self, project: str | None, all_projects: bool = False) -> Cycle:
        with self.store.read() as connection:
            project_ids = self.project_ids(connection, project, all_projects)
        return Cycle(self.store, self.corpora, self.config, self.home, self.now, self.progress, project_ids)

    def covers_store(self, connection: Connection, project_ids: Sequence[int]) -> bool:
        """Whether a call reaches all that a caller without limits could, and so also what belongs to no project."""
        return self.caller.project_ids is None and len(project_ids) == len(self.readable(connection, None, True))

    def runs_in(self, project_ids: Sequence[int], *, whole_store: bool) -> Iterator[RunState]:
        """Recent runs, each with only these projects' sessions."""
        visible = set(project_ids)
        for run in recent_runs(self.home):
            if whole_store and self.caller.flags is None:
                yield run
            elif (narrowed := run.narrowed(visible)).per_session_states or (whole_store and not run.per_session_states):
                yield narrowed
