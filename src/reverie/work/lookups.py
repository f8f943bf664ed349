"""Finding sessions by the files, commits and branches that they worked on."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, Select, Table, exists, func, literal, or_, select

from reverie.errors import ReverieError
from reverie.store import among
from reverie.store.schema.record import sessions
from reverie.store.schema.work import session_branches, session_commits, session_edits, session_work
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.paths import is_same_file, portable

CLOCK_SLACK = timedelta(minutes=10)
SHORTEST_SUBJECT = 20  # A shorter one, such as "Fix lint", says little of which commit it is.
_SQUASHED_WITHIN = timedelta(days=60)
_HASH = lazy_pattern(r"[0-9a-f]{1,64}")

LAST_BRANCH = func.coalesce(
    select(session_work.c.branch)
    .where(session_work.c.session_id == sessions.c.id)
    .correlate(sessions)
    .scalar_subquery(),
    sessions.c.branch,
)


class Commit(Struct, frozen=True):
    """A commit as the repository has it now, which may be a rewriting of those that sessions made."""

    hash: str
    subject: str
    authored_at: datetime
    committed_at: datetime
    squashed: tuple[str, ...] = ()  # The subjects that its message lists.


def rows_in(table: Table, project_ids: Collection[int], *columns: Any) -> Select[Any]:
    """A table's rows for some projects' sessions, which it is joined to."""
    joined = table.join(sessions, sessions.c.id == table.c.session_id)
    return select(table, *columns).select_from(joined).where(among(sessions.c.project_id, project_ids))


def on_branch(branch: str) -> ColumnElement[bool]:
    """The condition for sessions that were on a branch at any time."""
    visited = exists().where(session_branches.c.session_id == sessions.c.id, session_branches.c.branch == branch)
    return (sessions.c.branch == branch) | visited.correlate(sessions)


def has_edits(connection: Connection, project_ids: Collection[int]) -> bool:
    return connection.execute(rows_in(session_edits, project_ids).limit(1)).first() is not None


def edits_of(
    connection: Connection, project_ids: Collection[int], file: str, *, any_folder: bool = False
) -> list[Row[Any]]:
    """The edits of a file, or of all that a folder holds. `any_folder` also takes a longer path that ends so."""
    wanted = posixpath.normpath(portable(file))
    name, path = posixpath.basename(wanted), session_edits.c.path
    alike = or_(path.endswith(name, autoescape=True), path.startswith(f"{wanted}/", autoescape=True))
    query = rows_in(session_edits, project_ids, *sessions.c["folder", "project_id"]).where(alike)
    return [
        edit
        for edit in connection.execute(query.order_by(session_edits.c.session_id, session_edits.c.sequence))
        if is_same_file(edit.path, edit.folder, wanted)
        or edit.path.startswith(f"{wanted}/")
        or (any_folder and edit.path.endswith(f"/{wanted}"))
    ]


def commits_named(connection: Connection, project_ids: Collection[int], name: str) -> list[Row[Any]]:
    """The sessions' commits that have a hash, which may be longer or shorter than the one that git printed."""
    name, stored = name.strip().lower(), session_commits.c.hash
    if not _HASH.fullmatch(name):
        raise ReverieError("invalid_argument", "`commit` must be a commit's hash, or the start of one.")
    same = stored.startswith(name) | (func.substr(literal(name), 1, func.length(stored)) == stored)
    return list(connection.execute(rows_in(session_commits, project_ids).where(same)))


def commits_behind(connection: Connection, project_ids: Collection[int], commit: Commit) -> Sequence[Row[Any]]:
    """The sessions' commits and pull requests that became a commit, as they were or by an amend, rebase or squash."""
    found = commits_named(connection, project_ids, commit.hash)
    made = rows_in(session_commits, project_ids).where(sessions.c.created_at <= commit.committed_at + CLOCK_SLACK)
    # An amend and a rebase keep the author's date, which tells one "Fix lint" from another.
    at_the_time = (sessions.c.updated_at >= commit.authored_at - CLOCK_SLACK) & (
        sessions.c.created_at <= commit.authored_at + CLOCK_SLACK
    )
    ways: list[ColumnElement[bool]] = [(session_commits.c.subject == commit.subject) & at_the_time]
    recently = sessions.c.updated_at >= commit.authored_at - _SQUASHED_WITHIN
    if commit.squashed:
        ways.append(among(session_commits.c.subject, commit.squashed) & recently)
    if request := re.fullmatch(r"(.*) \(#(\d+)\)", commit.subject):
        ways.append((session_commits.c.subject == request[1]) & recently)
        ways.append(session_commits.c.pull_request.endswith(f"/{request[2]}"))
    if found := found or list(connection.execute(made.where(or_(*ways)))):
        return found
    # Whatever the dates say, a subject that only one session ever used is that session's.
    subjects = [request[1] if request else commit.subject, *commit.squashed]
    alike = connection.execute(made.where(among(session_commits.c.subject, subjects))).all()
    users = Counter(subject for subject, _ in {(row.subject, row.session_id) for row in alike})
    return [row for row in alike if users[row.subject] == 1 and len(row.subject) >= SHORTEST_SUBJECT]
