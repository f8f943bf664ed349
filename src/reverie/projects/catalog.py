"""Finding, creating, locking and renaming projects."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain, count
from pathlib import PurePosixPath
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from reverie.errors import ReverieError
from reverie.privacy.secrets import mask_text
from reverie.projects.locations import Location
from reverie.store import among, take_lock, upsert
from reverie.store.schema.record import project_keys, projects

DEFAULT = "default"
PERSONAL = "personal"
LONGEST_NAME = 200


class Project(NamedTuple):
    id: int
    name: str


_PROJECTS = select(projects.c.id, projects.c.name)
_BY_NAME = _PROJECTS.where(projects.c.name == bindparam("name"))
_BY_KEYS = (
    select(project_keys.c.key, projects.c.id, projects.c.name)
    .join(projects, projects.c.id == project_keys.c.project_id)
    .where(among(project_keys.c.key, bindparam("keys")))
)


def all_projects(connection: Connection) -> list[Project]:
    return [Project(*row) for row in connection.execute(_PROJECTS.order_by(projects.c.id))]


def find_project(connection: Connection, where: str | Location) -> Project | None:
    """The project of this name, or former name, or location."""
    if isinstance(where, str):
        row = connection.execute(_BY_NAME, {"name": where}).first()
        return Project(*row) if row else _keyed(connection, [f"name:{where}"]).get(f"name:{where}")
    # A deleted subfolder belongs to the repository that was seen around it.
    around = [] if where.is_repository else [PurePosixPath(where.root), *PurePosixPath(where.root).parents]
    keys = [*where.keys, *(f"root:{folder}" for folder in around)]
    known = _keyed(connection, keys)
    key = next((key for key in keys if key in known), None)
    if key is None:
        return None
    if key != keys[0] and keys[0].startswith("remote:") and _has_remote(connection, known[key]):
        return None  # Another repository once stood at this path.
    return known[key]


def ensure_project(connection: Connection, where: str | Location, now: datetime) -> Project:
    """Find or create a project. Call it before locking any, so that writers take their locks in one order."""
    project = find_project(connection, where)
    if project is None:
        take_lock(connection, "project names")
        project = find_project(connection, where)
    if project is None:
        name = checked_name(where) if isinstance(where, str) else free_name(connection, where)
        created = insert(projects).values(name=name, created_at=now).returning(projects.c.id)
        project = Project(connection.execute(created).scalar_one(), name)
    if isinstance(where, Location):
        known = _keyed(connection, where.keys)
        add_keys(connection, project, [key for key in where.keys if known.get(key) != project])
    return project


def lock_project(connection: Connection, project_id: int) -> None:
    """Become the project's only writer until the transaction ends. Lock several in the order of their ids."""
    if connection.scalar(select(projects.c.id).where(projects.c.id == project_id).with_for_update()) is None:
        raise ReverieError("store_busy", "The project was merged or erased meanwhile. Try again.")


def change_name(connection: Connection, project: Project, name: str) -> Project:
    """The old name keeps leading here, so that files and programs that use it go on working."""
    take_lock(connection, "project names")
    if find_project(connection, checked_name(name)) not in (None, project):
        raise ReverieError("conflict", f"There is already a project named {name!r}. To join the two, merge them.")
    connection.execute(update(projects).where(projects.c.id == project.id).values(name=name))
    add_keys(connection, project, [f"name:{project.name}"])
    connection.execute(delete(project_keys).where(project_keys.c.key == f"name:{name}"))
    return Project(project.id, name)


def add_keys(connection: Connection, project: Project, keys: list[str]) -> None:
    if keys:
        statement = upsert(connection, project_keys)
        connection.execute(
            statement.on_conflict_do_update(index_elements=["key"], set_={"project_id": project.id}),
            [{"key": key, "project_id": project.id} for key in sorted(keys)],
        )


def free_name(connection: Connection, location: Location, taken: Iterable[str] = ()) -> str:
    # A folder that happens to be called `personal` must not join every other project's recall.
    reserved = {DEFAULT, PERSONAL, *taken}
    names = chain(location.names(), (f"{location.names()[-1]}-{number}" for number in count(2)))
    return next(name for name in names if name not in reserved and find_project(connection, name) is None)


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > LONGEST_NAME or mask_text(name) != name:
        raise ReverieError("invalid_argument", f"A project's name needs 1 to {LONGEST_NAME} characters and no secret.")
    return name


def _keyed(connection: Connection, keys: Iterable[str]) -> dict[str, Project]:
    return {key: Project(*project) for key, *project in connection.execute(_BY_KEYS, {"keys": keys})}


def _has_remote(connection: Connection, project: Project) -> bool:
    remotes = select(project_keys.c.key).where(
        project_keys.c.project_id == project.id, project_keys.c.key.startswith("remote:")
    )
    return connection.execute(remotes).first() is not None
