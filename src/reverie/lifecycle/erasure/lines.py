"""Rewriting a session's landed lines together with their events and the index."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, bindparam, select, update

from reverie.hashing import key_of
from reverie.index.writer import add_documents, remove_documents
from reverie.lifecycle.erasure.job import Job
from reverie.privacy.markers import BLANK_LINE
from reverie.sessions.chunks import (
    content_of,
    content_unless_damaged,
    contents_despite_damage,
    keys_by_line,
    pack,
    pack_keys,
    text_sum,
    unpack_keys,
)
from reverie.sessions.events import EventRow, document_of
from reverie.sessions.hidden.erased_lines import refuse_lines, traces_of
from reverie.sessions.skeletons import event_pages
from reverie.sources.fingerprints import fingerprint, likeness
from reverie.sources.registry import source_named
from reverie.store.schema.record import chunks, events

EVENT_TEXTS = ("actor", "stream", "run_id", "message_id", "speaker", "tool", "call_id", "pointer", "text")

_CHUNKS_AT_ONCE = 16
_UPDATE_EVENT = update(events).where(events.c.project_id == bindparam("project"), events.c.id == bindparam("event"))


@dataclass
class Line:
    record: bytes
    key: int
    origin: int  # Its key, if it has no other.
    events: list[EventRow]

    def kinship(self) -> set[int]:
        """What its copies in forks are known by. Messages that merely have the same bytes are no copies."""
        marks = {self.origin} - {key_of(self.record)}
        if self.is_bare():
            marks.add(likeness(self.record))
        return marks

    def is_bare(self) -> bool:
        """Whether it is no message and has no origin, so that only its likeness tells its copies."""
        return self.key == self.origin and self.record != BLANK_LINE and not any(event.text for event in self.events)

    def blank(self) -> None:
        self.record = BLANK_LINE
        self.events = [event._replace(text=None, pointer=None, speaker=None) for event in self.events]


@dataclass
class Rewriter:
    """Call `finish` last: taking documents out of the index rewrites whole segments, so it is done once."""

    job: Job
    changed: dict[int, EventRow] = field(default_factory=dict)

    def events_by_chunk(self, session: Row[Any]) -> defaultdict[int | None, list[EventRow]]:
        self.job.headings.setdefault(session.id, session)
        return events_by_chunk(self.job.connection, session)

    def contents(self, session: Row[Any]) -> Iterator[tuple[Row[Any], bytes]]:
        """The session's chunks that have their content."""
        return ((chunk, content_of(chunk.data, chunk.digest)) for chunk in self._chunks(session))

    def contents_despite_damage(self, session: Row[Any]) -> Iterator[tuple[Row[Any], bytes | None]]:
        """As `contents`, with None for a damaged chunk."""
        return ((chunk, content_unless_damaged(chunk.data, chunk.digest)) for chunk in self._chunks(session))

    def _chunks(self, session: Row[Any]) -> Iterator[Row[Any]]:
        query = select(chunks).filter_by(project_id=session.project_id, session_id=session.id)
        query = query.where(chunks.c.data.is_not(None)).order_by(chunks.c.number).limit(_CHUNKS_AT_ONCE)
        rows = self.job.connection.execute(query).all()
        while rows:
            yield from rows
            more = query.where(chunks.c.number > rows[-1].number)
            rows = self.job.connection.execute(more).all() if len(rows) == _CHUNKS_AT_ONCE else []

    def refuse(self, session: Row[Any], lines: Sequence[Line], *, copies: bool = True) -> None:
        """Keep lines, as they are now, from landing again. With `copies`, no later fork brings them either."""
        job = self.job
        records = [line.record for line in lines if line.record != BLANK_LINE]
        marks = [fingerprint(session.external_id, record) for record in records]
        if copies:
            marks += (line.origin for line in lines if line.origin != key_of(line.record))
            if (source := source_named(session.source)) and source.copies_lack_origins:
                marks += traces_of(session, records, ())
            refuse_lines(job.connection, session.id, kinship_of(lines), everywhere=False)
        refuse_lines(job.connection, session.id, marks, everywhere=job.everywhere)

    def save(self, chunk: Row[Any], lines: Sequence[Line], before: Sequence[EventRow]) -> None:
        after = [event for line in lines for event in line.events]
        packed = pack([line.record for line in lines], text_sum(event.text for event in after))._asdict()
        if any(line.key != line.origin for line in lines):  # The new bytes no longer tell which keys are origins.
            packed["line_keys"] = pack_keys([key for line in lines for key in (line.key, line.origin)])
        place = {"project_id": chunk.project_id, "session_id": chunk.session_id, "number": chunk.number}
        self.job.connection.execute(update(chunks).filter_by(**place).values(packed))
        self.save_events(chunk, after, before)

    def save_events(self, chunk: Row[Any], after: Sequence[EventRow], before: Sequence[EventRow]) -> None:
        self.job.touched[chunk.session_id].add(chunk.number)
        unchanged = set(before)
        self.changed |= {event.id: event for event in after if event not in unchanged}

    def finish(self) -> None:
        connection, project_id = self.job.connection, self.job.project.id
        if not self.changed:
            return
        rows = [
            {"project": project_id, "event": event.id, **{name: getattr(event, name) for name in EVENT_TEXTS}}
            for event in self.changed.values()
        ]
        connection.execute(_UPDATE_EVENT, rows)
        remove_documents(connection, project_id, list(self.changed))
        add_documents(connection, project_id, list(filter(None, map(document_of, sorted(self.changed.values())))))


def lines_of(chunk: Row[Any], content: bytes, its_events: Sequence[EventRow]) -> list[Line]:
    records, keys = content.split(b"\n"), unpack_keys(chunk.line_keys or b"")
    by_line = defaultdict(list)
    for event in its_events:
        by_line[event.line].append(event)
    keyed = zip(records, keys_by_line(records, keys), strict=True)
    return [Line(record, *its_keys, by_line[number]) for number, (record, its_keys) in enumerate(keyed)]


def events_by_chunk(connection: Connection, session: Row[Any]) -> defaultdict[int | None, list[EventRow]]:
    grouped = defaultdict(list)
    for page in event_pages(connection, session):
        for event in page:
            grouped[event.chunk].append(event)
    return grouped


def stored_chunks(connection: Connection, project_id: int, session_id: int) -> Sequence[Row[Any]]:
    """The session's chunks that still have their content."""
    its_chunks = select(chunks).filter_by(project_id=project_id, session_id=session_id)
    return connection.execute(its_chunks.where(chunks.c.data.is_not(None)).order_by(chunks.c.number)).all()


def stored_lines(connection: Connection, session: Row[Any]) -> Iterator[Line]:
    """The session's lines that still have their content, without their events."""
    for chunk in stored_chunks(connection, session.project_id, session.id):
        yield from lines_of(chunk, content_of(chunk.data, chunk.digest), ())


def texts_of_damaged(connection: Connection, session: Row[Any]) -> bytes:
    """All that can still be read of the session's damaged chunks: the texts of their events, as lines of JSON."""
    held = stored_chunks(connection, session.project_id, session.id)
    damaged = [chunk.number for chunk in held if content_unless_damaged(chunk.data, chunk.digest) is None]
    its_events = events_by_chunk(connection, session)
    texts = [event.text for number in damaged for event in its_events[number] if event.text]
    return b"\n".join(msgspec.json.encode([text]) for text in texts)


def readable_contents(connection: Connection, session: Row[Any]) -> Iterator[bytes]:
    """The lines of each of the session's sound chunks, and then what is left of any damaged ones."""
    is_damaged = False
    for content in contents_despite_damage(connection, session.project_id, session.id):
        if content is None:
            is_damaged = True
        else:
            yield content
    if is_damaged:
        yield texts_of_damaged(connection, session)


def damage_notice(project: str, session: str) -> str:
    command = shlex.join(["reverie", "erase", "--session", session, "-p", project])
    return (
        f"Some stored lines of the session {session} are damaged, so any secret in them could not be masked and is "
        f"still on disk. To remove it, restore a backup and run `reverie mask`, or erase the session: `{command}`."
    )


def kinship_of(lines: Sequence[Line]) -> set[int]:
    return {mark for line in lines for mark in line.kinship()}


def count_messages(lines: Sequence[Line]) -> int:
    return sum(event.type == "message" and bool(event.text) for line in lines for event in line.events)
