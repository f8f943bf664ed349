"""Which repository a folder that is gone belonged to, as far as exclusions need to know before anything is written."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from sqlalchemy import Connection, select

from reverie.hashing import key_of
from reverie.projects.git_reports import origins_in, pushed_to, worktrees_in
from reverie.projects.locations import Location
from reverie.sources.files import READ_ERRORS, InputFile
from reverie.store import among, put_rows
from reverie.store.schema.projects import excluded_folders
from reverie.text.lazy_patterns import lazy_pattern

_MAY_NAME_A_REPOSITORY = lazy_pattern(rb"To [\w/]|origin|worktree")
_STRING_BREAK = lazy_pattern(r'\\+n|\\*"')


def exclusion_row(location: Location) -> dict[str, Any]:
    """The row of `excluded_folders` for a checkout that exists."""
    return {"folder": key_of(location.value("root")), "root": location.root, "remote": location.value("remote") or None}


def save_exclusions(connection: Connection, rows: Iterable[dict[str, Any]]) -> None:
    put_rows(connection, excluded_folders, sorted(rows, key=lambda row: row["folder"]))


def excluded_before(connection: Connection, location: Location, remotes: Iterable[str]) -> list[str | None]:
    """The repositories whose history was kept out, in this folder or under these remotes. None is an erased one."""
    folder = PurePosixPath(location.value("path"))
    around = among(excluded_folders.c.folder, [key_of(str(above)) for above in (folder, *folder.parents)])
    return list(
        connection.scalars(select(excluded_folders.c.root).where(around | among(excluded_folders.c.remote, remotes)))
    )


def named_in(file: InputFile) -> tuple[set[str], set[str]]:
    """The remotes and the other checkouts that git names in a transcript."""
    remotes, checkouts = set[str](), set[str]()
    if file.members or not file.head.lstrip().startswith(b"{"):
        return remotes, checkouts
    with suppress(*READ_ERRORS), file.open() as stream:
        for line in filter(_MAY_NAME_A_REPOSITORY.search, stream):
            output = _STRING_BREAK.sub("\n", line.decode(errors="replace")).replace("\\t", "\t")
            remotes |= pushed_to(output) | origins_in(output)
            checkouts |= worktrees_in(output)
    return remotes, checkouts
