"""What the store already has of the sessions that a batch is about to add to. It is read only when asked for."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, select

from reverie.hashing import key_of
from reverie.ingest.parsed_records import ParsedRecord
from reverie.sessions.chunks import contents_of
from reverie.sessions.line_keys import holders_of, stream_key
from reverie.sources.echoes import companion_name
from reverie.sources.entries import Conversation
from reverie.store import among
from reverie.store.schema.record import events, events_of, sessions


class StoredSessions:
    def __init__(self, connection: Connection, project_id: int, batch: Sequence[ParsedRecord]) -> None:
        self._connection, self._project_id, self._batch = connection, project_id, batch
        self._lines: dict[str, bytes] = {}

    def name_of(self, parsed: ParsedRecord) -> str:
        """The id of the session that it joins. A subagent's subagent names only its own parent."""
        conversation = parsed.entry.conversation
        if conversation.stream:
            return self._owners.get(conversation.session, conversation.session)
        return conversation.session

    def row(self, name: str) -> Row[Any] | None:
        return self._rows.get(name)

    def holds(self, parsed: ParsedRecord) -> bool:
        row = self.row(self.name_of(parsed))
        return row is not None and row.id in self._holders[parsed.key()]

    def has_key(self, parsed: ParsedRecord, key: int) -> bool:
        """Whether its session has a line with this other key."""
        row = self.row(self.name_of(parsed))
        return row is not None and row.id in holders_of(self._connection, self._project_id, [key])[key]

    def is_repeat(self, parsed: ParsedRecord) -> bool:
        """Whether another session has had the same message, in the store or in this batch."""
        origin = parsed.entry.origin
        if not origin:
            return False
        others = (other.entry for other in self._batch if other is not parsed)
        known = holders_of(self._connection, self._project_id, [key_of(origin)])
        return bool(known) or any(entry.origin == origin for entry in others)

    def has_messages(self, name: str) -> bool:
        row = self.row(name)
        return row is not None and row.messages > 0

    def has_subagents_ahead(self, name: str, at: datetime) -> bool:
        """Whether subagents' files were imported before the part of the main one that they belong to."""
        row = self.row(name)
        if row is None or self._has_events(row, events.c.stream.is_(None) & (events.c.at >= at)):
            return False
        return self._has_events(row, events.c.at >= at) or not self._has_events(row, events.c.stream.is_(None))

    def names(self, name: str, companion: bytes) -> bool:
        """Whether a line of the session that is on the record names that file."""
        if name not in self._lines:
            row = self.row(name)
            stored = contents_of(self._connection, self._project_id, row.id) if row else ()
            lines = [line for content in stored for line in content.split(b"\n")]
            lines += (parsed.record for parsed in self._batch if self.name_of(parsed) == name)
            self._lines[name] = b"\n".join(line for line in lines if companion_name(line) is None)
        return companion in self._lines[name]

    def _has_events(self, row: Row[Any], condition: ColumnElement[bool]) -> bool:
        return bool(self._connection.scalar(select(exists().where(events_of(self._project_id, row.id), condition))))

    @cached_property
    def _conversations(self) -> set[Conversation]:
        return {parsed.entry.conversation for parsed in self._batch}

    @cached_property
    def _owners(self) -> dict[str, str]:
        parents = {talk.stream: talk.session for talk in self._conversations if talk.stream}
        holders = holders_of(self._connection, self._project_id, map(stream_key, parents.values())) if parents else {}
        wanted = select(sessions.c.id, sessions.c.external_id).where(
            among(sessions.c.id, set().union(*holders.values()))
        )
        names = dict(self._connection.execute(wanted).all()) if holders else {}
        owners = {}
        for parent in parents.values():
            owner = parent
            for _ in parents:  # The walk is bounded, since damaged files could name each other.
                owner = parents.get(owner, owner)
            stored = holders.get(stream_key(owner))
            owners[parent] = names[min(stored)] if stored else owner
        return owners

    @cached_property
    def _rows(self) -> dict[str, Row[Any]]:
        names = {talk.session for talk in self._conversations} | set(self._owners.values())
        wanted = select(sessions).where(sessions.c.project_id == self._project_id, among(sessions.c.external_id, names))
        return {row.external_id: row for row in self._connection.execute(wanted)}

    @cached_property
    def _holders(self) -> defaultdict[int, set[int]]:
        return holders_of(self._connection, self._project_id, {parsed.key() for parsed in self._batch})
