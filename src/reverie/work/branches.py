"""The branches that sessions worked on, and the sessions that a person held there."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Row, Select, exists, func, select, true, union

from reverie.projects.checkouts import TRUNKS
from reverie.sessions.derivations import HAS_LINES
from reverie.sessions.reading.queries import NAMED_SESSIONS
from reverie.store import among
from reverie.store.schema.record import ITS_EVENTS, events, sessions
from reverie.store.schema.work import session_branches, session_commits
from reverie.work.findings import Findings
from reverie.work.lookups import LAST_BRANCH, on_branch

# A session that only a script or another agent prompted is nobody's work in progress.
_HAS_PERSON = exists().where(
    ITS_EVENTS,
    events.c.type == "message",
    events.c.actor == "user",
    events.c.stream.is_(None),
)


class Branch(Struct):
    name: str
    sessions: int
    updated_at: datetime


def read_branches(connection: Connection, project_ids: Collection[int], limit: int) -> list[Branch]:
    here = among(sessions.c.project_id, project_ids) & sessions.c.listed
    began = select(*sessions.c["branch", "id", "updated_at"]).where(here, sessions.c.branch.not_in(["", "HEAD"]))
    came = select(session_branches.c.branch, *sessions.c["id", "updated_at"])
    visits = union(began, came.where(here, session_branches.c.session_id == sessions.c.id)).subquery()
    latest = func.max(visits.c.updated_at)
    query = select(visits.c.branch, func.count(), latest).group_by(visits.c.branch)
    return [Branch(*row) for row in connection.execute(query.order_by(latest.desc(), visits.c.branch).limit(limit))]


def latest_sessions(
    connection: Connection, project_ids: Collection[int], branch: str | None, limit: int
) -> list[Row[Any]]:
    """A person's latest sessions, with `last_branch`. If a branch has none, those that recorded none stand in."""
    ids = list(project_ids)
    here = sessions.c.project_id == ids[0] if len(ids) == 1 else among(sessions.c.project_id, ids)
    query = NAMED_SESSIONS.add_columns(LAST_BRANCH.label("last_branch")).where(here, sessions.c.listed, HAS_LINES)
    latest = query.where(_HAS_PERSON).order_by(sessions.c.updated_at.desc(), sessions.c.id.desc())
    rows = connection.execute(latest.where(on_branch(branch) if branch else true()).limit(limit)).all()
    if branch and not rows:
        rows = connection.execute(latest.where(func.coalesce(LAST_BRANCH, "") == "").limit(limit)).all()
    merged = _merged_sessions(connection, latest, limit) if branch in TRUNKS else {}
    rows = sorted(({row.id: row for row in rows} | merged).values(), key=lambda row: row.updated_at, reverse=True)

    def has_left(row: Row[Any]) -> bool:
        return bool(branch and row.last_branch and row.last_branch != branch and row.id not in merged)

    # Most sessions that leave a branch began there only by the way.
    return sorted(rows, key=has_left)[:limit]


def _merged_sessions(connection: Connection, latest: Select[Any], limit: int) -> dict[int, Row[Any]]:
    """What a session committed on a branch that has since been merged is work on the trunk."""
    committed = exists().where(session_commits.c.session_id == sessions.c.id)
    rows = connection.execute(latest.where(committed, LAST_BRANCH.not_in(TRUNKS)).limit(limit)).all()
    findings = {project_id: Findings(connection, project_id) for project_id in {row.project_id for row in rows}}
    return {row.id: row for row in rows if findings[row.project_id].is_merged(row.last_branch)}
