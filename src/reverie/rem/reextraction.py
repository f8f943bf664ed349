"""Having newer rules read a session again. What a person or a model has said of a node always stands."""

from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, select

from reverie.knowledge import revisions
from reverie.knowledge.candidates import statement_key
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import PATTERNS, Node
from reverie.recall.views import Views
from reverie.rem import rules
from reverie.rem.admission import admit
from reverie.rem.progress import digestible_events, mark, mark_model_read, model_read_through
from reverie.rem.proposals import Proposal
from reverie.rem.relations.conflicts import settled_pairs
from reverie.rem.relations.neighbours import Neighbours
from reverie.rem.relations.topology import relate
from reverie.rem.typed_messages import typed_messages
from reverie.sessions.events import EventRow
from reverie.store import among
from reverie.store.policy import Sessions
from reverie.store.schema.knowledge import edges, nodes, texts
from reverie.store.schema.record import event_id, events, sessions, split_event_id
from reverie.store.schema.rem import digests

_ACTION = "upgrade"


def extract_again(chosen: Sessions) -> None:
    extractor, views = _Extractor(chosen), Views()
    for session in chosen.rows:
        _pass_over_found_events(chosen.connection, session)
        extractor.revise(session.id, views)


def _pass_over_found_events(connection: Connection, session: Row[Any]) -> None:
    """Events that a newer parser has appended to a digested session are no reason to pay a model for it again."""
    marks = connection.execute(select(digests).filter_by(session_id=session.id)).one()
    last_sequence = connection.execute(select(sessions.c.last_sequence).filter_by(id=session.id)).scalar_one()
    if last_sequence > session.last_sequence:
        earlier = digestible_events(connection, session.project_id, session.id, session.last_sequence)
        end = max((split_event_id(event.id)[1] for event in earlier), default=0)
        finished = [name for name in ("rules_through", "through") if getattr(marks, name) >= end]
        if finished:
            mark(connection, session.id, **dict.fromkeys(finished, last_sequence))
        if model_read_through(connection, session.id) >= max(end, 1):
            mark_model_read(connection, session.id, last_sequence)


class _Reading(NamedTuple):
    events: list[EventRow]
    proposals: list[Proposal]  # Those from the part that no model has read.
    keys: set[int]  # The `statement_key` of each of those.
    all_keys: set[int]  # The same for the whole session. A model whose answer was unusable left the patterns' nodes.


class _Extractor:
    def __init__(self, chosen: Sessions) -> None:
        self._connection = chosen.connection
        self._project_id = chosen.project_id
        self._now = chosen.now
        self._readings: dict[int, _Reading] = {}

    def revise(self, session_id: int, views: Views) -> None:
        draft = self._draft()
        citing = self._nodes_citing(draft, session_id)
        vouched = {side for pair in settled_pairs(self._connection, [node.id for node in citing]) for side in pair}
        for node in citing:
            if node.extracted and node.agent == PATTERNS and node.id not in vouched:
                self._retire_or_reinstate(draft, draft.node(node.id))
        # A message whose statement was withdrawn, replaced or vouched for must not yield it again in other words.
        closed = {node.event_id for node in citing if node.id in vouched or _is_settled(draft.node(node.id))}
        draft.seal(_ACTION)
        reading = self._read(session_id)
        proposals = [one for one in reading.proposals if event_id(session_id, one.citations[0]) not in closed]
        draft = self._draft()
        known = Neighbours(draft, views)
        made = admit(draft, "rules", session_id, reading.events, proposals, known)
        relate(draft, session_id, made, [], known)

    def _retire_or_reinstate(self, draft: Draft, node: Node) -> None:
        key = self._connection.scalar(select(texts.c.key).filter_by(project_id=self._project_id, id=node.id))
        readings = [self._read(anchor.session_id) for anchor in _anchors(draft, node) if anchor.session_id]
        is_drawn = any(key in reading.all_keys for reading in readings)
        if node.retired_for == "outdated" and any(key in reading.keys for reading in readings):
            revisions.reinstate(draft, node.id)
        elif node.status == "active" and not is_drawn and self._has_its_lines(draft, node):
            revisions.retire(draft, node.id, "outdated")
            for edge in sorted(draft.edges_from(node.id)):
                if edge.type == "supersedes":
                    revisions.undo_supersedence(draft, edge.target_id)
                    replaced = draft.node(edge.target_id)
                    if replaced.extracted and replaced.agent == PATTERNS:
                        self._retire_or_reinstate(draft, replaced)

    def _has_its_lines(self, draft: Draft, node: Node) -> bool:
        cited = {anchor.event_id for anchor in _anchors(draft, node) if anchor.event_id}
        stored = select(func.count()).where(events.c.project_id == self._project_id, among(events.c.id, cited))
        return self._connection.scalar(stored) == len(cited)

    def _read(self, session_id: int) -> _Reading:
        if session_id not in self._readings:
            through = self._connection.scalar(select(digests.c.rules_through).filter_by(session_id=session_id)) or 0
            read = digestible_events(self._connection, self._project_id, session_id, through)
            by_model = model_read_through(self._connection, session_id)
            history = partial(typed_messages, self._connection, self._project_id)
            proposals = rules.propose(read, by_model, history)
            everything = rules.propose(read, 0, history) if by_model else proposals
            self._readings[session_id] = _Reading(read, proposals, _keys_of(proposals), _keys_of(everything))
        return self._readings[session_id]

    def _nodes_citing(self, draft: Draft, session_id: int) -> list[Node]:
        its_anchors = select(nodes.c.id).filter_by(project_id=self._project_id, session_id=session_id, type="MEMORY")
        anchors = self._connection.scalars(its_anchors).all()
        citing = select(edges.c.source_id).where(among(edges.c.target_id, anchors), edges.c.type == "cites")
        ids = sorted(set(self._connection.scalars(citing)))
        draft.load(ids)
        return [node for node in map(draft.node, ids) if node.type != "Entity"]

    def _draft(self) -> Draft:
        return Draft(self._connection, self._project_id, PATTERNS, self._now)


def _keys_of(proposals: list[Proposal]) -> set[int]:
    return {statement_key(proposal.type, proposal.text) for proposal in proposals}


def _anchors(draft: Draft, node: Node) -> list[Node]:
    return [draft.node(edge.target_id) for edge in sorted(draft.edges_from(node.id)) if edge.type == "cites"]


def _is_settled(node: Node) -> bool:
    return not node.extracted or node.status == "superseded" or node.retired_for in ("retracted", "erased", "decayed")
