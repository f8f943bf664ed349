"""What a project's sessions showed of their repository: a sample of git's output, newest first."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Row, or_, select

from reverie.projects.git_reports import origins_in, pushed_to, worktrees_in
from reverie.projects.locations import is_template_of, portable
from reverie.sessions.chunks import read_chunks
from reverie.sessions.derivations import HAS_LINES
from reverie.sources.content import text_at
from reverie.store import among
from reverie.store.schema.record import events, events_of, sessions
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.endings import output_in
from reverie.work.calls.git_output import commits_made

_MOST_SESSIONS, _MOST_READ_IN_FOLDER, _MOST_READ = 200, 3, 12
_LONGEST_OUTPUT = 20_000
_ACTIONS = ("push", "commit", "remote", "fetch", "pull", "worktree", "checkout")
_RUNS_GIT = events.c.text.contains("git ") & or_(*(events.c.text.contains(f" {action}") for action in _ACTIONS))
_GOES_TO = lazy_pattern(r"""(?:\b(?:cd|pushd)|\bgit -C|--git-dir)[ =]+["']?([^\s"';&|]+)""")
_WORKING_FOLDER = lazy_pattern(rb'"cwd": ?("(?:[^"\\]|\\.)*")')


class Clues(Struct):
    remotes: list[str] = []
    commits: list[tuple[str, str]] = []  # Each is a hash as git printed it, and the subject.
    worktrees: list[str] = []


def gather_clues(connection: Connection, project_id: int) -> Clues:
    newest = select(*sessions.c["id", "project_id", "folder"]).where(HAS_LINES, sessions.c.folder.is_not(None))
    newest = newest.where(sessions.c.project_id == project_id).order_by(sessions.c.updated_at.desc())
    pushed, origins, worktrees, commits = set[str](), set[str](), set[str](), set[tuple[str, str]]()
    read: Counter[str] = Counter()
    for session in connection.execute(newest.limit(_MOST_SESSIONS)).all():
        if read[session.folder] < _MOST_READ_IN_FOLDER and read.total() < _MOST_READ:
            outputs = list(_git_outputs(connection, session))
            read[session.folder] += bool(outputs)
            for output in outputs:
                pushed |= pushed_to(output)
                origins |= {remote for remote in origins_in(output) if not is_template_of(remote, session.folder)}
                worktrees |= worktrees_in(output)
                commits |= {(made.hash, made.subject) for made in commits_made([], output, failed=True) if made.hash}
    # A clone of a template shows the template as its origin at first, but pushes only to its own.
    return Clues(sorted(pushed or origins), sorted(commits), sorted(worktrees))


def _git_outputs(connection: Connection, session: Row[Any]) -> Iterator[str]:
    """The output of the git commands that ran in the session's own folder."""
    its_events, folder = events_of(session.project_id, session.id), portable(session.folder)
    calls = connection.execute(
        select(events.c.call_id, events.c.text).where(its_events, events.c.type == "tool_call", _RUNS_GIT)
    )
    here = [
        call for call, text in calls if call and all(portable(to) in (folder, ".") for to in _GOES_TO.findall(text))
    ]
    if not here:
        return
    wanted = its_events & (events.c.type == "tool_result") & among(events.c.call_id, here)
    results = connection.execute(select(*events.c["chunk", "line", "pointer"]).where(wanted)).all()
    chunks = read_chunks(connection, session.project_id, session.id, {result.chunk for result in results})
    for chunk, line, pointer in results:
        if pointer and chunk in chunks:
            record = chunks[chunk][line]
            ran_in = _WORKING_FOLDER.search(record)
            if ran_in is None or portable(msgspec.json.decode(ran_in[1])) == folder:
                yield _unwrapped(output_in(text_at(record, pointer) or ""))[-_LONGEST_OUTPUT:]


def _unwrapped(output: str) -> str:
    """Some agents give a command's output as a string inside JSON."""
    return output.replace("\\n", "\n").replace("\\t", "\t").replace('"', "\n") if output.startswith("{") else output
