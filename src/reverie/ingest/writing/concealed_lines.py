"""Finishing the keys of lines that were masked or hidden after they were parsed, so that none tells what went."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from reverie.hashing import key_of
from reverie.ingest.parsed_records import ParsedRecord
from reverie.ingest.writing.stored_sessions import StoredSessions
from reverie.privacy.private_spans import HIDDEN
from reverie.sessions.line_keys import holders_of
from reverie.sessions.skeletons import removed_keys
from reverie.sources.entries import Conversation
from reverie.sources.prompts import Link, words_key
from reverie.store.schema.record import events, events_of


def relink_origins(connection: Connection, project_id: int, batch: Sequence[ParsedRecord]) -> None:
    """Where an origin has the keys of its message's words and of those before, make them the stored words' keys."""
    stored = StoredSessions(connection, project_id, batch)
    latest: dict[Conversation, tuple[int, int]] = {}  # The key of the last message as it came, and as it is stored.
    concealing: set[Conversation] = set()
    for parsed in batch:
        entry, conversation = parsed.entry, parsed.entry.conversation
        if isinstance(link := parsed.former.origin if parsed.former else entry.origin, Link):
            if conversation not in latest:
                before = link.before and _last_stored(connection, stored, parsed, link.before)
            elif link.before == latest[conversation][0]:
                before = latest[conversation][1]
            else:  # The message before was taken back, so nothing says whether it was concealed.
                before = 0 if conversation in concealing else link.before
            is_concealed = parsed.former and entry.events
            words = _words_of(entry.events[0].actor, entry.events[0].text) if is_concealed else link.words
            latest[conversation] = link.words, words
            if (before, words) != (link.before, link.words) and entry.origin == link:
                parsed.note_former()
                entry.origin = Link.of(link.turn, before, words)
        if parsed.former:
            concealing.add(conversation)


def keep_former_keys(connection: Connection, project_id: int, batch: Sequence[ParsedRecord]) -> None:
    """A line or a message that was stored before it had to be concealed is still known as it was then."""
    changed = [(parsed, parsed.former) for parsed in batch if parsed.former]
    if not changed:
        return
    stored = StoredSessions(connection, project_id, batch)
    removed: dict[int, set[int]] = {}
    keys = {key for _, former in changed for key in (former.key, key_of(former.origin or ""))}
    holders = holders_of(connection, project_id, keys)
    for parsed, former in changed:
        if session := stored.row(stored.name_of(parsed)):
            if session.id not in removed:
                removed[session.id] = removed_keys(connection, session.id) if session.removals else set()
            if session.id in holders[former.key] or former.key in removed[session.id]:
                parsed.given_key = former.key
        if parsed.entry.origin and former.origin and holders[key_of(former.origin)]:
            parsed.entry.origin = former.origin


def _last_stored(connection: Connection, stored: StoredSessions, parsed: ParsedRecord, as_it_came: int) -> int:
    session = stored.row(stored.name_of(parsed))
    if session is None:
        return as_it_came
    said = select(events.c.actor, events.c.text).where(events_of(session.project_id, session.id))
    said = said.filter_by(type="message", stream=parsed.entry.conversation.stream)
    last = connection.execute(said.order_by(events.c.id.desc()).limit(1)).first()
    is_concealed = last and last.text and ("[masked " in last.text or HIDDEN in last.text)
    return _words_of(last.actor, last.text) if last and is_concealed else as_it_came


def _words_of(actor: str, text: str | None) -> int:
    return words_key("assistant" if actor == "assistant" else "user", text or "")
