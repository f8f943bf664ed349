"""The caller's checkout, and the sessions that a call is about."""

from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row

from reverie.errors import ReverieError
from reverie.operations.context import Context
from reverie.operations.routes.route import Arguments, Stores
from reverie.projects.catalog import find_project
from reverie.projects.checkouts import Checkout, checkout_of
from reverie.sessions.reading.queries import find_session
from reverie.store import among
from reverie.store.schema.record import sessions

_ONLY_HERE = "Only this folder's project was searched. For the others, ask for `all_projects` (`--all`)."


def working_checkout(context: Context, project: str | None) -> Checkout | None:
    """The checkout of the working folder, unless the call names another project."""
    location = context.caller.location
    roots = [key.removeprefix("root:") for key in location.keys if key.startswith("root:")] if location else []
    if not (location and roots and context.caller.is_owner):
        return None
    if project is not None:
        with context.store.read() as connection:
            if find_project(connection, project) != find_project(connection, location):
                return None
    return checkout_of(Path(roots[0]))


def working_branch(context: Context, project: str | None) -> str | None:
    checkout = working_checkout(context, project)
    return checkout.branch() if checkout else None


def readable_ids(context: Context, project: str | None, all_projects: bool) -> list[int]:
    with context.store.read() as connection:
        return [found.id for found in context.readable(connection, project, all_projects)]


def session_to_read(
    context: Context, connection: Connection, name: str, project: str | None, all_projects: bool
) -> Row[Any]:
    try:
        return find_session(connection, context.readable(connection, project, all_projects, with_personal=True), name)
    except ReverieError as error:
        location = context.caller.location
        if error.code != "not_found" or project or all_projects or not (location and location.is_repository):
            raise
        raise ReverieError(error.code, f"{error.message} {_ONLY_HERE}") from error


def commits_for(context: Context, connection: Connection, project_ids: list[int], name: str) -> list[Row[Any]]:
    """The sessions' commits with a hash or, where the repository is at hand, those that were rewritten into it."""
    # These load here, since `remember` imports this module and needs neither.
    from reverie.work.lookups import commits_behind, commits_named
    from reverie.work.repository.history import find_commit, live_checkouts

    found = commits_named(connection, project_ids, name)
    if found or not context.caller.is_owner:
        return found
    checkout = working_checkout(context, None)
    for project_id in project_ids:
        folders = live_checkouts(connection, project_id) or ([str(checkout.root)] if checkout else [])
        if commit := find_commit(folders, name.strip()):
            found += commits_behind(connection, [project_id], commit)
    return found


def among_sessions(rows: list[Row[Any]]) -> ColumnElement[bool]:
    return among(sessions.c.id, {row.session_id for row in rows})


def from_root(context: Context, file: str) -> str:
    """The path from the checkout's root, since an agent often gives an absolute one."""
    checkout = working_checkout(context, None)
    if checkout and Path(file).is_relative_to(checkout.root):
        return Path(file).relative_to(checkout.root).as_posix()
    return file


def name_working_branch(stores: Stores, arguments: Arguments) -> None:
    """A server cannot see which branch a laptop is on."""
    arguments["branch"] = arguments["branch"] or working_branch(stores.context, arguments["project"])


def name_file_from_root(stores: Stores, arguments: Arguments) -> None:
    """A server cannot see where a laptop's checkout is."""
    arguments["file"] = arguments["file"] and from_root(stores.context, arguments["file"])
