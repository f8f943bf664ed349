"""Appending records to a project. Lines, events, usage and the index change in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from reverie.hashing import key_of
from reverie.index.writer import INDEX_VERSION, add_documents
from reverie.ingest.parsed_records import ParsedRecord, without_erased
from reverie.ingest.writing.concealed_lines import keep_former_keys, relink_origins
from reverie.ingest.writing.first_release_lines import without_first_release_lines
from reverie.ingest.writing.off_the_record import hide_private
from reverie.ingest.writing.repeated_secrets import mask_repeats
from reverie.ingest.writing.replaced_notes import replace_notes
from reverie.ingest.writing.session_buffer import CHUNK_COLUMNS, NewChunk, SessionBuffer
from reverie.moments import to_micros
from reverie.privacy.secrets import MASKING_VERSION
from reverie.projects.catalog import lock_project
from reverie.sessions.chunks import text_sum
from reverie.sessions.derivations import BEGUN, EVENTS, MESSAGE_INDEX, NODE_INDEX, SECRETS, record_versions
from reverie.sessions.events import EventRow, document_of
from reverie.sessions.line_keys import holders_of, stream_key
from reverie.sessions.skeletons import FULL, removed_keys
from reverie.sessions.titles import next_title
from reverie.sessions.usage import UsageTally
from reverie.sources.entries import Conversation, Entry
from reverie.sources.registry import parser_version
from reverie.store import among, insert_rows
from reverie.store.schema.record import chunks, event_id, events, seen, sessions
from reverie.text.terms import Analyser, packed_text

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


def write_records(
    connection: Connection,
    project_id: int,
    parsed_records: Sequence[ParsedRecord],
    import_id: str,
    now: datetime,
    analyse: Analyser = packed_text,
) -> Added:
    """Append the records that their sessions have not had before, and that nobody has erased."""
    lock_project(connection, project_id)
    parsed_records = without_first_release_lines(connection, project_id, parsed_records)
    hide_private(connection, project_id, parsed_records, now)
    mask_repeats(connection, project_id, parsed_records)
    relink_origins(connection, project_id, parsed_records)
    keep_former_keys(connection, project_id, parsed_records)
    allowed = without_erased(connection, project_id, parsed_records)
    writer = _Writer(connection, project_id, now)
    writer.append_new(allowed)
    writer.write(import_id, analyse)
    replace_notes(connection, project_id, allowed, now)
    if len(allowed) < len(parsed_records):
        refused = _lines_by_session(parsed_records) - _lines_by_session(allowed)
        grown = {name for name, session in writer.sessions.items() if session.chunks}
        writer.added.only_erased = refused.keys() - grown
    return writer.added


def _lines_by_session(parsed_records: Sequence[ParsedRecord]) -> Counter[str]:
    return Counter(parsed.entry.conversation.session for parsed in parsed_records)


class _Writer:
    def __init__(self, connection: Connection, project_id: int, now: datetime) -> None:
        self.connection = connection
        self.project_id = project_id
        self.now = now
        self.added = Added()
        self.holders: defaultdict[int, set[int]] = defaultdict(set)
        self.sessions: dict[str, SessionBuffer] = {}
        self.seen_rows: list[tuple[int, int, int]] = []
        self.event_rows: list[EventRow] = []
        self.usage = UsageTally(project_id)
        self.versions: list[tuple[int, str, int]] = []
        self.revised: set[int] = set()  # `maintain` parses these sessions again.

    def append_new(self, parsed_records: Sequence[ParsedRecord]) -> None:
        keys = [parsed.key() for parsed in parsed_records]
        entries = [parsed.entry for parsed in parsed_records]
        origins = [
            parsed.given_origin
            or (None if not entry.origin else key if entry.origin == entry.key else key_of(entry.origin))
            for parsed, entry, key in zip(parsed_records, entries, keys, strict=True)
        ]
        conversations = {entry.conversation for entry in entries}
        streams = [stream_key(name) for talk in conversations if talk.stream for name in (talk.session, talk.stream)]
        self.holders = holders_of(self.connection, self.project_id, {*keys, *filter(None, origins), *streams})
        names = {conversation.session for conversation in conversations}
        for row in self.connection.execute(_SESSIONS, {"project": self.project_id, "names": names}):
            self._open(row)
        conversation, session = None, None
        for parsed, key, origin in zip(parsed_records, keys, origins, strict=True):
            if session is None or parsed.entry.conversation is not conversation:
                conversation, session = parsed.entry.conversation, self._session_of(parsed.entry)
            if session.id not in self.holders[key] and key not in session.removed:
                self._append(session, parsed, key, origin)

    def write(self, import_id: str, analyse: Analyser) -> None:
        connection, project_id, landed_at = self.connection, self.project_id, to_micros(self.now)
        grown = [session for session in self.sessions.values() if session.chunks]

        def chunk_rows() -> list[tuple[Any, ...]]:
            return [(project_id, import_id, landed_at, it.id, *chunk.packed()) for it in grown for chunk in it.chunks]

        # Compressing and hashing release the GIL, so another core does them meanwhile.
        with ThreadPoolExecutor(1) as thread:
            packed = thread.submit(chunk_rows)
            insert_rows(connection, seen, seen.c.keys(), sorted(self.seen_rows))
            insert_rows(connection, events, EventRow._fields, self.event_rows)
            self.usage.write(connection)
            record_versions(connection, self.versions)
            record_versions(connection, [(session_id, EVENTS, 0) for session_id in self.revised])
            if grown:
                connection.execute(_CHANGE_SESSION, [{"session": session.id, **session.values()} for session in grown])
            add_documents(connection, project_id, list(filter(None, map(document_of, self.event_rows))), analyse)
            columns = ("project_id", "import_id", "landed_at", "session_id", *CHUNK_COLUMNS)
            insert_rows(connection, chunks, columns, packed.result())

    def _session_of(self, entry: Entry) -> SessionBuffer:
        conversation = entry.conversation
        session = self.sessions.get(conversation.session) or self._parent_of_stream(conversation) or self._begin(entry)
        if conversation.stream:
            self._see(session, stream_key(conversation.stream))
        return session

    def _parent_of_stream(self, conversation: Conversation) -> SessionBuffer | None:
        owners = self.holders[stream_key(conversation.session)] if conversation.stream else ()
        if not owners:
            return None
        row = self.connection.execute(select(sessions).where(sessions.c.id == min(owners))).first()
        if row is None:
            return None
        return self.sessions.get(row.external_id) or self._open(row)

    def _begin(self, entry: Entry) -> SessionBuffer:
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

    def _open(self, row: Row[Any]) -> SessionBuffer:
        removed = removed_keys(self.connection, row.id) if row.removals else set()
        session = self.sessions[row.external_id] = SessionBuffer.of(row, removed)
        return session

    def _see(self, session: SessionBuffer, key: int) -> None:
        holders = self.holders[key]
        if session.id not in holders:
            holders.add(session.id)
            self.seen_rows.append((self.project_id, key, session.id))

    def _append(self, session: SessionBuffer, parsed: ParsedRecord, key: int, origin: int | None) -> None:
        entry = parsed.entry
        repeated = origin is not None and bool(self.holders[origin])
        if not session.chunks:
            if session.last_chunk == 0 or session.content != FULL:
                self._note_versions(session, parsed)
            self.added.sessions += session.wake(entry, self.now)
        chunk = session.keep(entry.conversation, parsed.record)
        for known_by in (key,) if origin is None or origin == key else (key, origin):
            self._see(session, known_by)
        chunk.keys += (key, key if origin is None else origin)
        self.added.records += 1
        if entry.revises:
            self.revised.add(session.id)
        if entry.title or session.title is None:
            session.title = next_title(session.title, entry.title, entry.events)
        if entry.events or entry.usage:
            at = to_micros(session.note_activity(entry.at, self.now))
            if entry.usage:
                self.usage.add(entry.usage, session.id, at)
            self._add_events(session, chunk, entry, at, origin, repeated)

    def _note_versions(self, session: SessionBuffer, first: ParsedRecord) -> None:
        """A session that has lines already keeps its versions, since those lines may be an older parser's."""
        source = first.entry.conversation.source
        version = parser_version(source) if first.parser_version is None else first.parser_version
        self.versions += [(session.id, EVENTS, version), (session.id, MESSAGE_INDEX, INDEX_VERSION)]
        self.versions.append((session.id, SECRETS, MASKING_VERSION))
        if session.last_chunk == 0:
            self.versions += [(session.id, NODE_INDEX, INDEX_VERSION), (session.id, BEGUN, 1)]

    def _add_events(
        self, session: SessionBuffer, chunk: NewChunk, entry: Entry, at: int, origin: int | None, repeated: bool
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
