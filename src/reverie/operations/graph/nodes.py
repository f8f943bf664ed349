"""Direct reads of the graph. Relevance plays no part in them, so they hide nothing."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from reverie.errors import ReverieError
from reverie.knowledge.consolidation.staging_area import Confidence
from reverie.knowledge.model import ANCHOR_EDGES, EDGE_TYPES, Node, NodeType, Status
from reverie.knowledge.queries.filters import Filter, contradictions, drawn_from, listed
from reverie.knowledge.queries.node_views import NodeView, describe
from reverie.knowledge.queries.snapshot import Snapshot, locate
from reverie.knowledge.queries.traversal import Direction, EdgeView, chains, walk
from reverie.operations.arguments import AllProjects, Cursor, Limit, ProjectName, When
from reverie.operations.context import Context
from reverie.operations.graph.helpers import Nodes, Rows, parse_moments, reading_node
from reverie.operations.registry import operation
from reverie.operations.routes.merges import merge_lists, merge_pages
from reverie.operations.routes.route import Arguments, Call, Route
from reverie.sessions.reading.queries import cursor_numbers, find_session

Depth = Annotated[int, Meta(ge=1, le=5)]
KNOWLEDGE_EDGES = [name for name in EDGE_TYPES if name not in ANCHOR_EDGES]


class NodePage(Struct):
    nodes: list[NodeView]
    next: str | None
    notices: list[str] = []


class Chain(Struct):
    chain: list[NodeView]


class Neighbourhood(Struct):
    nodes: list[NodeView]  # The nearest node comes first.
    edges: list[EdgeView]
    truncated: bool


class Contradiction(Struct):
    a: NodeView
    b: NodeView
    confidence: float


class Contradictions(Struct):
    pairs: list[Contradiction]
    notices: list[str]


class ExplainedConstraint(Struct):
    constraint: NodeView
    origins: list[NodeView]  # The constraints that it replaced, and the other nodes that came from its sources.
    violations: list[NodeView]


def _merge_related(local: Call, remote: Call, arguments: Arguments) -> Neighbourhood:
    """An artifact lies in only one of the stores."""
    ours: Neighbourhood = local(arguments)
    return ours if ours.nodes else remote(arguments)


@operation(toolset="graph", role="reader", permission="kg.query.nodes", command="graph node", route=Route(ids=["id"]))
def kg_get_node(
    context: Context, id: str, *, project: ProjectName = None, as_of: When = None, known_at: When = None
) -> NodeView:
    """One note, with its citations. `as_of` asks what held at a moment, `known_at` what the graph said then."""
    with reading_node(context, id, project, as_of, known_at) as (graph, node):
        return describe(graph, [node])[0]


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.nodes",
    command="graph nodes",
    route=Route(session="session", merge=merge_pages(lambda page: page.nodes)),
)
def kg_list_nodes(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    type: NodeType | None = None,
    status: Status | None = None,
    session: Annotated[str | None, Meta(description="Only notes that cite this session.")] = None,
    item: Annotated[str | None, Meta(description="Only notes that belong to this work item.")] = None,
    as_of: When = None,
    known_at: When = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> NodePage:
    """List notes of every status, project by project and newest first. Anchors are listed only by `type`."""
    last_project, last_node = cursor_numbers(cursor, 2) if cursor else (0, 0)
    views: list[NodeView] = []
    places: list[str] = []
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        wanted = Filter(type, status, find_session(connection, within, session).id if session else None, item)
        for found in sorted(found for found in within if found.id >= last_project):
            graph, room = Snapshot(connection, found, *parse_moments(context, as_of, known_at)), limit + 1 - len(views)
            page = list(islice(listed(graph, wanted, limit + 1, last_node if found.id == last_project else 0), room))
            views += describe(graph, page)
            places += [f"{found.id}_{node.id}" for node in page]
    following = places[limit - 1] if len(places) > limit else None
    return NodePage(views[:limit], following, context.scope_notices(project, all_projects, within))


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.supersedence_chain",
    command="graph chain",
    route=Route(ids=["decision_id"]),
)
def kg_get_supersedence_chain(
    context: Context, decision_id: str, *, project: ProjectName = None, as_of: When = None
) -> Chain:
    """The whole chain of replacements that a note is a link of, oldest first."""
    with reading_node(context, decision_id, project, as_of) as (graph, node):
        return Chain(describe(graph, chains(graph, [node.id])))


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.related_context",
    command="graph neighbours",
    route=Route(ids=["id"]),
)
def kg_get_neighbourhood(
    context: Context,
    id: str,
    *,
    project: ProjectName = None,
    depth: Depth = 1,
    anchors: Annotated[bool, Meta(description="Follow `cites` and `part_of` too.")] = False,
    as_of: When = None,
    known_at: When = None,
    limit: Rows = 100,
) -> Neighbourhood:
    """A node, the nodes around it, and the edges that lead to them."""
    with reading_node(context, id, project, as_of, known_at) as (graph, node):
        walked = walk(graph, [node], list(EDGE_TYPES) if anchors else KNOWLEDGE_EDGES, depth=depth, limit=limit)
        return Neighbourhood(describe(graph, walked.nodes), walked.edges, walked.truncated)


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.related_context",
    command="graph related",
    route=Route(merge=_merge_related),
)
def kg_get_related_context(
    context: Context,
    artifact_id: Annotated[str, Meta(description="A work item, a consolidated artifact or a note.")],
    *,
    project: ProjectName = None,
    min_confidence: Confidence = 0.5,
    max_rows: Rows = 100,
    rel_types: Annotated[str | Sequence[str] | None, Meta(description="Edge types, separated by commas.")] = None,
    direction: Direction = "both",
    max_depth: Depth = 2,
) -> Neighbourhood:
    """The knowledge that came from an artifact, and what it leads to."""
    types = (rel_types if isinstance(rel_types, str) else ",".join(rel_types or ())).replace(",", " ").split()
    if unknown := set(types) - {*EDGE_TYPES, "belongs_to"}:
        raise ReverieError("invalid_argument", f"There is no edge type {min(unknown)!r}.")
    related = Neighbourhood([], [], truncated=False)
    with context.store.read() as connection:
        for found in context.readable(connection, project, all_projects=True):
            graph, room = Snapshot(connection, found), max_rows - len(related.nodes)
            start = [node for node in drawn_from(graph, artifact_id, room + 1) if node.confidence >= min_confidence]
            walked = walk(
                graph,
                start,
                types or KNOWLEDGE_EDGES,
                direction=direction,
                depth=max_depth,
                limit=room,
                min_confidence=min_confidence,
            )
            related.nodes += describe(graph, walked.nodes)
            related.edges += walked.edges
            related.truncated |= walked.truncated
    return related


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.contradictions",
    command="graph contradictions",
    route=Route(ids=["node_id"], merge=merge_lists(lambda result: result.pairs, limit="max_rows")),
)
def kg_find_contradictions(
    context: Context,
    node_id: str | None = None,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    max_rows: Rows = 50,
) -> Contradictions:
    """Pairs of active notes that contradict each other. Superseding or retracting one settles a pair."""
    pairs: list[Contradiction] = []
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects or bool(node_id))
        graphs, about = [Snapshot(connection, found) for found in within], None
        if node_id:
            graph, node = locate(connection, within, node_id)
            graphs, about = [graph], node.id
        for graph in graphs:
            found = contradictions(graph, about, max_rows - len(pairs))
            views = iter(describe(graph, [node for first, second, _ in found for node in (first, second)]))
            pairs += [Contradiction(next(views), next(views), confidence) for *_, confidence in found]
    return Contradictions(pairs, context.scope_notices(project, all_projects, within))


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.constraint_explain",
    command="graph explain",
    route=Route(ids=["constraint_id"]),
)
def kg_explain_constraint(
    context: Context, constraint_id: str, *, project: ProjectName = None, max_rows: Rows = 100
) -> ExplainedConstraint:
    """A constraint, where it came from, and the bugs that violated it."""
    with reading_node(context, constraint_id, project) as (graph, node):
        _require_type(node, "Constraint")
        [constraint] = describe(graph, [node])
        chain = chains(graph, [node.id])
        origins = chain[: chain.index(node)]
        origins += walk(graph, [node], ["cites"], depth=2, limit=max_rows).nodes
        for artifact in filter(None, [*constraint.items, constraint.details.get("source")]):
            origins += drawn_from(graph, artifact, max_rows)
        origins = [found for found in dict.fromkeys(origins) if found.authority and found != node]
        violations = walk(graph, chain, ["violates"], limit=len(chain) + max_rows).nodes[len(chain) :]
        origins = [found for found in origins if found not in violations][:max_rows]
        return ExplainedConstraint(constraint, describe(graph, origins), describe(graph, violations))


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.alternatives",
    command="graph alternatives",
    route=Route(ids=["decision_id"]),
)
def kg_list_alternatives(
    context: Context, decision_id: str, *, project: ProjectName = None, max_rows: Rows = 100
) -> Nodes:
    """The alternatives that were weighed for a decision."""
    with reading_node(context, decision_id, project) as (graph, node):
        _require_type(node, "Decision")
        return Nodes(describe(graph, walk(graph, [node], ["relates_to"], limit=max_rows + 1).nodes[1:]))


def _require_type(node: Node, wanted: str) -> None:
    if node.type != wanted:
        raise ReverieError("invalid_argument", f"{node.name} is of type {node.type}, not {wanted}.")
