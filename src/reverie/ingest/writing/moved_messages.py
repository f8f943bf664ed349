"""Recognising messages without ids at other positions than before, as when a line was put in above them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from reverie.ingest.parsed_records import ParsedRecord
from reverie.ingest.router import Router
from reverie.privacy.private_spans import from_closing_in_record
from reverie.privacy.redactions import Secrets
from reverie.privacy.repeats import distinctive
from reverie.projects.catalog import find_project
from reverie.sessions.chunks import read_chunks, unpack_keys
from reverie.sources.entries import Conversation
from reverie.sources.fingerprints import fingerprint
from reverie.sources.formats.messages import content_key
from reverie.store import Store, among
from reverie.store.schema.record import removed_lines, sessions

_CONVINCING_MATCHES = 3


class _Held:
    """The messages that a session had before a file was read, less those that the file has matched."""

    def __init__(self, contents: Counter[int | None], removed: set[int]) -> None:
        del contents[None]
        self._contents = contents
        self._removed = removed  # The fingerprints of the lines that retention took.
        self._total = contents.total() + len(removed)

    def repeats_among(self, offered: Sequence[ParsedRecord]) -> list[ParsedRecord]:
        if not self._total:
            return []
        masking = Secrets(None, distinctive(value for parsed in offered for value in parsed.secrets))
        matched = self._stored_spans(offered)
        in_spans = set(map(id, matched))
        for parsed in offered:
            # A line that opens a span goes on even if it is stored, or the lines after it would land in clear.
            if id(parsed) not in in_spans and not parsed.opens_span:
                forms = dict.fromkeys([parsed.record, masking.record(parsed.record)])
                if any(self._take(parsed, record) for record in forms):
                    matched.append(parsed)
        # Without a time, a few equal lines such as "ok" are no sign that this is the same conversation again.
        covers_the_file = len(matched) >= _CONVINCING_MATCHES and 2 * len(matched) > len(offered)
        if covers_the_file or 2 * len(matched) > self._total:
            return matched
        return [parsed for parsed in matched if parsed.entry.at]

    def _stored_spans(self, offered: Sequence[ParsedRecord]) -> list[ParsedRecord]:
        """The lines of the private spans that the first release stored whole. It kept only their first and last."""
        stored: list[ParsedRecord] = []
        span: list[ParsedRecord] = []
        for parsed in offered:
            if span or parsed.opens_span:
                span.append(parsed)
            if len(span) > 1 and parsed.closes_span:
                if self._take(span[0], span[0].record) and self._take(parsed, from_closing_in_record(parsed.record)):
                    stored += span
                span = []
        return stored

    def _take(self, parsed: ParsedRecord, record: bytes) -> bool:
        if self._contents[key := content_key(record)]:
            self._contents[key] -= 1
            return True
        return bool(self._removed) and fingerprint(parsed.entry.conversation.session, record) in self._removed


class MovedMessages:
    """For the `messages` files that are read from their top. Lines appended to a file are new whatever they say."""

    def __init__(self, store: Store, router: Router) -> None:
        self._store = store
        self._router = router
        self._held: dict[tuple[str, Conversation], _Held] = {}
        self.paths: set[str] = set()

    def without_repeats(self, batch: list[ParsedRecord]) -> list[ParsedRecord]:
        if not self.paths:
            return batch
        offered = defaultdict(list)
        for parsed in batch:
            if parsed.path in self.paths and parsed.entry.message_id is None and parsed.entry.key:
                offered[parsed.path, parsed.entry.conversation].append(parsed)
        repeats: set[int] = set()
        unwritten: defaultdict[Conversation, list[ParsedRecord]] = defaultdict(list)
        with self._store.read() as connection:
            stored = self._sessions(connection, {key[1] for key in offered if key not in self._held})
            for (path, conversation), records in offered.items():
                if (path, conversation) not in self._held:
                    session = stored.get(conversation)
                    self._held[path, conversation] = _held(connection, session, unwritten[conversation])
                repeats.update(map(id, self._held[path, conversation].repeats_among(records)))
                unwritten[conversation] += [parsed for parsed in records if id(parsed) not in repeats]
        return [parsed for parsed in batch if id(parsed) not in repeats]

    def _sessions(self, connection: Connection, conversations: set[Conversation]) -> dict[Conversation, Row[Any]]:
        names = {conversation.session for conversation in conversations}
        rows = connection.execute(select(sessions).where(among(sessions.c.external_id, names)))
        by_name = {(row.project_id, row.external_id): row for row in rows}
        targets = {conversation: self._router.target(conversation) for conversation in conversations if by_name}
        projects = {target: find_project(connection, target) for target in set(targets.values())}
        return {
            conversation: by_name[project.id, conversation.session]
            for conversation, target in targets.items()
            if (project := projects[target]) and (project.id, conversation.session) in by_name
        }


def _held(connection: Connection, session: Row[Any] | None, unwritten: Sequence[ParsedRecord]) -> _Held:
    contents, removed = Counter(content_key(parsed.record) for parsed in unwritten), set[int]()
    if session:
        stored = read_chunks(connection, session.project_id, session.id, range(1, session.last_chunk + 1))
        contents.update(content_key(line) for lines in stored.values() for line in lines)
    if session and session.removals:
        for traces in connection.scalars(select(removed_lines.c.traces).filter_by(session_id=session.id)):
            removed.update(unpack_keys(traces or b""))
    return _Held(contents, removed)
