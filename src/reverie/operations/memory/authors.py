"""From a line of code to the conversation that wrote it."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from reverie.errors import ReverieError
from reverie.operations.arguments import ProjectName
from reverie.operations.context import Context
from reverie.operations.dispatcher import run_operation
from reverie.operations.registry import OPERATIONS, operation
from reverie.operations.routes.merges import merge_lists
from reverie.operations.routes.route import Route
from reverie.operations.working_copy import readable_ids, working_checkout
from reverie.projects.catalog import find_project
from reverie.projects.git import Git, open_git
from reverie.projects.locations import location_of
from reverie.recall.hits import Hit
from reverie.recall.work_hits import named_sessions, turn_hits
from reverie.sessions.reading.queries import Session, describe_sessions
from reverie.work.deriver import catch_up
from reverie.work.lookups import Commit
from reverie.work.repository.authors import authors_of_file, authors_of_line
from reverie.work.repository.history import Origin, live_checkouts, origin_of_file, origin_of_line

PATH_AND_LINE = re.compile(r"(.+?)(?::|#L)([1-9]\d{0,8})(?:[:-]L?\d+)?")
_LARGEST_FILE = 20 << 20
_SESSIONS_QUOTED = 3


class Authors(Struct):
    sessions: list[Session]
    hits: list[Hit]


class Why(Struct):
    path: str
    line: int | None
    commits: list[Commit]
    sessions: list[Session]
    hits: list[Hit]
    notices: list[str] = []


def _add_hits(merged: Authors, other: Authors) -> None:
    merged.hits += other.hits


@operation(
    toolset=None,
    role="reader",
    permission="sessions.read",
    route=Route(merge=merge_lists(lambda found: found.sessions, totals=_add_hits)),
)
def find_authors(
    context: Context,
    paths: Annotated[Sequence[str], Meta(min_length=1, max_length=20)],
    *,
    project: ProjectName = None,
    commits: Annotated[Sequence[Commit], Meta(max_length=20)] = (),
    line_keys: Annotated[Sequence[int], Meta(max_length=50, description="A line's key, and its neighbours'.")] = (),
    is_common: Annotated[bool, Meta(description="The line alone is no evidence, as a closing bracket is not.")] = False,
) -> Authors:
    """The sessions that wrote a file or a line, given what git says of it. `why` asks git, and calls this."""
    project_ids = readable_ids(context, project, all_projects=False)
    catch_up(context.store, project_ids)
    origin = Origin(list(paths), list(commits), line_keys[0] if line_keys else None, line_keys[1:], is_common)
    with context.store.read() as connection:
        authors = (authors_of_line if line_keys else authors_of_file)(connection, project_ids, origin)
        rows = named_sessions(connection, [author.session_id for author in authors])
        hits = [
            hit
            for place, author in enumerate(authors[:_SESSIONS_QUOTED])
            for hit in turn_hits(connection, rows[author.session_id], author.sequence, 1 / (place + 1))
        ]
        return Authors(describe_sessions(connection, [rows[author.session_id] for author in authors]), hits)


@operation(toolset="memory", role="reader", permission="sessions.read", local_only=True)
def why(
    context: Context,
    path: Annotated[str, Meta(min_length=1, max_length=4000, description="A file, or FILE:LINE.")],
    *,
    line: Annotated[int, Meta(ge=1)] | None = None,
    project: ProjectName = None,
) -> Why:
    """The commits and sessions that wrote a line or a file, and what was asked and concluded there."""
    if line is None and (split := PATH_AND_LINE.fullmatch(path)) and not os.path.exists(path):
        path, line = split[1], int(split[2])
    file = _located(context, path, project)
    folder = next(parent for parent in file.parents if os.path.isdir(parent))
    with open_git(folder) as git:
        if git is None:
            raise ReverieError("not_found", f"{path} is not in a git repository, or git is not installed.")
        relative = file.relative_to(git.root).as_posix()
        origin = _origin(git, file, relative, line)
    keys = [origin.line or 0, *origin.neighbours] if line else []
    arguments = {
        "paths": origin.paths,
        "project": project,
        "commits": origin.commits,
        "line_keys": keys,
        "is_common": origin.is_common,
    }
    found: Authors = run_operation(OPERATIONS["find_authors"], _in_folder(context, folder), arguments)
    if not (found.sessions or origin.commits or os.path.exists(file)):
        raise ReverieError("not_found", f"There is no file {path}, and there never was.")
    notices = ["This line is not committed yet."] if line and not origin.commits else []
    if not found.sessions:
        notices.append("No recorded session wrote it.")
    return Why(relative, line, origin.commits, found.sessions, found.hits, notices)


def _located(context: Context, path: str, project: str | None) -> Path:
    """A path may start at the current folder, or at the root of the project's checkout."""
    checkout = working_checkout(context, project)
    roots = [str(checkout.root)] if checkout else []
    here = [os.getcwd()] if not checkout or Path.cwd().is_relative_to(checkout.root) else []
    project_ids = [] if checkout else readable_ids(context, project, all_projects=False)
    with context.store.read() as connection:
        known = [folder for project_id in project_ids for folder in live_checkouts(connection, project_id)]
    bases = [*known, *here] if project and not checkout else [*here, *roots, *known]
    places = [os.path.join(base, os.path.expanduser(path)) for base in bases]
    place = next(filter(os.path.lexists, places), places[0])
    return Path(os.path.realpath(place))


def _origin(git: Git, file: Path, relative: str, line: int | None) -> Origin:
    if line is None:
        return origin_of_file(git, relative)
    if not file.is_file():
        raise ReverieError("not_found", f"There is no file {relative}.")
    if file.stat().st_size > _LARGEST_FILE:
        raise ReverieError("too_large", f"{relative} is larger than {_LARGEST_FILE >> 20} MiB.")
    lines = file.read_bytes().decode(errors="replace").removesuffix("\n").split("\n")
    if line > len(lines):
        raise ReverieError("invalid_argument", f"{relative} has only {len(lines):,} lines.")
    return origin_of_line(git, relative, lines, line)


def _in_folder(context: Context, folder: Path) -> Context:
    """The file's repository decides the project. If it is none, its history may have been imported under any name."""
    location = location_of(str(folder))
    with context.store.read() as connection:
        is_known = find_project(connection, location) is not None
    is_confined = is_known or not context.caller.is_person or context.link() is not None
    return replace(context, caller=replace(context.caller, location=location if is_confined else None))
