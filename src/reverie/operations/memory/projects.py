"""Listing, renaming and merging projects."""

from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, exists, func, select

from reverie.errors import ReverieError
from reverie.lifecycle.merge import merge_project
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Arguments, Route, Stores
from reverie.projects.catalog import Project, change_name
from reverie.store import among, take_lock
from reverie.store.schema.record import sessions
from reverie.team.client import SHUT_OUT


class ProjectSummary(Struct):
    name: str
    sessions: int = 0
    messages: int = 0
    updated_at: datetime | None = None
    shared: bool = False  # On a joined laptop: whether the server answers for it.


class Projects(Struct):
    projects: list[ProjectSummary]
    notices: list[str] = []


class Renamed(Struct):
    name: str


class Merged(Struct):
    name: str
    sessions_moved: int


def _named(context: Context, connection: Connection, name: str) -> Project:
    if name == "." and context.caller.location:
        return context.writable(connection, None)
    return context.existing(connection, name)


def _list_both(stores: Stores, local_arguments: Arguments, remote_arguments: Arguments) -> Projects:
    private: Projects = stores.local(local_arguments)
    try:
        shared: Projects = stores.remote(remote_arguments)
    except ReverieError as error:
        if error.code not in (*SHUT_OUT, "permission_denied"):
            raise
        copies = [
            one for one in stores.local(local_arguments, with_copies=True).projects if one not in private.projects
        ]
        shared = Projects(copies, [f"{error} The shared projects are listed as this machine has them."])
    listed = [*(replace(project, shared=True) for project in shared.projects), *private.projects]
    return Projects(sorted(listed, key=lambda project: project.name), shared.notices)


def _name_folder(stores: Stores, arguments: Arguments) -> None:
    """The server knows no folders, so `.` becomes a name first."""
    for key in ("project", "into"):
        if arguments[key] == ".":
            with stores.context.store.write() as connection:
                arguments[key] = _named(stores.context, connection, ".").name


def _tie_to_shared(stores: Stores, arguments: Arguments, shared_keys: set[str]) -> Merged:
    """A folder that has no history may be tied to a shared project. History leaves only once it is shared."""
    with stores.context.store.read() as connection:
        source = stores.context.existing(connection, arguments["project"])
        has_history = connection.scalar(select(exists().where(sessions.c.project_id == source.id)))
    if has_history or shared_keys != {"into"}:
        advice = "One of these projects is shared and the other is not. `reverie join URL --project NAME` shares it."
        raise ReverieError("invalid_argument", advice)
    merged: Merged = stores.local(arguments, with_copies=True)
    return merged


def _rename_on_both(stores: Stores, local_arguments: Arguments, remote_arguments: Arguments) -> Renamed:
    """The laptop's copy is renamed too, or a write under the new name would start a private project."""
    renamed: Renamed = stores.remote(remote_arguments)
    with suppress(ReverieError):  # There may be no copy, or a private project of that name.
        stores.local(local_arguments, with_copies=True)
    return renamed


@operation(
    toolset="memory",
    role="reader",
    permission="projects.read",
    command="projects",
    route=Route("both", when_shared=_list_both),
)
def list_projects(context: Context) -> Projects:
    """List projects."""
    with context.store.read() as connection:
        names = dict(context.readable(connection, None, all_projects=True))
        rows = connection.execute(
            select(sessions.c.project_id, func.count(), func.sum(sessions.c.messages), func.max(sessions.c.updated_at))
            .where(among(sessions.c.project_id, names), sessions.c.listed)
            .group_by(sessions.c.project_id)
        )
        totals = {project_id: rest for project_id, *rest in rows}
    summaries = [ProjectSummary(name, *totals.get(project_id, ())) for project_id, name in names.items()]
    return Projects(sorted(summaries, key=lambda summary: summary.name))


@operation(
    toolset="operations",
    role="admin",
    permission="projects.edit",
    command="projects rename",
    route=Route(when_shared=_rename_on_both),
)
def rename_project(context: Context, project: str, name: str) -> Renamed:
    """Rename a project. Its old name keeps working."""
    context.caller.require_every_project()  # A refused name would show that a project has it.
    with context.store.write() as connection:
        return Renamed(change_name(connection, context.existing(connection, project), name).name)


@operation(
    toolset="operations",
    role="admin",
    permission="projects.edit",
    command="projects merge",
    route=Route(projects=["project", "into"], prepare=_name_folder, when_mixed=_tie_to_shared),
)
def merge_projects(context: Context, project: str, into: str) -> Merged:
    """Move everything in a project into another. Its name and folders then lead there. `.` is this folder's."""
    with context.store.write() as connection:
        take_lock(connection, "project names")
        source, target = (_named(context, connection, name) for name in (project, into))
        if source == target:
            raise ReverieError("invalid_argument", f"{project!r} and {into!r} are the same project.")
        moved = merge_project(connection, source, target, context.caller.name, context.now())
    return Merged(target.name, moved)
