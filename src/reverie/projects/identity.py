"""Which project a location belongs to, though its remote or its path may have changed."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from sqlalchemy import Connection, bindparam, delete, select

from reverie.moments import to_micros
from reverie.projects.checkouts import Checkout, checkout_of
from reverie.projects.locations import Location, last_step, location_of, values_of
from reverie.store import among, put_rows
from reverie.store.schema.projects import project_clues
from reverie.store.schema.record import project_keys, projects

_OWNERS = select(project_keys.c.key, project_keys.c.project_id)
_BY_KEYS = _OWNERS.where(among(project_keys.c.key, bindparam("keys")))
_MARKS = _OWNERS.where(project_keys.c.key.startswith("born:") | project_keys.c.key.startswith("made:"))
# The projects whose keys have changed since they were last compared with the others.
UNCOMPARED = select(project_keys.c.project_id).distinct().except_(select(project_clues.c.project_id))


def project_at(connection: Connection, where: Location) -> int | None:
    if not where.key("git"):
        return _project_of_folder(connection, where)
    known, remote = owners_of(connection, where.keys), where.key("remote")
    own = known.get(where.key("born")) or _moved_from(connection, where) or _at_same_path(connection, where, known)
    if not remote or known.get(remote) == own:
        return own
    if own and not _has_left(keys_of(connection, own), where):
        return own
    by_remote = known.get(remote)
    return None if by_remote is None or _has_given_up(keys_of(connection, by_remote), remote) else by_remote


def tie(connection: Connection, project_id: int, where: Location) -> None:
    """Make the location lead to the project from now on."""
    known, remote = owners_of(connection, where.keys), where.key("remote")
    new = [key for key in where.keys if known.get(key) != project_id]
    if remote in new and remote in known and not _has_given_up(keys_of(connection, known[remote]), remote):
        new.remove(remote)  # Two projects have come to share a remote, and `maintain` joins them.
    if not new:
        return
    keys = keys_of(connection, project_id)
    add_keys(connection, project_id, new)
    outdated = []
    if where.key("made") in new:
        outdated += [key for key in keys if key.startswith("made:") and key.partition("@")[2] == where.value("git")]
    if remote in new and where.key("git"):
        in_use = {place.value("remote") for place in live_locations([*keys, *new])}
        former = values_of(keys, "remote") - in_use
        add_keys(connection, project_id, [f"former:{address}" for address in former])
        outdated += [f"remote:{address}" for address in former]
    connection.execute(delete(project_keys).where(among(project_keys.c.key, outdated)))
    if new != [where.key("made")]:
        connection.execute(delete(project_clues).filter_by(project_id=project_id))


def live_locations(keys: Collection[str]) -> list[Location]:
    """A location for each of a project's git folders that is still where it was seen."""
    found: dict[str, Location] = {}
    for root in sorted({*values_of(keys, "root"), *map(os.path.dirname, values_of(keys, "git"))}):
        place = location_of(root) if os.path.exists(f"{root}/.git") else None
        if place and place.key("git") in keys and (place.key("born") in keys or not _was_marked(keys, place)):
            found.setdefault(place.key("git"), place)
    return list(found.values())


def owners_of(connection: Connection, keys: Iterable[str]) -> dict[str, int]:
    return dict(connection.execute(_BY_KEYS, {"keys": keys}).all())


def keys_of(connection: Connection, project_id: int) -> set[str]:
    return set(connection.scalars(select(project_keys.c.key).filter_by(project_id=project_id)))


def add_keys(connection: Connection, project_id: int, keys: Iterable[str]) -> None:
    put_rows(connection, project_keys, [{"key": key, "project_id": project_id} for key in sorted(keys)])


def _project_of_folder(connection: Connection, where: Location) -> int | None:
    """For a folder that is gone or is no repository. A deleted subfolder belongs to the repository seen around it."""
    folder, remote = PurePosixPath(where.value("path") or where.root), where.key("remote")
    around = [] if where.is_repository else [f"root:{above}" for above in (folder, *folder.parents)]
    keys = [*where.keys[:1], *around[:1], *where.keys[1:], *around[1:]]
    known = owners_of(connection, keys)
    found = next((known[key] for key in keys if key in known), None)
    if found and remote and remote not in known and _has_other_remote(keys_of(connection, found), where):
        return None  # Another repository once stood at this path.
    return found


def _moved_from(connection: Connection, where: Location) -> int | None:
    """The project of a git folder that was moved or restored to here. A copy beside its original is a new one."""
    checkout, birth = checkout_of(Path(where.value("root"))), where.value("born").partition("@")[0]
    if checkout is None or not (birth or where.key("made")):
        return None
    marks: dict[tuple[int, str], dict[str, set[str]]] = {}
    for key, project_id in connection.execute(_MARKS):
        kind, _, value = key.partition(":")
        mark, _, git_folder = value.partition("@")
        marks.setdefault((project_id, git_folder), {"born": set(), "made": set()})[kind].add(mark)
    own_commits = set(checkout.own_commits())
    for (project_id, git_folder), its in sorted(marks.items()):
        is_alike = its["made"] & own_commits if its["made"] else birth in its["born"]
        if is_alike and (git_folder == where.value("git") or not _is_copy(checkout, keys_of(connection, project_id))):
            return project_id
    return None


def _is_copy(checkout: Checkout, keys: Collection[str]) -> bool:
    others = filter(None, (checkout_of(Path(place.value("root"))) for place in live_locations(keys)))
    birth, commits = checkout.birth(), set(checkout.own_commits())
    return any((birth and other.birth() == birth) or commits.intersection(other.own_commits()) for other in others)


def _at_same_path(connection: Connection, where: Location, known: dict[str, int]) -> int | None:
    """For a project that has no marks of this git folder: the first release kept none, nor has a plain folder any."""
    paths = [key for key in where.keys if key in known and key.startswith(("git:", "root:", "path:"))]
    if not paths:
        return None
    project_id = known[paths[0]]
    if paths[0] == where.key("git") and not where.key("born") and known.get(where.key("remote")) == project_id:
        return project_id
    keys = keys_of(connection, project_id)
    if _was_marked(keys, where) or (values_of(keys, "git") and where.key("git") not in keys):
        return None
    if not _has_other_remote(keys, where):
        return project_id
    created_at = connection.execute(select(projects.c.created_at).filter_by(id=project_id)).scalar_one()
    birth = where.birth()
    return project_id if birth and birth // 1000 < to_micros(created_at) else None


def _was_marked(keys: Iterable[str], where: Location) -> bool:
    return bool(where.key("born")) and any(
        mark.partition("@")[2] == where.value("git") for mark in values_of(keys, "born")
    )


def _has_other_remote(keys: Collection[str], where: Location) -> bool:
    remotes = values_of(keys, "remote")
    return bool(where.key("remote") and remotes) and where.value("remote") not in remotes | values_of(keys, "former")


def _has_left(keys: Collection[str], where: Location) -> bool:
    """Whether a clone has taken a remote of another name than an older clone has, as the second of a template does."""
    return any(
        other.key("remote")
        and last_step(other.value("remote")) != last_step(where.value("remote"))
        and (other.birth() or 0) < (where.birth() or 0)
        for other in live_locations(keys)
    )


def _has_given_up(keys: Collection[str], remote: str) -> bool:
    """Whether the project's clones have changed from this remote to another since they were last seen."""
    in_use = {place.key("remote") for place in live_locations(keys)}
    return remote not in in_use and any(key not in keys for key in in_use)
