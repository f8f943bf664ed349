"""An agent's word that the user said something counts once a transcript shows that they typed it."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from heapq import nlargest
from typing import NamedTuple

from sqlalchemy import Connection, select

from reverie.index.documents import Role
from reverie.index.reader import occurrences
from reverie.knowledge import revisions
from reverie.knowledge.anchors import Anchors
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import Mark, marks_in, note_borrowing, remove_marks, texts_on
from reverie.knowledge.model import QUOTE, Edge, Node
from reverie.knowledge.relevance import rescore
from reverie.knowledge.withdrawals import asked_withdrawal, withdraw
from reverie.moments import from_micros
from reverie.projects.catalog import PERSONAL, find_project
from reverie.recall.views import Views
from reverie.rem.rules.readings import is_lasting, read_message
from reverie.rem.rules.typos import respelled
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.speech import is_from_person, quotation_in
from reverie.store import among
from reverie.store.schema.knowledge import nodes
from reverie.store.schema.record import events, split_event_id
from reverie.text.sentences import sentences
from reverie.text.terms import term_keys
from reverie.text.wording import cue, says_the_same, subject_of, tells_of_change

ACTION = "verify_quote"

_MOST_CLAIMS = 200  # The newest are checked. One that no transcript ever bears out would else be checked for ever.
_MOST_MESSAGES = 50
_MOST_TERMS = 40
_NAMES_A_RULE = cue(r"(?:that|the|this|my|our) (?:\S+ ){0,3}rule|what i (?:said|told you)|(?:forget|scratch) that")


class Quotation(NamedTuple):
    event: EventRow
    text: str  # The whole sentences that hold the quote.


def messages_quoting(connection: Connection, views: Views, project_ids: Collection[int], quote: str) -> list[EventRow]:
    """The user's latest messages that have every word of a quote."""
    terms = set(term_keys(quote)[:_MOST_TERMS].tolist())
    segments = views.view(connection, project_ids).segments
    held: Counter[int] = Counter()
    for found in occurrences(connection, segments, terms):
        documents = segments[found.segment_id].documents[found.places]
        held.update(documents["id"][documents["role"] == Role.USER].tolist())
    ids = nlargest(_MOST_MESSAGES, (document for document, count in held.items() if count == len(terms)))
    wanted = EVENT_ROWS.where(among(events.c.project_id, project_ids), among(events.c.id, ids))
    return list(map(EventRow._make, connection.execute(wanted)))


def verify_claims(draft: Draft, said: Iterable[EventRow]) -> list[Quotation]:
    """Give the user's authority to the notes that these events bear out, and carry out the withdrawals that they do."""
    typed = sorted(filter(is_from_person, said), key=lambda event: -event.at)
    if not typed:
        return []
    verified = []
    for claim in marks_in(draft.connection, draft.project_id, "claimed_quote")[-_MOST_CLAIMS:]:
        quotation = _found(claim, typed)
        if quotation and _is_borne_out(draft, claim.node_id, quotation):
            _vouch(draft, draft.node(claim.node_id), quotation)
            verified.append(quotation)
    for claim in marks_in(draft.connection, draft.project_id, "withdrawal_quote")[-_MOST_CLAIMS:]:
        quotation = _found(claim, typed)
        asked = asked_withdrawal(draft, claim.node_id) if quotation else None
        if quotation and asked and _withdraws(draft, draft.node(claim.node_id), asked[0], quotation):
            withdraw(draft, claim.node_id, asked[0], asked[1] or quotation.text)
            note_borrowing(draft, claim.node_id, quotation.event.id)
    return verified


def verify_personal_claims(of_project: Draft, said: Sequence[EventRow]) -> None:
    """What an agent stores in `personal` was typed in some other project."""
    connection = of_project.connection
    personal = find_project(connection, PERSONAL)
    if personal is None or personal.id == of_project.project_id:
        return
    if marks_in(connection, personal.id, "claimed_quote") or marks_in(connection, personal.id, "withdrawal_quote"):
        draft = Draft(connection, personal.id, of_project.agent, of_project.now)
        verify_claims(draft, said)
        draft.seal(ACTION)


def is_within(statement: str, quotation: Quotation) -> bool:
    """Whether a statement was drawn from these sentences. It may have the next one too, for its reason."""
    return subject_of(sentences(statement)[0]) <= subject_of(respelled(quotation.text))


def _found(claim: Mark, typed: Iterable[EventRow]) -> Quotation | None:
    for event in typed:
        if (text := quotation_in(event, claim.text)) and is_lasting(event.text or "", text):
            return Quotation(event, text)
    return None


def _text_of(draft: Draft, node_id: int) -> str:
    return "".join(row.text for row in texts_on(draft.connection, draft.project_id, [node_id], "text"))


def _is_borne_out(draft: Draft, node_id: int, quotation: Quotation) -> bool:
    note = _text_of(draft, node_id)
    if draft.node(node_id).status != "active" or not says_the_same(note, quotation.text):
        return False
    return not _was_given_up(draft, note, quotation)


def _was_given_up(draft: Draft, note: str, quotation: Quotation) -> bool:
    """Whether the user has retracted or replaced this statement since they typed the quotation."""
    ended = select(nodes.c.id).filter_by(project_id=draft.project_id, authority="user")
    ended = ended.where(
        nodes.c.status.in_(["superseded", "retired"]), nodes.c.last_said_at >= from_micros(quotation.event.at)
    )
    for row in texts_on(draft.connection, draft.project_id, draft.connection.scalars(ended).all(), "text"):
        if says_the_same(note, row.text):
            old = draft.node(row.node_id)
            *_, head = old, *revisions.successors(draft, old)
            if head.retired_for == "retracted" or not says_the_same(note, _text_of(draft, head.id)):
                return True
    return False


def _vouch(draft: Draft, node: Node, quotation: Quotation) -> None:
    event, said_at = quotation.event, from_micros(quotation.event.at)
    remove_marks(draft, node.id, "claimed_quote")
    draft.keep_text(QUOTE, quotation.text, node.id)
    note_borrowing(draft, node.id, event.id, rests_on_it=node.authority != "user")
    # It dates from when they typed it, so that whatever they said afterwards is still their later word.
    last_said_at = max(said_at, node.last_said_at) if node.authority == "user" else said_at
    draft.change(node.id, authority="user", extracted=False, last_said_at=last_said_at)
    draft.change(node.id, said_at=min(node.said_at, said_at))
    if event.project_id == draft.project_id:
        draft.link(Edge(node.id, "cites", _anchor_of(draft, event.id)))
        if node.event_id is None:
            draft.change(node.id, session_id=split_event_id(event.id)[0], event_id=event.id)
        _absorb_extracted(draft, node, quotation)
    rescore(draft, [node.id])


def _anchor_of(draft: Draft, event_id: int) -> int:
    made = (node.id for node in draft.nodes.values() if node.type == "MEMORY" and node.event_id == event_id)
    return next(made, None) or Anchors(draft, [event_id], []).of_message(event_id)


def _absorb_extracted(draft: Draft, node: Node, quotation: Quotation) -> None:
    """The patterns may have drawn the same sentence already, and two nodes would have to be withdrawn one by one."""
    source = {"session_id": split_event_id(quotation.event.id)[0], "event_id": quotation.event.id}
    drawn = select(nodes.c.id).filter_by(project_id=draft.project_id, **source, extracted=True, status="active")
    for other_id in draft.connection.scalars(drawn.where(nodes.c.type != "Entity", nodes.c.id != node.id)).all():
        if draft.node(other_id).status == "active" and is_within(_text_of(draft, other_id), quotation):
            revisions.supersede(draft, node.id, other_id)


def _withdraws(draft: Draft, rule: Node, successor_id: int | None, quotation: Quotation) -> bool:
    """Whether the user's words came after a rule, and are about it. Any sentence of theirs would not do."""
    if from_micros(quotation.event.at) < rule.last_said_at or quotation.event.id == rule.event_id:
        return False
    said, ruled = quotation.text, _text_of(draft, rule.id)
    shared = subject_of(said) & subject_of(ruled)
    if successor_id:
        is_statement = any(reading.text for reading in read_message(said, "user"))
        is_related = bool(shared or _NAMES_A_RULE.search(said) or (is_statement and tells_of_change(said)))
        return draft.node(successor_id).authority == "user" and is_related
    is_about_it = len(shared) >= min(2, len(subject_of(ruled))) or tells_of_change(said)
    return bool(_NAMES_A_RULE.search(said) or (shared and is_about_it and not says_the_same(ruled, said)))
