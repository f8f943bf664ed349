"""Finding the checkout that holds a folder. Hooks use this, so it reads git's files and runs nothing."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from reverie.text.lazy_patterns import lazy_pattern

_REFLOG_TAIL = 1 << 13
_LONGEST_REFLOG = 1 << 20
_OWN_COMMIT = lazy_pattern(r"^\w+ ([0-9a-f]{16})[^\t\n]*\tcommit", re.MULTILINE)
_CLONED = lazy_pattern(r"0+ ([0-9a-f]+) [^\t\n]*\tclone")
_MOVE = lazy_pattern(r"> (\d+) [-+]\d{4}(?:\tcheckout: moving from (\S+) to )?")
_COMMIT = lazy_pattern(r"[0-9a-f]{40}|[0-9a-f]{64}")

TRUNKS = ("main", "master", "trunk", "develop")


class Checkout(NamedTuple):
    root: Path
    git_folder: Path  # This has the checkout's own HEAD and index.
    common_folder: Path  # All of a repository's worktrees share this one.

    def config(self) -> str:
        return _text_of(self.common_folder / "config")

    def branch(self) -> str | None:
        head = _text_of(self.git_folder / "HEAD").strip()
        branch = head.removeprefix("ref: refs/heads/")
        return None if branch in (head, ".invalid") else branch  # A reftable repository's HEAD file says `.invalid`.

    def branch_at(self, seconds: float) -> str | None:
        """The branch that was checked out at that time, if HEAD's log reaches back so far."""
        lines = _text_of(self.git_folder / "logs/HEAD", last=_LONGEST_REFLOG).splitlines()
        moves = [(int(found[1]), found[2]) for line in lines if (found := _MOVE.search(line))]
        if not moves or moves[0][0] > seconds:
            return None
        left = next((branch for at, branch in moves if branch and at > seconds), None)
        if left is None:
            return self.branch()
        return None if _COMMIT.fullmatch(left) else left

    def birth(self) -> int | None:
        """When the git folder was made, in nanoseconds. Git writes `description` once, and moving keeps its time."""
        with suppress(OSError):
            written = (self.common_folder / "description").stat().st_mtime_ns
            return written if written % 10**9 else None  # Whole seconds do not tell two clones apart.
        return None

    def own_commits(self) -> list[str]:
        """The start of the hash of each commit that was made in this git folder, as far as its log still tells."""
        return _OWN_COMMIT.findall(_text_of(self.common_folder / "logs/HEAD"))

    def latest_own_commit(self) -> str | None:
        recent = _OWN_COMMIT.findall(_text_of(self.common_folder / "logs/HEAD", last=_REFLOG_TAIL))
        return recent[-1] if recent else None

    def cloned_commit(self) -> str | None:
        cloned = _CLONED.match(_text_of(self.common_folder / "logs/HEAD"))
        return cloned[1] if cloned else None

    def worktrees(self) -> list[str]:
        """Git remembers a worktree that was deleted until it is pruned."""
        return [os.path.dirname(_text_of(link).strip()) for link in self.common_folder.glob("worktrees/*/gitdir")]


def checkout_of(folder: Path) -> Checkout | None:
    home = Path(os.path.realpath(os.path.expanduser("~")))
    with suppress(OSError, ValueError):
        for root in (folder, *folder.parents):
            if root == home and folder != home:
                break  # Dotfiles kept in git do not make the whole home one project.
            own = root / ".git"
            if own.is_file():
                own = root / own.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
            common = own / _text_of(own / "commondir").strip()
            if common.is_dir() and os.listdir(own):  # Codex's sandbox leaves an empty `.git` in folders such as /tmp.
                return Checkout(root, own.resolve(), common.resolve())
    return None


def _text_of(path: Path, last: int | None = None) -> str:
    """The file's text, or that of its last bytes."""
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            with path.open("rb") as file:
                file.seek(max(path.stat().st_size - last, 0) if last else 0)
                return file.read().decode(errors="replace")
    return ""
