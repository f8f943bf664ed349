"""What git says of a line, a file or a commit."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from reverie.errors import ReverieError
from reverie.projects.checkouts import checkout_of
from reverie.projects.git import Git, open_git
from reverie.store.schema.record import sessions
from reverie.store.schema.team import tokens
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.edits import line_key
from reverie.work.calls.git_output import LONGEST_SUBJECT
from reverie.work.deriver import checkouts_of
from reverie.work.lookups import Commit

_NEIGHBOURS = 8
_SHORTEST_TELLING = 12
_FILE_COMMITS = 10
_FOLDERS_TRIED = 10
_FORMAT = "--format=%x00%H%x01%at%x01%ct%x01%s%x01%b%x01"
_BLAMED = lazy_pattern(r"^([0-9a-f]{40,64}) \d+ (\d+).*?^filename ([^\n]+)\n\t([^\n]*)", re.DOTALL | re.MULTILINE)
_LISTED_SUBJECT = lazy_pattern(r"^(?:[*-] | {4})(\S.{9,})$", re.MULTILINE)


class Origin(NamedTuple):
    paths: list[str]  # The file's name, and those that it had.
    commits: list[Commit]  # An uncommitted line has none.
    line: int | None = None  # The line's key.
    neighbours: Sequence[int] = ()  # The keys of the lines nearby that came with it, nearest first.
    is_common: bool = False  # Whether the line is such as any edit might hold, like a closing bracket.


def origin_of_line(git: Git, path: str, lines: Sequence[str], number: int) -> Origin:
    first, last = max(number - _NEIGHBOURS, 1), min(number + _NEIGHBOURS, len(lines))
    hashes, names = {}, [path]
    if _is_committed(git, path):
        blame = git.read("blame", "--line-porcelain", "-w", f"-L{first},{last}", "--", path)
        for hash_, at, name, _ in _BLAMED.findall(blame):
            hashes[int(at)] = hash_ if hash_.strip("0") else ""  # Git blames an uncommitted line on a hash of zeros.
            if int(at) == number:
                names.append(name)
    nearest = sorted(range(first, last + 1), key=lambda at: abs(at - number))[1:]
    keys = (line_key(lines[at - 1]) for at in nearest if hashes.get(at) == hashes.get(number))
    commits = read_commits(git, "-1", hashes[number]) if hashes.get(number) else []
    line = lines[number - 1]
    is_common = len(re.sub(r"\W", "", line)) < _SHORTEST_TELLING or sum(it.strip() == line.strip() for it in lines) > 1
    return Origin(list(dict.fromkeys(names)), commits, line_key(line), list(filter(None, keys)), is_common)


def origin_of_file(git: Git, path: str) -> Origin:
    if not git.read("rev-parse", "--verify", "--quiet", "HEAD"):
        return Origin([path], [])
    log = git.read("log", _FORMAT, f"-{_FILE_COMMITS}", "--follow", "--name-only", "--", path)
    names = [entry.rpartition("\x01")[2].strip() for entry in log.split("\0")[1:]]
    return Origin(list(dict.fromkeys([path, *filter(None, names)]))[:_FILE_COMMITS], _commits_in(log))


def read_commits(git: Git, *arguments: str) -> list[Commit]:
    return _commits_in(git.read("log", _FORMAT, *arguments))


def find_commit(checkouts: Sequence[str], name: str) -> Commit | None:
    """The commit with a hash, if the first of some checkouts has it."""
    if checkouts:
        with suppress(ReverieError), open_git(checkouts[0]) as git:
            return next(iter(read_commits(git, "-1", "--end-of-options", name, "--")), None) if git else None
    return None


def live_checkouts(connection: Connection, project_id: int) -> list[str]:
    """The roots of a project's checkouts on this machine, the main one first."""
    folders = checkouts_of(connection, project_id)
    # A project that was named at import has no roots. On a server, though, a session's folder is another machine's.
    if not folders and connection.scalar(select(tokens).limit(1)) is None:
        worked_in = select(sessions.c.folder).filter_by(project_id=project_id).where(sessions.c.folder.is_not(None))
        folders = list(connection.scalars(worked_in.order_by(sessions.c.updated_at.desc()).limit(_FOLDERS_TRIED)))
    found = dict.fromkeys(filter(None, (checkout_of(Path(it)) for it in folders if os.path.isdir(it))))
    return [str(it.root) for it in sorted(found, key=lambda it: it.git_folder != it.common_folder)]


def _is_committed(git: Git, path: str) -> bool:
    return bool(git.read("rev-parse", "--verify", "--quiet", "HEAD") and git.read("ls-files", "--", path))


def _commits_in(log: str) -> list[Commit]:
    commits = []
    for entry in log.split("\0")[1:]:
        hash_, authored, committed, subject, body = entry.split("\x01", 4)
        listed = tuple(line.strip()[:LONGEST_SUBJECT] for line in _LISTED_SUBJECT.findall(body.rpartition("\x01")[0]))
        commits.append(Commit(hash_, subject[:LONGEST_SUBJECT], _time(authored), _time(committed), listed[:100]))
    return commits


def _time(seconds: str) -> datetime:
    """Git accepts dates that are too late for a `datetime`."""
    return datetime.fromtimestamp(min(int(seconds or 0), 2**33), UTC)
