"""How sure it is that two projects are one repository."""

import re
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from reverie.lifecycle.joins.profiles import Profile
from reverie.lifecycle.joins.repositories import Testimony
from reverie.moments import to_micros
from reverie.projects.locations import last_step, values_of
from reverie.projects.worktrees import is_home, is_managed, possible_owners

_COMMON_BRANCHES = {"main", "master", "trunk", "develop", "development", "dev", "staging", "release"}


class Certainty(IntEnum):
    DOUBTFUL = 1
    BY_PATH = 2  # It is clear as long as no other repository fits as well.
    BY_GIT = 3


class Evidence(NamedTuple):
    certainty: Certainty
    reason: str


def evidence_for(part: Profile, whole: Profile, ask: Callable[[Profile], Testimony]) -> Evidence | None:
    """Why `part` may belong to `whole`. `ask` gives what a project's repositories on this machine say."""
    if not whole.roots:
        named = part.live and whole.project.name.lower() in _names(part)
        return Evidence(Certainty.DOUBTFUL, "it has the repository's name, and no folder") if named else None
    if not part.roots:
        return None
    if part.remotes & whole.remotes:
        return Evidence(Certainty.BY_GIT, "they have the same remote")
    if part.live:
        is_namesake = not whole.live and _names(part) & _names(whole) and not (part.remotes and whole.remotes)
        was_never_here = is_namesake and not values_of(whole.keys, "git") and not whole.is_only_worktrees
        return Evidence(Certainty.DOUBTFUL, "a folder of its name is gone, or elsewhere") if was_never_here else None
    testimony = ask(whole)
    found = _by_git(part, whole, testimony)
    if found and found.certainty == Certainty.BY_GIT:
        return found
    was_its_remote = bool(part.remotes & whole.former_remotes)
    by_path = _by_path(part, whole, whole.branches | testimony.branches)
    if by_path and (was_its_remote or not (part.remotes and whole.remotes)):
        return by_path
    if by_path and any(map(is_managed, part.roots & whole.roots)):
        # A tool keeps one repository's worktrees in one folder, so the repository was renamed or moved meanwhile.
        return by_path if _owners(part) & _owners(whole) else Evidence(Certainty.DOUBTFUL, by_path.reason)
    if by_path and set(map(last_step, part.remotes)) & set(map(last_step, whole.remotes)):
        return Evidence(Certainty.DOUBTFUL, f"{by_path.reason}, but the remote has another owner")
    return found or (Evidence(Certainty.DOUBTFUL, "it has the other's former remote") if was_its_remote else None)


def _by_git(part: Profile, whole: Profile, testimony: Testimony) -> Evidence | None:
    if part.folders.keys() & {*testimony.worktrees, *whole.clues.worktrees} or whole.roots & set(part.clues.worktrees):
        return Evidence(Certainty.BY_GIT, "git lists it as a worktree")
    in_its_place = [place for place in whole.live if any(_is_within(folder, place.root) for folder in part.folders)]
    is_older = any(0 < (place.birth() or 0) // 1000 < to_micros(part.created_at) for place in in_its_place)
    if is_older and not values_of(part.keys, "born"):
        return Evidence(Certainty.BY_GIT, "its sessions ran in this git folder, under another remote")
    if not (held := testimony.commits.intersection(part.clues.commits)):
        return None
    # What came with a clone may be a template's, unless the folders' names say otherwise.
    is_beside = bool(_suffixes(part, whole)) and not (part.remotes and whole.remotes)
    is_clear = is_beside or any([held - testimony.cloned_commits, in_its_place, _names(part) & _names(whole)])
    return Evidence(Certainty.BY_GIT if is_clear else Certainty.DOUBTFUL, "the repository has the commits made there")


def _by_path(part: Profile, whole: Profile, branches: set[str]) -> Evidence | None:
    if part.roots & whole.roots and not (values_of(part.keys, "born") or values_of(part.keys, "git")):
        return Evidence(Certainty.BY_PATH, "it is a worktree in the repository's folder")
    if part.is_only_worktrees and _names(part) & _names(whole):
        return Evidence(Certainty.BY_PATH, "it is a worktree of a repository of that name")
    own_branches = part.branches - _COMMON_BRANCHES
    for folder, name in filter(None, map(possible_owners, part.roots)):
        if own_branches and not is_home(folder) and folder in whole.roots and (whole.branches or whole.live):
            return Evidence(Certainty.BY_PATH, "it lies in the repository's folder for worktrees")
        if name.lower() in _names(whole):
            return Evidence(Certainty.BY_PATH, "it is a worktree of a repository of that name")
    if suffixes := _suffixes(part, whole):
        if own_branches & branches or any(suffixes & _spellings(branch) for branch in own_branches):
            return Evidence(Certainty.BY_PATH, "its folder is named after the repository and a branch")
        if own_branches:
            return Evidence(Certainty.DOUBTFUL, "its folder lies beside the repository's, and is named after it")
    inside = any(_is_within(root, other) and not is_home(other) for root in part.roots for other in whole.roots)
    if inside and not whole.live and not values_of(part.keys, "git") and part.branches and whole.branches:
        certainty = Certainty.BY_PATH if part.branches & whole.branches else Certainty.DOUBTFUL
        return Evidence(certainty, "its folder lies inside the repository's")
    if own_branches & branches and _names(part) & _names(whole):
        return Evidence(Certainty.DOUBTFUL, "they have a name and a branch in common")
    return None


def _names(profile: Profile) -> set[str]:
    return set(map(last_step, profile.roots))


def _owners(profile: Profile) -> set[str]:
    return {remote.rpartition("/")[0] for remote in profile.remotes}


def _suffixes(part: Profile, whole: Profile) -> set[str]:
    """For `shop-feature` beside `shop`, the word "feature"."""
    return {
        _slug(root[len(other) :])
        for root in part.roots
        for other in whole.roots
        if root.startswith(other) and re.fullmatch(r"[-_.+@][^/]+", root[len(other) :]) and not is_managed(other)
    }


def _spellings(branch: str) -> set[str]:
    """How people name a worktree for a branch: after all of it, or after one of its steps."""
    return {_slug(branch), *map(_slug, branch.split("/"))}


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def _is_within(folder: str, root: str) -> bool:
    return f"{folder}/".startswith(f"{root}/")
