"""Putting a model's checked changes into the graph, in place of what the patterns drew."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from reverie.knowledge import revisions
from reverie.knowledge.candidates import NodeCandidate
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import note_borrowing
from reverie.knowledge.model import MODEL, PATTERNS, QUOTE, RULE_TYPES, Authority, Node
from reverie.knowledge.placement import place
from reverie.knowledge.withdrawals import ask_withdrawal
from reverie.moments import from_micros
from reverie.rem.llm.checks import Change
from reverie.rem.progress import ACTION, model_read_through
from reverie.rem.proposals import HEDGED, PLAIN
from reverie.rem.relations.conflicts import settled_pairs
from reverie.rem.rules.cues import names
from reverie.store import among
from reverie.store.schema.knowledge import edges, nodes
from reverie.store.schema.record import event_id, split_event_id


def drawn_by_patterns(connection: Connection, project_id: int, session_id: int, after: int, through: int) -> set[int]:
    """The patterns' nodes that a model's reading of these events replaces.

    A node stays if a person has ruled on it, or if it also cites a message that no model has read.
    """
    in_range = nodes.c.event_id.between(event_id(session_id, after + 1), event_id(session_id, through))
    here = nodes.c.project_id == project_id
    anchors = connection.scalars(
        select(nodes.c.id).filter_by(session_id=session_id, type="MEMORY").where(here, in_range)
    )
    cites = (edges.c.project_id == project_id) & (edges.c.type == "cites")
    citing = connection.scalars(select(edges.c.source_id).where(cites, among(edges.c.target_id, anchors.all()))).all()
    drawn = select(nodes.c.id).filter_by(agent=PATTERNS, extracted=True).where(here, among(nodes.c.id, citing))
    found = set(connection.scalars(drawn.where(nodes.c.type != "Entity", nodes.c.status != "retired")))
    sources = select(edges.c.source_id, nodes.c.event_id).join(nodes, here & (nodes.c.id == edges.c.target_id))
    for node_id, cited in connection.execute(sources.where(cites, among(edges.c.source_id, found))).all():
        its_session, sequence = split_event_id(cited or 0)
        if its_session != session_id and sequence > model_read_through(connection, its_session):
            found.discard(node_id)
    return found - {node_id for pair in settled_pairs(connection, found) for node_id in pair}


def commit_changes(
    draft: Draft, session_id: int, changes: Sequence[Change], replaced: Collection[int] = ()
) -> list[Node]:
    """Seal one ledger row, and return the nodes that it added, repeated or withdrew. `replaced` are the patterns'."""
    for edge in sorted(draft.edges_from(*replaced)):
        if edge.type == "supersedes" and draft.node(edge.source_id).status == "active":
            revisions.undo_supersedence(draft, edge.target_id)
    allowed = [change for change in changes if _is_allowed(draft, change)]
    candidates = [
        _candidate(draft, str(number), change) for number, change in enumerate(allowed) if change.action != "withdraw"
    ]
    placed = place(draft, candidates, digested_session=session_id).placed
    made = []
    for number, change in enumerate(allowed):
        if change.target and change.action == "withdraw":
            _overrule(draft, change, None)
            made.append(draft.node(change.target.id))
        elif node := placed[str(number)].node:
            _adopt(draft, node)
            if change.action == "replace" and draft.node(node.id).status == "active":
                _overrule(draft, change, node.id)
            if placed[str(number)].outcome != "unchanged":
                made.append(node)
    for node in map(draft.node, sorted(replaced)):
        if node.agent == PATTERNS and node.status == "active":
            revisions.retire(draft, node.id, "outdated")
    draft.seal(ACTION)
    return made


def is_vouched_for(node: Node) -> bool:
    """Whether a person remembered or confirmed it."""
    return node.authority == "user" and not node.extracted


def last_word_at(node: Node) -> float:
    """When it was last said or confirmed. A confirmation leaves its time in `evidence_at`."""
    is_confirmed = is_vouched_for(node) and node.agent in (PATTERNS, MODEL)
    return (node.evidence_at if is_confirmed else node.last_said_at).timestamp()


def _is_allowed(draft: Draft, change: Change) -> bool:
    """The note may have changed while the model read, and an earlier session overrules no later one."""
    if change.target is None:
        return True
    old = draft.node(change.target.id)
    if old.status != "active":
        return change.action == "replace" and not old.retired_at
    if change.action == "repeat":
        return bool(change.quotation) or old.authority != "user"
    said_at = change.sources[0].at if change.quotation else max(source.at for source in change.sources)
    return last_word_at(old) <= from_micros(said_at).timestamp()


def _overrule(draft: Draft, change: Change, successor_id: int | None) -> None:
    """Only the person's plain words overrule their own. Anything less waits for their review."""
    assert change.target
    old = draft.node(change.target.id)
    if old.id == successor_id or old.status != "active":
        return
    reason = None if successor_id else change.quotation or change.text
    if reason:
        for source in change.sources:
            note_borrowing(draft, old.id, source.id)
    if old.authority == "user" and (change.hedged or not change.quotation):
        ask_withdrawal(draft, old.id, successor_id, reason)
    elif successor_id:
        revisions.supersede(draft, successor_id, old.id, by_time=True)
    else:
        revisions.retire(draft, old.id, "retracted", reason)


def _adopt(draft: Draft, node: Node) -> None:
    """A node of the patterns' that a model also reads in a session is the model's from then on."""
    if node.extracted and node.agent == PATTERNS:
        draft.change(node.id, agent=draft.agent)
    if node.retired_for == "outdated":
        revisions.reinstate(draft, node.id)


def _is_asked_again(draft: Draft, change: Change) -> bool:
    """A rule that was only a guess holds once the person asks for it in another session."""
    if not (change.action == "repeat" and change.target and change.quotation and change.type in RULE_TYPES):
        return False
    return draft.node(change.target.id).session_id != split_event_id(change.sources[0].id)[0]


def _candidate(draft: Draft, key: str, change: Change) -> NodeCandidate:
    authority: Authority = "agent"
    if change.quotation:
        authority = "user"
    elif change.sources[0].actor == "assistant" and draft.agent == MODEL:
        authority = "assistant"
    return NodeCandidate(
        key,
        change.type,
        change.text,
        authority,
        HEDGED if change.hedged and not _is_asked_again(draft, change) else PLAIN,
        tuple(source.id for source in change.sources),
        entities=names(change.text),
        details={QUOTE: change.quotation} if change.quotation else {},
    )
