"""The messages of OpenCode 2, which holds each one whole in a row of `session_message`."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from reverie.sources.common.databases import columns_in
from reverie.sources.records import Skipped, decoded

Fields = dict[str, Any]


class MessageTable:
    def __init__(self, database: sqlite3.Connection, tables: set[str]) -> None:
        self._database = database
        self._has_parts = "session_part" in tables
        self.rows: defaultdict[str, list[tuple[int, str, Any, Any]]] = defaultdict(list)  # The keys are sessions.
        if "session_message" not in tables:
            return
        order = "seq" if "seq" in columns_in(database, "session_message") else "time_created"
        query = f"select session_id, rowid, id, {order}, time_updated from session_message order by {order}, id"
        for session, row, name, place, version in database.execute(query):
            self.rows[str(session)].append((row, str(name), place, version))

    def messages(self, session: str, sessions: dict[str, Fields], known: set[str]) -> Iterator[Fields | Skipped]:
        """A session's messages, less those with a `known` id. The upgrade from version 1 copied them, ids and all."""
        originals = self._originals(session, sessions)
        for row, name, place, _ in self.rows.get(session, ()):
            if name in known:
                continue
            try:
                query = "select type, cast(data as blob) from session_message where rowid = ?"
                kind, data = self._database.execute(query, [row]).fetchone()
                fields = decoded(data or b"")
                if isinstance(fields, dict) and kind == "assistant" and not fields.get("content"):
                    fields["content"] = self._parts(name)
            except sqlite3.DatabaseError as error:
                fields = Skipped(str(error))
            if isinstance(fields, Skipped):
                yield Skipped(f"session_message {name}: {fields.reason}")
                continue
            original = originals.get(place) if name.endswith(f"_{place}") else None
            yield fields | {"id": name, "type": kind} | ({"copyOf": original} if original else {})

    def _parts(self, message: str) -> list[Fields]:
        """A reply that was cut off has its content only in `session_part`."""
        query = "select type, cast(data as blob) from session_part where message_id = ? order by ordinal"
        rows = self._database.execute(query, [message]) if self._has_parts else ()
        return [{"type": kind} | part for kind, data in rows if isinstance(part := decoded(data or b""), dict)]

    def _originals(self, session: str, sessions: dict[str, Fields]) -> dict[Any, str]:
        """A fork copies its ancestors' messages to the same places, under ids that end in the place."""
        originals: dict[Any, str] = {}
        visited = {session}
        while (session := sessions.get(session, {}).get("forkOf") or session) not in visited:
            visited.add(session)
            for _, name, place, _ in self.rows.get(session, ()):
                if not name.endswith(f"_{place}"):
                    originals.setdefault(place, name)
        return originals
