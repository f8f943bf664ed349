"""Conflicts that digestion or `remember` found."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta, Struct
from sqlalchemy import Row

from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import add_mark
from reverie.knowledge.withdrawals import is_protected
from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.graph.helpers import require_person
from reverie.operations.registry import operation
from reverie.operations.routes.merges import add_totals, merge_lists
from reverie.operations.routes.route import Route
from reverie.operations.scopes import Offset, empty_scope_notices, project_ids_for
from reverie.rem.relations.conflicts import (
    Conflict,
    Resolution,
    conflicts_in,
    count_conflicts,
    describe_conflicts,
    find_conflict,
    reopen,
    settle,
)


class Conflicts(Struct):
    conflicts: list[Conflict]
    total: int
    notices: list[str]


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.contradictions",
    command="rem conflicts",
    route=Route(
        merge=merge_lists(
            lambda result: result.conflicts,
            limit="limit",
            order=lambda item: -item.found_at.timestamp(),
            totals=add_totals,
        )
    ),
)
def list_conflicts(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    include_settled: bool = False,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Conflicts:
    """What was said against stored knowledge or open work, newest first.

    Notes:
    - `CONTRADICTS` is between two notes. `SUPERSEDES`, `OBSOLETES` and `DUPLICATE` are what the user said of an open
      work item.
    - A conflict lapses when either side is superseded, retired or archived. Without a model, conflicts are found by
      English wording, at most three for a note.
    """
    with context.store.read() as connection:
        project_ids = project_ids_for(context, connection, project, all_projects)
        query = conflicts_in(project_ids, only_open=not include_settled).limit(limit).offset(offset)
        total = count_conflicts(connection, project_ids, only_open=not include_settled)
        found = describe_conflicts(connection, connection.execute(query).all())
        return Conflicts(found, total, empty_scope_notices(context, connection, project, all_projects))


@operation(toolset="graph", role="agent", permission="kg.session.commit", command="rem settle", route=Route(ids=["id"]))
def settle_conflict(
    context: Context, id: str, resolution: Annotated[Resolution, Meta(description="Which side holds.")]
) -> Conflict:
    """Settle a conflict. A note that is kept supersedes the other; a work item is left for you to archive.

    Notes:
    - Only a person can rule against a note of the user's, or keep both when either is the user's.
    """

    def settled(draft: Draft, conflict: Row[Any]) -> None:
        if conflict.other_id and resolution in ("keep_new", "keep_old"):
            losing = conflict.other_id if resolution == "keep_new" else conflict.node_id
            if losing and is_protected(draft.node(losing)):
                require_person(context, "overrule")
            if losing and context.caller.is_person:
                add_mark(draft, losing, "change_accepted")
        if conflict.other_id and resolution == "keep_both":  # Briefings then stop saying that either is disputed.
            sides = [draft.node(node_id) for node_id in (conflict.node_id, conflict.other_id) if node_id]
            if any(map(is_protected, sides)):
                require_person(context, "dismiss a conflict with")
        settle(draft, conflict, resolution)

    return _changed(context, id, settled)


@operation(toolset=None, role="agent", permission="kg.session.commit", command="rem reopen", route=Route(ids=["id"]))
def reopen_conflict(context: Context, id: str) -> Conflict:
    """Undo the settling of a conflict. The note that lost is no longer superseded."""
    require_person(context, "bring back")
    return _changed(context, id, reopen)


def _changed(context: Context, name: str, change: Callable[[Draft, Row[Any]], None]) -> Conflict:
    with context.store.write() as connection:
        found = find_conflict(connection, project_ids_for(context, connection, None, all_projects=True), name)
        target = context.writable(connection, found.project)
        draft = Draft(connection, target.id, context.caller.name, context.now())
        change(draft, find_conflict(connection, [target.id], name))  # It is read again, under the lock.
        return describe_conflicts(connection, [find_conflict(connection, [target.id], name)])[0]
