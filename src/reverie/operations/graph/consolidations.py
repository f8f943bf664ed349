"""Storing knowledge in steps: begin, stage candidates, compare them with what is known, and commit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Connection, select

from reverie.errors import ReverieError
from reverie.knowledge.consolidation.commit import (
    RIVAL_SIMILARITY,
    Consolidated,
    ConsolidationCommit,
    check_candidate,
    hint_for,
)
from reverie.knowledge.consolidation.staging_area import (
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
from reverie.knowledge.draft import Draft
from reverie.knowledge.queries.node_views import NodeView
from reverie.operations.arguments import ProjectName
from reverie.operations.context import Context
from reverie.operations.graph.helpers import Nodes, Rows, authority_of, ranked_nodes, record_conflicts
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.projects.catalog import lock_project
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


@operation(toolset="graph", role="agent", permission="kg.session.begin", command="consolidation begin")
def kg_begin_consolidation(
    context: Context,
    artifact_type: Name,
    artifact_id: Annotated[Name, Meta(description="If it is a work item's id, the nodes belong to that item.")],
    raw_content: Annotated[str, Meta(max_length=_LONGEST_ARTIFACT, description="Only its hash is kept.")] = "",
    *,
    project: ProjectName = None,
    deterministic_candidates: Annotated[Sequence[StagedNode], Meta(max_length=MOST_CANDIDATES)] | None = None,
) -> Begun:
    """Open a consolidation of an artifact. Nothing reaches the graph until you commit it."""
    now = context.now()
    with context.store.write(keeps_briefings=True) as connection:
        target = context.writable(connection, project)
        lock_project(connection, target.id)
        sweep_consolidations(connection, target.id, now)
        artifact = (artifact_type, artifact_id)
        begun = begin(connection, target, context.caller.name, artifact, raw_content, now + _lifetime(context))
        opened = _opened(context, connection, begun.consolidation_id)
        for candidate in deterministic_candidates or ():
            _stage(context, opened, candidate)
    return begun


@operation(
    toolset="graph",
    role="agent",
    permission="kg.session.add_node",
    command="consolidation add-node",
    route=Route(ids=["consolidation_id"]),
)
def kg_add_node_candidate(context: Context, consolidation_id: str, candidate: StagedNode) -> Accepted:
    """Stage a node. Its text is its title, then its content."""
    with _changing(context, consolidation_id) as opened:
        return _stage(context, opened, candidate)


@operation(
    toolset="graph",
    role="agent",
    permission="kg.session.add_edge",
    command="consolidation add-edge",
    route=Route(ids=["consolidation_id"]),
)
def kg_add_edge_candidate(context: Context, consolidation_id: str, candidate: StagedEdge) -> Accepted:
    """Stage an edge. `supersedes` leads from the new node to the old; `kg_schema_info` lists every type."""
    with _changing(context, consolidation_id) as opened:
        return _stage(context, opened, candidate)


@operation(
    toolset="graph",
    role="agent",
    permission="kg.session.get_similar",
    command="consolidation similar",
    route=Route(ids=["consolidation_id"]),
)
def kg_get_similar_nodes(
    context: Context,
    consolidation_id: str,
    candidate_id: str,
    *,
    top_k: Rows = _NEAREST,
    min_similarity: Confidence = 0.3,
) -> Nodes:
    """The active nodes of a candidate's type that are most like it."""
    with context.store.read() as connection:
        opened = _opened(context, connection, consolidation_id)
        return Nodes(_similar(context, opened, opened.node(candidate_id), top_k, min_similarity))


@operation(
    toolset="graph",
    role="agent",
    permission="kg.session.propose",
    command="consolidation propose",
    route=Route(ids=["consolidation_id"]),
)
def kg_propose_reconciliation(context: Context, consolidation_id: str) -> Proposed:
    """Say what a commit will do with each node candidate. It never proposes to replace a node."""
    with context.store.read() as connection:
        opened = _opened(context, connection, consolidation_id)
        hints = {
            node.candidate_id: hint_for(
                node, _similar(context, opened, node, _NEAREST, RIVAL_SIMILARITY), opened.row.unchanged
            )
            for node in opened.nodes()
        }
    with _changing(context, consolidation_id) as opened:
        opened.keep_hints(hints)
        opened.renew(context.now(), _lifetime(context))
    return Proposed(consolidation_id, list(hints.values()))


@operation(
    toolset="graph",
    role="agent",
    permission="kg.session.commit",
    command="consolidation commit",
    route=Route(ids=["consolidation_id"]),
)
def kg_commit_consolidation(
    context: Context, consolidation_id: str, *, summary_text: Prose = "", agent_overrides: dict[str, Hint] | None = None
) -> Consolidated:
    """Write everything staged as one commit. Overrides, by candidate id, take the place of hints.

    Notes:
    - `ADD` adds a candidate. As a hint with a `target_node_id` (similarity of 0.85 or more) it also marks the two as
      contradicting.
    - `UPDATE` as a hint reinforces the stored node. As an override it is `SUPERSEDE`, which is never a hint.
    - `NOOP` leaves a candidate out. Its edges go to the target, or are listed in `skipped`.
    """
    with _changing(context, consolidation_id, commits=True) as opened:
        draft = Draft(opened.connection, opened.project.id, context.caller.name, context.now())
        closing = ConsolidationCommit(opened, agent_overrides or {}, authority_of(context))
        return closing.commit(draft, summary_text, partial(record_conflicts, context))


@operation(
    toolset="graph",
    role="agent",
    permission="kg.session.abort",
    command="consolidation abort",
    route=Route(ids=["consolidation_id"]),
)
def kg_abort_consolidation(
    context: Context, consolidation_id: str, *, reason: Annotated[Prose, Meta(description="It is not stored.")] = ""
) -> Aborted:
    """Drop a consolidation and what was staged in it."""
    with _changing(context, consolidation_id) as opened:
        opened.close(committed=False)
    return Aborted(consolidation_id)


def _lifetime(context: Context) -> timedelta:
    return timedelta(seconds=context.config.graph.kg_session_ttl_seconds)


def _stage(context: Context, opened: Consolidation, candidate: StagedNode | StagedEdge) -> Accepted:
    check_candidate(opened, candidate)
    count = opened.add(candidate)
    return Accepted(opened.row.id, candidate.candidate_id, count, opened.renew(context.now(), _lifetime(context)))


def _similar(context: Context, opened: Consolidation, node: StagedNode, limit: int, least: float) -> list[NodeView]:
    found = ranked_nodes(
        context, opened.connection, [opened.project], node.text, limit * 4, types=[node.node_type], min_similarity=least
    )
    return sorted(found.nodes, key=lambda view: -(view.similarity or 0))[:limit]


@contextmanager
def _changing(context: Context, consolidation_id: str, *, commits: bool = False) -> Iterator[Consolidation]:
    with context.store.write(keeps_briefings=not commits) as connection:
        project = _opened(context, connection, consolidation_id).project
        lock_project(connection, context.writable(connection, project.name).id)
        yield _opened(context, connection, consolidation_id)  # Again, since another server may have had the lock.


def _opened(context: Context, connection: Connection, consolidation_id: str) -> Consolidation:
    row = connection.execute(select(consolidations).filter_by(id=consolidation_id)).first()
    visible = {project.id: project for project in context.readable(connection, None, all_projects=True)}
    if row is None or row.project_id not in visible or row.expires_at <= context.now():
        raise ReverieError("session_not_found", "There is no such consolidation, or it has expired. Begin another.")
    if row.agent != context.caller.name:
        raise ReverieError("session_ownership_mismatch", "This consolidation belongs to another agent.")
    if row.committed:
        raise ReverieError("session_already_committed", "This consolidation is committed already.")
    return Consolidation(connection, visible[row.project_id], row)
