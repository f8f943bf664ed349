"""The one way in for new knowledge, whoever proposes it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import bindparam, select

from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.anchors import Anchors
from reverie.knowledge.candidates import (
    EdgeCandidate,
    NodeCandidate,
    check_edge,
    check_node,
    code_in,
    source_key,
    statement_key,
)
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import add_mark, texts_on
from reverie.knowledge.model import ANCHOR_EDGES, Edge, Node
from reverie.knowledge.relevance import rescore
from reverie.knowledge.withdrawals import ask_withdrawal, is_protected
from reverie.store import among
from reverie.store.schema.knowledge import belongs_to, edges, edges_at, texts
from reverie.store.schema.record import split_event_id

Outcome = Literal["added", "reinforced", "unchanged", "withdrawn"]

_SAYING = select(texts.c.key, texts.c.id).where(
    texts.c.project_id == bindparam("project"), among(texts.c.key, bindparam("keys"))
)
_CITING = select(edges.c.target_id, edges.c.source_id).where(
    edges_at(edges.c.target_id, bindparam("keys")), edges.c.type == "cites"
)


class Placed(NamedTuple):
    outcome: Outcome
    node: Node | None  # None if it is `withdrawn`: it was retracted or erased, and is not extracted again.


class Placement(Struct):
    placed: dict[str, Placed]  # The keys are those of the candidates.
    superseded: int
    edges_added: int  # Edges to anchors are not counted.


def place(
    draft: Draft,
    nodes: Sequence[NodeCandidate],
    edges: Sequence[EdgeCandidate] = (),
    *,
    digested_session: int | None = None,
) -> Placement:
    """Put candidates in a draft, which the caller seals.

    Each citation is anchored to a MEMORY node. A candidate that says what a stored node of its type says reinforces
    that node, unless the node cites its messages already.

    `digested_session` is the `sessions.id` that the candidates were extracted from. It gets its SESSION anchor, even
    with no candidates. Extracted candidates never bring back what was retracted or erased.

    To change stored nodes (decay, retirement, collection, erasure), see `revisions`.
    """
    return _Placer(draft, nodes, edges, digested_session).run()


def add_carried(draft: Draft, nodes: Sequence[NodeCandidate]) -> list[Node]:
    """Add another store's nodes, which the caller has found not to be here. None reinforces or disputes another."""
    placer = _Placer(draft, nodes, (), None)
    added = list(map(placer.add_as_it_is, nodes))
    rescore(draft, [node.id for node in added])
    return added


class _Placer:
    def __init__(
        self, draft: Draft, nodes: Sequence[NodeCandidate], edges: Sequence[EdgeCandidate], digested: int | None
    ) -> None:
        for candidate in nodes:
            check_node(candidate.type, candidate.text, candidate.confidence)
        self.draft, self.candidates, self.edges = draft, nodes, edges
        self.extracted = digested is not None
        cited = {event for candidate in nodes for event in candidate.citations}
        self.anchors = Anchors(draft, cited, {*filter(None, [digested, *(node.session_id for node in nodes)])})
        if digested is not None:
            self.anchors.of_session(digested)
        keys = {statement_key(candidate.type, candidate.text) for candidate in nodes}
        keys |= {statement_key("Entity", name) for candidate in nodes for name in candidate.entities}
        self.saying = self._grouped(_SAYING, keys)
        self.citing = self._grouped(_CITING, self.anchors.known.values())
        self.placed: dict[str, Placed] = {}
        self.touched: set[int] = set()

    def run(self) -> Placement:
        draft = self.draft
        draft.load(end for edge in self.edges for end in (edge.source, edge.target) if isinstance(end, int))
        accounts = [self._place(candidate) for candidate in self.candidates]
        joined = [ends for edge in self.edges if (ends := self._join(edge))]
        draft.entry.account |= {"nodes": accounts, "edges": joined}
        rescore(draft, sorted(self.touched))
        return Placement(
            {key: Placed(outcome, node and draft.node(node.id)) for key, (outcome, node) in self.placed.items()},
            superseded=sum(edge.type == "supersedes" for edge in draft.linked),
            edges_added=sum(edge.type not in ANCHOR_EDGES for edge in draft.linked),
        )

    def add_as_it_is(self, candidate: NodeCandidate) -> Node:
        said_at = candidate.said_at or self.draft.at
        node = self._add(candidate, statement_key(candidate.type, candidate.text), said_at, extracted=False)
        self._cite(node, candidate, said_at)
        self._keep_details(node, candidate)
        self._mention(node, candidate, said_at)
        return node

    def _keep_details(self, node: Node, candidate: NodeCandidate) -> None:
        for field, text in candidate.details.items():
            self.draft.keep_text(field, text, node.id, source_key(text) if field in ("source", "reference") else None)

    def _grouped(self, query: Any, keys: Collection[int]) -> defaultdict[int, list[int]]:
        """The stored nodes that a query finds, by its first column."""
        values = {"project": self.draft.project_id, "keys": keys}
        rows = self.draft.connection.execute(query, values).all() if keys else []
        self.draft.load(node_id for _, node_id in rows)
        groups = defaultdict(list)
        for group, node_id in sorted(rows):
            if node_id in self.draft.nodes:  # A collected entity leaves its text behind.
                groups[group].append(node_id)
        return groups

    def _place(self, candidate: NodeCandidate) -> dict[str, Any]:
        """Add or reinforce a candidate's node, and account for it."""
        draft = self.draft
        main_source = self.anchors.said_at(candidate.citations[0]) if candidate.citations else draft.at
        said_at = candidate.said_at or main_source
        key = statement_key(candidate.type, candidate.text)
        node = self._repeated(candidate, key, said_at)
        account: dict[str, Any] = {"type": candidate.type, "confidence": candidate.confidence}
        if self.extracted and self._withdrawn(candidate, node):
            self.placed[candidate.key] = Placed("withdrawn", None)
            return account | {"outcome": "withdrawn"}
        outcome: Outcome = "added"
        if node is None:
            node = self._add(candidate, key, said_at, self.extracted)
            self._cite(node, candidate, said_at)
            self._dispute(node, key, candidate)
        elif self._cite(node, candidate, said_at):
            outcome = "reinforced"
            self._reinforce(node, candidate, said_at)
        else:
            outcome = "unchanged"
        wording = node.id if node.id in self.saying[key] else draft.keep_text("wording", candidate.text, node.id)
        if outcome != "unchanged":
            self.touched.add(node.id)
            self._keep_details(node, candidate)
            self._mention(node, candidate, said_at)
        self._attach(node, candidate.item)
        self.placed[candidate.key] = Placed(outcome, node)
        return account | {"outcome": outcome, "node": node.name, "text": {"text_id": wording}}

    def _repeated(self, candidate: NodeCandidate, key: int, said_at: datetime) -> Node | None:
        """The stored node that a candidate says again. Going back to a superseded view makes a new node."""
        alike = [self.draft.node(node_id) for node_id in self._spelt_alike(candidate.text, self.saying[key])]
        citing = self._citing(candidate)
        replaced = [self.draft.node(edge.target) for edge in self._replacements(candidate) if type(edge.target) is int]

        def held_then(node: Node) -> bool:
            if node.retired_for == "retracted":
                return self.extracted or (candidate.authority == "user" and not node.superseded_by)
            if node.retired_for == "outdated" and node.authority == "user" and candidate.authority == "agent":
                return False
            if node.superseded_at is None:
                return True
            return said_at < node.superseded_at and not any(old.said_at >= node.superseded_at for old in replaced)

        fitting = [node for node in alike if node.id in citing] or [node for node in alike if held_then(node)]
        return min(fitting, key=lambda node: node.status == "retired", default=None)

    def _spelt_alike(self, text: str, node_ids: list[int]) -> list[int]:
        """A key ignores case, but `-d` is not `-D`."""
        if not (node_ids and (code := code_in(text))):
            return node_ids
        stored = texts_on(self.draft.connection, self.draft.project_id, node_ids, "text")
        differing = {row.node_id for row in stored if code_in(row.text) != code}
        return [node_id for node_id in node_ids if node_id not in differing]

    def _replacements(self, candidate: NodeCandidate) -> list[EdgeCandidate]:
        return [edge for edge in self.edges if edge.type == "supersedes" and edge.source == candidate.key]

    def _citing(self, candidate: NodeCandidate) -> list[int]:
        """The nodes that cited a candidate's main source before this commit."""
        anchor = self.anchors.known.get(candidate.citations[0]) if candidate.citations else None
        return self.citing[anchor] if anchor else []

    def _withdrawn(self, candidate: NodeCandidate, repeated: Node | None) -> bool:
        """Whether it was retracted or erased. Its words may differ or be gone, so its message and type tell too."""
        suspects = [repeated] if repeated else map(self.draft.node, self._citing(candidate))
        return any(node.type == candidate.type and node.retired_for in ("retracted", "erased") for node in suspects)

    def _add(self, candidate: NodeCandidate, key: int, said_at: datetime, extracted: bool) -> Node:
        source = candidate.citations[0] if candidate.citations else None
        node = self.draft.add(
            candidate.type,
            said_at,
            evidence_at=max(said_at, candidate.arrived_at or self.draft.now),
            authority=candidate.authority,
            confidence=float(candidate.confidence),
            stated_confidence=float(candidate.confidence),
            extracted=extracted,
            session_id=split_event_id(source)[0] if source else candidate.session_id,
            event_id=source,
        )
        self.draft.keep_text("text", candidate.text.strip(), node.id, key)
        self.saying[key].append(node.id)
        self.touched.add(node.id)
        return node

    def _cite(self, node: Node, candidate: NodeCandidate, said_at: datetime) -> bool:
        """Link a node to a candidate's sources, and say whether any is new to it."""
        anchors = [self.anchors.of_message(event) for event in candidate.citations]
        anchors = anchors or [self.anchors.of_call(candidate.session_id, said_at, candidate.awaited_session)]
        if node.session_id is None:
            self.draft.change(node.id, session_id=self.draft.node(anchors[0]).session_id)
        return sum(self.draft.link(Edge(node.id, "cites", anchor)) for anchor in anchors) > 0

    def _reinforce(self, node: Node, candidate: NodeCandidate, said_at: datetime) -> None:
        by_user = candidate.authority == "user"
        # Only the user can make more of what the user said: an echo must not turn their guess into a rule.
        is_echo = node.authority == "user" and not by_user
        raised = 0.0 if is_echo else candidate.confidence
        confidence = max(node.stated_confidence, float(raised))
        self.draft.change(
            node.id,
            said_at=min(node.said_at, said_at),
            last_said_at=node.last_said_at if is_echo else max(node.last_said_at, said_at),
            evidence_at=max(node.evidence_at, said_at, candidate.arrived_at or self.draft.now),
            confidence=confidence,
            stated_confidence=confidence,
            authority="user" if by_user else node.authority,
            extracted=node.extracted and (self.extracted or is_echo),
        )
        if not is_echo or node.retired_for == "decayed":
            self.draft.change(node.id, retired_at=None, retired_for=None)

    def _dispute(self, node: Node, key: int, candidate: NodeCandidate) -> None:
        """A return to a superseded view that does not say what it replaces is a conflict with the chain's head."""
        if len(self.saying[key]) > 1 and not self._replacements(candidate):
            earlier = self.draft.node(self.saying[key][-2])
            chain = list(revisions.successors(self.draft, earlier))
            if chain and chain[-1].status == "active":
                self.draft.link(Edge(node.id, "contradicts", chain[-1].id))

    def _mention(self, node: Node, candidate: NodeCandidate, said_at: datetime) -> None:
        draft = self.draft
        for name in candidate.entities:
            named = replace(candidate, type="Entity", text=name, confidence=1.0, citations=candidate.citations[:1])
            check_node(named.type, named.text, named.confidence)
            key = statement_key("Entity", name)
            entity = draft.node(self.saying[key][-1]) if self.saying[key] else None
            if self._withdrawn(named, entity):
                continue
            if entity is None:
                entity = self._add(named, key, said_at, extracted=True)
                self._cite(entity, named, said_at)
            if entity.id != node.id and draft.link(Edge(node.id, "mentions", entity.id)):
                draft.change(
                    entity.id, said_at=min(entity.said_at, said_at), last_said_at=max(entity.last_said_at, said_at)
                )

    def _attach(self, node: Node, item: str | None) -> None:
        draft = self.draft
        if item and (node.id, item) not in draft.entry.attached:
            stored = select(belongs_to).filter_by(project_id=draft.project_id, node_id=node.id, item_id=item)
            if node.id not in draft.stored or draft.connection.execute(stored).first() is None:
                draft.entry.attached.append((node.id, item))

    def _join(self, edge: EdgeCandidate) -> dict[str, Any] | None:
        source, target = self._end(edge.source), self._end(edge.target)
        if source is None or target is None:
            return None
        check_edge(edge.type, source.type, target.type)
        if edge.source == edge.target:
            code = "supersedence_cycle" if edge.type == "supersedes" else "invalid_candidate"
            raise ReverieError(code, "An edge cannot lead from a node to itself.")
        if source.id == target.id:  # The candidate turned out to repeat the other end.
            return None
        if edge.type == "supersedes" and is_protected(target) and edge.authority != "user":
            ask_withdrawal(self.draft, target.id, source.id)
            return None
        if edge.type == "supersedes":
            revisions.supersede(self.draft, source.id, target.id, edge.confidence)
            if edge.authority == "user" and source.authority != "user":
                add_mark(self.draft, target.id, "change_accepted")
        elif edge.type != "contradicts" or not self.draft.has(Edge(target.id, edge.type, source.id)):
            self.draft.link(Edge(source.id, edge.type, target.id), edge.confidence)
        return {"type": edge.type, "from": source.name, "to": target.name, "confidence": edge.confidence}

    def _end(self, end: str | int) -> Node | None:
        if isinstance(end, str) and end in self.placed:
            return self.placed[end].node
        if isinstance(end, str) or end not in self.draft.nodes:
            raise ReverieError("candidate_not_found", f"An edge names {end!r}, which is neither staged nor stored.")
        return self.draft.nodes[end]
