"""Making a place for a session that retention has reduced, so that its usage and its notes can come.

This machine can still import its transcript. The keys of its lines come only as traces, by which to erase it.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from reverie.sessions.chunks import pack_keys
from reverie.sessions.skeletons import METADATA_ONLY, aged_out_marks
from reverie.store.schema.record import removed_lines, sessions

_KEPT = ("external_id", "source", "folder", "branch", "created_at", "updated_at")


def add_reduced(here: Connection, there: Connection, project_id: int, theirs: Iterable[Row[Any]], now: datetime) -> int:
    """Add the reduced ones of these sessions that the project lacks, and return how many they were."""
    reduced = [session for session in theirs if session.content == METADATA_ONLY]
    if not reduced:
        return 0
    known = set(here.scalars(select(sessions.c.external_id).filter_by(project_id=project_id)))
    new = [session for session in reduced if session.external_id not in known]
    stub = insert(sessions).values(project_id=project_id, content=METADATA_ONLY, arrived_at=now)
    for session in new:
        kept = {name: getattr(session, name) for name in _KEPT}
        session_id = here.execute(stub.values(**kept).returning(sessions.c.id)).scalar_one()
        traces = pack_keys(sorted(aged_out_marks(there, session.id)))
        here.execute(insert(removed_lines).values(session_id=session_id, generation=0, line_keys=b"", traces=traces))
    return len(new)
