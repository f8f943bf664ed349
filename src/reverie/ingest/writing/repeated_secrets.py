"""Masking a secret wherever its session repeats it. `lifecycle.erasure.hindsight` reaches the lines stored before."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from reverie.hashing import key_of
from reverie.ingest.parsed_records import ParsedRecord
from reverie.ingest.writing.stored_sessions import StoredSessions
from reverie.privacy.masking_key import sealed
from reverie.privacy.repeats import Repeats, distinctive, mark_of, marked_values
from reverie.sessions.hidden.masked_values import latest_notes, read_marks, save_marks


def mask_repeats(connection: Connection, project_id: int, batch: Sequence[ParsedRecord]) -> None:
    """Change the records in place. The project is locked."""
    stored = StoredSessions(connection, project_id, batch)
    by_session = defaultdict(list)
    for parsed in batch:
        by_session[stored.name_of(parsed)].append(parsed)
    ancestors = {name: lines[-1].entry.ancestors for name, lines in by_session.items()}
    marks = read_marks(connection, project_id, set(by_session).union(*ancestors.values()))
    for name, lines in by_session.items():
        values = distinctive(value for parsed in lines for value in parsed.secrets)
        if new := [value for value in values if mark_of(value) not in marks[name]]:
            # A line that is read again may show a secret in history that only `mask` may alter.
            is_news = any(parsed.secrets and not stored.holds(parsed) for parsed in lines)
            may_be_stored = stored.row(name) is not None or Repeats(new).suspects(latest_notes(connection, project_id))
            save_marks(connection, project_id, name, new, pending=is_news and may_be_stored)
            marks[name].update(map(mark_of, new))
        known = marks[name].union(*(marks[ancestor] for ancestor in ancestors[name]))
        if earlier := known - set(map(mark_of, values)):
            values |= marked_values(b"\n".join(parsed.record for parsed in lines), earlier)
        if values:
            repeats = Repeats(values)
            for parsed in lines:
                _mask(parsed, repeats)


def _mask(parsed: ParsedRecord, repeats: Repeats) -> None:
    record, entry = repeats.record(parsed.record), parsed.entry
    if record != parsed.record:
        _mask_keys(parsed, repeats)
        parsed.record = record
        entry.title = entry.title and repeats.text(entry.title)
    for event in entry.events:
        event.text = event.text and repeats.text(event.text)


def _mask_keys(parsed: ParsedRecord, repeats: Repeats) -> None:
    """Give the record the keys that it would have had if parsed masked. `relink_origins` does the rest."""
    entry = parsed.entry
    parsed.note_former()
    if parsed.given_key is None:
        entry.key, entry.origin = entry.key and repeats.text(entry.key), entry.origin and repeats.text(entry.origin)
    elif not parsed.is_appended and (parsed.given_key == key_of(parsed.record) or not entry.message_id):
        # Another machine parsed it, before it knew the secret.
        parsed.given_key = key_of(repeats.record(parsed.record))
        parsed.given_origin = parsed.given_origin and sealed(parsed.given_origin)
