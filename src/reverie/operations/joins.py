"""Joining the projects that are one repository, for the operations that bring history in or keep it up."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from reverie.operations.context import Context
from reverie.projects.identity import UNCOMPARED

if TYPE_CHECKING:
    from reverie.lifecycle.joins.joiner import Join


def join_repositories(context: Context, grown: Collection[str] = ()) -> dict[str, str]:
    """Returns each project's name that has gone, with the name that it now leads to."""
    if context.caller.project_ids is not None or context.caller.hidden_ids:
        return {}
    with context.store.read() as connection:
        if not grown and connection.scalar(UNCOMPARED) is None:
            return {}
    from reverie.lifecycle.joins.joiner import join_projects  # An import that finds nothing new must stay quick.

    return join_projects(context.store, context.now(), _shared(context), grown)


def merges_to_offer(context: Context) -> list["Join"]:
    from reverie.lifecycle.joins.joiner import doubtful_joins

    return doubtful_joins(context.store, _shared(context))


def _shared(context: Context) -> set[int]:
    link = context.link()
    with context.store.read() as connection:
        return {project.id for project in link.shared(connection)} if link else set()
