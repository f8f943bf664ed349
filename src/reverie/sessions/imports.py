"""The imports that the record still holds something of."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, distinct, func, select

from reverie.projects.catalog import Project
from reverie.store import among
from reverie.store.schema.record import chunks

UNDONE = "erased"  # The import of a chunk whose own import was erased.


class Import(Struct):
    id: str
    at: datetime
    projects: list[str]
    sources: list[str]
    sessions: int  # How many sessions the import began or added to.
    lines: int


class Imports(Struct):
    imports: list[Import]
    more: bool


def read_imports(connection: Connection, within: Sequence[Project], limit: int) -> Imports:
    """Newest first."""
    names = dict(within)
    held = among(chunks.c.project_id, names) & (chunks.c.import_id != UNDONE)
    began = func.min(chunks.c.landed_at)
    totals = select(chunks.c.import_id, began, func.count(distinct(chunks.c.session_id)), func.sum(chunks.c.lines))
    newest = totals.where(held).group_by(chunks.c.import_id).order_by(began.desc(), chunks.c.import_id)
    rows = connection.execute(newest.limit(limit + 1)).all()
    found = {key: Import(key, at, [], [], sessions, lines) for key, at, sessions, lines in rows[:limit]}
    parts = select(chunks.c.import_id, chunks.c.project_id, chunks.c.source).distinct()
    for key, project_id, source in connection.execute(parts.where(held, among(chunks.c.import_id, found))):
        found[key].projects = sorted({*found[key].projects, names[project_id]})
        found[key].sources = sorted({*found[key].sources, source})
    return Imports(list(found.values()), len(rows) > limit)
