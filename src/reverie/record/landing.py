"""Appending records to a project. Lines, events, usage and the index change in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from reverie.hashing import key_of
from reverie.index.writing import add_documents
from reverie.moments import to_micros
from reverie.record.arrivals import Arrival, without_erased
from reverie.record.chunks import text_sum
from reverie.record.events import EventRow, document_of
from reverie.record.growing import CHUNK_COLUMNS, GrowingSession, NewChunk, title_of
from reverie.record.projects import lock_project
from reverie.record.seen import holders_of, stream_key
from reverie.record.skeletons import removed_keys
from reverie.record.usage import Tally
from reverie.sources.entries import Conversation, Entry
from reverie.store import among, insert_rows
from reverie.store.schema.record import chunks, event_id, events, seen, sessions

_SESSIONS = select(sessions).where(
    sessions.c.project_id == bindparam("project"), among(sessions.c.external_id, bindparam("names"))
)
_NEW_SESSION = insert(sessions).returning(sessions)
_CHANGE_SESSION = update(sessions).where(sessions.c.id == bindparam("session"))


@dataclass
class Added:
    sessions: int = 0
    messages: int = 0
    records: int = 0
    only_erased: set[str] = field(default_factory=set)  # Sessions that offered erased lines, and nothing new.

    def count(self, other: "Added") -> None:
        self.sessions += other.sessions
        self.messages += other.messages
        self.records += other.records


def land(connection: Connection, project_id: int, arrivals: Sequence[Arrival], import_id: str, now: datetime) -> Added:
    """Append the records that their sessions have not had before, and that nobody has erased."""
    lock_project(connection, project_id)
    allowed = without_erased(connection, project_id, arrivals)
    landing = _Landing(connection, project_id, now)
    landing.append_new(allowed)
    landing.write(import_id)
    if len(allowed) < len(arrivals):
        refused = _lines_by_session(arrivals) - _lines_by_session(allowed)
        grown = {name for name, session in landing.sessions.items() if session.chunks}
        landing.added.only_erased = refused.keys() - grown
    return landing.added


def _lines_by_session(arrivals: Sequence[Arrival]) -> Counter[str]:
    return Counter(arrival.entry.conversation.session for arrival in arrivals)


class _Landing:
    def __init__(self, connection: Connection, project_id: int, now: datetime) -> None:
        self.connection = connection
        self.project_id = project_id
        self.now = now
        self.added = Added()
        self.holders: defaultdict[int, set[int]] = defaultdict(set)
        self.sessions: dict[str, GrowingSession] = {}
        self.seen_rows: list[tuple[int, int, int]] = []
        self.event_rows: list[EventRow] = []
        self.tally = Tally(project_id)

    def append_new(self, arrivals: Sequence[Arrival]) -> None:
        keys = [arrival.key() for arrival in arrivals]
        entries = [arrival.entry for arrival in arrivals]
        origins = [
            None if not entry.origin else key if entry.origin == entry.key else key_of(entry.origin)
            for entry, key in zip(entries, keys, strict=True)
        ]
        conversations = {entry.conversation for entry in entries}
        streams = [stream_key(name) for talk in conversations if talk.stream for name in (talk.session, talk.stream)]
        self.holders = holders_of(self.connection, self.project_id, {*keys, *filter(None, origins), *streams})
        names = {conversation.session for conversation in conversations}
        for row in self.connection.execute(_SESSIONS, {"project": self.project_id, "names": names}):
            self._open(row)
        conversation, session = None, None
        for arrival, key, origin in zip(arrivals, keys, origins, strict=True):
            if session is None or arrival.entry.conversation is not conversation:
                conversation, session = arrival.entry.conversation, self._session_of(arrival.entry)
            if session.id not in self.holders[key] and key not in session.removed:
                self._append(session, arrival, key, origin)

    def write(self, import_id: str) -> None:
        connection, project_id, landed_at = self.connection, self.project_id, to_micros(self.now)
        grown = [session for session in self.sessions.values() if session.chunks]

        def chunk_rows() -> list[tuple[Any, ...]]:
            return [(project_id, import_id, landed_at, it.id, *chunk.packed()) for it in grown for chunk in it.chunks]

        # Compressing and hashing let go of the interpreter, so another core does them meanwhile.
        with ThreadPoolExecutor(1) as thread:
            packed = thread.submit(chunk_rows)
            insert_rows(connection, seen, seen.c.keys(), sorted(self.seen_rows))
            # The driver reads plain tuples faster than named ones.
            insert_rows(connection, events, EventRow._fields, list(map(tuple, self.event_rows)))
            self.tally.write(connection)
            if grown:
                connection.execute(_CHANGE_SESSION, [{"session": session.id, **session.values()} for session in grown])
            add_documents(connection, project_id, list(filter(None, map(document_of, self.event_rows))))
            columns = ("project_id", "import_id", "landed_at", "session_id", *CHUNK_COLUMNS)
            insert_rows(connection, chunks, columns, packed.result())

    def _session_of(self, entry: Entry) -> GrowingSession:
        conversation = entry.conversation
        session = self.sessions.get(conversation.session) or self._parent_of_stream(conversation) or self._begin(entry)
        if conversation.stream:
            self._see(session, stream_key(conversation.stream))
        return session

    def _parent_of_stream(self, conversation: Conversation) -> GrowingSession | None:
        owners = self.holders[stream_key(conversation.session)] if conversation.stream else ()
        row = self.connection.execute(select(sessions).where(sessions.c.id == min(owners))).first() if owners else None
        return self.sessions.get(row.external_id) or self._open(row) if row else None

    def _begin(self, entry: Entry) -> GrowingSession:
        conversation, at = entry.conversation, entry.at or self.now
        values = {
            "project_id": self.project_id,
            "external_id": conversation.session,
            "source": conversation.source,
            "folder": conversation.folder,
            "branch": conversation.branch,
            "created_at": at,
            "updated_at": at,
            "arrived_at": self.now,
        }
        self.added.sessions += 1
        return self._open(self.connection.execute(_NEW_SESSION, values).one())

    def _open(self, row: Row[Any]) -> GrowingSession:
        removed = removed_keys(self.connection, row.id) if row.removals else set()
        session = self.sessions[row.external_id] = GrowingSession.of(row, removed)
        return session

    def _see(self, session: GrowingSession, key: int) -> None:
        holders = self.holders[key]
        if session.id not in holders:
            holders.add(session.id)
            self.seen_rows.append((self.project_id, key, session.id))

    def _append(self, session: GrowingSession, arrival: Arrival, key: int, origin: int | None) -> None:
        entry = arrival.entry
        repeated = origin is not None and bool(self.holders[origin])
        if not session.chunks:
            self.added.sessions += session.wake(entry, self.now)
        chunk = session.keep(entry.conversation, arrival.record)
        for known_by in (key,) if origin is None or origin == key else (key, origin):
            self._see(session, known_by)
            chunk.keys.append(known_by)
        self.added.records += 1
        if entry.title:
            session.title = title_of(entry.title) or session.title
        if entry.events or entry.usage:
            at = to_micros(session.note_activity(entry.at, self.now))
            if entry.usage:
                self.tally.add(entry.usage, session.id, at)
            self._add_events(session, chunk, entry, at, origin, repeated)

    def _add_events(
        self, session: GrowingSession, chunk: NewChunk, entry: Entry, at: int, origin: int | None, repeated: bool
    ) -> None:
        message_id = entry.message_id or f"#{session.last_sequence + 1}"
        for event in entry.events:
            text = event.text
            session.last_sequence += 1
            self.event_rows.append(
                EventRow(
                    self.project_id,
                    event_id(session.id, session.last_sequence),
                    event.type,
                    event.actor,
                    at,
                    chunk.stream,
                    entry.run_id,
                    message_id if text else None,
                    event.speaker,
                    event.tool,
                    event.call_id,
                    event.failed,
                    origin if text else None,
                    repeated,
                    chunk.number,
                    len(chunk.lines) - 1,
                    event.pointer,
                    text,
                )
            )
            session.messages += event.type == "message"
            if text:
                chunk.text_sum += text_sum([text])
            if text and event.type == "message":
                self.added.messages += not repeated
                if session.title is None and event.actor == "user":
                    session.title = title_of(text)
