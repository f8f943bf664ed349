"""What a project's notes and sessions leave to be looked up in its repository."""

from collections import defaultdict
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from reverie.hashing import key_of
from reverie.knowledge.marks import marks_in
from reverie.projects.checkouts import TRUNKS
from reverie.store import among
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.record import sessions
from reverie.store.schema.work import session_branches, session_commits, session_edits
from reverie.text.code_names import code_names
from reverie.work.branches import read_branches
from reverie.work.calls.edits import unpack_lines
from reverie.work.findings import NEVER_THERE, Findings, keys_of_kind
from reverie.work.lookups import LAST_BRANCH, rows_in
from reverie.work.paths import is_absolute, shown_path

_MOST_NOTES, _MOST_BRANCHES, _MOST_FILES, _MOST_LINES = 5000, 100, 5, 200

# A session may commit on several branches. An edit goes where the next commit does, since a checkout carries it along.
_BRANCH_OF_COMMIT = (
    select(session_branches.c.branch)
    .where(session_branches.c.session_id == session_commits.c.session_id)
    .where(session_branches.c.sequence <= session_commits.c.sequence)
    .order_by(session_branches.c.sequence.desc())
    .limit(1)
    .scalar_subquery()
)
_BRANCH_OF_EDIT = (
    select(_BRANCH_OF_COMMIT)
    .where(session_commits.c.session_id == session_edits.c.session_id)
    .where(session_commits.c.sequence >= session_edits.c.sequence)
    .order_by(session_commits.c.sequence)
    .limit(1)
    .scalar_subquery()
)
_COMMITS = select(*session_commits.c["subject", "pull_request"], _BRANCH_OF_COMMIT.label("branch"))
_EDITS = select(*session_edits.c["path", "line_keys"], _BRANCH_OF_EDIT.label("branch"))


class BranchWork(Struct):
    """What sessions did on a branch, by which its merging is recognised even after a squash."""

    name: str
    began_at: datetime
    was_merged: bool
    subjects: list[str]
    pull_requests: list[str]  # These are numbers.
    written: dict[str, list[int]]  # The keys of the lines that were written in a few files.
    was_unmerged: bool = False


class Questions(Struct):
    names: list[str]
    gone: dict[str, str]  # This and the next are what was found last time.
    never_there: list[str]
    branches: list[BranchWork]


def read_questions(connection: Connection, project_id: int) -> Questions:
    live = select(texts.c.text).join(nodes, (nodes.c.project_id == texts.c.project_id) & (nodes.c.id == texts.c.id))
    live = live.where(nodes.c.project_id == project_id, nodes.c.status == "active", nodes.c.type != "Entity")
    notes = connection.scalars(live.order_by(nodes.c.id.desc()).limit(_MOST_NOTES))
    names = sorted({name for note in notes for name in code_names(note)})
    findings, never_there = Findings(connection, project_id), keys_of_kind(connection, project_id, NEVER_THERE)
    branches = [it.name for it in read_branches(connection, [project_id], _MOST_BRANCHES) if it.name not in TRUNKS]
    return Questions(
        names,
        {name: commit for name in names if (commit := findings.removal_of(name))},
        [name for name in names if key_of(name) in never_there],
        _branch_work(connection, project_id, branches, findings),
    )


def branch_at(connection: Connection, session_id: int, sequence: int | None) -> str | None:
    """The branch that a session was on at an event, or else at its end."""
    visits = select(*session_branches.c["sequence", "branch"]).filter_by(session_id=session_id)
    rows = connection.execute(visits.order_by(session_branches.c.sequence)).all()
    before: list[str] = [branch for at, branch in rows if sequence is None or at <= sequence]
    if before:
        return before[-1]
    first: str | None = connection.scalar(select(sessions.c.branch).filter_by(id=session_id))
    return first


def _branch_work(connection: Connection, project_id: int, names: list[str], findings: Findings) -> list[BranchWork]:
    visits = rows_in(session_branches, [project_id], sessions.c.created_at).where(
        among(session_branches.c.branch, names)
    )
    reduced = select(*sessions.c["id", "created_at"], LAST_BRANCH).filter_by(project_id=project_id)
    began: dict[str, datetime] = {}
    members = defaultdict(set)
    for session_id, at, name in [
        *((row.session_id, row.created_at, row.branch) for row in connection.execute(visits)),
        *connection.execute(reduced.where(among(LAST_BRANCH, names))),
    ]:
        began[name] = min(at, began.get(name, at))
        members[name].add(session_id)
    for mark in marks_in(connection, project_id, "branch")[-_MOST_BRANCHES:]:
        began.setdefault(mark.text, mark.at)
    return [_work_on(connection, name, at, members[name], findings) for name, at in began.items()]


def _work_on(
    connection: Connection, name: str, began_at: datetime, session_ids: set[int], findings: Findings
) -> BranchWork:
    merged = findings.is_merged(name)
    commits = connection.execute(_COMMITS.where(among(session_commits.c.session_id, session_ids))).all()
    committed_on = {row.branch for row in commits}
    # A branch with no commit of its own may have been renamed before the first.
    counted = {None, *([name] if name in committed_on else committed_on.difference(TRUNKS))}
    made = [row for row in commits if row.branch in counted]
    written: defaultdict[str, set[int]] = defaultdict(set)
    edits = _EDITS.where(among(session_edits.c.session_id, session_ids))
    for row in () if merged else connection.execute(edits):
        if row.line_keys and row.branch in counted and not is_absolute(path := shown_path(row.path)):
            written[path] |= unpack_lines(row.line_keys)
    largest = sorted(written, key=lambda path: -len(written[path]))[:_MOST_FILES]
    return BranchWork(
        name,
        began_at,
        merged,
        sorted({row.subject for row in made if row.subject}),
        sorted({row.pull_request.rpartition("/")[2] for row in made if row.pull_request}),
        {path: sorted(written[path])[:_MOST_LINES] for path in largest},
        findings.is_unmerged(name),
    )
