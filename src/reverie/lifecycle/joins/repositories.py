"""What the repositories on this machine can say about folders that are gone."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from reverie.errors import ReverieError
from reverie.projects.checkouts import checkout_of
from reverie.projects.git import Git, open_git
from reverie.projects.locations import Location, portable

Commit = tuple[str, str]  # The hash as git printed it, and the subject.
_COMPARED_SUBJECT = 20


class Testimony(NamedTuple):
    worktrees: set[str]
    branches: set[str]
    commits: set[Commit]  # Those of the asked commits that it has.
    cloned_commits: set[Commit]  # Those of `commits` that came with the clone, as a template's do.


def testimony_of(places: Iterable[Location], asked: set[Commit]) -> Testimony:
    found = Testimony(set(), set(), set(), set())
    for place in places:
        checkout = checkout_of(Path(place.value("root")))
        with suppress(ReverieError, OSError), open_git(place.value("root")) as git:  # A broken one has nothing to say.
            if checkout and git:
                found.worktrees.update(map(portable, checkout.worktrees()))
                found.branches.update(git.read("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split())
                held = _held(git, asked)
                found.commits.update(held.values())
                if held and (cloned := checkout.cloned_commit()):
                    later = git.read("rev-list", "--stdin", stdin="\n".join([*held, f"^{cloned}"])).split()
                    found.cloned_commits.update(held[full] for full in held.keys() - later)
    return found


def _held(git: Git, asked: set[Commit]) -> dict[str, Commit]:
    """The asked commits that git has, by full hash. A short hash can match by chance, so the subject must match too."""
    ordered = sorted(asked)
    answers = git.read("cat-file", "--batch-check", stdin="\n".join(short for short, _ in ordered)) if asked else ""
    lines = zip(ordered, map(str.split, answers.splitlines()), strict=True)
    held = {answer[0]: commit for commit, answer in lines if answer[1] == "commit"}
    shown = git.read("log", "--no-walk", "--format=%H %s", "--stdin", stdin="\n".join(held)) if held else ""
    subjects = (line.partition(" ") for line in shown.split("\n") if line)
    return {full: held[full] for full, _, subject in subjects if subject.startswith(held[full][1][:_COMPARED_SUBJECT])}
