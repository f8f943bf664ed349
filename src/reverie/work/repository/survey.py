"""Answering a store's questions from a repository."""

import math
import os
import re
from contextlib import suppress
from datetime import timedelta
from time import monotonic

from reverie.errors import ReverieError
from reverie.projects.checkouts import TRUNKS, Checkout
from reverie.projects.git import SECONDS_FOR_COMMAND, Git
from reverie.work.calls.edits import line_key
from reverie.work.findings import Answers
from reverie.work.lookups import SHORTEST_SUBJECT
from reverie.work.repository.history import read_commits
from reverie.work.repository.questions import BranchWork, Questions
from reverie.work.repository.removals import absent_names, removing_commits

_TRUNK_COMMITS = 3000
_SECONDS_FOR_BRANCHES = 20
_MOST_FILES = 10


def ref_paths(checkout: Checkout) -> list[str]:
    """The files and folders of which one changes whenever a ref does: git moves a new file into a ref's folder.

    A folder's path ends in a separator. Some of the paths may not exist yet.
    """
    common = checkout.common_folder
    tops = [str(common / name) for name in ("refs/heads", "refs/remotes", "reftable")]
    folders = {*tops, *(folder for top in tops for folder, _, _ in os.walk(top))}
    files = [checkout.git_folder / "HEAD", common / "HEAD", common / "packed-refs"]
    return [*(folder + os.sep for folder in sorted(folders)), *map(str, files)]


class _TimedGit(Git):
    """A checkout whose commands all fail once its time is up."""

    def __init__(self, git: Git, seconds: float) -> None:
        self.root = git.root
        self._git = git
        self._deadline = monotonic() + seconds

    def seconds_left(self) -> float:
        return self._deadline - monotonic()

    def read(self, command: str, *arguments: str, stdin: str = "", seconds: float = SECONDS_FOR_COMMAND) -> str:
        if (left := self.seconds_left()) <= 0:
            raise ReverieError("git_failed", f"No time was left for git {command}.")
        return self._git.read(command, *arguments, stdin=stdin, seconds=min(seconds, left))


class Survey:
    """What cannot be looked up within `seconds` keeps its last answer."""

    def __init__(self, git: Git, seconds: float = math.inf) -> None:
        self._git = git = _TimedGit(git, seconds)
        listing = git.read("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes/origin")
        self._tips = {name: tip for tip, _, name in (line.partition(" ") for line in listing.splitlines())}
        self.head = git.read("rev-parse", "--verify", "--quiet", "HEAD").strip()
        self.trunks = next(filter(None, map(self._tips_of, (*TRUNKS[:2], "HEAD", *TRUNKS[2:]))), [])

    def is_out_of_time(self) -> bool:
        return self._git.seconds_left() <= 0

    def answer(self, questions: Questions, revision: str) -> Answers:
        """`revision` is the code that notes are compared with. Names come last, since they may take far longer."""
        answers = Answers(absent=[branch.name for branch in questions.branches if not self._tips_of(branch.name)])
        if self.trunks and questions.branches:
            self._judge_branches(questions.branches, answers)
        try:
            absent = absent_names(self._git, revision, questions.names)
            answers.gone = {name: commit for name, commit in questions.gone.items() if name in absent}
            unknown = absent - answers.gone.keys() - set(questions.never_there)
            with suppress(ReverieError):  # A history that is too large to search is not searched again.
                answers.gone |= removing_commits(self._git, revision, unknown) if unknown else {}
            unsearched = unknown if self.is_out_of_time() else set()
            answers.never_there = sorted(absent - answers.gone.keys() - unsearched)
        except ReverieError:
            answers.gone, answers.never_there = questions.gone, questions.never_there
        return answers

    def _tips_of(self, branch: str) -> list[str]:
        names = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        return list(dict.fromkeys(self._tips[name] for name in names if name in self._tips))

    def _judge_branches(self, branches: list[BranchWork], answers: Answers) -> None:
        try:
            commits = read_commits(self._git, f"-{_TRUNK_COMMITS}", *self.trunks, "--")
            deadline = monotonic() + min(_SECONDS_FOR_BRANCHES, self._git.seconds_left())
        except ReverieError:  # Every branch then keeps its last answer.
            commits, deadline = [], -math.inf
        for branch in sorted(branches, key=lambda branch: branch.began_at, reverse=True):
            merged = branch.was_merged if branch.was_merged or branch.was_unmerged else None
            if monotonic() < deadline:
                later = [commit for commit in commits if commit.committed_at >= branch.began_at - timedelta(days=1)]
                subjects = {subject for commit in later for subject in (commit.subject, *commit.squashed)}
                with suppress(ReverieError):
                    merged = self._is_merged(branch, subjects)
            if merged is not None:
                (answers.merged if merged else answers.unmerged).append(branch.name)

    def _is_merged(self, branch: BranchWork, landed: set[str]) -> bool | None:
        """None where there is no telling. `landed` has the subjects that the trunk has gained meanwhile."""
        tips = self._tips_of(branch.name)
        if not tips and branch.was_merged:
            return True
        ahead = read_commits(self._git, "-50", *tips, "--not", *self.trunks, "--") if tips else []
        subjects = [commit.subject for commit in ahead[:1]] or branch.subjects
        plain = {re.sub(r" \(#\d+\)$", "", subject) for subject in landed}
        if any(subject in plain and (len(subject) >= SHORTEST_SUBJECT or not ahead) for subject in subjects):
            return True
        requests = {number for subject in landed for number in re.findall(r"(?:\(|request )#(\d+)", subject)}
        merges = {
            name for subject in landed for name in re.findall(r"^Merge .*?(?:branch '|from [^/]+/)([^' ]+)", subject)
        }
        if requests.intersection(branch.pull_requests) or (branch.name in merges and not ahead):
            return True
        if ahead:
            return self._has_lines(self._lines_added(ahead[0].hash))
        if tips and f"refs/heads/{branch.name}" not in self._tips:  # No uncommitted work can be waiting on it here.
            return True
        if branch.written:  # A new tip proves nothing then: the branch may only have taken in the trunk's commits.
            return self._has_lines(self._without_old_lines(branch))
        if tips and read_commits(self._git, "-1", tips[0], "--")[0].committed_at >= branch.began_at:
            return True
        return False if branch.subjects else None

    def _lines_added(self, tip: str) -> dict[str, set[int | None]]:
        base = self._git.read("merge-base", tip, *self.trunks).strip()
        added: dict[str, set[int | None]] = {}
        lines: set[int | None] = set()
        for line in self._git.read("diff-tree", "-r", "-p", "-U0", base, tip).splitlines() if base else ():
            if line.startswith("+++ b/"):
                lines = added[line.removeprefix("+++ b/").rstrip("\t")] = set()
            elif line.startswith("+") and re.search(r"\w", line):
                lines.add(line_key(line[1:]))
        return dict(sorted(added.items(), key=lambda entry: -len(entry[1]))[:_MOST_FILES])

    def _without_old_lines(self, branch: BranchWork) -> dict[str, set[int | None]]:
        start = self._git.read("rev-list", "-1", f"--before={branch.began_at.isoformat()}", *self.trunks, "--").strip()
        return {path: set[int | None](keys) - self._lines_of(start, path) for path, keys in branch.written.items()}

    def _has_lines(self, written: dict[str, set[int | None]]) -> bool:
        """Whether a trunk has most of the lines, as it does after a squash that kept no subject."""
        total = sum(map(len, written.values()))
        found = (
            sum(len(keys & self._lines_of(trunk, path)) for path, keys in written.items()) for trunk in self.trunks
        )
        return any(2 * count > total for count in found)

    def _lines_of(self, commit: str, path: str) -> set[int | None]:
        if not commit or not path.isprintable():
            return set()
        content = self._git.read("cat-file", "--batch", stdin=f"{commit}:{path}\n")
        return set(map(line_key, content.splitlines()[1:]))
