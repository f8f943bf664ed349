"""Recognising a repository from a working folder, by reading git's files rather than running it."""

import os
import re
from pathlib import Path

from msgspec import Struct

from reverie.projects.checkouts import Checkout, checkout_of

_REMOTE_SECTION = re.compile(r'^\s*\[remote "([^"]+)"\][^[]*?^\s*url\s*=\s*(.+?)\s*$', re.MULTILINE)
_WORKTREE_FOLDER = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")


class Location(Struct, frozen=True):
    """What identifies a project, strongest first, and the path that names it."""

    keys: tuple[str, ...]
    root: str
    is_repository: bool = False

    def names(self) -> list[str]:
        """The folder's name, then ever longer ones for when that is taken."""
        steps = [step[:60] for step in self.root.split("/") if step][-3:] or ["root"]
        return ["/".join(steps[-length:]) for length in range(1, len(steps) + 1)]


def location_of(folder: str, remote: str | None = None) -> Location:
    """The location of a folder, which need not exist on this machine. `remote` is what a transcript recorded."""
    path = _portable(os.path.realpath(folder) if os.path.isabs(folder) else folder)
    found = checkout_of(Path(path)) if os.path.isabs(path) else None
    if found is None:
        main = _WORKTREE_FOLDER.sub("", path)
        if main and main != path and main != _portable(os.path.expanduser("~")):
            path = main
        keys = [f"path:{path}"]
        return Location((f"remote:{normal_remote(remote)}", *keys) if remote else tuple(keys), path, bool(remote))
    checkout, common = found.root, found.common_folder
    root = _portable(str(common.parent if common.name.startswith(".") else common.with_suffix("")))
    remote = _remote_of(found) or remote
    keys = [f"git:{_portable(str(common))}", f"root:{_portable(str(checkout))}", f"path:{root}", f"path:{path}"]
    return Location(tuple(dict.fromkeys([f"remote:{normal_remote(remote)}", *keys] if remote else keys)), root, True)


def normal_remote(url: str) -> str:
    """One spelling for a remote's SSH and HTTPS addresses, without credentials."""
    address = re.sub(r"^(?:[\w+]+://)?(?:[^/]*@)?", "", url.strip().strip('"'))
    address = re.sub(r"^([^/:]+):(?:\d+/)?", r"\1/", address)
    return address.rstrip("/").removesuffix(".git").lower()


def _remote_of(checkout: Checkout) -> str | None:
    remotes = dict(_REMOTE_SECTION.findall(checkout.config()))
    url = remotes.get("origin") or next(iter(remotes.values()), None)
    return os.path.normpath(checkout.common_folder.parent / url) if url and url.startswith(".") else url


def _portable(path: str) -> str:
    return path.encode(errors="replace").decode().replace("\\", "/").rstrip("/") or "/"
