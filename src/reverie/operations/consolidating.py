"""Storing knowledge in steps: begin, stage candidates, compare them with what is known, and commit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Connection, select

from reverie.errors import ReverieError
from reverie.knowledge.consolidating import RIVAL_SIMILARITY, Closing, Consolidated, check_candidate, hint_for
from reverie.knowledge.describing import NodeView
from reverie.knowledge.draft import Draft
from reverie.knowledge.staging import (
    MOST_CANDIDATES,
    Begun,
    Confidence,
    Consolidation,
    Hint,
    Name,
    Prose,
    StagedEdge,
    StagedNode,
    begin,
    sweep_consolidations,
)
from reverie.operations.arguments import ProjectName
from reverie.operations.graph_context import GraphContext, Nodes, Rows
from reverie.operations.registry import operation
from reverie.record.projects import lock_project
from reverie.store.schema.knowledge import consolidations

_LONGEST_ARTIFACT = 10_000_000
_NEAREST = 5


class Accepted(Struct):
    consolidation_id: str
    candidate_id: str
    candidates: int
    expires_at: datetime


class Proposed(Struct):
    consolidation_id: str
    hints: list[Hint]


class Aborted(Struct):
    consolidation_id: str
    status: str = "aborted"


class ConsolidationOperations(GraphContext):
    @operation(
        toolset="graph",
        role="agent",
        permission="kg.session.begin",
        keeps_briefings=True,
        command="consolidation begin",
    )
    def kg_begin_consolidation(
        self,
        artifact_type: Name,
        artifact_id: Annotated[Name, Meta(description="If it is a work item's id, the nodes belong to that item.")],
        raw_content: Annotated[str, Meta(max_length=_LONGEST_ARTIFACT, description="Only its hash is kept.")] = "",
        *,
        project: ProjectName = None,
        deterministic_candidates: Annotated[Sequence[StagedNode], Meta(max_length=MOST_CANDIDATES)] | None = None,
    ) -> Begun:
        """Open a consolidation of an artifact. Nothing reaches the graph until you commit it."""
        now = self.now()
        with self.store.write() as connection:
            target = self.writable(connection, project)
            lock_project(connection, target.id)
            sweep_consolidations(connection, target.id, now)
            artifact = (artifact_type, artifact_id)
            begun = begin(connection, target, self.caller.name, artifact, raw_content, now + self._lifetime)
            opened = self._opened(connection, begun.consolidation_id)
            for candidate in deterministic_candidates or ():
                self._stage(opened, candidate)
        return begun

    @operation(
        toolset="graph",
        role="agent",
        permission="kg.session.add_node",
        keeps_briefings=True,
        command="consolidation add-node",
    )
    def kg_add_node_candidate(self, consolidation_id: str, candidate: StagedNode) -> Accepted:
        """Stage a node. Its text is its title, then its content."""
        with self._changing(consolidation_id) as opened:
            return self._stage(opened, candidate)

    @operation(
        toolset="graph",
        role="agent",
        permission="kg.session.add_edge",
        keeps_briefings=True,
        command="consolidation add-edge",
    )
    def kg_add_edge_candidate(self, consolidation_id: str, candidate: StagedEdge) -> Accepted:
        """Stage an edge. `supersedes` leads from the new node to the old; `kg_schema_info` lists every type."""
        with self._changing(consolidation_id) as opened:
            return self._stage(opened, candidate)

    @operation(
        toolset="graph",
        role="agent",
        permission="kg.session.get_similar",
        keeps_briefings=True,
        command="consolidation similar",
    )
    def kg_get_similar_nodes(
        self, consolidation_id: str, candidate_id: str, *, top_k: Rows = _NEAREST, min_similarity: Confidence = 0.3
    ) -> Nodes:
        """The active nodes of a candidate's type that are most like it."""
        with self.store.read() as connection:
            opened = self._opened(connection, consolidation_id)
            return Nodes(self._similar(opened, opened.node(candidate_id), top_k, min_similarity))

    @operation(
        toolset="graph",
        role="agent",
        permission="kg.session.propose",
        keeps_briefings=True,
        command="consolidation propose",
    )
    def kg_propose_reconciliation(self, consolidation_id: str) -> Proposed:
        """Say what a commit will do with each node candidate. It never proposes to replace a node."""
        with self.store.read() as connection:
            opened = self._opened(connection, consolidation_id)
            hints = {
                node.candidate_id: hint_for(
                    node, self._similar(opened, node, _NEAREST, RIVAL_SIMILARITY), opened.row.unchanged
                )
                for node in opened.nodes()
            }
        with self._changing(consolidation_id) as opened:
            opened.keep_hints(hints)
            opened.renew(self.now(), self._lifetime)
        return Proposed(consolidation_id, list(hints.values()))

    @operation(toolset="graph", role="agent", permission="kg.session.commit", command="consolidation commit")
    def kg_commit_consolidation(
        self, consolidation_id: str, *, summary_text: Prose = "", agent_overrides: dict[str, Hint] | None = None
    ) -> Consolidated:
        """Write everything staged as one commit. Overrides, by candidate id, take the place of hints."""
        with self._changing(consolidation_id) as opened:
            draft = Draft(opened.connection, opened.project.id, self.caller.name, self.now())
            closing = Closing(opened, agent_overrides or {}, self.authority)
            return closing.commit(draft, summary_text, self.record_conflicts)

    @operation(
        toolset="graph",
        role="agent",
        permission="kg.session.abort",
        keeps_briefings=True,
        command="consolidation abort",
    )
    def kg_abort_consolidation(
        self, consolidation_id: str, *, reason: Annotated[Prose, Meta(description="It is not stored.")] = ""
    ) -> Aborted:
        """Drop a consolidation and what was staged in it."""
        with self._changing(consolidation_id) as opened:
            opened.close(committed=False)
        return Aborted(consolidation_id)

    @property
    def _lifetime(self) -> timedelta:
        return timedelta(seconds=self.config.graph.kg_session_ttl_seconds)

    def _stage(self, opened: Consolidation, candidate: StagedNode | StagedEdge) -> Accepted:
        check_candidate(opened, candidate)
        count = opened.add(candidate)
        return Accepted(opened.row.id, candidate.candidate_id, count, opened.renew(self.now(), self._lifetime))

    def _similar(self, opened: Consolidation, node: StagedNode, limit: int, least: float) -> list[NodeView]:
        found = self.ranked(
            opened.connection, [opened.project], node.text, limit * 4, types=[node.node_type], min_similarity=least
        )
        return sorted(found.nodes, key=lambda view: -(view.similarity or 0))[:limit]

    @contextmanager
    def _changing(self, consolidation_id: str) -> Iterator[Consolidation]:
        with self.store.write() as connection:
            project = self._opened(connection, consolidation_id).project
            lock_project(connection, self.writable(connection, project.name).id)
            yield self._opened(connection, consolidation_id)  # Again, since another server may have had the lock.

    def _opened(self, connection: Connection, consolidation_id: str) -> Consolidation:
        row = connection.execute(select(consolidations).filter_by(id=consolidation_id)).first()
        visible = {project.id: project for project in self.readable(connection, None, all_projects=True)}
        if row is None or row.project_id not in visible or row.expires_at <= self.now():
            raise ReverieError("session_not_found", "There is no such consolidation, or it has expired. Begin another.")
        if row.agent != self.caller.name:
            raise ReverieError("session_ownership_mismatch", "This consolidation belongs to another agent.")
        if row.committed:
            raise ReverieError("session_already_committed", "This consolidation is committed already.")
        return Consolidation(connection, visible[row.project_id], row)
