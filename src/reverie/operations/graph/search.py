"""Reads of the graph that start from words."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from reverie.knowledge.consolidation.staging_area import Confidence
from reverie.knowledge.model import KNOWLEDGE_TYPES, KnowledgeType
from reverie.knowledge.queries.filters import Filter, listed
from reverie.knowledge.queries.node_views import NodeView, describe
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.knowledge.queries.traversal import chains
from reverie.operations.arguments import LONGEST_QUERY, AllProjects, ProjectName, When
from reverie.operations.context import Context
from reverie.operations.graph.helpers import Nodes, Rows, ranked_nodes
from reverie.operations.registry import operation
from reverie.operations.routes.merges import best_first, merge_lists
from reverie.operations.routes.route import Route

Words = Annotated[str, Meta(max_length=LONGEST_QUERY)]


class Lesson(Struct):
    learning: NodeView
    bugs: list[NodeView]


class Lessons(Struct):
    learnings: list[Lesson]
    notices: list[str]


@operation(
    toolset="graph",
    role="reader",
    permission="kg.power.natural",
    command="graph search",
    route=Route(merge=merge_lists(lambda result: result.nodes, limit="limit", order=best_first)),
)
def kg_query_natural(
    context: Context,
    nl_query: Words,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    types: Sequence[KnowledgeType] | None = None,
    limit: Rows = 20,
    min_confidence: Confidence = 0.5,
    since: When = None,
    until: When = None,
    include_superseded: bool = False,
) -> Nodes:
    """The notes that best answer a question. Stale ones rank lower."""
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        found = ranked_nodes(
            context,
            connection,
            within,
            nl_query,
            limit,
            types=types or KNOWLEDGE_TYPES,
            min_confidence=min_confidence,
            since=context.when("since", since or None),
            until=context.when("until", until or None, end_of_day=True),
            include_superseded=include_superseded,
        )
    return Nodes(found.nodes, context.scope_notices(project, all_projects, within) + found.notices)


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.global",
    command="graph search-all",
    route=Route("every_project", merge=merge_lists(lambda result: result.nodes, limit="top_k", order=best_first)),
)
def kg_query_global(context: Context, nl_query: Words, *, project: ProjectName = None, top_k: Rows = 10) -> Nodes:
    """Ask every project that you may read, or only the one that you name."""
    with context.store.read() as connection:
        within = context.readable(connection, project or None, all_projects=True)
        found = ranked_nodes(context, connection, within, nl_query, top_k)
    return Nodes(found.nodes, context.scope_notices(project or None, True, within) + found.notices)


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.similar_decisions",
    command="graph similar",
    route=Route(merge=merge_lists(lambda result: result.nodes, limit="top_k", order=best_first)),
)
def kg_find_similar_decisions(
    context: Context,
    topic: Words,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    top_k: Rows = 10,
    min_similarity: Confidence = 0.3,
) -> Nodes:
    """The decisions in force that are closest to a topic. Stale ones rank lower."""
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        found = ranked_nodes(
            context, connection, within, topic, top_k, types=["Decision"], min_similarity=min_similarity
        )
    return Nodes(found.nodes, context.scope_notices(project, all_projects, within) + found.notices)


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.decision_history",
    command="graph history",
    route=Route(
        merge=merge_lists(
            lambda result: result.nodes, limit="max_rows", order=lambda node: node.said_at, keep_last=True
        )
    ),
)
def kg_get_decision_history(
    context: Context,
    topic: Words = "",
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    since: When = None,
    min_confidence: Confidence = 0.5,
    max_rows: Rows = 100,
    use_semantic: bool = True,
    min_similarity: Confidence = 0.3,
) -> Nodes:
    """Every decision on a topic with its whole chain, however stale, oldest first. The latest ones if too many."""
    start = context.when("since", since or None)
    history: list[NodeView] = []
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        alike = Nodes([])
        if use_semantic and topic.strip():
            everything = {"include_superseded": True, "include_retired": True, "min_similarity": min_similarity}
            alike = ranked_nodes(context, connection, within, topic, max_rows, types=["Decision"], **everything)
        for graph in (Snapshot(connection, found) for found in within):
            worded = listed(graph, Filter("Decision", containing=topic.strip(), since=start), max_rows)
            ids = {node.id for node in islice(worded, max_rows)} | graph.ids_of([view.id for view in alike.nodes])
            links = [node for node in chains(graph, ids) if node.confidence >= min_confidence]
            history += describe(graph, [node for node in links if start is None or node.said_at >= start])
    history.sort(key=lambda view: view.said_at)
    return Nodes(history[-max_rows:], context.scope_notices(project, all_projects, within) + alike.notices)


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.learning_from_bugs",
    command="graph learnings",
    route=Route(
        merge=merge_lists(lambda result: result.learnings, limit="max_rows", order=lambda lesson: not lesson.bugs)
    ),
)
def kg_get_learning_from_bugs(
    context: Context,
    area: Words,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    min_confidence: Confidence = 0.5,
    max_rows: Rows = 100,
) -> Lessons:
    """What was learnt from the bugs in an area, each learning with its bugs."""
    lessons: list[Lesson] = []
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        found = ranked_nodes(context, connection, within, area, max_rows, types=["Learning", "Bug"])
        ranks = {view.id: rank for rank, view in enumerate(found.nodes)}
        holders = {view.project for view in found.nodes}
        for graph in (Snapshot(connection, holder) for holder in within if holder.name in holders):
            lessons += _lessons(graph, graph.ids_of(ranks), min_confidence)

    def order(lesson: Lesson) -> tuple[bool, int]:
        """Learnings drawn from sessions may name no bug. They come last."""
        return not lesson.bugs, min(ranks.get(view.id, max_rows) for view in (lesson.learning, *lesson.bugs))

    notices = context.scope_notices(project, all_projects, within) + found.notices
    return Lessons(sorted(lessons, key=order)[:max_rows], notices)


def _lessons(graph: Snapshot, ids: set[int], min_confidence: float) -> list[Lesson]:
    """The learnings that hold, among some nodes and about them, each with all its bugs."""
    about = {edge.source_id for edge in graph.edges("target_id", ids, ["validates"])}
    bugs: dict[int, list[int]] = {
        node.id: []
        for node in graph.nodes(ids | about).values()
        if node.type == "Learning" and node.status == "active" and node.confidence >= min_confidence
    }
    for edge in graph.edges("source_id", bugs, ["validates"]):
        bugs[edge.source_id].append(edge.target_id)
    involved = graph.nodes(set(bugs).union(*bugs.values()))
    views = dict(zip(involved, describe(graph, list(involved.values())), strict=True))
    return [Lesson(views[learning], [views[bug] for bug in bugs[learning]]) for learning in sorted(bugs)]
