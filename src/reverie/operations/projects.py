"""Listing, renaming and merging projects."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import func, select

from reverie.board.merging import merge_board
from reverie.errors import ReverieError
from reverie.knowledge.merging import merge_knowledge
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.record.merging import merge_record, retire_name
from reverie.record.projects import lock_project, rename_project
from reverie.store import among, take_lock
from reverie.store.schema.record import sessions


class ProjectSummary(Struct):
    name: str
    sessions: int = 0
    messages: int = 0
    updated_at: datetime | None = None


class Projects(Struct):
    projects: list[ProjectSummary]


class Renamed(Struct):
    name: str


class Merged(Struct):
    name: str
    sessions_moved: int


class ProjectOperations(Context):
    @operation(toolset="memory", role="reader", permission="projects.read", command="projects")
    def list_projects(self) -> Projects:
        """List projects."""
        with self.store.read() as connection:
            names = dict(self.readable(connection, None, all_projects=True))
            rows = connection.execute(
                select(
                    sessions.c.project_id, func.count(), func.sum(sessions.c.messages), func.max(sessions.c.updated_at)
                )
                .where(among(sessions.c.project_id, names), sessions.c.listed)
                .group_by(sessions.c.project_id)
            )
            totals = {project_id: rest for project_id, *rest in rows}
        summaries = [ProjectSummary(name, *totals.get(project_id, ())) for project_id, name in names.items()]
        return Projects(sorted(summaries, key=lambda summary: summary.name))

    @operation(toolset="operations", role="admin", permission="projects.edit", command="projects rename")
    def rename_project(self, project: str, name: str) -> Renamed:
        """Rename a project. Its old name keeps working."""
        self.caller.require_every_project()  # A refused name would show that a project has it.
        with self.store.write() as connection:
            return Renamed(rename_project(connection, self.existing(connection, project), name).name)

    @operation(toolset="operations", role="admin", permission="projects.edit", command="projects merge")
    def merge_projects(self, project: str, into: str) -> Merged:
        """Move everything in a project into another. Its name and its folders then lead there."""
        with self.store.write() as connection:
            take_lock(connection, "project names")
            source, target = self.existing(connection, project), self.existing(connection, into)
            if source == target:
                raise ReverieError("invalid_argument", f"{project!r} and {into!r} are the same project.")
            for locked in sorted([source, target]):
                lock_project(connection, locked.id)
            moved = merge_record(connection, source, target)
            merge_board(connection, source, target)
            merge_knowledge(connection, source, target, self.caller.name, self.now())
            retire_name(connection, source, target)
        return Merged(target.name, moved)
