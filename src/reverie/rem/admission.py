"""From proposals to nodes: the one way in for the rules, an LLM and the user's agent."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, select

from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.candidates import NodeCandidate
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import texts_on
from reverie.knowledge.model import PATTERNS, POSITIONS, PROVISIONAL_BELOW, QUOTE, Authority, Node
from reverie.knowledge.placement import place
from reverie.rem.progress import ACTION
from reverie.rem.proposals import Proposal
from reverie.rem.quotes import Quotation, is_within, verify_claims, verify_personal_claims
from reverie.rem.relations.neighbours import REPLACES, Neighbours
from reverie.rem.relations.stances import disagree, stance_of, words_of
from reverie.rem.rules import overturned
from reverie.rem.rules.cues import share
from reverie.rem.rules.typos import respelled
from reverie.sessions.events import EventRow
from reverie.sessions.speech import typed_sentences
from reverie.store import among
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.record import chunks, event_id, events

_SAME_POINT = 0.6


def admit(
    draft: Draft,
    proposer: Literal["rules", "llm", "agent"],
    session_id: int,
    read: Sequence[EventRow],
    proposals: Sequence[Proposal],
    known: Neighbours,
) -> list[Node]:
    """Commit the proposals that cite a message of `read` and say something new. Returns the nodes that they made."""
    messages = {event.id: event for event in read if event.type == "message" and event.text and not event.repeated}
    cited = [[event_id(session_id, sequence) for sequence in proposal.citations] for proposal in proposals]
    sourced = [
        (proposal, tuple(dict.fromkeys(event for event in ids if event in messages)))
        for proposal, ids in zip(proposals, cited, strict=True)
        if ids and ids[0] in messages
    ]
    candidates: list[NodeCandidate] = []
    quoted = _follow_up(draft, session_id, read) if proposer == "rules" else []
    if sourced:
        arrivals = _arrivals(draft, session_id, {event: messages[event] for _, ids in sourced for event in ids})
        drawn = statements_from(draft.connection, draft.project_id, session_id) if proposer != "rules" else []
        for number, (proposal, ids) in enumerate(sourced):
            if proposal.must_reverse and not _reverses_a_note(draft, proposal.text, known, candidates):
                continue
            source = messages[ids[0]]
            # An assistant that says what memory holds has most likely read it there.
            is_echo = source.actor != "user" and known.echoes(proposal.text)
            is_remembered = any(one.event.id == source.id and is_within(proposal.text, one) for one in quoted)
            if not (is_echo or is_remembered or _restates(proposal, source, drawn)):
                authority = _authority(proposer, source)
                candidates.append(_candidate(str(number), proposal, ids, source, authority, arrivals[source.id]))
    placed = place(draft, candidates, digested_session=session_id).placed
    draft.seal(ACTION)
    return [node for outcome, node in placed.values() if node and outcome != "unchanged"]


def statements_from(connection: Connection, project_id: int, session_id: int) -> list[Row[Any, Any, Any]]:
    """The `event_id` and `text` of the statements that first came from a session, newest first."""
    query = (
        select(nodes.c.id, nodes.c.event_id, texts.c.text)
        .join(texts, (texts.c.project_id == nodes.c.project_id) & (texts.c.id == nodes.c.id))
        .where(nodes.c.project_id == project_id, nodes.c.session_id == session_id, nodes.c.type != "Entity")
    )
    # Python sorts the rows, or the database would walk the whole project in order to save itself the sort.
    return sorted(connection.execute(query), key=lambda row: -row.id)


def _follow_up(draft: Draft, session_id: int, read: Sequence[EventRow]) -> list[Quotation]:
    """Apply what a session shows of nodes that exist already. Returns the user's words that nodes rest on."""
    in_session = select(nodes.c.id, nodes.c.event_id).filter_by(project_id=draft.project_id, session_id=session_id)
    stated = draft.connection.execute(in_session.where(nodes.c.authority.is_not(None), nodes.c.type != "Entity")).all()
    disputed = set(overturned(read)) if stated else set()
    for node in (draft.node(row.id) for row in stated if row.event_id in disputed):
        if node.extracted and node.agent == PATTERNS and node.status == "active":
            revisions.retire(draft, node.id, "outdated")
    by_id, source_of = {event.id: event for event in read}, {row.id: row.event_id for row in stated}
    stored = texts_on(draft.connection, draft.project_id, source_of, QUOTE)
    earlier = [Quotation(by_id[source_of[row.node_id]], row.text) for row in stored if source_of[row.node_id] in by_id]
    verify_personal_claims(draft, read)
    return earlier + verify_claims(draft, read)


def _reverses_a_note(draft: Draft, text: str, known: Neighbours, pending: Sequence[NodeCandidate]) -> bool:
    """Whether a statement disagrees with a stored note that holds, or with one that is admitted along with it."""
    near = known.near(text)
    draft.load(near)
    held = [node for node in map(draft.node, near) if node.type in POSITIONS and node.status == "active"]
    notes = [known.text[node.id] for node in held] + [one.text for one in pending if one.type in POSITIONS]
    return any(disagree(stance_of(text), stance_of(note)) for note in notes)


def _authority(proposer: str, source: EventRow) -> Authority:
    if proposer == "agent":
        return "agent"
    return "user" if source.actor == "user" else "assistant"


def _candidate(
    key: str,
    proposal: Proposal,
    cited: tuple[int, ...],
    source: EventRow,
    authority: Authority,
    arrived: datetime | None,
) -> NodeCandidate:
    given_up = stance_of(proposal.text).given_up
    is_firm = authority == "user" and proposal.confidence >= PROVISIONAL_BELOW and given_up
    said_so = is_firm and any(stance_of(respelled(said)).given_up == given_up for said in typed_sentences(source))
    return NodeCandidate(
        key,
        proposal.type,
        proposal.text,
        authority,
        proposal.confidence,
        cited,
        arrived_at=arrived,
        entities=proposal.entities,
        details={REPLACES: ""} if said_so else {},
    )


def _arrivals(draft: Draft, session_id: int, cited: dict[int, EventRow]) -> dict[int, datetime | None]:
    """When each message landed. They were read outside this transaction, so one may since have been erased."""
    its_chunk = (chunks.c.project_id == draft.project_id) & (chunks.c.session_id == session_id)
    rows = draft.connection.execute(
        select(events.c.id, events.c.text, chunks.c.landed_at)
        .outerjoin(chunks, its_chunk & (chunks.c.number == events.c.chunk))
        .where(events.c.project_id == draft.project_id, among(events.c.id, cited))
    )
    arrivals = {row.id: row.landed_at for row in rows if row.text == cited[row.id].text}
    if len(arrivals) < len(cited):
        raise ReverieError("store_busy", "The session changed while it was being digested. Try again.")
    return arrivals


def _restates(proposal: Proposal, source: EventRow, drawn: Sequence[Row[Any, Any, Any]]) -> bool:
    """Whether another proposer has already made this point from this message."""
    words = words_of(proposal.text)
    return any(row.event_id == source.id and share(words, words_of(row.text)) >= _SAME_POINT for row in drawn)
