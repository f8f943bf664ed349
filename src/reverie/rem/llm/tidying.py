"""Having a model find a project's duplicates and contradictions. It words nothing, and code picks the winner."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select, true

from reverie.briefing.quotations import quoted
from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import MODEL, PROVISIONAL_BELOW, Edge, Node
from reverie.knowledge.relevance import rescore
from reverie.projects.catalog import PERSONAL
from reverie.rem.decay import rest
from reverie.rem.llm.answers import Pair, pairs_in
from reverie.rem.llm.calls import Calls, UnusableAnswerError
from reverie.rem.llm.changes import is_vouched_for, last_word_at
from reverie.rem.llm.instructions import TIDYING, TIDYING_SCHEMA, Prompt
from reverie.rem.llm.notes import Note, NoteChooser, live_notes
from reverie.rem.llm.providers.replies import UnavailableError
from reverie.rem.llm.wording import words
from reverie.rem.relations.conflicts import settled_pairs
from reverie.rem.rules.cues import share
from reverie.store import Store, among
from reverie.store.schema.knowledge import nodes, past_edges
from reverie.store.schema.record import projects
from reverie.store.schema.rem import schedule

ACTION = "tidy"  # It names the ledger's rows, and the row of `schedule` that says when a project was last tidied.

_MANY_NEW, _FEW_NEW = 20, 5
_WAIT_AFTER_FEW = timedelta(days=7)
_MOST_NEW_COMPARED = 200
_SAME_POINT = 0.3  # The share of a duplicate's words that the note that is kept must hold.


def is_untidy(connection: Connection, project_id: int, now: datetime) -> bool:
    """Whether it has gained many notes since it was last tidied, or a few and a week has passed."""
    if connection.scalar(select(projects.c.name).filter_by(id=project_id)) == PERSONAL:
        return False
    new = select(func.count(), func.min(nodes.c.created_at)).filter_by(project_id=project_id, status="active")
    new = new.where(
        nodes.c.authority.is_not(None), nodes.c.type != "Entity", ~nodes.c.extracted | (nodes.c.agent == MODEL)
    )
    if tidied_at := _tidied_at(connection, project_id):
        new = new.where(nodes.c.created_at > tidied_at)
    count, since = connection.execute(new).one()
    return bool(count >= _MANY_NEW or (count >= _FEW_NEW and now - since >= _WAIT_AFTER_FEW))


def tidy(
    store: Store,
    calls: Calls,
    provider: str,
    project_id: int,
    chooser: NoteChooser,
    room: int,
    now: Callable[[], datetime],
) -> None:
    with store.read() as connection:
        notes, tidied_at = live_notes(connection, project_id, true()), _tidied_at(connection, project_id)
    new = [note.text for note in notes if not tidied_at or note.created_at > tidied_at][:_MOST_NEW_COMPARED]
    shown = chooser.bearing_on(notes, new, room * 3 // 4) if new else []  # The dates take the rest of the room.
    text = quoted("\n".join(note.line(said=f"{note.last_said_at:%Y-%m-%d}") for note in shown))
    try:
        pairs = calls.ask(provider, Prompt(ACTION, TIDYING, text, TIDYING_SCHEMA), pairs_in) if len(shown) > 1 else []
    except UnusableAnswerError:
        pairs = []  # It was paid for, so it is not asked again until the next tidying is due.
    except ReverieError as error:
        if isinstance(error, UnavailableError) or error.code == "llm_failed":
            return  # The pause is on record, and the project stays due.
        raise
    with store.write() as connection:
        draft = Draft(connection, project_id, MODEL, now())
        _apply(draft, pairs, shown)
        draft.seal(ACTION)
        rest(draft, ACTION, draft.at)


def _tidied_at(connection: Connection, project_id: int) -> datetime | None:
    at: datetime | None = connection.scalar(select(schedule.c.not_before).filter_by(project_id=project_id, step=ACTION))
    return at


def _apply(draft: Draft, pairs: Sequence[Pair], shown: Sequence[Note]) -> None:
    notes = {note.label: note for note in shown}
    ruled_on = _ruled_on(draft.connection, [note.id for note in shown])
    for pair in pairs:
        keep, drop = notes.get(pair.keep), notes.get(pair.drop)
        if not keep or not drop or keep == drop or frozenset((keep.id, drop.id)) in ruled_on:
            continue
        kept, dropped = draft.node(keep.id), draft.node(drop.id)
        if kept.status == dropped.status == "active":
            if pair.reason == "contradiction":
                _settle(draft, kept, dropped)
            elif share(words(drop.text), words(keep.text)) >= _SAME_POINT:
                _merge(draft, kept, dropped)


def _ruled_on(connection: Connection, node_ids: Collection[int]) -> set[frozenset[int]]:
    """The pairs whose supersedence was undone, or whose conflict was settled. A model never overrules that."""
    undone = select(past_edges.c.source_id, past_edges.c.target_id).where(
        among(past_edges.c.target_id, node_ids), past_edges.c.type == "supersedes"
    )
    return {frozenset(pair) for pair in (*connection.execute(undone), *settled_pairs(connection, node_ids))}


def _settle(draft: Draft, kept: Node, dropped: Node) -> None:
    """The model's choice must be the code's too: the person's word before any other, and then the later one."""
    if _standing(kept) > _standing(dropped) and kept.confidence >= min(dropped.confidence, PROVISIONAL_BELOW):
        revisions.supersede(draft, kept.id, dropped.id)


def _standing(node: Node) -> tuple[bool, float]:
    return node.authority == "user", last_word_at(node)


def _merge(draft: Draft, kept: Node, dropped: Node) -> None:
    """The note that is kept takes over the other's citations."""
    if is_vouched_for(dropped) or (dropped.authority == "user" and kept.authority != "user"):
        return
    for edge in sorted(draft.edges_from(dropped.id)):
        if edge.type == "cites":
            draft.link(Edge(kept.id, "cites", edge.target_id))
    if kept.authority == dropped.authority:
        draft.change(kept.id, last_said_at=max(kept.last_said_at, dropped.last_said_at))
    revisions.supersede(draft, kept.id, dropped.id)
    rescore(draft, [kept.id])
