"""Jobs that used up their attempts. Nothing removes one but an operator."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Row, Select, delete, func, select

from reverie.rem.failures import Failure
from reverie.rem.progress import mark, mark_model_read
from reverie.rem.row_ids import number_in, tagged
from reverie.store import among
from reverie.store.schema.record import projects, sessions
from reverie.store.schema.rem import dead_letters, digests

_PROJECT_ID = func.coalesce(sessions.c.project_id, dead_letters.c.project_id)


class DeadLetter(Struct):
    id: str
    project: str | None  # The name is null once the project has been erased.
    artifact_type: str
    artifact_id: str | None  # The id is null once the session has been erased.
    proposer: str
    attempts: int
    dead_lettered_at: datetime
    errors: list[Failure]


def letters_in(project_ids: Collection[int] | None, ids: Collection[str] | None = None) -> Select[Any]:
    """Dead letters, oldest first. None is every project, erased ones included."""
    query: Select[Any] = (
        select(dead_letters, sessions.c.external_id, sessions.c.last_sequence, digests.c.rules_through, projects.c.name)
        .outerjoin(sessions, sessions.c.id == dead_letters.c.session_id)
        .outerjoin(projects, projects.c.id == _PROJECT_ID)
        .outerjoin(digests, digests.c.session_id == dead_letters.c.session_id)
        .order_by(dead_letters.c.id)
    )
    if ids is not None:
        query = query.where(among(dead_letters.c.id, [number_in(name) for name in ids]))
    return query if project_ids is None else query.where(among(_PROJECT_ID, project_ids))


def count_letters(connection: Connection, project_ids: Collection[int] | None) -> int:
    return connection.execute(select(func.count()).select_from(letters_in(project_ids).subquery())).scalar_one()


def describe_letter(row: Row[Any]) -> DeadLetter:
    errors = msgspec.convert(row.errors, list[Failure])
    return DeadLetter(
        tagged("dl", row.id, row.dead_lettered_at),
        row.name,
        "session",
        row.external_id,
        row.proposer,
        len(errors),
        row.dead_lettered_at,
        errors,
    )


def remove_letters(connection: Connection, rows: Collection[Row[Any]]) -> None:
    connection.execute(delete(dead_letters).where(among(dead_letters.c.id, [row.id for row in rows])))


def pass_over(connection: Connection, rows: Collection[Row[Any]]) -> None:
    """Count what the letters' proposers could not read as read, or the queue would take it up again."""
    for row in rows:
        if row.last_sequence is None:  # The session has been erased.
            continue
        if row.proposer == "rules":
            mark(connection, row.session_id, through=row.last_sequence, rules_through=row.last_sequence)
        else:
            mark(connection, row.session_id, through=row.rules_through)
            mark_model_read(connection, row.session_id, row.rules_through)
