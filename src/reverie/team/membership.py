"""Which server a laptop has joined, with what token, and which projects its owner chose to send."""

from pathlib import Path

import msgspec
from msgspec import Struct

from reverie.errors import ReverieError
from reverie.files import replace_file
from reverie.home import TEAM_FILE, private_folder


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
    written = msgspec.json.format(msgspec.json.encode(membership))
    replace_file(Path(private_folder(home), TEAM_FILE), written, keep_mode=False)


def end_membership(home: Path) -> None:
    (home / TEAM_FILE).unlink(missing_ok=True)
