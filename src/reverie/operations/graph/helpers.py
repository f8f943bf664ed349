"""What the operations on the graph share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct
from sqlalchemy import Connection

from reverie.errors import ReverieError
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Authority, Node
from reverie.knowledge.queries.node_views import NodeView, describe
from reverie.knowledge.queries.snapshot import Snapshot, locate
from reverie.operations.arguments import When
from reverie.operations.context import Context
from reverie.projects.catalog import Project
from reverie.recall.nodes import NodeQuery, rank_nodes
from reverie.recall.search import Search

Rows = Annotated[int, Meta(ge=1, le=1000)]


class Nodes(Struct):
    nodes: list[NodeView]
    notices: list[str] = []


def authority_of(context: Context) -> Authority:
    return "user" if context.caller.is_person else "agent"


def locate_node(
    context: Context,
    connection: Connection,
    name: str,
    project: str | None = None,
    as_of: When = None,
    known_at: When = None,
) -> tuple[Snapshot, Node]:
    """A node by its id, in any project that the caller may read."""
    return locate(
        connection,
        context.readable(connection, project, all_projects=True),
        name,
        *parse_moments(context, as_of, known_at),
    )


@contextmanager
def reading_node(
    context: Context, name: str, project: str | None = None, as_of: When = None, known_at: When = None
) -> Iterator[tuple[Snapshot, Node]]:
    with context.store.read() as connection:
        yield locate_node(context, connection, name, project, as_of, known_at)


def ranked_nodes(
    context: Context, connection: Connection, within: Sequence[Project], text: str, limit: int, **filters: Any
) -> Nodes:
    """The nodes that rank best for some words. `filters` are the fields of `NodeQuery`."""
    search = Search(context.store, connection, context.views, context.config.embedding, within)
    graphs = [Snapshot(connection, project) for project in within]
    return Nodes(rank_nodes(search, graphs, NodeQuery(text, limit, **filters), context.now()), search.notices)


def record_conflicts(context: Context, draft: Draft, stated: Mapping[int, str], session_id: int | None = None) -> None:
    """Compare a draft's statements, given by node, with the stored ones. It replaces nothing."""
    from reverie.rem.relations.topology import dispute  # Its patterns take 30 ms to compile.

    dispute(draft, context.views, stated, session_id)


def parse_moments(context: Context, as_of: When, known_at: When) -> tuple[datetime | None, datetime | None]:
    return context.when("as_of", as_of, end_of_day=True), context.when("known_at", known_at, end_of_day=True)


def described(graph: Snapshot, node_id: int) -> NodeView:
    return describe(graph, [graph.nodes([node_id])[node_id]])[0]


def revised(
    context: Context, name: str, action: str, revise: Callable[[Draft, int], None], project: str | None = None
) -> NodeView:
    """Change one node in a commit of its own, and describe it as it then is."""
    with context.store.write() as connection:
        graph, node = locate_node(context, connection, name, project)
        draft = Draft(
            connection, context.writable(connection, graph.project.name).id, context.caller.name, context.now()
        )
        revise(draft, node.id)
        draft.seal(action)
        return described(graph, node.id)


def require_person(context: Context, verb: str) -> None:
    if not context.caller.is_person:
        raise ReverieError("permission_denied", f"Only a person can {verb} a note. Run it in your own terminal.")
