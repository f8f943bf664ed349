"""Joining the projects that are one repository, for the operations that bring history in or keep it up."""

import os
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from reverie.operations.context import Context
from reverie.projects.catalog import find_project
from reverie.projects.identity import UNCOMPARED, keys_of
from reverie.projects.locations import values_of

if TYPE_CHECKING:
    from reverie.lifecycle.joins.joiner import Join


def join_repositories(context: Context, grown: Collection[str] = ()) -> dict[str, str]:
    """Returns each project's name that has gone, with the name that it now leads to."""
    if context.caller.project_ids is not None or context.caller.hidden_ids:
        return {}
    with context.store.read() as connection:
        due = {*connection.scalars(UNCOMPARED), *_without_folders(connection, grown)}
    if not due:
        return {}
    from reverie.lifecycle.joins.joiner import join_projects  # Few imports have a project to compare.

    return join_projects(context.store, context.now(), _shared(context), due)


def merges_to_offer(context: Context) -> list["Join"]:
    from reverie.lifecycle.joins.joiner import doubtful_joins

    return doubtful_joins(context.store, _shared(context))


def _without_folders(connection: Connection, names: Collection[str]) -> Iterator[int]:
    """The projects whose folders are all gone, so that only their history can show which repository they are."""
    for project in filter(None, (find_project(connection, name) for name in names)):
        folders = values_of(keys_of(connection, project.id), "path")
        if folders and not any(map(os.path.isdir, folders)):
            yield project.id


def _shared(context: Context) -> set[int]:
    link = context.link()
    with context.store.read() as connection:
        return {project.id for project in link.shared(connection)} if link else set()
