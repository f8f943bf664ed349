"""Hiding the lines that arrive while a session is off the record, and whatever repeats or retells them.

The spans are kept in the store, so they hold across batches, files, imports and calls.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from reverie.hashing import key_of
from reverie.ingest.parsed_records import ParsedRecord
from reverie.ingest.writing.hidden_keys import hidden_key, marks_of
from reverie.ingest.writing.stored_sessions import StoredSessions
from reverie.privacy.markers import HIDDEN_LINE
from reverie.privacy.private_spans import HIDDEN, from_closing_in_record
from reverie.sessions.hidden.notes import notes_added_in
from reverie.sessions.hidden.spans import Span, any_spans, hidden_keys, read_spans, save_hidden_keys, save_spans
from reverie.sessions.line_keys import stream_key
from reverie.sources.echoes import companion_name, is_retelling
from reverie.sources.entries import Event


def hide_private(connection: Connection, project_id: int, batch: Sequence[ParsedRecord], now: datetime) -> None:
    """Change the records in place. The project is locked."""
    if any(parsed.tags for parsed in batch) or any_spans(connection, project_id):
        _Follower(connection, project_id, batch, now).run()


class _Follower:
    def __init__(self, connection: Connection, project_id: int, batch: Sequence[ParsedRecord], now: datetime) -> None:
        self._connection, self._project_id, self._batch, self._now = connection, project_id, batch, now
        self._stored = StoredSessions(connection, project_id, batch)
        self._spans: defaultdict[int, list[Span]] = read_spans(connection, project_id)
        self._marks = {id(parsed): marks_of(parsed) for parsed in batch}
        keys = {key for parsed in batch for key in (self._mark(parsed), *self._shared_keys(parsed))}
        self._hidden = hidden_keys(connection, project_id, keys)
        self._newly_hidden: dict[tuple[int, int], bool] = {}
        self._changed: list[Span] = []
        self._begun: set[str] = set()  # These sessions have had a message in this batch.

    def run(self) -> None:
        undated = []
        for parsed in self._batch:
            is_bare = parsed.entry.at is None and not parsed.entry.events
            if is_bare and (companion_name(parsed.record) is not None or is_retelling(parsed.record)):
                undated.append(parsed)
            else:
                self._follow(parsed, self._stored.name_of(parsed))
        # A summary at the top of a file, or a file from beside it, is judged once the spans are known.
        for parsed in undated:
            self._follow_undated(parsed, self._stored.name_of(parsed))
        save_spans(self._connection, self._project_id, self._changed)
        save_hidden_keys(self._connection, self._project_id, self._newly_hidden)

    def _follow(self, parsed: ParsedRecord, name: str) -> None:
        session, entry = key_of(name), parsed.entry
        self._inherit(parsed, name)
        if not (self._spans[session] or parsed.tags or entry.ancestors or self._is_copy(parsed)):
            return
        stream = key_of(entry.conversation.stream) if entry.conversation.stream else 0
        was_hidden = session in self._hidden[self._mark(parsed)]
        span = next((span for span in self._spans[session] if span.stream == stream and span.closed_at is None), None)
        if span and not was_hidden and self._closes(parsed, span):
            self._close(parsed, name, span)
        elif not span and not was_hidden and self._opens(parsed, session):
            self._open(parsed, name, stream)
            self._hide(parsed, name, in_span=True, whole=not parsed.keeps_shape)
        elif span:
            self._hide(parsed, name, in_span=True)
        elif self._is_copy(parsed) or self._lies_in_span(parsed, session) or self._retells(parsed, session):
            self._hide(parsed, name, in_span=False)
        elif parsed.tags and parsed.tags.has_pair:  # A span of no length, so that summaries are hidden from now on.
            self._open(parsed, name, stream, is_inline=True)

    def _follow_undated(self, parsed: ParsedRecord, name: str) -> None:
        spans = self._spans[key_of(name)]
        called = companion_name(parsed.record)
        if called is not None:
            # Such a file has no time. It is kept if a line that is on the record names it.
            is_private = any(not span.is_inline for span in spans) and not self._stored.names(name, called)
        else:
            is_private = self._retells(parsed, key_of(name))
        if is_private:
            self._hide(parsed, name, in_span=False)

    def _opens(self, parsed: ParsedRecord, session: int) -> bool:
        tags, stream = parsed.tags, parsed.entry.conversation.stream
        if tags and tags.typed.opens and not is_retelling(parsed.record):
            # In a subagent it can only be a copy of the parent's history. In the parent, a copy comes too late.
            return bool(self._spans[session]) if stream else tags.place != "copy"
        # A fork or resume may begin within a span.
        origin = self._marks[id(parsed)].origin
        holders = self._hidden[key_of(origin)] if origin and not stream else {}
        return any(in_span for holder, in_span in holders.items() if holder != session)

    def _closes(self, parsed: ParsedRecord, span: Span) -> bool:
        """A queued prompt does not, since the agent is still answering the one before."""
        tags, at = parsed.tags, parsed.entry.at
        if not tags or tags.typed.kept_after_closing is None or not (tags.place == "message" or span.stream):
            return False
        is_held = self._stored.holds(parsed) or self._stored.has_key(parsed, hidden_key(parsed))
        is_read_again = is_held and (at < span.opened_at if at else span not in self._changed)
        return not is_read_again

    def _inherit(self, parsed: ParsedRecord, name: str) -> None:
        """A fork that copies no history starts off the record if its parent was."""
        entry = parsed.entry
        if not entry.ancestors or entry.conversation.stream or name in self._begun:
            return
        if any(event.type == "message" for event in entry.events):
            self._begun.add(name)
            at = entry.at or self._now
            was_open = any(span.covers(at) for parent in entry.ancestors for span in self._spans[key_of(parent)])
            if was_open and not self._stored.has_messages(name) and not self._stored.is_repeat(parsed):
                self._open(parsed, name, 0)

    def _is_copy(self, parsed: ParsedRecord) -> bool:
        """Whether it, or its subagent, was hidden before."""
        session = key_of(self._stored.name_of(parsed))
        is_akin = any(self._hidden[key] for key in self._shared_keys(parsed))
        return is_akin or session in self._hidden[self._mark(parsed)]

    def _lies_in_span(self, parsed: ParsedRecord, session: int) -> bool:
        at, spans = parsed.entry.at, [span for span in self._spans[session] if not span.stream]
        if parsed.entry.conversation.stream:
            return any(span.covers(at or self._now) for span in spans)
        return any(at and span.closed_at and span.opened_at < at < span.closed_at for span in spans)

    def _retells(self, parsed: ParsedRecord, session: int) -> bool:
        """Nobody can tell which part of a summary came from a span."""
        spans = [span for known in (session, *map(key_of, parsed.entry.ancestors)) for span in self._spans[known]]
        tags, at = parsed.tags, parsed.entry.at
        if not any(at is None or at >= span.opened_at for span in spans):
            return False
        if tags and tags.place != "message" and tags.typed.kept_after_closing is not None:
            return True  # It is a copy of the message that closed a span, and has what came before the tag.
        is_traffic = any(event.type in ("tool_call", "tool_result") for event in parsed.entry.events)
        return not is_traffic and is_retelling(parsed.record)

    def _open(self, parsed: ParsedRecord, name: str, stream: int, *, is_inline: bool = False) -> None:
        at, spans = parsed.entry.at or self._now, self._spans[key_of(name)]
        if all(span.opening != self._mark(parsed) for span in spans) and not (is_inline and spans):
            pending = not (is_inline or stream) and self._stored.has_subagents_ahead(name, at)
            spans.append(Span(key_of(name), self._mark(parsed), stream, at, at if is_inline else None, pending))
            self._changed.append(spans[-1])

    def _close(self, parsed: ParsedRecord, name: str, span: Span) -> None:
        assert parsed.tags and parsed.tags.typed.kept_after_closing
        typed = parsed.tags.typed
        span.close(parsed.entry.at or self._now)
        self._changed.append(span)
        if typed.reopens:
            self._open(parsed, name, span.stream)
        self._hide(parsed, name, in_span=typed.reopens, whole=not parsed.keeps_shape, says=typed.kept_after_closing)

    def _hide(
        self, parsed: ParsedRecord, name: str, *, in_span: bool, whole: bool = True, says: str | None = None
    ) -> None:
        """Its place, time and usage stay. A line that was stored before stays as it is, since it lands only once."""
        entry, session = parsed.entry, key_of(name)
        mark, origin = self._marks[id(parsed)]
        if says or not self._stored.holds(parsed):
            keys = [mark, key_of(origin)] if origin else [mark]
            if entry.conversation.stream and self._lies_in_span(parsed, session) and not companion_name(parsed.record):
                keys.append(stream_key(entry.conversation.stream))  # What it was told stays with it.
            if notes := notes_added_in(parsed.record):
                keys += notes
                for span in self._spans[session]:
                    span.pending = True
                    self._changed.append(span)
            for key in keys:
                self._hidden[key][session] = self._newly_hidden[key, session] = in_span
        parsed.note_former()
        parsed.given_key = hidden_key(parsed)
        if whole:
            parsed.record = HIDDEN_LINE
        elif says:
            parsed.record = from_closing_in_record(parsed.record)
        messages = [event for event in entry.events if event.type == "message"]
        entry.events = [Event("message", event.actor, says or HIDDEN, speaker=event.speaker) for event in messages]
        if parsed.keeps_shape and not messages:
            entry.events = [Event("injected", "system")]
        entry.title, entry.origin = None, origin if messages else None

    def _mark(self, parsed: ParsedRecord) -> int:
        return self._marks[id(parsed)].line

    def _shared_keys(self, parsed: ParsedRecord) -> list[int]:
        """The keys by which other lines are akin to it: its origin, its subagent and that one's parent."""
        origin, conversation = self._marks[id(parsed)].origin, parsed.entry.conversation
        streams = (conversation.stream, conversation.session) if conversation.stream else ()
        return [*([key_of(origin)] if origin else []), *map(stream_key, streams)]
