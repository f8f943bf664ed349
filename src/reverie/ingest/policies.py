"""What becomes of the marks of spans and secrets, and of the files' positions, which hold their parsers' state."""

from sqlalchemy import Connection, Table, delete, select, update

from reverie.ingest.reparser import parse_again
from reverie.ingest.saved_positions import readable_state, session_at
from reverie.privacy.redactions import Redaction
from reverie.sessions.derivations import EVENTS, Derivation
from reverie.sources.registry import parser_version
from reverie.store import among, upsert
from reverie.store.policy import ProjectMerge, Sessions, TablePolicy, delete_rows
from reverie.store.schema.privacy import masked_values, private_lines, private_spans, unmasked
from reverie.store.schema.record import cursors


def _redact_positions(connection: Connection, redaction: Redaction) -> int:
    """A parser could not read its state redacted. Without a position, a file that changes is read from its start."""
    files = []
    for file, packed in connection.execute(select(cursors.c.file, cursors.c.position)).all():
        if redaction.suspects(state := readable_state(packed)) and redaction.record(state) != state:
            files.append(file)
    return connection.execute(update(cursors).where(among(cursors.c.file, files)).values(position=b"")).rowcount


def _drop_positions(table: Table, erased: Sessions) -> None:
    names = {session.external_id for session in erased.rows}
    positions = erased.connection.execute(select(table.c.file, table.c.position))
    files = [file for file, packed in positions if session_at(packed) in names]
    erased.connection.execute(delete(table).where(among(table.c.file, files)))


def _merge_marks(table: Table, merge: ProjectMerge) -> None:
    moving = merge.connection.execute(delete(table).filter_by(project_id=merge.source_id).returning(table)).mappings()
    if rows := [{**row, "project_id": merge.target_id} for row in moving]:
        merge.connection.execute(upsert(merge.connection, table).on_conflict_do_nothing(), rows)


TABLES = [
    TablePolicy(cursors, redact_store=_redact_positions, erase=_drop_positions),
    # Spans and marks outlive their session's content, since the session or a fork of it may go on.
    TablePolicy(private_spans, merge=_merge_marks),
    TablePolicy(private_lines, merge=_merge_marks),
    TablePolicy(masked_values, merge=_merge_marks),
    TablePolicy(unmasked, reduce=delete_rows, retire=delete_rows),
]
DERIVATIONS = [Derivation(EVENTS, parser_version, parse_again)]
