"""Querying the graph in Cypher."""

from typing import Annotated, Any

from msgspec import Meta

from reverie.knowledge.cypher import Answer
from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation


@operation(toolset="graph", role="reader", permission="kg.power.cypher", command="cypher")
def kg_query_cypher(
    context: Context,
    cypher: str,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    params: Annotated[dict[str, Any] | None, Meta(description="The values of the query's $names.")] = None,
    max_rows: Limit = 1_000,
    timeout_ms: Annotated[int, Meta(ge=1, le=30_000)] = 5_000,
) -> Answer:
    """Query the graph in read-only Cypher.

    There are MATCH, OPTIONAL MATCH, WHERE, bounded paths such as *1..3, RETURN with DISTINCT and aggregates,
    ORDER BY, SKIP and LIMIT, but no WITH. A node's label is its type. Nodes of every status are seen.
    """
    from reverie.knowledge.cypher.executor import run_query

    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        answer = run_query(connection, [found.id for found in within], cypher, params or {}, max_rows, timeout_ms)
    answer.notices += context.scope_notices(project, all_projects, within)
    return answer
