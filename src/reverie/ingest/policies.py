"""What becomes of the files' saved positions, which hold their parsers' state with its folder and branch."""

import msgspec
from sqlalchemy import Connection, Table, delete, select, update

from reverie.ingest.reparser import parse_again
from reverie.ingest.sinks import session_at
from reverie.privacy.redactions import Redaction
from reverie.sessions.derivations import EVENTS, Derivation
from reverie.sources.registry import parser_version
from reverie.store import among
from reverie.store.policy import (
    Sessions,
    TablePolicy,
)
from reverie.store.schema.record import cursors


def _redact_positions(connection: Connection, redaction: Redaction) -> int:
    """A parser could not read its state redacted. Without a position, a file that changes is read from its start."""
    files = []
    for file, packed in connection.execute(select(cursors.c.file, cursors.c.position)).all():
        if redaction.suspects(packed):
            _, position, state = msgspec.msgpack.decode(packed)
            if redaction.record(state) != state or redaction.data(position) != position:
                files.append(file)
    return connection.execute(update(cursors).where(among(cursors.c.file, files)).values(position=b"")).rowcount


def _drop_positions(table: Table, erased: Sessions) -> None:
    names = {session.external_id for session in erased.rows}
    positions = erased.connection.execute(select(table.c.file, table.c.position))
    files = [file for file, packed in positions if session_at(packed) in names]
    erased.connection.execute(delete(table).where(among(table.c.file, files)))


TABLES = [TablePolicy(cursors, redact_store=_redact_positions, erase=_drop_positions)]
DERIVATIONS = [Derivation(EVENTS, parser_version, parse_again)]
