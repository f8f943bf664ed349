"""Recognising a repository from a working folder, by reading git's files rather than running it.

A location's keys are `remote:ADDRESS`, `born:MARK@GIT-FOLDER`, `made:COMMIT@GIT-FOLDER`, `git:GIT-FOLDER`,
`root:CHECKOUT` and `path:FOLDER`. A project may also have `former:ADDRESS` and `name:FORMER-NAME`.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from reverie.projects.checkouts import Checkout, checkout_of
from reverie.projects.worktrees import repository_folder
from reverie.text.lazy_patterns import lazy_pattern

_REMOTE_SECTION = lazy_pattern(r'^\s*\[remote "([^"]+)"\][^[]*?^\s*url\s*=\s*(.+?)\s*$', re.MULTILINE)
_MAY_HAVE_PASSWORD = lazy_pattern(r"(?:git\+)?(?:https?|ftps?)://[^/:]*:", re.IGNORECASE)
_HOST = lazy_pattern(r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d*)?/")
_LIKELIER_HOST_LATER = lazy_pattern(r"(?!localhost\b)[\w-]+(?::\d*)?/.*@[\w-]+(?:\.[\w-]+)+(?::\d+)?/")
# In `https://bob.smith:12/x@host/shop`, `bob.smith:12` could be a host and its port. In doubt, it is a login.
_LOGIN_LIKE_A_PORT = lazy_pattern(
    r"""
    (?:git\+)?(?:https?|ftps?)://
    (?!(?:[^/:]*@)?(?:localhost|\d+(?:\.\d+){3}):)  # These hosts are nobody's name.
    [^/:\[]*:\d*/.*
    (?: (?<!/)@(?=(?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?/.)  # `/@team/` and a final `@v2` are parts of a path,
      | @(?=(?:[\w-]+\.)+(?!git\b)[a-z]{2,}(?::\d+)?(?:/|$))  # unless what follows the `@` is a domain.
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_TEMPLATE = lazy_pattern(r"(?<![a-z])(?:template|starter|boilerplate|skeleton|scaffold)(?![a-z])", re.IGNORECASE)


class Location(Struct, frozen=True):
    """What identifies a project, strongest first, and the path that names it."""

    keys: tuple[str, ...]
    root: str
    is_repository: bool = False

    def names(self) -> list[str]:
        """The folder's name, then ever longer ones for when that is taken."""
        steps = [step[:60] for step in self.root.split("/") if step][-3:] or ["root"]
        return ["/".join(steps[-length:]) for length in range(1, len(steps) + 1)]

    def key(self, kind: str) -> str:
        """Its first key of a kind, or an empty string."""
        return next((key for key in self.keys if key.startswith(f"{kind}:")), "")

    def value(self, kind: str) -> str:
        return self.key(kind).partition(":")[2]

    def birth(self) -> int | None:
        """When its git folder was made, in nanoseconds since 1970."""
        return int(mark) if (mark := self.value("born").partition("@")[0]).isdigit() else None


def values_of(keys: Iterable[str], kind: str) -> set[str]:
    return {key.partition(":")[2] for key in keys if key.startswith(f"{kind}:")}


def location_of(folder: str, remote: str | None = None) -> Location:
    """The location of a folder, which need not exist on this machine. `remote` is what a transcript recorded."""
    path = portable(os.path.realpath(folder) if os.path.isabs(folder) else folder)
    checkout = checkout_of(Path(path)) if os.path.isabs(path) else None
    if checkout is None:
        root = repository_folder(path)
        keys = [*_remote_keys(remote, root), f"path:{path}", f"path:{root}"]
        return Location(tuple(dict.fromkeys(keys)), root, bool(remote))
    common = checkout.common_folder
    root = portable(str(common.parent if common.name.startswith(".") else common.with_suffix("")))
    git_folder = portable(str(common))
    marks = {"born": checkout.birth(), "made": checkout.latest_own_commit()}
    keys = [
        *_remote_keys(_remote_of(checkout) or remote, root),
        *(f"{kind}:{mark}@{git_folder}" for kind, mark in marks.items() if mark),
        f"git:{git_folder}",
        f"root:{portable(str(checkout.root))}",
        f"path:{root}",
        f"path:{path}",
    ]
    return Location(tuple(dict.fromkeys(keys)), root, True)


def normal_remote(url: str) -> str:
    """One spelling for a remote's SSH and HTTPS addresses, without credentials."""
    url = url.strip().strip('"')
    if login := _LOGIN_LIKE_A_PORT.match(url):
        address = url[login.end() :]
    else:
        address = re.sub(r"^(?:[\w+]+://)?(?:[^/]*@)?", "", url)
    while _MAY_HAVE_PASSWORD.match(url) and _starts_within_login(address):
        address = re.sub(r"^[^@]*@(?:[^/]*@)?", "", address)
    address = re.sub(r"^([^/:]+):(?:\d+/)?", r"\1/", address)
    return address.rstrip("/").removesuffix(".git").lower()


def is_template_of(remote: str, folder: str) -> bool:
    """A template that was cloned under another name is where a new repository began, and does not identify it."""
    return bool(_TEMPLATE.search(last_step(remote))) and not _TEMPLATE.search(last_step(folder))


def last_step(path: str) -> str:
    return path.rpartition("/")[2].lower()


def portable(path: str) -> str:
    return path.encode(errors="replace").decode().replace("\\", "/").rstrip("/") or "/"


def _starts_within_login(address: str) -> bool:
    """A password may hold a `/`, and a path an `@`. Only the look of a host tells which side of the `@` has it."""
    return "@" in address and (not _HOST.match(address) or bool(_LIKELIER_HOST_LATER.match(address)))


def _remote_keys(url: str | None, root: str) -> list[str]:
    return [f"remote:{normal_remote(url)}"] if url and not is_template_of(normal_remote(url), root) else []


def _remote_of(checkout: Checkout) -> str | None:
    remotes = dict(_REMOTE_SECTION.findall(checkout.config()))
    # People keep the template that they began from under these names.
    own = (url for name, url in remotes.items() if name not in ("upstream", "template"))
    url = remotes.get("origin") or next(own, None)
    return os.path.normpath(checkout.common_folder.parent / url) if url and url.startswith(".") else url
