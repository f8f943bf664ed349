"""Finding the checkout that holds a folder. Hooks use this, so it reads git's files and runs nothing."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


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


def checkout_of(folder: Path) -> Checkout | None:
    home = Path(os.path.realpath(os.path.expanduser("~")))
    with suppress(OSError, ValueError):
        for root in (folder, *folder.parents):
            if root == home != folder:
                break  # Dotfiles kept in git do not make the whole home one project.
            own = root / ".git"
            if own.is_file():
                own = root / own.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
            common = own / _text_of(own / "commondir").strip()
            if common.is_dir():
                return Checkout(root, own.resolve(), common.resolve())
    return None


def _text_of(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            return path.read_text(encoding="utf-8", errors="replace")
    return ""
