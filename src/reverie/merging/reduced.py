"""Making a place for a session that retention has reduced, so that its usage and its notes can come.

The keys of its removed lines stay behind, so this machine can still import its transcript.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from reverie.sessions.skeletons import METADATA_ONLY
from reverie.store.schema.record import sessions

_KEPT = ("external_id", "source", "folder", "branch", "created_at", "updated_at")


def add_reduced(here: Connection, project_id: int, theirs: Iterable[Row[Any]], now: datetime) -> int:
    """Add the reduced ones of these sessions that the project lacks, and return how many they were."""
    known = set(here.scalars(select(sessions.c.external_id).filter_by(project_id=project_id)))
    rows = [
        {name: getattr(session, name) for name in _KEPT}
        for session in theirs
        if session.content == METADATA_ONLY and session.external_id not in known
    ]
    if rows:
        here.execute(insert(sessions).values(project_id=project_id, content=METADATA_ONLY, arrived_at=now), rows)
    return len(rows)
