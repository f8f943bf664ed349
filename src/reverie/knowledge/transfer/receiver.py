"""Taking in another store's statements. Doing so again changes nothing."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.candidates import NodeCandidate
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import add_time_mark, time_marks
from reverie.knowledge.model import DETAILS, LONGEST_TEXT, Node
from reverie.knowledge.pins import last_pinned_at, set_pin
from reverie.knowledge.placement import add_carried
from reverie.knowledge.transfer.changes import Change, latest_changes, note_carried
from reverie.knowledge.transfer.counterparts import Counterparts
from reverie.knowledge.transfer.statements import CARRY, PULL, Statement
from reverie.moments import to_micros
from reverie.store import among
from reverie.store.schema.knowledge import nodes

Dispute = Callable[[Draft, dict[int, str]], None]  # It records which stored nodes these new ones contradict.


class Carried(Struct):
    notes: int = 0  # The nodes that were new here.
    corrections: int = 0  # Retractions, confirmations, supersedences and pins, and their undoing.


def receive_statements(
    new_draft: Callable[[], Draft],
    statements: Sequence[Statement],
    dispute: Dispute,
    may_change: Callable[[Node], bool] = lambda _: True,
    *,
    retracts_erased: bool = False,
    replaced: Collection[int] = (),
) -> Carried:
    """An erased statement leaves a stub, so that nothing brings it back.

    A node that is here is never erased, though it may be retracted instead. `replaced` is as for `Counterparts`.
    """
    draft, carried = new_draft(), Carried()
    counterparts = Counterparts(draft.connection, draft.project_id, statements, replaced)
    known = counterparts.nodes()
    ids = {name: node.id for name, node in known.items()}
    new = [statement for statement in statements if statement.name not in known]
    if new:
        ids |= _add(draft, new, counterparts)
    carried.notes = sum(statement.text is not None for statement in new)
    draft.seal(CARRY)

    draft = new_draft()
    if stubs := [ids[statement.name] for statement in new if statement.text is None]:
        revisions.erase_nodes(draft, stubs)
    draft.load(ids.values())
    if retracts_erased:
        for statement in statements:
            if statement.text is None and (node := known.get(statement.name)) and may_change(node):
                revisions.retire(draft, node.id, "retracted")
    changes = latest_changes(draft.connection, draft.project_id, {key: draft.node(key) for key in ids.values()})
    unconfirmed = time_marks(draft.connection, draft.project_id, list(ids.values()), "unconfirmed")
    open_to_change = [
        one
        for one in statements
        if one.text
        and draft.node(ids[one.name]).retired_for != "erased"
        and (one.name not in known or may_change(known[one.name]))
    ]
    for statement in open_to_change:
        node_id = ids[statement.name]
        if statement.retracted and statement.name not in known:
            revisions.retire(draft, node_id, "retracted", statement.reason)
            note_carried(draft, node_id, "retraction", statement.retraction)
        carried.corrections += _undo_confirmations(draft, node_id, statement, unconfirmed[node_id])
        if statement.last_said_at not in unconfirmed[node_id]:
            carried.corrections += _follow_confirmation(draft, node_id, statement)
        carried.corrections += _follow_retraction(draft, node_id, statement, changes["retraction"][node_id])
        if statement.pinned_at and statement.pinned_at > last_pinned_at(draft, node_id):
            set_pin(draft, node_id, pinned=statement.pinned, at=statement.pinned_at)
            carried.corrections += statement.name in known
    moved = _follow_succession(draft, open_to_change, ids, changes["succession"])
    carried.corrections += sum(statement.name in known for statement in moved)
    draft.seal(CARRY)

    if notes := {ids[one.name]: one.text for one in new if one.text and not one.extracted}:
        draft = new_draft()
        draft.load(notes)
        dispute(draft, {node_id: text for node_id, text in notes.items() if draft.node(node_id).status == "active"})
        draft.seal(CARRY)
    return carried


def follow_statements(draft: Draft, statements: Sequence[Statement]) -> None:
    """Make a laptop's copy hold what its server holds, of the nodes that it has. No teammate's words are kept."""
    known = Counterparts(draft.connection, draft.project_id, statements).nodes()
    draft.hold(known.values())
    for statement in statements:
        if node := known.get(statement.name):
            if statement.retracted and not node.retired_at:
                revisions.retire(draft, node.id, "retracted")
                note_carried(draft, node.id, "retraction", statement.retraction)
            elif (statement.successor or statement.text is None) and node.status == "active":
                revisions.retire(draft, node.id, "outdated")
            elif (
                not (statement.retracted or statement.successor)
                and statement.text
                and node.retired_for in ("retracted", "outdated")
            ):
                revisions.reinstate(draft, node.id)
    draft.seal(PULL)


def _add(draft: Draft, new: Sequence[Statement], counterparts: Counterparts) -> dict[str, int]:
    """Each new node keeps its statement's name, by which a later erasure finds it."""
    new = sorted(new, key=lambda one: one.type != "Entity")  # A mention must find its entity, or it adds another.
    candidates = [
        NodeCandidate(
            one.name,
            one.type,
            (one.text or "").strip()[:LONGEST_TEXT] or one.name,
            one.authority,
            one.confidence,
            counterparts.cited(one),
            said_at=one.said_at,
            entities=tuple(name.strip()[:LONGEST_TEXT] for name in one.entities if name.strip()),
            session_id=next(filter(None, (counterparts.sessions.get(said.session) for said in one.sources)), None),
            details={field: text for field, text in one.details.items() if field in DETAILS},
        )
        for one in new
    ]
    taken = _names_in_use(draft.connection, [statement.name for statement in new])
    ids = {}
    for statement, node in zip(new, add_carried(draft, candidates), strict=True):
        name = node.name if statement.name in taken else statement.name
        draft.change(node.id, name=name, extracted=statement.extracted, last_said_at=statement.last_said_at)
        ids[statement.name] = node.id
        taken.add(name)
    return ids


def _names_in_use(connection: Connection, names: list[str]) -> set[str]:
    return set(connection.scalars(select(nodes.c.name).where(among(nodes.c.name, names))))


def _undo_confirmations(draft: Draft, node_id: int, statement: Statement, undone_here: set[datetime]) -> bool:
    """A confirmation is known by its time, which is the node's latest word unless somebody has spoken since."""
    undone = set(statement.unconfirmed) - undone_here
    for at in sorted(undone):
        add_time_mark(draft, node_id, "unconfirmed", at)
    node = draft.node(node_id)
    if node.extracted or node.last_said_at not in undone:
        return False
    draft.change(node_id, authority=statement.authority, extracted=statement.extracted)
    draft.change(node_id, confidence=statement.confidence, stated_confidence=statement.confidence)
    draft.change(node_id, last_said_at=statement.last_said_at)
    return True


def _follow_confirmation(draft: Draft, node_id: int, statement: Statement) -> bool:
    node = draft.node(node_id)
    if statement.extracted or (node.authority == "user" and statement.authority != "user"):
        return False
    confidence = max(node.stated_confidence, statement.confidence)
    authority = "user" if statement.authority == "user" else node.authority
    if not node.extracted and (authority, confidence) == (node.authority, node.stated_confidence):
        return False
    draft.change(node_id, authority=authority, extracted=False, confidence=confidence, stated_confidence=confidence)
    draft.change(node_id, last_said_at=max(node.last_said_at, statement.last_said_at))
    return True


def _follow_retraction(draft: Draft, node_id: int, statement: Statement, here: Change) -> bool:
    """Stating a thing on purpose after it was retracted elsewhere counts as reinstating it."""
    node = draft.node(node_id)
    if statement.retracted == (node.retired_for == "retracted"):
        return False
    theirs = statement.retraction
    if statement.retracted and not node.extracted:
        here = max(here, Change(to_micros(node.last_said_at)))
    elif not statement.extracted and statement.authority == "user":
        theirs = max(theirs, Change(to_micros(statement.last_said_at)))
    if theirs <= here:
        return False
    if statement.retracted:
        revisions.retire(draft, node_id, "retracted", statement.reason)
    else:
        revisions.reinstate(draft, node_id)
    note_carried(draft, node_id, "retraction", theirs)
    return True


def _follow_succession(
    draft: Draft, statements: Sequence[Statement], ids: dict[str, int], here: dict[int, Change]
) -> list[Statement]:
    """Returns the statements whose nodes have another successor now, or none."""
    # Undoing comes first, since the other way round the two may form a circle.
    later = [one for one in statements if one.succession > here[ids[one.name]]]
    moved = [one for one in later if draft.node(ids[one.name]).superseded_by != ids.get(one.successor or "")]
    for statement in moved:
        if draft.node(ids[statement.name]).superseded_by:
            revisions.undo_supersedence(draft, ids[statement.name])
    for statement in later:
        if statement.successor is None:
            draft.keep_text(revisions.RESTORED, str(statement.succession.at), ids[statement.name])
    for statement in moved:
        if statement.successor in ids:
            with suppress(ReverieError):  # This store has since decided the opposite.
                revisions.supersede(draft, ids[statement.successor], ids[statement.name])
    for statement in later:
        note_carried(draft, ids[statement.name], "succession", statement.succession)
    return moved
