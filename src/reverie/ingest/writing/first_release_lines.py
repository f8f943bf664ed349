"""Recognising the lines that the first release stored, when their file is read again.

A line with no id is known by its masked bytes, and masking has changed since.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from reverie.hashing import key_of
from reverie.ingest.parsed_records import ParsedRecord
from reverie.privacy.masking_key import sealed
from reverie.sessions.derivations import BEGUN, stored_version
from reverie.sessions.hidden.erased_lines import refused_keys
from reverie.sessions.line_keys import holders_of
from reverie.sessions.skeletons import removed_keys
from reverie.sources.fingerprints import fingerprint
from reverie.store import among
from reverie.store.schema.record import sessions

_OLD_SESSIONS = select(*sessions.c["id", "project_id", "external_id", "removals"]).where(
    among(sessions.c.external_id, bindparam("names")), stored_version(BEGUN) == 0
)


def without_first_release_lines(
    connection: Connection, project_id: int, batch: Sequence[ParsedRecord]
) -> Sequence[ParsedRecord]:
    conversations = {parsed.entry.conversation for parsed in batch}
    names = {name for talk in conversations for name in (talk.session, talk.stream) if name}
    old_sessions = connection.execute(_OLD_SESSIONS, {"names": names}).all()
    if not old_sessions:
        return batch
    offered = defaultdict(list)
    for parsed in batch:
        if parsed.given_key is None:
            # Some threads that are now streams of their parent were sessions of their own.
            for name in (parsed.entry.conversation.session, parsed.entry.conversation.stream):
                offered[name].append(parsed)
    known = {
        id(parsed)
        for session in old_sessions
        for parsed in _known(connection, project_id, session, offered[session.external_id])
    }
    return [parsed for parsed in batch if id(parsed) not in known]


def _known(
    connection: Connection, project_id: int, session: Row[Any], offered: Sequence[ParsedRecord]
) -> list[ParsedRecord]:
    """Of the lines that would now be stored otherwise, those that the session has had or that were erased from it."""
    from reverie.privacy.first_release.masking import mask_record

    changed = []
    for parsed in offered:
        former = mask_record(parsed.unmasked or parsed.record)
        if former != parsed.record or parsed.entry.conversation.session != session.external_id:
            changed.append((parsed, key_of(former), fingerprint(session.external_id, former)))
    if not changed:
        return []
    # A line that has been masked since has another key, and left its sealed fingerprint.
    marks = {mark: (mark, sealed(mark)) for _, _, mark in changed}
    refused = refused_keys(connection, project_id, [form for forms in marks.values() for form in forms])
    had = set()
    if session.project_id == project_id:
        holders = holders_of(connection, project_id, [key for _, key, _ in changed])
        had = {key for key, holding in holders.items() if session.id in holding}
        had |= removed_keys(connection, session.id) if session.removals else set()
    known = []
    for parsed, key, mark in changed:
        if key in had and parsed.closes_span and parsed.entry.conversation.session == session.external_id:
            parsed.given_key = key  # It has yet to close its span. Under its stored key, it does not land again.
        elif key in had or not refused.isdisjoint(marks[mark]):
            known.append(parsed)
    return known
