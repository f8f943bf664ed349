"""Reads for a person who is looking over everything, rather than asking a question."""

import heapq
from itertools import islice, repeat
from typing import Annotated

from msgspec import Meta, Struct

from reverie.knowledge.describing import describe
from reverie.knowledge.listing import Filter, listed
from reverie.knowledge.model import KnowledgeType, Status
from reverie.knowledge.snapshot import Snapshot
from reverie.operations.arguments import AllProjects, Cursor, ProjectName, When
from reverie.operations.graph_context import GraphContext, Rows
from reverie.operations.graph_reading import NodePage
from reverie.operations.registry import operation
from reverie.record.sessions import cursor_numbers
from reverie.record.usage import UsageRow, days_of_use
from reverie.store import among
from reverie.store.schema.record import usage

_LEAST_BATCH = 8  # How many nodes are read from a project at a time, however many projects there are.


class DailyUsage(Struct):
    rows: list[UsageRow]
    notices: list[str] = []


class SurveyingOperations(GraphContext):
    @operation(toolset=None, role="reader", permission="usage.read", command="")
    def daily_usage(
        self, *, project: ProjectName = None, all_projects: AllProjects = False, since: When = None
    ) -> DailyUsage:
        """Tokens and cost, with a row for each day (in UTC), project and model."""
        with self.store.read() as connection:
            within = self.readable(connection, project, all_projects)
            wanted = among(usage.c.project_id, dict(within))
            if start := self.when("since", since):
                wanted &= usage.c.at >= start
            rows = days_of_use(connection, dict(within), wanted)
        return DailyUsage(rows, self.scope_notices(project, all_projects, within))

    @operation(toolset=None, role="reader", permission="kg.query.nodes", command="graph browse")
    def kg_browse_nodes(
        self,
        containing: Annotated[str, Meta(max_length=1000, description="Characters in the text.")] = "",
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
        type: KnowledgeType | None = None,
        status: Status | None = None,
        as_of: When = None,
        known_at: When = None,
        limit: Rows = 50,
        cursor: Cursor = None,
    ) -> NodePage:
        """Statements, the latest learnt first, whatever their project. Entities are listed by `type` or by text."""
        wanted = Filter(type, status, containing=containing)
        start = max(cursor_numbers(cursor, 1)[0], 0) if cursor else 0
        with self.store.read() as connection:
            within = self.readable(connection, project, all_projects)
            graphs = [Snapshot(connection, found, *self.moments(as_of, known_at)) for found in within]
            batch = max(2 * limit // max(len(graphs), 1), _LEAST_BATCH)
            lists = [zip(repeat(graph), listed(graph, wanted, batch)) for graph in graphs]
            merged = heapq.merge(*lists, key=lambda pair: pair[1].created_at, reverse=True)
            shown = (pair for pair in merged if type or containing or pair[1].type != "Entity")
            page = list(islice(shown, start, start + limit + 1))
            views = {
                view.id: view
                for graph in dict.fromkeys(graph for graph, _ in page)
                for view in describe(graph, [node for holder, node in page if holder is graph])
            }
        following = str(start + limit) if len(page) > limit else None
        notices = self.scope_notices(project, all_projects, within)
        return NodePage([views[node.name] for _, node in page[:limit]], following, notices)
