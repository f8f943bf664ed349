"""Finding, creating, locking and renaming projects."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain, count
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from reverie.errors import ReverieError
from reverie.privacy.secrets import mask_text
from reverie.projects.identity import add_keys, project_at, tie
from reverie.projects.locations import Location
from reverie.store import take_lock
from reverie.store.schema.record import project_keys, projects

DEFAULT = "default"
PERSONAL = "personal"
LONGEST_NAME = 200


class Project(NamedTuple):
    id: int
    name: str


_PROJECTS = select(projects.c.id, projects.c.name)
_BY_NAME = _PROJECTS.where(projects.c.name == bindparam("name"))
_BY_ID = _PROJECTS.where(projects.c.id == bindparam("id"))
_LOCK = select(projects.c.id).where(projects.c.id == bindparam("id")).with_for_update()
_BY_KEY = _PROJECTS.join(project_keys, projects.c.id == project_keys.c.project_id).where(
    project_keys.c.key == bindparam("key")
)


def all_projects(connection: Connection) -> list[Project]:
    return [Project(*row) for row in connection.execute(_PROJECTS.order_by(projects.c.id))]


def find_project(connection: Connection, where: str | Location) -> Project | None:
    """The project of this name, or former name, or location."""
    if isinstance(where, str):
        row = connection.execute(_BY_NAME, {"name": where}).first()
        row = row or connection.execute(_BY_KEY, {"key": f"name:{where}"}).first()
    else:
        project_id = project_at(connection, where)
        row = connection.execute(_BY_ID, {"id": project_id}).first() if project_id else None
    return Project(*row) if row else None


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
        tie(connection, project.id, where)
    return project


def lock_project(connection: Connection, project_id: int) -> None:
    """Become the project's only writer until the transaction ends. Lock several in the order of their ids."""
    if connection.scalar(_LOCK, {"id": project_id}) is None:
        raise ReverieError("store_busy", "The project was merged or erased meanwhile. Try again.")


def change_name(connection: Connection, project: Project, name: str) -> Project:
    """The old name keeps leading here, so that files and programs that use it go on working."""
    take_lock(connection, "project names")
    if find_project(connection, checked_name(name)) not in (None, project):
        raise ReverieError("conflict", f"There is already a project named {name!r}. To join the two, merge them.")
    connection.execute(update(projects).where(projects.c.id == project.id).values(name=name))
    add_keys(connection, project.id, [f"name:{project.name}"])
    connection.execute(delete(project_keys).where(project_keys.c.key == f"name:{name}"))
    return Project(project.id, name)


def free_name(connection: Connection, location: Location, taken: Iterable[str] = ()) -> str:
    # A folder that happens to be called `personal` must not join every other project's recall.
    reserved = {DEFAULT, PERSONAL, *taken}
    names = chain(location.names(), (f"{location.names()[-1]}-{number}" for number in count(2)))
    return next(name for name in names if name not in reserved and find_project(connection, name) is None)


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > LONGEST_NAME or mask_text(name) != name:
        raise ReverieError("invalid_argument", f"A project's name needs 1 to {LONGEST_NAME} characters and no secret.")
    return name
