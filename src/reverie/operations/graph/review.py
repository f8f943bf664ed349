"""A person's say over what was written without them: reviewing it, and pinning it."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from reverie.knowledge.draft import Draft
from reverie.knowledge.pins import set_pin
from reverie.knowledge.queries.node_views import NodeView, describe
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.knowledge.review import Kind, give_verdict, undo_verdict, waiting_in
from reverie.knowledge.revisions import knowledge_node
from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.graph.helpers import require_person, revised
from reverie.operations.registry import operation
from reverie.operations.routes.merges import add_totals, merge_lists
from reverie.operations.routes.route import Route
from reverie.operations.scopes import Offset
from reverie.rem.relations.conflicts import restore_conflict


class ReviewItem(Struct):
    kind: Kind
    at: datetime
    node: NodeView  # The new note, or what was or would be withdrawn.
    replacement: NodeView | None
    reason: str | None


class Review(Struct):
    items: list[ReviewItem]
    total: int
    notices: list[str]


def _most_pressing_first(item: ReviewItem) -> tuple[int, float]:
    return get_args(Kind).index(item.kind), -item.at.timestamp()


@operation(
    toolset=None,
    role="reader",
    permission="memory.recall",
    command="review",
    route=Route(
        merge=merge_lists(lambda result: result.items, limit="limit", order=_most_pressing_first, totals=add_totals)
    ),
)
def list_review(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Review:
    """What waits for you: withdrawals that an agent asked for, changes of mind, and new notes."""
    items, total = [], 0
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects, with_personal=True)
        for found in within:
            waiting, count = waiting_in(connection, found.id, offset + limit)
            graph = Snapshot(connection, found)
            shown = graph.nodes({end for one in waiting for end in (one.node_id, one.successor_id) if end})
            views = dict(zip(shown, describe(graph, list(shown.values())), strict=True))
            items += [
                ReviewItem(one.kind, one.at, views[one.node_id], views.get(one.successor_id or 0), one.reason)
                for one in waiting
            ]
            total += count
    page = sorted(items, key=_most_pressing_first)[offset : offset + limit]
    return Review(page, total, context.scope_notices(project, all_projects, within))


@operation(toolset=None, role="agent", permission="memory.confirm", command="review decide", route=Route(ids=["id"]))
def review_node(
    context: Context,
    id: str,
    verdict: Annotated[Literal["accept", "drop", "undo"], Meta(description="`undo` takes back the last verdict.")],
    *,
    project: ProjectName = None,
) -> NodeView:
    """Accept or drop what waits for review. An accepted note is confirmed, and a dropped one retracted."""
    require_person(context, "review")

    def decide(draft: Draft, node_id: int) -> None:
        before = knowledge_node(draft, node_id)
        if verdict == "undo":
            undo_verdict(draft, node_id)
        else:
            give_verdict(draft, node_id, verdict)
        if verdict == "drop" and before.superseded_by:
            restore_conflict(draft, before.superseded_by, node_id)

    return revised(context, id, "review", decide, project)


@operation(toolset=None, role="agent", permission="memory.confirm", command="pin", route=Route(ids=["id"]))
def pin_node(context: Context, id: str, *, pinned: bool = True, project: ProjectName = None) -> NodeView:
    """Have every briefing show a note before anything else, or stop that."""
    require_person(context, "pin")

    def pin(draft: Draft, node_id: int) -> None:
        set_pin(draft, knowledge_node(draft, node_id).id, pinned=pinned)

    return revised(context, id, "pin" if pinned else "unpin", pin, project)
