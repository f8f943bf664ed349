"""Reading a repository with git, without running anything that the repository names.

A repository's config can name programs for git to run: filters, text converters, a file monitor, a signature checker,
the transport that fetches a missing object. So git is never shown it. It gets a scratch git folder that has copies of
the refs and a config of our own, and borrows the real objects and index.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from reverie.errors import ReverieError
from reverie.projects.checkouts import Checkout, checkout_of
from reverie.text.lazy_patterns import lazy_pattern

# `status` and `diff` are left out: they run git in each submodule, under that submodule's config.
_COMMANDS = {"blame", "cat-file", "diff-tree", "for-each-ref", "grep", "log", "ls-files", "ls-tree"}
_COMMANDS |= {"check-ignore", "merge-base", "rev-list", "rev-parse", "show"}
_COPIED = ("HEAD", "packed-refs", "refs", "reftable", "shallow", "sharedindex.*", "info/exclude")
_FORMATS = lazy_pattern(r"^\s*(objectformat\s*=\s*sha256|refstorage\s*=\s*reftable)\s*$", re.MULTILINE | re.IGNORECASE)
_CONFIG = "[core]\nrepositoryformatversion = 1\nquotepath = false\nautocrlf = input\n[extensions]\n"
SECONDS_FOR_COMMAND = 20.0


class Git:
    """One checkout, as `open_git` gives it. Its refs are those of the moment when it was opened."""

    def __init__(self, program: str, checkout: Checkout, git_folder: Path) -> None:
        self.root = checkout.root
        self._program = program
        self._environment = {
            **{name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ},
            "GIT_DIR": str(git_folder),
            "GIT_WORK_TREE": str(checkout.root),
            "GIT_OBJECT_DIRECTORY": str(checkout.common_folder / "objects"),
            "GIT_INDEX_FILE": str(checkout.git_folder / "index"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "LC_ALL": "C",
        }

    def read(self, command: str, *arguments: str, stdin: str = "", seconds: float = SECONDS_FOR_COMMAND) -> str:
        """What a command prints, run at the checkout's root. Exit code 1 is git's "no match", and is no failure.

        Paths are literal. Put them after `--`, a pattern after `-e`, and a revision after `--end-of-options`.
        """
        if command not in _COMMANDS:
            raise ValueError(f"git {command} is not known to be safe")
        try:
            finished = subprocess.run(
                [self._program, "-C", self.root, "--no-pager", command, *arguments],
                input=stdin.encode(errors="replace"),
                capture_output=True,
                env=self._environment,
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise ReverieError("git_failed", f"git {command} took more than {seconds:g} seconds.") from None
        except (OSError, ValueError) as error:
            raise ReverieError("git_failed", f"git {command} could not be run: {error}") from None
        if finished.returncode not in (0, 1):
            reason = finished.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise ReverieError("git_failed", f"git {command} failed: {reason}")
        return finished.stdout.decode(errors="replace")


@contextmanager
def open_git(folder: str | Path) -> Iterator[Git | None]:
    """The checkout that holds a folder. It is None outside a repository, and on a machine without git."""
    checkout, program = checkout_of(Path(os.path.realpath(folder))), shutil.which("git")
    if checkout is None or program is None:
        yield None
        return
    with TemporaryDirectory(prefix="reverie-git-") as scratch:
        yield Git(program, checkout, _stand_in(checkout, Path(scratch)))


def _stand_in(checkout: Checkout, scratch: Path) -> Path:
    """Fill the scratch folder, and return the git folder within it."""
    _copy_refs(checkout.common_folder, scratch)
    (scratch / "refs").mkdir(exist_ok=True)
    (scratch / "config").write_text(_CONFIG + "\n".join(_FORMATS.findall(checkout.config())), encoding="utf-8")
    if checkout.git_folder == checkout.common_folder:
        return scratch
    worktree = scratch / "worktrees" / "checkout"
    worktree.mkdir(parents=True)
    _copy_refs(checkout.git_folder, worktree)
    (worktree / "commondir").write_text("../..\n", encoding="utf-8")
    return worktree


def _copy_refs(git_folder: Path, scratch: Path) -> None:
    for path in (path for pattern in _COPIED for path in git_folder.glob(pattern)):
        copy = scratch / path.relative_to(git_folder)
        with suppress(OSError):  # A ref may be packed or deleted meanwhile.
            copy.parent.mkdir(exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, copy, symlinks=True)
            elif path.is_file():
                shutil.copyfile(path, copy)
