"""Moving one project's record into another."""

from itertools import count

from sqlalchemy import Connection, delete, exists, literal, select, update

from reverie.index.writing import add_documents, drop_index
from reverie.record.events import stored_documents
from reverie.record.projects import Project, add_keys
from reverie.record.usage import record_usage
from reverie.store import upsert
from reverie.store.schema.export import counted
from reverie.store.schema.record import chunks, events, events_of, project_keys, projects, seen, sessions, usage

_INDEXED_AT_ONCE = 20_000


def merge_record(connection: Connection, source: Project, target: Project) -> int:
    """Move every session of `source` to `target`, and return how many. The caller holds both locks."""
    moving = connection.execute(
        select(sessions.c.id, sessions.c.external_id).where(sessions.c.project_id == source.id)
    ).all()
    taken = set(connection.scalars(select(sessions.c.external_id).where(sessions.c.project_id == target.id)))
    used = taken | {name for _, name in moving}
    for session_id, name in moving:
        if name in taken:  # Both are kept: equal ids need not mean equal content.
            free = next(free for number in count(2) if (free := f"{name}~{number}") not in used)
            connection.execute(update(sessions).where(sessions.c.id == session_id).values(external_id=free))
    known = exists().where(seen.c.project_id == target.id, seen.c.key == events.c.origin)
    connection.execute(update(events).where(events.c.project_id == source.id, known).values(repeated=True))
    spent = connection.execute(delete(usage).where(usage.c.project_id == source.id).returning(usage)).mappings().all()
    record_usage(connection, [{**row, "project_id": target.id} for row in spent])
    _merge_counted(connection, source, target)
    for table in (sessions, events, chunks, seen, project_keys):
        connection.execute(update(table).where(table.c.project_id == source.id).values(project_id=target.id))
    drop_index(connection, source.id)
    index_sessions(connection, target.id, [session_id for session_id, _ in moving])
    return len(moving)


def _merge_counted(connection: Connection, source: Project, target: Project) -> None:
    """What either project's metrics have counted stays counted: a response at its larger output."""
    moving = select(literal(target.id), counted.c.key, counted.c.output_tokens).where(counted.c.project_id == source.id)
    statement = upsert(connection, counted).from_select(counted.c.keys(), moving)
    output = statement.excluded.output_tokens
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["project_id", "key"], set_={"output_tokens": output}, where=output > counted.c.output_tokens
        )
    )
    connection.execute(delete(counted).where(counted.c.project_id == source.id))


def retire_name(connection: Connection, source: Project, target: Project) -> None:
    """Remove the emptied project. Its name leads to the one that took it in."""
    connection.execute(delete(projects).where(projects.c.id == source.id))
    add_keys(connection, target, [f"name:{source.name}"])


def index_sessions(connection: Connection, project_id: int, session_ids: list[int]) -> None:
    """Index sessions that the project's index does not hold."""
    documents = []
    for session_id in sorted(session_ids):
        documents += stored_documents(connection, events_of(project_id, session_id))
        if len(documents) >= _INDEXED_AT_ONCE:
            add_documents(connection, project_id, documents)
            documents = []
    add_documents(connection, project_id, documents)
