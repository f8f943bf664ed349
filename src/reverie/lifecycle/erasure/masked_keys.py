"""Giving masked lines the keys that they would have had if they had arrived masked.

A key that was made from a line's words would otherwise let somebody test guesses of the secret.
"""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, update

from reverie.hashing import key_of
from reverie.ingest.parsed_records import ParsedRecord
from reverie.lifecycle.erasure.lines import Line, lines_of, stored_chunks
from reverie.privacy.markers import BLANK_LINE, ERASED, HIDDEN_LINE
from reverie.privacy.redactions import Redaction
from reverie.sessions.chunks import content_unless_damaged, pack_keys, unpack_keys
from reverie.sessions.line_keys import holders_of
from reverie.sources.entries import Conversation
from reverie.sources.escapes import storable
from reverie.sources.registry import source_named
from reverie.sources.source import Parser
from reverie.store import among, upsert
from reverie.store.schema.record import chunks, events, events_of, seen


class KeyChanges:
    """Call `note` with a session before its first line is masked, and `write` after the last session."""

    def __init__(self, connection: Connection, project_id: int) -> None:
        self._connection, self._project_id = connection, project_id
        self._keys: dict[int, dict[int, int]] = {}  # By session: each old key, and the new one.
        self._origins: dict[int, int] = {}

    def note(self, session: Row[Any], redaction: Redaction) -> None:
        """It parses the lines twice, as they are and masked, since only a parser knows what a key is made of."""
        if session.id in self._keys:
            return
        parsers: dict[tuple[str, str | None], list[Parser | None]] = {}
        keys = self._keys[session.id] = {}
        for chunk in stored_chunks(self._connection, self._project_id, session.id):
            if (content := content_unless_damaged(chunk.data, chunk.digest)) is None:
                continue
            if (chunk.source, chunk.stream) not in parsers:
                parsers[chunk.source, chunk.stream] = [_parser(session, chunk), _parser(session, chunk)]
            first, second = parsers[chunk.source, chunk.stream]
            for line in lines_of(chunk, content, ()):
                masked = redaction.record(line.record) if redaction.suspects(line.record) else line.record
                was, now = _parsed(first, line.record), _parsed(second, masked)
                # After an erasure, only the key that it came with keeps the whole line from landing again.
                if ERASED.encode() not in line.record:
                    self._note_line(keys, line, masked, was, now)

    def write(self) -> None:
        """Forks have the same origins, and must stay akin."""
        holders = holders_of(self._connection, self._project_id, self._origins)
        changed = {session_id for session_id, keys in self._keys.items() if keys}
        for session_id in sorted(changed.union(*holders.values())):
            origins = {old: new for old, new in self._origins.items() if session_id in holders[old]}
            self._replace(session_id, origins | self._keys.get(session_id, {}))
            self._replace_origins(session_id, origins)

    def _note_line(
        self, keys: dict[int, int], line: Line, masked: bytes, was: ParsedRecord | None, now: ParsedRecord | None
    ) -> None:
        if masked != line.record and line.key == key_of(line.record):
            keys[line.key] = key_of(masked)
        elif was and now and was.key() != now.key():
            keys[line.key] = now.key()
        if was and now and now.entry.origin and was.entry.origin != now.entry.origin and line.origin != line.key:
            self._origins[line.origin] = key_of(now.entry.origin)

    def _replace(self, session_id: int, changes: dict[int, int]) -> None:
        connection, place = self._connection, {"project_id": self._project_id, "session_id": session_id}
        for chunk in stored_chunks(connection, self._project_id, session_id):
            listed = list(unpack_keys(chunk.line_keys or b""))
            if not changes.keys().isdisjoint(listed):
                if (content := content_unless_damaged(chunk.data, chunk.digest)) is not None:
                    listed = [key for line in lines_of(chunk, content, ()) for key in (line.key, line.origin)]
                keys = [changes.get(key, key) for key in listed]
                its_row = update(chunks).filter_by(**place, number=chunk.number)
                connection.execute(its_row.values(line_keys=pack_keys(keys)))
        connection.execute(delete(seen).filter_by(**place).where(among(seen.c.key, changes)))
        rows = [place | {"key": key} for key in sorted(set(changes.values()))]
        connection.execute(upsert(connection, seen).on_conflict_do_nothing(), rows)

    def _replace_origins(self, session_id: int, origins: dict[int, int]) -> None:
        if origins:
            its_events = events_of(self._project_id, session_id) & (events.c.origin == bindparam("old"))
            rows = [{"old": old, "new": new} for old, new in origins.items()]
            self._connection.execute(update(events).where(its_events).values(origin=bindparam("new")), rows)


def _parser(session: Row[Any], chunk: Row[Any]) -> Parser | None:
    source = source_named(chunk.source)
    conversation = Conversation(chunk.source, session.external_id, stream=chunk.stream)
    return source.stored_parser(conversation) if source else None


def _parsed(parser: Parser | None, record: bytes) -> ParsedRecord | None:
    if parser and record not in (BLANK_LINE, HIDDEN_LINE):
        with suppress(Exception):  # A plugin's parser may raise anything, and the secret must be masked regardless.
            return ParsedRecord(record, parser.parse(storable(record)))
    return None
