"""How new knowledge stands to what is stored, and to open work. Only a user's explicit words replace anything."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert, select

from reverie.board.items import open_items
from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import POSITIONS, Edge, Node
from reverie.recall.views import Views
from reverie.rem.progress import ACTION
from reverie.rem.relations.neighbours import Neighbours
from reverie.rem.relations.stances import disagree, plainly_replaces, stance_of, words_of
from reverie.rem.rules.cues import HEDGE, share
from reverie.sessions.events import EventRow
from reverie.sessions.speech import typed_sentences
from reverie.store import among
from reverie.store.schema.knowledge import past_edges
from reverie.store.schema.record import split_event_id
from reverie.store.schema.rem import conflicts
from reverie.text.wording import cue

_MOST_CONFLICTS_PER_NODE = 3
_NAMES_AN_ITEM = 0.75  # The share of a title's words that a sentence must hold.
_VERDICTS = {
    "DUPLICATE": cue(r"duplicates|a duplicate of"),
    "SUPERSEDES": cue(r"supersede[sd]|replaces|replaced by"),
    "OBSOLETES": cue(r"obsoletes?|no longer (?:need|needed|relevant|necessary)|(?:don't|do not) need|cancell?ed"),
}
_DENIAL = cue(r"(?:not|isn't|aren't) (?:a |yet |been )?(?:duplicate|obsolete|superseded|replaced|cancell?ed)")

Conflict = dict[str, Any]  # The keys are columns of `conflicts`.


def relate(admitted: Draft, session_id: int, made: Sequence[Node], said: Sequence[EventRow], known: Neighbours) -> int:
    """Follow a sealed draft: apply explicit replacements, and store and count the conflicts that it raised."""
    connection = admitted.connection
    positions = [node for node in made if node.type in POSITIONS]
    replacing = known.replacing([node.id for node in positions])
    found = list(_contradictions(admitted))
    if positions:
        draft = Draft(connection, admitted.project_id, admitted.agent, admitted.now)
        _compare(draft, known.load([node.id for node in positions]), known, may_replace=True)
        found += _contradictions(draft)
        draft.seal(ACTION)
    if with_work := list(_with_work(admitted, {node_id: known.text[node_id] for node_id in sorted(replacing)}, said)):
        found += _once_for_each_item(connection, session_id, with_work)
    _store(admitted, [conflict | {"session_id": session_id} for conflict in found])
    return len(found)


def dispute(draft: Draft, views: Views, stated: Mapping[int, str], session_id: int | None) -> None:
    """Compare a draft's statements, by node, with the stored ones, and store a conflict for each contradiction."""
    known = Neighbours(draft, views)
    positions = [node_id for node_id in stated if draft.node(node_id).type in POSITIONS]
    for node_id in positions:
        known.add(node_id, stated[node_id])
    _compare(draft, positions, known, may_replace=False)
    found = list(_contradictions(draft))
    _store(draft, [one | {"session_id": session_id or draft.node(one["node_id"]).session_id} for one in found])


def _store(draft: Draft, found: list[Conflict]) -> None:
    for conflict in found:
        draft.connection.execute(insert(conflicts), conflict | {"found_at": draft.now})


def _contradictions(draft: Draft) -> Iterator[Conflict]:
    for edge in draft.linked:
        if edge.type == "contradicts":
            earlier, later = sorted(map(draft.node, (edge.source_id, edge.target_id)), key=_as_said)
            yield {"kind": "CONTRADICTS", "node_id": later.id, "other_id": earlier.id}


def _once_for_each_item(connection: Connection, session_id: int, found: list[Conflict]) -> list[Conflict]:
    raised = set(connection.scalars(select(conflicts.c.item_id).where(conflicts.c.session_id == session_id)))
    firsts: dict[str, Conflict] = {}
    for conflict in found:
        firsts.setdefault(conflict["item_id"], conflict)
    return [conflict for item, conflict in firsts.items() if item not in raised]


def _compare(draft: Draft, made: list[int], known: Neighbours, *, may_replace: bool) -> None:
    """Link new statements to those that they replace or contradict."""
    pairs: dict[tuple[int, int], int] = {}  # The later said and the earlier, and which of them is new.
    for node_id in made:
        stance = stance_of(known.text[node_id])
        near = known.near(known.text[node_id])
        related = [other for other in near if other != node_id and disagree(stance, stance_of(known.text[other]))]
        draft.load([node_id, *related])
        for other in map(draft.node, related):
            if other.type in POSITIONS and not other.retired_at:
                earlier, later = sorted([draft.node(node_id), other], key=_as_said)
                pairs[later.id, earlier.id] = node_id
    met = _met_before(draft.connection, {earlier for _, earlier in pairs}) if pairs else set()
    open_pairs = [pair for pair in pairs if pair not in met]
    replacing = known.replacing({later for later, _ in open_pairs}) if may_replace else set()
    for later_id, earlier_id in sorted(open_pairs, key=lambda pair: _as_said(draft.node(pair[0])), reverse=True):
        if later_id in replacing:
            _replace_if_explicit(draft, draft.node(later_id), draft.node(earlier_id), known)
    counts = dict.fromkeys(made, 0)
    for pair in reversed(open_pairs):
        later, earlier = map(draft.node, pair)
        if later.status == earlier.status == "active" and counts[pairs[pair]] < _MOST_CONFLICTS_PER_NODE:
            counts[pairs[pair]] += 1
            if not draft.has(Edge(earlier.id, "contradicts", later.id)):
                draft.link(Edge(later.id, "contradicts", earlier.id))


def _as_said(node: Node) -> tuple[datetime, int]:
    return node.said_at, node.id


def _replace_if_explicit(draft: Draft, new: Node, old: Node, known: Neighbours) -> None:
    explicit = plainly_replaces(*(stance_of(known.text[node.id]) for node in (new, old)))
    if not explicit or old.last_said_at > new.said_at:
        return
    if old.superseded_by:
        if _as_said(draft.node(old.superseded_by)) <= _as_said(new):
            return
        if new.superseded_by:  # It fills a gap in a chain whose later links arrived first.
            revisions.undo_supersedence(draft, old.id)
    revisions.supersede(draft, new.id, old.id, by_time=True)


def _met_before(connection: Connection, earlier_ids: set[int]) -> set[tuple[int, int]]:
    """Pairs that have come up already. Saying something again must not overrule what a person decided."""
    undone = select(past_edges.c.source_id, past_edges.c.target_id).where(among(past_edges.c.target_id, earlier_ids))
    stored = select(conflicts.c.node_id, conflicts.c.other_id).where(among(conflicts.c.other_id, earlier_ids))
    return {(later, earlier) for later, earlier in connection.execute(undone.union_all(stored))}


def _with_work(draft: Draft, replacing: Mapping[int, str], said: Sequence[EventRow]) -> Iterator[Conflict]:
    verdicts = list(_verdicts(said))
    if not (verdicts or replacing):
        return
    for item in open_items(draft.connection, draft.project_id):
        title = words_of(item.title)
        for sequence, kind, sentence in verdicts:
            if item.id in sentence or (len(title) > 1 and share(title, words_of(sentence)) >= _NAMES_AN_ITEM):
                yield {"kind": kind, "sequence": sequence, "item_id": item.id}
        for node_id, text in replacing.items():
            stance, aim = stance_of(text), stance_of(item.title)
            is_the_switch = stance.given_up <= aim.given_up or (stance.chosen and stance.chosen <= title)
            if stance.given_up <= title and not is_the_switch and not stance.compares:
                yield {"kind": "SUPERSEDES", "node_id": node_id, "item_id": item.id}


def _verdicts(said: Sequence[EventRow]) -> Iterator[tuple[int, str, str]]:
    """The user's plain statements that something is obsolete, replaced or a duplicate."""
    for event in said:
        if event.type != "message" or event.actor != "user" or event.repeated or not event.text:
            continue
        for kind, wording in _VERDICTS.items():
            for sentence in typed_sentences(event) if wording.search(event.text) else ():
                in_doubt = sentence.endswith("?") or HEDGE.search(sentence) or _DENIAL.search(sentence)
                if wording.search(sentence) and not in_doubt:
                    yield split_event_id(event.id)[1], kind, sentence
