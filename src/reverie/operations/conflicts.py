"""Conflicts that digestion or `remember` found."""

from typing import Annotated

from msgspec import Meta, Struct

from reverie.knowledge.draft import Draft
from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.registry import operation
from reverie.operations.rem_context import Offset, RemContext
from reverie.rem.conflicts import Conflict, Resolution, conflicts_in, count_conflicts, described, find_conflict, settle


class Conflicts(Struct):
    conflicts: list[Conflict]
    total: int
    notices: list[str]


class ConflictOperations(RemContext):
    @operation(toolset="graph", role="reader", permission="kg.query.contradictions", command="rem conflicts")
    def list_conflicts(
        self,
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
        include_settled: bool = False,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Conflicts:
        """What was said against stored knowledge or open work, newest first."""
        with self.store.read() as connection:
            project_ids = self.project_ids(connection, project, all_projects)
            query = conflicts_in(project_ids, only_open=not include_settled).limit(limit).offset(offset)
            total = count_conflicts(connection, project_ids, only_open=not include_settled)
            found = described(connection, connection.execute(query).all())
            return Conflicts(found, total, self.why_nothing(connection, project, all_projects))

    @operation(toolset="graph", role="agent", permission="kg.session.commit", command="rem settle")
    def settle_conflict(
        self, id: str, resolution: Annotated[Resolution, Meta(description="Which side holds.")]
    ) -> Conflict:
        """Settle a conflict. A node that is kept supersedes the other; a work item is left for you to archive."""
        with self.store.write() as connection:
            found = find_conflict(connection, self.project_ids(connection, None, all_projects=True), id)
            target = self.writable(connection, found.project)
            draft = Draft(connection, target.id, self.caller.name, self.now())
            settle(draft, find_conflict(connection, [target.id], id), resolution)  # Read again, under the lock.
            return described(connection, [find_conflict(connection, [target.id], id)])[0]
