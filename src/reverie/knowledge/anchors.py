"""The SESSION and MEMORY nodes, which point into the record and copy no text."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, select, update

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Edge
from reverie.knowledge.rows import read_nodes, select_nodes
from reverie.sessions.skeletons import FULL
from reverie.store import among
from reverie.store.schema.knowledge import edges, nodes, texts
from reverie.store.schema.record import event_id, events, sessions, split_event_id

NOTES_SOURCE = "notes"
NOTES_SESSION = "reverie:notes"
AWAITED = "awaited"  # The text of a note's anchor that names a session which is not imported yet.

_IN_SESSIONS = select_nodes().where(
    nodes.c.project_id == bindparam("project"), among(nodes.c.session_id, bindparam("sessions"))
)
_SESSION_ANCHORS = _IN_SESSIONS.where(nodes.c.event_id.is_(None))
_MESSAGE_ANCHORS = _IN_SESSIONS.where(among(nodes.c.event_id, bindparam("events")))
_EVENTS = select(events.c.id, events.c.at, events.c.message_id).where(
    events.c.project_id == bindparam("project"), among(events.c.id, bindparam("events"))
)
_SESSION = select(sessions.c.external_id, sessions.c.created_at).where(sessions.c.id == bindparam("id"))
_AWAITING = select(texts.c.id, texts.c.node_id).where(
    texts.c.project_id == bindparam("project"), texts.c.key == bindparam("key")
)
_CITING = select(edges.c.source_id).where(edges.c.target_id == bindparam("anchor"))
_NEXT_NOTE = (
    update(sessions)
    .where(sessions.c.project_id == bindparam("project"), sessions.c.external_id == NOTES_SESSION)
    .values(last_sequence=sessions.c.last_sequence + 1, content=FULL)
    .returning(sessions.c.id, sessions.c.last_sequence)
)


class Anchors:
    """The anchors of the messages that one commit cites. Each is made when it is first asked for."""

    def __init__(self, draft: Draft, event_ids: Collection[int], session_ids: Collection[int]) -> None:
        self._draft = draft
        session_ids = {*session_ids, *(split_event_id(cited)[0] for cited in event_ids)}
        connection = draft.connection
        wanted = {"project": draft.project_id, "sessions": session_ids, "events": event_ids}
        of_sessions = read_nodes(connection, _SESSION_ANCHORS, wanted) if session_ids else []
        of_events = read_nodes(connection, _MESSAGE_ANCHORS, wanted) if event_ids else []
        draft.hold(of_events)
        self._sessions = {node.session_id: node.id for node in of_sessions if node.type == "SESSION"}
        self.known = {node.event_id: node.id for node in of_events if node.type == "MEMORY"}
        self._events = {row.id: row for row in connection.execute(_EVENTS, wanted)} if event_ids else {}
        if set(event_ids) - self._events.keys() - self.known.keys():
            raise ReverieError("invalid_candidate", "A candidate cites a message that is not in this project.")

    def said_at(self, cited: int) -> datetime:
        return self._draft.node(self.known[cited]).said_at if cited in self.known else self._events[cited].at

    def of_message(self, cited: int) -> int:
        if cited not in self.known:
            event = self._events[cited]
            self.known[cited] = self._memory(split_event_id(cited)[0], event.at, cited, event.message_id)
        return self.known[cited]

    def of_call(self, session_id: int | None, said_at: datetime, awaited: str | None) -> int:
        """A new anchor for something stored on purpose. Without a session, it is noted in the project's own."""
        if session_id is not None:
            return self._memory(session_id, said_at, None, None)
        note = _add_note(self._draft.connection, self._draft.project_id, self._draft.now)
        session_id, sequence = split_event_id(note)
        anchor = self._memory(session_id, said_at, note, f"#{sequence}")
        if awaited:
            self._draft.keep_text(AWAITED, awaited, anchor, awaited_key(awaited))
        return anchor

    def of_session(self, session_id: int) -> int:
        draft = self._draft
        name, began = draft.connection.execute(_SESSION, {"id": session_id}).one()
        if session_id not in self._sessions:
            anchor = self._sessions[session_id] = draft.add("SESSION", began, session_id=session_id).id
            earlier = draft.connection.execute(_IN_SESSIONS, {"project": draft.project_id, "sessions": [session_id]})
            for row in earlier.all():
                if row.type == "MEMORY":
                    draft.link(Edge(row.id, "part_of", anchor))
        self._adopt_notes(session_id, name)
        return self._sessions[session_id]

    def _adopt_notes(self, session_id: int, name: str) -> None:
        """Give a session what was remembered from it before it was imported."""
        draft = self._draft
        waiting = draft.connection.execute(_AWAITING, {"project": draft.project_id, "key": awaited_key(name)}).all()
        for _, anchor in waiting:
            for node_id in draft.connection.scalars(_CITING, {"anchor": anchor}).all():
                if draft.node(node_id).session_id == draft.node(anchor).session_id:
                    draft.change(node_id, session_id=session_id)
            draft.change(anchor, session_id=session_id, event_id=None, message_id=None)
            draft.link(Edge(anchor, "part_of", self._sessions[session_id]))
        draft.erase_texts(text_id for text_id, _ in waiting)

    def _memory(self, session_id: int, at: datetime, event: int | None, message_id: str | None) -> int:
        anchor = self._draft.add("MEMORY", at, session_id=session_id, event_id=event, message_id=message_id).id
        if session_id in self._sessions:
            self._draft.link(Edge(anchor, "part_of", self._sessions[session_id]))
        return anchor


def anchors_awaiting(draft: Draft, session_ids: Collection[int]) -> set[int]:
    """The anchors of what was remembered from these sessions before they were imported, until they are digested."""
    names = draft.connection.scalars(select(sessions.c.external_id).where(among(sessions.c.id, session_ids)))
    waiting = select(texts.c.node_id).where(among(texts.c.key, list(map(awaited_key, names))))
    return set(draft.connection.scalars(waiting.filter_by(project_id=draft.project_id)))


def rename_awaited(draft: Draft, old: str, new: str) -> None:
    """Keep what was remembered from a session with it, when its id changes before it is digested."""
    for text_id, anchor in draft.connection.execute(_AWAITING, {"project": draft.project_id, "key": awaited_key(old)}):
        draft.erase_texts([text_id])
        draft.keep_text(AWAITED, new, anchor, awaited_key(new))


def is_note(draft: Draft, anchor: int) -> bool:
    """Whether an anchor stands for a call that named no session."""
    name = select(sessions.c.external_id).filter_by(id=draft.node(anchor).session_id)
    return bool(draft.connection.scalar(name) == NOTES_SESSION)


def awaited_key(name: str) -> int:
    return key_of(f"{AWAITED}\0{name}")


def _add_note(connection: Connection, project_id: int, now: datetime) -> int:
    """Append an event to the unlisted notes session. It has no text, which the node alone holds."""
    place = connection.execute(_NEXT_NOTE, {"project": project_id}).first()
    if place is None:
        times = dict.fromkeys(("created_at", "updated_at", "arrived_at"), now)
        notes = {"project_id": project_id, "external_id": NOTES_SESSION, "source": NOTES_SOURCE, "listed": False}
        connection.execute(insert(sessions), notes | times)
        return _add_note(connection, project_id, now)
    note = event_id(*place)
    row = {"project_id": project_id, "id": note, "type": "note", "actor": "memory", "at": now}
    connection.execute(insert(events), row | {"message_id": f"#{place.last_sequence}"})
    return note
