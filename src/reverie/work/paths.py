"""Paths from a repository's root, given the absolute ones that agents use, perhaps on another machine."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from functools import cache

from reverie.text.lazy_patterns import lazy_pattern

_LONGEST_PATH = 1000
_NESTED_WORKTREE = lazy_pattern(r"^(?:\.claude/worktrees|\.worktrees)/[^/]+/")
_SCRATCH = lazy_pattern(
    r"^(?:/private)?/(?:tmp|var/folders)/[^/]*$|/\.(?:claude|gemini|cursor)/(?:plans|projects|tmp)/"
)


def portable(path: str) -> str:
    return re.sub(r"^[A-Za-z]:/", lambda drive: f"/{drive[0].lower()}", path.replace("\\", "/"))


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~"))


class Roots:
    """Where one session's files lie."""

    def __init__(self, folder: str | None, checkouts: Sequence[str], worktrees: Callable[[], Collection[str]]) -> None:
        """`worktrees` gives the folder names of those that the session added. It is asked only if need be."""
        self._worktrees = cache(worktrees)
        self._folder = portable(folder or "").rstrip("/")
        # The session's own folder stands in for a checkout that was never seen on this machine.
        self._roots = [*sorted(map(portable, checkouts), key=len, reverse=True), self._folder]

    def relative(self, path: str, working_folder: str | None = None) -> str | None:
        """The path from the root, or whole if it lies elsewhere. An agent's plans and scratch files have none."""
        whole = portable(path)
        if not whole.startswith("~"):
            whole = posixpath.normpath(posixpath.join(self._folder, portable(working_folder or ""), whole))
        if len(whole) > _LONGEST_PATH or "\0" in whole:
            return None
        for root in self._roots:
            if root and f"{whole}/".startswith(f"{root}/"):
                return _NESTED_WORKTREE.sub("", f"{whole[len(root) + 1 :]}/").rstrip("/")
        if _SCRATCH.search(whole):
            return None
        inside = (f"{whole}/".partition(f"/{name}/") for name in sorted(self._worktrees()))
        return next((rest.rstrip("/") for _, found, rest in inside if found), whole)


def is_same_file(stored: str, folder: str | None, wanted: str) -> bool:
    """Whether an edit's path, in a session that ran in `folder`, is the one that `wanted` gives from the root."""
    if stored == wanted:
        return True
    folder = portable(folder or "").rstrip("/")
    if not is_absolute(stored):  # The session may have run in a subfolder.
        return len(wanted) > len(stored) and f"/{folder}/{stored}".endswith(f"/{wanted.lstrip('/')}")
    if not stored.endswith(f"/{wanted}"):
        return False
    root = stored.removesuffix(f"/{wanted}")
    # A bare name such as README.md counts only at the top of something that looks like another checkout.
    beside = posixpath.dirname(root) == posixpath.dirname(folder) or f"{folder}/".startswith(f"{root}/")
    return "/" in wanted or beside or posixpath.basename(folder) in "/".join(root.split("/")[-2:])


def shown_path(stored: str) -> str:
    """A path in what seems to be another worktree is shown from there."""
    return re.sub(r"^[/~].*worktrees?/[^/]+/(?=.)", "", stored)
