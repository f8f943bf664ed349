"""What the path of a folder that is gone says about its repository."""

import os
import re

from reverie.text.lazy_patterns import lazy_pattern

_HOME = lazy_pattern(r"(?:[A-Za-z]:)?(?:/(?:Users|home)/[^/]+|/root|)", re.IGNORECASE)
# Tools keep these worktrees away from the repository. The path has only its name, with which the match ends.
_MANAGED = lazy_pattern(
    r".*?/(?:\.codex/worktrees/[^/]+|conductor/workspaces|\.(?:warp|cursor|superset)/worktrees|\.claude-worktrees"
    r"|opencode/worktree)/[^/]+"
)
# These worktrees lie in the repository's folder or beside it. The group is that folder.
_ADJOINING = lazy_pattern(r"(.*?)(?:/\.[\w-]+/worktrees|/?[._-]{1,3}worktrees|/\.(?:conductor|trees|wt))/[^/]+")
_BESIDE_OR_MANAGED = lazy_pattern(r"(.*?)/worktrees/[^/]+")


def repository_folder(path: str) -> str:
    """The folder that all of a repository's worktrees have in common, or else the path itself."""
    if managed := _MANAGED.match(path):
        return managed[0]
    if adjoining := _ADJOINING.match(path):
        return adjoining[0] if is_home(adjoining[1]) else adjoining[1]
    return path


def is_managed(folder: str) -> bool:
    """Whether a result of `repository_folder` is a place for worktrees, named after a repository elsewhere."""
    return bool(_MANAGED.fullmatch(folder) or _ADJOINING.fullmatch(folder))


def possible_owners(folder: str) -> tuple[str, str] | None:
    """`A/worktrees/B` is a worktree of the folder A or of a repository named B. Returns (A, B)."""
    found = _BESIDE_OR_MANAGED.match(folder)
    return (found[1], found[0].rpartition("/")[2]) if found else None


def is_home(folder: str) -> bool:
    return bool(_HOME.fullmatch(folder)) or folder == os.path.realpath(os.path.expanduser("~")).replace("\\", "/")
