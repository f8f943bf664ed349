"""Which server a laptop has joined, with what token, and which projects its owner chose to send."""

import os
import tempfile
from pathlib import Path

import msgspec
from msgspec import Struct

from reverie.errors import ReverieError
from reverie.home import TEAM_FILE, private_folder, remove_files


class Membership(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    token: str
    projects: tuple[str, ...] = ()
    all_projects: bool = False

    def __repr__(self) -> str:
        return f"Membership({self.url!r})"  # The token must never reach a log.


def read_membership(home: Path) -> Membership | None:
    """Read for every call, so that a process that is already running stops sending as soon as its owner leaves."""
    try:
        return msgspec.json.decode((home / TEAM_FILE).read_bytes(), type=Membership)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, msgspec.DecodeError) as error:
        raise ReverieError("invalid_config", f"{home / TEAM_FILE} cannot be read. Delete it and join again.") from error


def write_membership(home: Path, membership: Membership) -> None:
    descriptor, draft = tempfile.mkstemp(dir=private_folder(home), prefix=".team-")  # Only its owner can read it.
    try:
        with open(descriptor, "wb") as file:
            file.write(msgspec.json.format(msgspec.json.encode(membership)))
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, home / TEAM_FILE)
    finally:
        remove_files([draft])  # It holds the token.


def end_membership(home: Path) -> None:
    (home / TEAM_FILE).unlink(missing_ok=True)
