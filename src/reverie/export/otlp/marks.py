"""How far each session has been exported."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Select, func, select

from reverie.store import among, put_rows
from reverie.store.schema.export import export_marks
from reverie.store.schema.record import projects, sessions

SENT_CHUNK = func.coalesce(export_marks.c.sent_chunk, 0)
SENT_SEQUENCE = func.coalesce(export_marks.c.sent_sequence, 0)
DERIVED_SEQUENCE = func.coalesce(export_marks.c.derived_sequence, 0)


def marked_sessions(project_ids: Collection[int]) -> Select[*tuple[Any, ...]]:
    """The projects' listed sessions, oldest first, each with `project` and its marks."""
    return (
        select(sessions, projects.c.name.label("project"), export_marks.c.window_ends)
        .add_columns(SENT_CHUNK.label("sent_chunk"), SENT_SEQUENCE.label("sent_sequence"))
        .add_columns(DERIVED_SEQUENCE.label("derived_sequence"))
        .add_columns(func.coalesce(export_marks.c.underived, 0).label("underived"))
        .join(projects, projects.c.id == sessions.c.project_id)
        .outerjoin(export_marks, export_marks.c.session_id == sessions.c.id)
        .where(among(sessions.c.project_id, project_ids), sessions.c.listed)
        .order_by(sessions.c.id)
    )


def save_marks(connection: Connection, session_id: int, **marks: object) -> None:
    put_rows(connection, export_marks, [{"session_id": session_id, **marks}])
