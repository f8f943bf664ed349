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

    Notes:
    - `max_rows` may be 10,000 and `timeout_ms` 30,000. An answer has up to 16 MB, and `params` 20,000 values in 1 MB.
    - A query may have 20,000 characters, 24 levels of nesting, 8 `MATCH` clauses, 24 nodes, 100 columns and paths of 20
      steps. An older SQLite may refuse a deeply nested `CASE`.
    - Unlike Cypher, dividing by zero gives null, the branches of `CASE` or `coalesce` must have one type, and a path
      yields only its `length`. `citations`, `items`, `details` and `reason` can be returned but not tested.
    - Strings compare by code point, and null sorts last. Rows are sorted even without `ORDER BY`, unless there are over
      20,000. On PostgreSQL, `toLower` and `toUpper` need ICU.
    """
    from reverie.knowledge.cypher.executor import run_query

    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        answer = run_query(connection, [found.id for found in within], cypher, params or {}, max_rows, timeout_ms)
    answer.notices += context.scope_notices(project, all_projects, within)
    return answer
