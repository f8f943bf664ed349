"""Which project of this store each of an archive's is."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, func, select

from reverie.knowledge.anchors import NOTES_SOURCE
from reverie.projects.catalog import DEFAULT, PERSONAL, Project, ensure_project, find_project, free_name
from reverie.projects.identity import add_keys, keys_of, owners_of
from reverie.projects.locations import Location, values_of
from reverie.sessions.skeletons import RETIRED
from reverie.sources.formats.messages import Messages
from reverie.store import among
from reverie.store.schema.record import projects, sessions

# An agent's session has an id of its own. An application may call a session `s1` in every project.
_OF_AGENTS = sessions.c.source.not_in([Messages.name, NOTES_SOURCE]) & (
    sessions.c.listed | (sessions.c.content == RETIRED)
)


def counterpart_of(here: Connection, there: Connection, theirs: Project) -> Project | None:
    """Find the project by a remote, else by the sessions that they share, else by name unless their remotes differ."""
    if theirs.name in (DEFAULT, PERSONAL):
        return find_project(here, theirs.name)
    keys = keys_of(there, theirs.id)
    remotes = values_of(keys, "remote")
    for kind in ("remote", "former"):
        owners = owners_of(here, [f"{kind}:{remote}" for remote in sorted(remotes)])
        if owners and (kind == "remote" or _sharing_sessions(here, there, theirs)):
            return _project(here, min(owners.values()))
    if project_id := _sharing_sessions(here, there, theirs):
        return _project(here, project_id)
    for name in (theirs.name, *sorted(values_of(keys, "name"))):
        if (named := find_project(here, name)) and named.name not in (DEFAULT, PERSONAL):
            our_remotes = values_of(keys_of(here, named.id), "remote")
            if not (remotes and our_remotes) or our_remotes & values_of(keys, "former"):
                return named
    return None


def ensure_counterpart(here: Connection, there: Connection, theirs: Project, now: datetime) -> Project:
    """The counterpart takes the remotes and paths of the archive's project, so that the same transcripts go to it."""
    project, keys = counterpart_of(here, there, theirs), keys_of(there, theirs.id)
    if project is None:
        owner = min(values_of(keys, "remote"), default="").rpartition("/")[0].rpartition("/")[2]
        is_taken = find_project(here, theirs.name) is not None
        name = free_name(here, Location((), f"{owner}/{theirs.name}")) if is_taken else theirs.name
        project = ensure_project(here, name, now)
    wanted = {key for key in keys if key.startswith("path:")}
    if not values_of(keys_of(here, project.id), "remote"):
        wanted |= {key for key in keys if key.startswith("remote:")}
    if project.name not in (DEFAULT, PERSONAL):
        add_keys(here, project.id, wanted - owners_of(here, wanted).keys())
    return project


def homes_of(here: Connection, there: Connection, theirs: Project, ours: Project) -> dict[str, Project]:
    """The agents' sessions that this store has in another project. They stay there, so that each comes once."""
    names = _agent_sessions(there, theirs)
    held = select(sessions.c.external_id, projects.c.id, projects.c.name).join(
        projects, projects.c.id == sessions.c.project_id
    )
    rows = here.execute(held.where(among(sessions.c.external_id, names), _OF_AGENTS)).all()
    at_home = {row.external_id for row in rows if row.id == ours.id}
    return {row.external_id: Project(row.id, row.name) for row in rows if row.external_id not in at_home}


def _agent_sessions(connection: Connection, project: Project) -> Sequence[str]:
    return connection.scalars(select(sessions.c.external_id).filter_by(project_id=project.id).where(_OF_AGENTS)).all()


def _sharing_sessions(here: Connection, there: Connection, theirs: Project) -> int | None:
    names = _agent_sessions(there, theirs)
    private = select(projects.c.id).where(projects.c.name.in_([DEFAULT, PERSONAL]))
    holders = select(sessions.c.project_id).where(among(sessions.c.external_id, names), _OF_AGENTS)
    holders = holders.where(sessions.c.project_id.not_in(private)).group_by(sessions.c.project_id)
    most: int | None = here.scalar(holders.order_by(func.count().desc(), sessions.c.project_id).limit(1))
    return most


def _project(connection: Connection, project_id: int) -> Project:
    return Project(project_id, connection.execute(select(projects.c.name).filter_by(id=project_id)).scalar_one())
