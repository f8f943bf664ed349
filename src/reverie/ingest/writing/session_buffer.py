"""A session while lines are added to it: its row, and the chunks that the lines fill."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Row

from reverie.sessions.chunks import CHUNK_BYTES, Packed, pack, pack_keys
from reverie.sessions.skeletons import FULL, RETIRED
from reverie.sources.entries import Conversation, Entry

_COLUMNS = (
    "title",
    "folder",
    "branch",
    "listed",
    "created_at",
    "updated_at",
    "arrived_at",
    "content",
    "last_sequence",
    "last_chunk",
    "messages",
)
CHUNK_COLUMNS = ("number", "stream", "source", "line_keys", *Packed._fields)


@dataclass(slots=True)
class NewChunk:
    number: int
    stream: str | None
    source: str
    lines: list[bytes] = field(default_factory=list)
    keys: list[int] = field(default_factory=list)  # Each line's key, and then its origin or its key again.
    size: int = 0
    text_sum: int = 0

    def packed(self) -> tuple[Any, ...]:
        """The values of `CHUNK_COLUMNS`."""
        keys = self.keys[::2] if self.keys[::2] == self.keys[1::2] else self.keys
        return self.number, self.stream, self.source, pack_keys(keys), *pack(self.lines, self.text_sum)


@dataclass(slots=True)
class SessionBuffer:
    id: int
    title: str | None
    folder: str | None
    branch: str | None
    listed: bool
    created_at: datetime
    updated_at: datetime
    arrived_at: datetime
    content: str
    last_sequence: int
    last_chunk: int
    messages: int
    removed: set[int]  # The keys of the lines whose content has gone.
    chunks: list[NewChunk] = field(default_factory=list)
    filling: dict[str | None, NewChunk] = field(default_factory=dict)  # Each stream fills one chunk at a time.

    @classmethod
    def of(cls, row: Row[Any], removed: set[int]) -> "SessionBuffer":
        return cls(row.id, removed=removed, **{name: getattr(row, name) for name in _COLUMNS})

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS}

    def wake(self, first: Entry, now: datetime) -> bool:
        """Get ready for new lines. Returns whether the session had been retired, and so begins anew."""
        was_retired = self.content == RETIRED
        if was_retired:
            self.listed, self.created_at = True, first.at or now
            self.folder, self.branch = first.conversation.folder, first.conversation.branch
        self.content, self.arrived_at = FULL, max(self.arrived_at, now)
        return was_retired

    def keep(self, conversation: Conversation, record: bytes) -> NewChunk:
        """Add a line to its stream's chunk."""
        stream = conversation.stream
        chunk = self.filling.get(stream)
        if chunk is None or chunk.size >= CHUNK_BYTES or chunk.source != conversation.source:
            self.last_chunk += 1
            chunk = self.filling[stream] = NewChunk(self.last_chunk, stream, conversation.source)
            self.chunks.append(chunk)
        chunk.lines.append(record)
        chunk.size += len(record)
        return chunk

    def note_activity(self, written: datetime | None, now: datetime) -> datetime:
        """Returns a line's time. One that has none follows those before it, even if the clock has stepped back."""
        at = written or max(now, min(self.updated_at, self.arrived_at))
        was_undated = self.last_sequence == 0 and self.updated_at == now  # Opened by a line that had no time.
        if was_undated or at > self.updated_at:
            self.updated_at = at
        if at < self.created_at:
            self.created_at = at
        return at
