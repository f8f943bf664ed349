"""Parsing a session's stored lines again, to mend the events, usage and title that an older parser gave.

An event keeps its sequence number and its message id, since citations, digestion and pushes refer to those. An event
that the new parser no longer gives stays as injected text, and one that it adds takes the next free number, and is
shown where its line is (see `sessions.reading.conversation`).
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Connection, Row, bindparam, select, update

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.index.documents import Document
from reverie.index.writer import add_documents, remove_documents
from reverie.ingest.validation import check_entry
from reverie.moments import from_micros, to_micros
from reverie.privacy.markers import BLANK_LINE, HIDDEN_LINE
from reverie.sessions.chunks import read_chunks, text_sum
from reverie.sessions.events import EventRow, document_of
from reverie.sessions.line_keys import holders_of
from reverie.sessions.reading.conversation import mark_late_events
from reverie.sessions.skeletons import event_pages
from reverie.sessions.titles import next_title
from reverie.sessions.usage import UsageTally
from reverie.sources.entries import Conversation, Entry, Event
from reverie.sources.escapes import storable
from reverie.sources.registry import source_named
from reverie.sources.source import Parser
from reverie.store import insert_rows
from reverie.store.policy import Sessions
from reverie.store.schema.record import chunks, event_id, events, sessions, split_event_id
from reverie.text.lazy_patterns import lazy_pattern

_UPDATE_EVENT = update(events).where(events.c.project_id == bindparam("project"), events.c.id == bindparam("event"))
_PARSED_FIELDS = (
    "type",
    "actor",
    "at",
    "run_id",
    "message_id",
    "speaker",
    "tool",
    "call_id",
    "failed",
    "pointer",
    "text",
)
_TAKEN_OUT = lazy_pattern(r"\[(?:erased|masked|private)")


def parse_again(chosen: Sessions) -> None:
    removed: list[int] = []
    added: list[Document] = []
    for session in chosen.rows:
        reparser = _Reparser(chosen.connection, session)
        reparser.run()
        for old, new in reparser.changes:
            before, after = old and document_of(old), document_of(new)
            if before and before != after:
                removed.append(before.id)
            if after and before != after:
                added.append(after)
    # Taking documents out of the index rewrites whole segments, so it is done once.
    remove_documents(chosen.connection, chosen.project_id, removed)
    add_documents(chosen.connection, chosen.project_id, sorted(added))


class _Reparser:
    def __init__(self, connection: Connection, session: Row[Any]) -> None:
        self._connection = connection
        self._session = session
        self._parsers: dict[tuple[str, str | None], Parser | None] = {}
        self._usage = UsageTally(session.project_id)
        self._last_sequence: int = session.last_sequence
        self._last_at = to_micros(session.created_at)
        self._title: str | None = None
        self._read_every_line = True
        self.changes: list[tuple[EventRow | None, EventRow]] = []  # Pairs of old and new. An added event has no old.

    def run(self) -> None:
        session = self._session
        by_line = defaultdict(list)
        for page in event_pages(self._connection, session):
            for event in page:
                by_line[event.chunk, event.line].append(event)
        its_chunks = select(*chunks.c["number", "source", "stream", "text_sum", "removed_at"]).filter_by(
            project_id=session.project_id, session_id=session.id
        )
        stored = self._connection.execute(its_chunks.order_by(chunks.c.number)).all()
        kept = [chunk for chunk in stored if chunk.removed_at is None]
        for chunk in kept:
            self._foresee(chunk)
        for chunk in kept:
            self._parse_chunk(chunk, by_line)
        self._write_events()
        # A parser that missed a session's first lines may know its responses by other keys, and count them twice.
        if len(kept) == len(stored) and not session.retired_chunk:
            self._usage.replace(self._connection, session.id, is_complete=self._read_every_line)

    def _records(self, chunk: Row[Any]) -> Sequence[bytes]:
        session = self._session
        return read_chunks(self._connection, session.project_id, session.id, [chunk.number])[chunk.number]

    def _foresee(self, chunk: Row[Any]) -> None:
        with _failures_of(chunk.source):
            parser = self._parser(chunk.source, chunk.stream)
        if parser and type(parser).foresee is not Parser.foresee:
            records = [storable(record) for record in self._records(chunk)]
            with _failures_of(chunk.source):
                parser.foresee(records)

    def _parse_chunk(self, chunk: Row[Any], by_line: Mapping[Any, list[EventRow]]) -> None:
        session, its_events = self._session, []
        for line, record in enumerate(self._records(chunk)):
            old = by_line[chunk.number, line]
            entry = self._parse(chunk, record)
            self._read_every_line &= entry is not None
            if entry and entry.at:
                self._last_at = to_micros(entry.at)
            elif old:
                self._last_at = old[0].at
            new = self._mended(old, entry, chunk, line) if entry else old
            its_events += new
            if entry and entry.usage:
                self._usage.add(entry.usage, session.id, self._last_at)
            self._title = next_title(self._title, entry.title if entry else None, new)
        checksum = text_sum(event.text for event in its_events)
        if chunk.text_sum not in (None, checksum):
            its_row = update(chunks).filter_by(
                project_id=session.project_id, session_id=session.id, number=chunk.number
            )
            self._connection.execute(its_row.values(text_sum=checksum))

    def _parse(self, chunk: Row[Any], record: bytes) -> Entry | None:
        """None for a line whose events must stay as they are: it is gone, or cannot be read."""
        if record in (BLANK_LINE, HIDDEN_LINE):
            return None
        with _failures_of(chunk.source), suppress(ValueError, RecursionError):
            if parser := self._parser(chunk.source, chunk.stream):
                entry = parser.parse(storable(record))
                check_entry(entry)
                return entry
        return None

    def _parser(self, name: str, stream: str | None) -> Parser | None:
        if (name, stream) not in self._parsers:
            session, source = self._session, source_named(name)
            conversation = Conversation(name, session.external_id, None, session.folder, None, session.branch, stream)
            self._parsers[name, stream] = source.stored_parser(conversation) if source else None
        return self._parsers[name, stream]

    def _mended(self, old: list[EventRow], entry: Entry, chunk: Row[Any], line: int) -> list[EventRow]:
        """A line's events as the new parser has them."""
        message_id = next((event.message_id for event in old if event.message_id), entry.message_id)
        mended = []
        for before, event in _paired(old, entry.events):
            row = before or self._new_row(old, entry, chunk, line)
            if event is None:
                after = row._replace(type="injected", actor="system", text=None) if row.text or row.pointer else row
            elif _was_redacted(before, event):
                after = row
            else:
                after = row._replace(**asdict(event), at=self._last_at, run_id=entry.run_id or row.run_id)
                if event.text and not row.message_id:
                    after = after._replace(message_id=message_id or f"#{split_event_id(row.id)[1]}")
            if after != before:
                self.changes.append((before, after))
            mended.append(after)
        return mended

    def _new_row(self, old: list[EventRow], entry: Entry, chunk: Row[Any], line: int) -> EventRow:
        """If a session that came earlier holds the same message, that copy is the one that counts."""
        session = self._session
        self._last_sequence += 1
        origin = next((event.origin for event in old if event.origin is not None), None)
        repeated = any(event.repeated for event in old)
        if not old and entry.origin:
            key = key_of(entry.origin)
            holders = holders_of(self._connection, session.project_id, [key])[key]
            if session.id in holders:
                origin, repeated = key, min(holders) != session.id
        identifier = event_id(session.id, self._last_sequence)
        row = EventRow(session.project_id, identifier, "injected", "system", self._last_at, chunk.stream)
        return row._replace(origin=origin, repeated=repeated, chunk=chunk.number, line=line)

    def _write_events(self) -> None:
        connection, session = self._connection, self._session
        insert_rows(connection, events, EventRow._fields, [tuple(new) for old, new in self.changes if old is None])
        updates = [
            {name: getattr(new, name) for name in _PARSED_FIELDS}
            | {"project": new.project_id, "event": new.id, "at": from_micros(new.at)}
            for old, new in self.changes
            if old
        ]
        if updates:
            connection.execute(_UPDATE_EVENT, updates)
        if self._last_sequence > session.last_sequence:
            mark_late_events(connection, session)
        gained = sum(new.type == "message" for _, new in self.changes)
        lost = sum(old.type == "message" for old, _ in self.changes if old)
        connection.execute(
            update(sessions)
            .filter_by(id=session.id)
            .values(title=self._title, last_sequence=self._last_sequence, messages=session.messages + gained - lost)
        )


@contextmanager
def _failures_of(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A plugin's parser may raise anything.
        raise ReverieError("source_failed", f"the source `{source}` failed: {type(error).__name__}") from error


def _paired(old: list[EventRow], new: Sequence[Event]) -> list[tuple[EventRow | None, Event | None]]:
    """Each stored event with the parsed one that takes its place: one of its own kind, or else the next one left."""
    unpaired = list(new)
    partners: dict[int, Event] = {}
    for row in old:
        if same := next((event for event in unpaired if (event.type, event.call_id) == (row.type, row.call_id)), None):
            partners[row.id] = same
            unpaired.remove(same)
    for row in old:
        if row.id not in partners and unpaired:
            partners[row.id] = unpaired.pop(0)
    return [*((row, partners.get(row.id)) for row in old), *((None, event) for event in unpaired)]


def _was_redacted(before: EventRow | None, event: Event) -> bool:
    """An erased phrase may lie across several strings of the line, where only the event's text showed it whole."""
    if before is None or not before.text or not event.text:
        return False
    return len(_TAKEN_OUT.findall(event.text)) < len(_TAKEN_OUT.findall(before.text))
