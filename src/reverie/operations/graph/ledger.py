"""The graph as a whole: its schema, its ledger and the tick."""

from typing import Literal, get_args

from msgspec import Struct

from reverie.knowledge.ledger import COUNTERS, head_of
from reverie.knowledge.model import ANCHOR_TYPES, EDGE_TYPES, KNOWLEDGE_TYPES, Status
from reverie.knowledge.queries.audit import LedgerPage, read_ledger
from reverie.knowledge.tick import Ticked, tick
from reverie.operations.arguments import AllProjects, Cursor, ProjectName
from reverie.operations.context import Context
from reverie.operations.graph.helpers import Rows
from reverie.operations.registry import operation
from reverie.operations.routes.merges import merge_pages
from reverie.operations.routes.route import Route


class EdgeRule(Struct):
    sources: tuple[str, ...]
    targets: tuple[str, ...]


class Schema(Struct):
    node_types: tuple[str, ...]
    anchor_types: tuple[str, ...]
    edge_types: dict[str, EdgeRule]
    statuses: tuple[str, ...]
    counts: dict[str, int] | None  # The counts are given only with `include_internal`.


@operation(toolset="graph", role="reader", permission="kg.power.schema_info", command="graph schema")
def kg_schema_info(
    context: Context, *, project: ProjectName = None, include_internal: bool | Literal["true", "false"] = False
) -> Schema:
    """The types of nodes, and which of them each type of edge joins. `include_internal` adds the counters."""
    rules = {name: EdgeRule(*ends) for name, ends in EDGE_TYPES.items()}
    rules["belongs_to"] = EdgeRule(KNOWLEDGE_TYPES, ("work item",))
    counts = None
    if include_internal in (True, "true"):
        with context.store.read() as connection:
            heads = [head_of(connection, found.id) for found in context.readable(connection, project or None)]
        counts = {name: sum(head[name] for head in heads) for name in COUNTERS}
    return Schema(KNOWLEDGE_TYPES, ANCHOR_TYPES, rules, get_args(Status), counts)


@operation(
    toolset="graph",
    role="reader",
    permission="kg.query.ledger",
    command="graph ledger",
    route=Route(merge=merge_pages(lambda page: page.commits, order=lambda item: -item.at.timestamp())),
)
def kg_list_commits(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    limit: Rows = 50,
    cursor: Cursor = None,
) -> LedgerPage:
    """The ledger, newest first: who committed what, with every candidate, hint and override."""
    with context.store.read() as connection:
        return read_ledger(connection, context.readable(connection, project, all_projects), limit, cursor)


@operation(toolset="graph", role="admin", permission="kg.admin.tick", command="graph tick")
def kg_tick_run_now(context: Context, *, project: ProjectName = None, force_full_rebuild: bool = False) -> Ticked:
    """Recompute the relevance of stale notes now, or with `force_full_rebuild` of all.

    Notes:
    - Relevance runs from 0 to 1, and only orders results: 0.4 for age, halving every 90 days, and 0.2 each for
      citations, other edges and confidence.
    """
    with context.store.read() as connection:
        within = context.named_or_all(connection, project)
    project_ids = [found.id for found in within]
    return tick(context.store, context.config.graph, project_ids, context.now(), everything=force_full_rebuild)
