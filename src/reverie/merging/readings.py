"""Taking over what the other machine's model made of sessions, so that both tell agents the same and only one pays."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import KNOWLEDGE_TYPES, MODEL, PATTERNS
from reverie.knowledge.transfer.counterparts import Counterparts
from reverie.knowledge.transfer.statements import CARRY, Statement, statements_of
from reverie.rem.llm.changes import commit_changes, drawn_by_patterns
from reverie.rem.progress import mark_model_read, model_read_through, unread_past
from reverie.sessions.skeletons import FULL
from reverie.sessions.summaries import read_summaries, save_summary
from reverie.store import among
from reverie.store.schema.erasure import erased_lines
from reverie.store.schema.knowledge import nodes
from reverie.store.schema.llm import llm_readings
from reverie.store.schema.record import event_id, events, sessions

_IS_UNREAD = unread_past(llm_readings.c.through)


class _Reading(NamedTuple):
    ours: Row[Any]
    theirs: Row[Any]
    after: int  # This store's model has read up to here.
    through: int  # Theirs has read up to here, by this store's numbers.


class Readings:
    """The archive's readings of a project that go further than this store's. Merge the project's history first."""

    def __init__(self, here: Connection, there: Connection, our_id: int, their_id: int) -> None:
        self._here, self._there, self._our_id, self._their_id = here, there, our_id, their_id
        read = select(sessions, llm_readings.c.through, _IS_UNREAD.label("has_more"))
        read = read.filter_by(project_id=their_id, content=FULL)
        rows = there.execute(read.join(llm_readings, llm_readings.c.session_id == sessions.c.id)).all()
        ours = here.execute(select(sessions).filter_by(project_id=our_id).where(_IS_UNREAD)).all() if rows else []
        unread = {row.external_id: row for row in ours}
        pairs = [(unread[theirs.external_id], theirs) for theirs in rows if theirs.external_id in unread]
        self._readings = [reading for pair in pairs if (reading := self._reading(*pair))]

    def statements(self) -> list[Statement]:
        """Their notes, except on a message whose note was withdrawn here: other words must not bring it back."""
        if not self._readings:
            return []
        ids: set[int] = set()
        drawn = select(nodes.c.id).filter_by(project_id=self._their_id, status="active", extracted=True)
        drawn = drawn.where(nodes.c.type.in_(KNOWLEDGE_TYPES), nodes.c.type != "Entity")
        for _, theirs, after, _ in self._readings:
            read = nodes.c.event_id.between(event_id(theirs.id, after + 1), event_id(theirs.id, theirs.through))
            ids.update(self._there.scalars(drawn.filter_by(session_id=theirs.id).where(read)))
        found = statements_of(self._there, self._their_id, ids)
        withdrawn = select(nodes.c.event_id).filter_by(project_id=self._our_id)
        closed = set(self._here.scalars(withdrawn.where(nodes.c.retired_for.in_(["retracted", "erased"]))))
        counterparts = Counterparts(self._here, self._our_id, found)
        return [statement for statement in found if closed.isdisjoint(counterparts.cited(statement)[:1])]

    def replaced(self) -> set[int]:
        """The nodes that the patterns drew here from what was read there."""
        return {node_id for reading in self._readings for node_id in self._drawn(reading)}

    def finish(self, new_draft: Callable[[], Draft], statements: Sequence[Statement], replaced: Collection[int]) -> int:
        """Call it once its statements have been received. Returns how many sessions now count as read."""
        if not self._readings:
            return 0
        known = Counterparts(self._here, self._our_id, statements, replaced).nodes()
        by_model = select(nodes.c.name).filter_by(project_id=self._their_id, agent=MODEL)
        draft = new_draft()
        draft.hold(known.values())
        for name in self._there.scalars(by_model.where(among(nodes.c.name, known))):
            if known[name].extracted:
                draft.change(known[name].id, agent=MODEL)
            if known[name].retired_for == "outdated" and known[name].agent == PATTERNS:
                revisions.reinstate(draft, known[name].id)
        draft.seal(CARRY)
        kept = {node.id for node in known.values()}
        summaries = read_summaries(self._there, [reading.theirs.id for reading in self._readings])
        for reading in self._readings:
            mark_model_read(self._here, reading.ours.id, reading.through)
            commit_changes(new_draft(), reading.ours.id, [], self._drawn(reading) - kept)
            if summary := summaries.get(reading.theirs.id):
                save_summary(self._here, reading.ours.id, summary._replace(last_sequence=reading.through))
        return len(self._readings)

    def _reading(self, ours: Row[Any], theirs: Row[Any]) -> _Reading | None:
        if not _erased_keys(self._here, ours) <= _erased_keys(self._there, theirs):
            return None  # Their model may have paraphrased what was erased here.
        if not theirs.has_more and ours.messages == theirs.messages:
            through = ours.last_sequence
        elif _event(self._here, ours, theirs.through) == _event(self._there, theirs, theirs.through):
            through = min(theirs.through, ours.last_sequence)
        else:
            return None  # The two stores number its events differently, so it waits until it has been read whole.
        after = model_read_through(self._here, ours.id)
        return _Reading(ours, theirs, after, through) if through > after else None

    def _drawn(self, reading: _Reading) -> set[int]:
        return drawn_by_patterns(self._here, self._our_id, reading.ours.id, reading.after, reading.through)


def _erased_keys(connection: Connection, session: Row[Any]) -> set[int]:
    return set(connection.scalars(select(erased_lines.c.key).filter_by(session_id=session.id)))


def _event(connection: Connection, session: Row[Any], sequence: int) -> Row[Any, Any, Any] | None:
    which = {"project_id": session.project_id, "id": event_id(session.id, sequence)}
    return connection.execute(select(events.c.at, events.c.type, events.c.text).filter_by(**which)).first()
