"""Browsing the nodes of all projects, for a person who is not asking a question."""

import heapq
from itertools import islice, repeat
from typing import Annotated, Literal

from msgspec import Meta

from reverie.knowledge.model import KnowledgeType, Node, Status
from reverie.knowledge.queries.filters import Filter, listed
from reverie.knowledge.queries.node_views import describe
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.operations.arguments import AllProjects, Cursor, ProjectName, When
from reverie.operations.context import Context
from reverie.operations.graph.helpers import Rows, parse_moments
from reverie.operations.graph.nodes import NodePage
from reverie.operations.registry import operation
from reverie.operations.routes.merges import merge_pages
from reverie.operations.routes.route import Route
from reverie.sessions.reading.queries import cursor_numbers

_LEAST_BATCH = 8  # How many nodes are read from a project at a time, however many projects there are.


@operation(
    toolset=None,
    role="reader",
    permission="kg.query.nodes",
    command="graph browse",
    route=Route(merge=merge_pages(lambda page: page.nodes, order=lambda item: -item.created_at.timestamp())),
)
def kg_browse_nodes(
    context: Context,
    containing: Annotated[str, Meta(max_length=1000, description="Characters in the text.")] = "",
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    type: KnowledgeType | Literal["Rule"] | None = None,
    status: Status | None = None,
    as_of: When = None,
    known_at: When = None,
    limit: Rows = 50,
    cursor: Cursor = None,
) -> NodePage:
    """Statements, the latest learnt first, whatever their project. Entities are listed by `type` or by text."""
    wanted = Filter(None if type == "Rule" else type, status, containing=containing)
    start = max(cursor_numbers(cursor, 1)[0], 0) if cursor else 0
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        graphs = [Snapshot(connection, found, *parse_moments(context, as_of, known_at)) for found in within]
        batch = max(2 * limit // max(len(graphs), 1), _LEAST_BATCH)
        lists = [zip(repeat(graph), listed(graph, wanted, batch)) for graph in graphs]
        merged = heapq.merge(*lists, key=lambda pair: pair[1].created_at, reverse=True)
        shown = (pair for pair in merged if _is_shown(*pair, type, containing))
        page = list(islice(shown, start, start + limit + 1))
        views = {
            view.id: view
            for graph in dict.fromkeys(graph for graph, _ in page)
            for view in describe(graph, [node for holder, node in page if holder is graph])
        }
    following = str(start + limit) if len(page) > limit else None
    notices = context.scope_notices(project, all_projects, within)
    return NodePage([views[node.name] for _, node in page[:limit]], following, notices)


def _is_shown(graph: Snapshot, node: Node, type: str | None, containing: str) -> bool:
    if node.retired_for == "erased":
        return False
    if type == "Rule":
        return node.authority == "user" and describe(graph, [node])[0].rule
    return bool(type or containing or node.type != "Entity")
