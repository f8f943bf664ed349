"""Landing what a laptop sends. It says that all of it is masked and well formed; the server makes sure."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, select, update

from reverie.errors import ReverieError
from reverie.ingest.parsed_records import ParsedRecord
from reverie.ingest.validation import check_entry
from reverie.ingest.writing.writer import Added, write_records
from reverie.privacy.secrets import mask_record, mask_text
from reverie.projects.catalog import lock_project
from reverie.sessions.skeletons import RETIRED
from reverie.sessions.usage import record_usage
from reverie.sources.records import is_json
from reverie.store import among
from reverie.store.schema.record import sessions
from reverie.team.wire import Line, Spent

Part = TypeVar("Part", bound=Struct)


Imports = list[tuple[str, list[ParsedRecord]]]


def imports_of(lines: Sequence[Line]) -> Imports:
    """The checked lines, in runs that one import brought."""
    imports: Imports = []
    conversation_of = lru_cache(_masked)
    for number, line in enumerate(lines, start=1):
        entry, record = line.entry, mask_record(line.record.encode())
        try:
            if "\n" in line.record or not is_json(record):
                raise ValueError("a record is JSON on one line")
            conversation = conversation_of(entry.conversation)
            check_entry(entry)
        except (ValueError, RecursionError) as error:
            raise ReverieError("invalid_argument", f"Nothing was added. Line {number}: {error}", line=number) from None
        events = [_masked(event) for event in entry.events]
        checked = replace(_masked(entry), conversation=conversation, events=events, key=str(line.key), usage=None)
        import_id = mask_text(line.import_id)
        if not imports or imports[-1][0] != import_id:
            imports.append((import_id, []))
        imports[-1][1].append(
            ParsedRecord(record, checked, line.key, parser_version=line.parser_version, given_origin=line.origin)
        )
    return imports


def receive(connection: Connection, project_id: int, imports: Imports, usage: Sequence[Spent], now: datetime) -> Added:
    lock_project(connection, project_id)
    added = Added()
    for import_id, parsed_records in imports:
        added.count(write_records(connection, project_id, parsed_records, import_id, now))
    named = (sessions.c.project_id == project_id) & among(sessions.c.external_id, {spent.session for spent in usage})
    standing = select(sessions.c.external_id, sessions.c.id).where(named, sessions.c.content != RETIRED)
    session_ids = dict(connection.execute(standing).all())
    rows: dict[int, dict[str, Any]] = {}
    for spent in usage:
        row = asdict(_masked(spent)) | {"project_id": project_id, "session_id": session_ids.get(spent.session)}
        if spent.at.year not in range(1000, 9000):
            raise ReverieError("invalid_argument", "Nothing was added. The time of a response is out of range.")
        row["cache_write_1h_tokens"] = min(spent.cache_write_1h_tokens, spent.cache_write_tokens)
        if row.pop("session") and row["session_id"]:
            rows[spent.response] = row
    record_usage(connection, list(rows.values()))
    latest = {row["session_id"]: row["at"] for row in sorted(rows.values(), key=lambda row: row["at"])}
    for session_id, at in latest.items():  # A response is activity, even on a line that has no event.
        behind = (sessions.c.id == session_id) & (sessions.c.updated_at < at)
        connection.execute(update(sessions).where(behind).values(updated_at=at))
    return added


def _masked(part: Part) -> Part:
    texts = {name: value for name, value in asdict(part).items() if isinstance(value, str)}
    return replace(part, **{name: mask_text(text) for name, text in texts.items()})
