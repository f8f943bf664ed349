"""A note's new version takes the place of its old one as it lands."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from reverie.ingest.parsed_records import ParsedRecord
from reverie.ingest.reparser import parse_again
from reverie.sessions.derivations import EVENTS, HAS_LINES, record_versions
from reverie.sources.formats.markdown import MarkdownNotes
from reverie.sources.registry import parser_version
from reverie.store import among
from reverie.store.policy import Sessions
from reverie.store.schema.record import sessions


def replace_notes(connection: Connection, project_id: int, landed: Sequence[ParsedRecord], now: datetime) -> None:
    """Other sessions that a line revises wait for `maintain`, but a search must never find a note's earlier text."""
    conversations = (parsed.entry.conversation for parsed in landed if parsed.entry.revises)
    if names := {talk.session for talk in conversations if talk.source == MarkdownNotes.name}:
        notes = select(sessions).filter_by(project_id=project_id).where(among(sessions.c.external_id, names), HAS_LINES)
        rows = connection.execute(notes).all()
        parse_again(Sessions(connection, project_id, [row for row in rows if row.last_chunk > 1], now))
        # An edited note stays due, so that `maintain` reviews what was drawn from its earlier text.
        first = [row.id for row in rows if row.last_chunk == 1]
        record_versions(connection, [(found, EVENTS, parser_version(MarkdownNotes.name)) for found in first])
