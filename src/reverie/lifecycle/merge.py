"""Moving one project into another."""

from datetime import datetime

from sqlalchemy import Connection, delete, select

from reverie.lifecycle.features import table_policies
from reverie.projects.catalog import Project, lock_project
from reverie.projects.identity import add_keys
from reverie.store.policy import ProjectMerge
from reverie.store.schema.record import projects, sessions


def merge_project(connection: Connection, source: Project, target: Project, agent: str, now: datetime) -> int:
    """Move everything, and return how many sessions that was. The source's name then leads to the target."""
    for locked in sorted([source, target]):
        lock_project(connection, locked.id)
    moving = connection.execute(select(*sessions.c["id", "listed"]).filter_by(project_id=source.id)).all()
    merge = ProjectMerge(connection, source.id, target.id, [session.id for session in moving], agent, now)
    for policy in table_policies():
        if policy.merge:
            policy.merge(policy.table, merge)
    connection.execute(delete(projects).where(projects.c.id == source.id))
    add_keys(connection, target.id, [f"name:{source.name}"])
    return sum(session.listed for session in moving)
