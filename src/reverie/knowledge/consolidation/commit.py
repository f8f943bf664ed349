"""Turning what a consolidation has staged, with its hints and overrides, into one commit."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import select

from reverie.errors import ReverieError
from reverie.knowledge.candidates import EdgeCandidate, NodeCandidate, check_edge, check_node, statement_key
from reverie.knowledge.consolidation.staging_area import (
    ARTIFACT_FIELDS,
    STORED_PREFIX,
    Consolidation,
    Hint,
    Source,
    StagedEdge,
    StagedNode,
    artifact_key,
)
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Authority, Node
from reverie.knowledge.placement import Placement, place
from reverie.knowledge.queries.node_views import NodeView
from reverie.knowledge.queries.snapshot import locate
from reverie.sessions.reading.queries import find_session
from reverie.store.schema.board import items
from reverie.store.schema.record import events, events_of

RIVAL_SIMILARITY = 0.85


class Consolidated(Struct):
    consolidation_id: str
    nodes_added: int
    nodes_updated: int  # Said again, and so reinforced.
    nodes_superseded: int
    edges_added: int
    committed_at: datetime
    node_ids: dict[str, str]  # The keys are the candidates' ids.
    skipped: list[str]  # Candidates left out as NOOP, and the edges that needed them.
    ledger_sequence: int | None


def check_candidate(opened: Consolidation, candidate: StagedNode | StagedEdge) -> None:
    if isinstance(candidate, StagedNode):
        check_node(candidate.node_type, candidate.text, candidate.source_confidence)
        for source in candidate.citations:
            _cited_event(opened, source)
        return
    ends = (candidate.from_candidate_id, candidate.to_candidate_id)
    types = (_stored(opened, end).type if end.startswith(STORED_PREFIX) else opened.node(end).node_type for end in ends)
    check_edge(candidate.edge_type, *types)


def hint_for(candidate: StagedNode, similar: Sequence[NodeView], unchanged: bool) -> Hint:
    """Similarity alone never replaces a node: "use tabs" and "do not use tabs" are very much alike."""
    key = statement_key(candidate.node_type, candidate.text)
    same = next((node.id for node in similar if statement_key(node.type, node.text) == key), None)
    hint = Hint(candidate_id=candidate.candidate_id, operation="ADD", reason="Nothing like it is stored.")
    if unchanged:
        hint.operation, hint.target_node_id, hint.reason = "NOOP", same, "The artifact has not changed."
    elif same:
        hint.operation, hint.target_node_id, hint.reason = "UPDATE", same, "It is stored, and will be reinforced."
    elif similar and (closeness := similar[0].similarity or 0) >= RIVAL_SIMILARITY:
        hint.target_node_id, hint.confidence = similar[0].id, closeness
        hint.reason = (
            "It is close to a stored node. Both will stay, marked as contradicting, unless you override this: "
            "SUPERSEDE if it replaces that node, NOOP if it repeats it, ADD if they are unrelated."
        )
    return hint


class ConsolidationCommit:
    def __init__(self, opened: Consolidation, overrides: Mapping[str, Hint], authority: Authority) -> None:
        self._opened = opened
        self._authority = authority
        self._staged_nodes, self._staged_edges, self._hints = opened.nodes(), opened.edges(), opened.hints()
        self._overrides = {opened.node(name).candidate_id: override for name, override in overrides.items()}
        item = select(items.c.id).filter_by(project_id=opened.project.id, id=opened.row.artifact_id)
        self._item = opened.connection.scalar(item)
        self._nodes: list[NodeCandidate] = []
        self._edges: list[EdgeCandidate] = []
        self._ends: dict[str, str | int] = {}
        self._names: dict[str, str] = {}
        self._skipped: list[str] = []

    def commit(self, draft: Draft, summary: str, review: Callable[[Draft, dict[int, str]], None]) -> Consolidated:
        """`review` looks for conflicts in the statements, given by node, that the caller has not ruled on."""
        for node in self._staged_nodes:
            self._plan_node(node)
        for edge in self._staged_edges:
            self._plan_edge(edge)
        placement = place(draft, self._nodes, self._edges)
        unruled = [(placement.placed[one.key].node, one.text) for one in self._nodes if one.key not in self._overrides]
        review(draft, {node.id: text for node, text in unruled if node})
        self._account(draft, placement, summary)
        sequence = draft.seal("consolidate", even_if_empty=True)
        self._opened.close(committed=True)
        outcomes = Counter(placed.outcome for placed in placement.placed.values())
        return Consolidated(
            self._opened.row.id,
            outcomes["added"],
            outcomes["reinforced"],
            placement.superseded,
            placement.edges_added,
            draft.at,
            self._names | {key: node.name for key, (_, node) in placement.placed.items() if node},
            self._skipped,
            sequence,
        )

    def _plan_node(self, staged: StagedNode) -> None:
        name = staged.candidate_id
        proposed = self._hints.get(name, Hint(operation="ADD"))
        chosen = self._overrides.get(name, proposed)
        target_id = chosen.target_node_id or proposed.target_node_id
        target = _stored(self._opened, target_id) if target_id else None
        if chosen.operation == "NOOP":
            self._skipped.append(name)
            if target:
                self._ends[name], self._names[name] = target.id, target.name
            return
        self._ends[name] = name
        self._nodes.append(self._candidate(staged))
        if name in self._overrides and chosen.operation != "ADD":
            if target is None:
                raise ReverieError("invalid_candidate", f"To {chosen.operation} with {name!r}, give `target_node_id`.")
            self._add_edge("supersedes", name, target.id, chosen.confidence)  # UPDATE does too.
        elif target and chosen is proposed and chosen.operation == "ADD" and not self._joins(name, target):
            self._add_edge("contradicts", name, target.id, chosen.confidence)

    def _add_edge(self, edge_type: str, source: str | int, target: str | int, confidence: float) -> None:
        self._edges.append(EdgeCandidate(edge_type, source, target, confidence, self._authority))

    def _joins(self, name: str, target: Node) -> bool:
        """Whether the caller has said how the two relate."""
        pair = {name, STORED_PREFIX + target.name}
        return any({edge.from_candidate_id, edge.to_candidate_id} == pair for edge in self._staged_edges)

    def _candidate(self, staged: StagedNode) -> NodeCandidate:
        artifact = self._opened.row.artifact_id
        details = {"context": staged.context, "justification": staged.justification, "source": artifact}
        if staged.source_artifact_ref != artifact:
            details["reference"] = staged.source_artifact_ref
        return NodeCandidate(
            staged.candidate_id,
            staged.node_type,
            staged.text,
            self._authority,
            staged.source_confidence,
            tuple(_cited_event(self._opened, source) for source in staged.citations),
            item=self._item,
            details={field: text for field, text in details.items() if text},
        )

    def _plan_edge(self, staged: StagedEdge) -> None:
        source, target = (
            _stored(self._opened, end).id if end.startswith(STORED_PREFIX) else self._ends.get(end)
            for end in (staged.from_candidate_id, staged.to_candidate_id)
        )
        if source is None or target is None:
            self._skipped.append(staged.candidate_id)
        else:
            self._add_edge(staged.edge_type, source, target, staged.confidence)

    def _account(self, draft: Draft, placement: Placement, summary: str) -> None:
        """Put every candidate, hint and override in the ledger row, with the caller's words kept outside it."""
        row, account = self._opened.row, draft.entry.account
        placed = dict(zip(placement.placed, account.pop("nodes"), strict=True))
        account["nodes"] = []
        for staged in self._staged_nodes:
            name = staged.candidate_id
            node = placement.placed[name].node if name in placed else None
            end = self._ends.get(name)
            stored_id = end if isinstance(end, int) else None
            about = node.id if node else stored_id
            told = placed.get(name) or {"type": staged.node_type, "outcome": "skipped"}
            words = {"candidate_id": name}
            if name not in placed:
                words |= {field: text for field, text in msgspec.to_builtins(staged).items() if isinstance(text, str)}
            told |= {field: draft.quote(text, about) for field, text in words.items()}
            if hint := self._hints.get(name):
                told["hint"] = _verdict(hint) | {"reason": hint.reason}
            if override := self._overrides.get(name):
                told["override"] = _verdict(override) | {"reason": draft.quote(override.reason, about)}
            account["nodes"].append(told)
        cited = (source for staged in self._staged_nodes for source in staged.citations)
        if cited_events := sorted({_cited_event(self._opened, source) for source in cited}):
            account["cited_events"] = cited_events  # A candidate that was skipped leaves no other trace of them.
        account["staged_edges"] = [
            {field: draft.quote(value) if field.endswith("_id") else value for field, value in fields.items()}
            for fields in map(msgspec.structs.asdict, self._staged_edges)
        ]
        for field, text in zip(ARTIFACT_FIELDS, (row.content_hash, row.id), strict=True):
            account[field] = draft.quote(text, key=artifact_key(field, row.artifact_id))
        about_it = {"artifact_type": row.artifact_type, "artifact_id": row.artifact_id, "summary": summary}
        account |= {field: draft.quote(text) for field, text in about_it.items()}


def _verdict(hint: Hint) -> dict[str, Any]:
    return {"operation": hint.operation, "target_node_id": hint.target_node_id, "confidence": hint.confidence}


def _stored(opened: Consolidation, name: str) -> Node:
    return locate(opened.connection, [opened.project], name)[1]


def _cited_event(opened: Consolidation, source: Source) -> int:
    session = find_session(opened.connection, [opened.project], source.session)
    said = select(events.c.id).where(events_of(opened.project.id, session.id), events.c.message_id == source.message)
    cited: int | None = opened.connection.scalar(said.order_by(events.c.type != "message", events.c.id).limit(1))
    if cited is None:
        raise ReverieError("invalid_candidate", f"Session {source.session!r} has no message {source.message!r}.")
    return cited
