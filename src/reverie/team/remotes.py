"""Which project on a server is the same repository as one on a laptop."""

import platform

from sqlalchemy import Connection

from reverie.hashing import key_of
from reverie.projects.identity import keys_of
from reverie.projects.locations import Location, values_of

_MACHINE = "machine-"


def remotes_of(connection: Connection, project_id: int) -> list[str]:
    return sorted(values_of(keys_of(connection, project_id), "remote"))


def identity_of(connection: Connection, project_id: int, name: str) -> str | None:
    """A project's git remote. A repository with none has no clones, so it gets one that no other machine has."""
    if remotes := remotes_of(connection, project_id):
        return remotes[0]
    folders = sorted(key for key in keys_of(connection, project_id) if key.startswith("git:"))
    return f"{_MACHINE}{key_of(platform.node() + folders[0]) % 16**8:08x}/{name}" if folders else None


def location_of_remote(remote: str, name: str) -> Location:
    """A place whose project is called `name`, or `OWNER/name` if that is taken."""
    owner = remote.rpartition("/")[0].rpartition("/")[2]
    return Location((f"remote:{remote}",), f"{owner}/{name.rpartition('/')[2]}", is_repository=True)


def is_clonable(remote: str) -> bool:
    return not remote.startswith(_MACHINE)


def is_named_after(remote: str, name: str) -> bool:
    return remote.rpartition("/")[2].lower() == name.rpartition("/")[2].lower()
