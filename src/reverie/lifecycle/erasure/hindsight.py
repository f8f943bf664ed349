"""Taking out of stored lines what later lines showed to be secret or private.

An import does this before it returns. The rows stay `pending` until then, so `maintain` finishes an interrupted one.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, Table, bindparam, or_, select, union, update

from reverie.hashing import key_of
from reverie.moments import from_micros
from reverie.privacy.redactions import Secrets
from reverie.privacy.repeats import marked_values
from reverie.projects.catalog import PERSONAL, Project, lock_project
from reverie.sessions.activity import MAINTENANCE_ACTOR
from reverie.sessions.chunks import contents_of
from reverie.sessions.hidden.masked_values import latest_notes, read_marks
from reverie.sessions.hidden.notes import note_key
from reverie.sessions.hidden.spans import hidden_keys, read_spans
from reverie.sessions.skeletons import session_events
from reverie.sources.echoes import companion_name
from reverie.store import Store, among
from reverie.store.compaction import compact
from reverie.store.schema.knowledge import nodes
from reverie.store.schema.privacy import masked_values, private_spans
from reverie.store.schema.record import projects, sessions

if TYPE_CHECKING:
    from reverie.lifecycle.erasure.eraser import Eraser
    from reverie.lifecycle.erasure.lines import Line

_PENDING = union(*(select(table.c.project_id).where(table.c.pending) for table in (masked_values, private_spans)))
_PROJECTS = select(projects.c.id, projects.c.name).where(among(projects.c.id, bindparam("projects")))


def apply_hindsight(store: Store, now: datetime) -> None:
    with store.read() as connection:
        project_ids = connection.scalars(_PENDING).all()
    if not project_ids:
        return
    from reverie.lifecycle.erasure.eraser import Eraser

    with store.write() as connection:
        within = [Project(*row) for row in connection.execute(_PROJECTS, {"projects": project_ids})]
        eraser = Eraser(connection, within, MAINTENANCE_ACTOR, now, limited=True)
        for project_id in sorted(project_ids):
            lock_project(connection, project_id)
            for session in _take_pending(connection, masked_values, project_id):
                _mask_earlier_repeats(connection, eraser, session)
            for session in _take_pending(connection, private_spans, project_id):
                _hide_earlier_subagents(connection, eraser, session)
                _erase_private_notes(connection, eraser, session)
        changed = eraser.seal_if_changed("secrets")
    if changed:
        compact(store)


def _take_pending(connection: Connection, table: Table, project_id: int) -> list[Row[Any]]:
    settled = update(table).filter_by(project_id=project_id, pending=True).values(pending=False)
    keys = set(connection.scalars(settled.returning(table.c.session)))
    rows = connection.execute(select(sessions).filter_by(project_id=project_id)) if keys else ()
    return [row for row in rows if key_of(row.external_id) in keys]


def _mask_earlier_repeats(connection: Connection, eraser: "Eraser", session: Row[Any]) -> None:
    from reverie.lifecycle.erasure.lines import readable_contents

    marks = read_marks(connection, session.project_id, [session.external_id])[session.external_id]
    notes = latest_notes(connection, session.project_id)
    contents = chain(readable_contents(connection, session), [notes])
    if values := {value for content in contents for value in marked_values(content, marks)}:
        eraser.mask_sessions(session.project_id, [session], Secrets(None, values))


def _hide_earlier_subagents(connection: Connection, eraser: "Eraser", session: Row[Any]) -> None:
    spans = [
        span for span in read_spans(connection, session.project_id)[key_of(session.external_id)] if not span.stream
    ]
    hidden_from: defaultdict[str, list[int]] = defaultdict(list)
    for event in session_events(connection, session):
        if event.stream and any(span.covers(from_micros(event.at)) for span in spans):
            hidden_from[event.stream].append(event.at)
    lines = [
        line for content in contents_of(connection, session.project_id, session.id) for line in content.split(b"\n")
    ]
    on_record = b"\n".join(line for line in lines if companion_name(line) is None)

    def is_private(chunk: Row[Any], line: "Line") -> bool:
        if (called := companion_name(line.record)) is not None:
            return called.decode() in hidden_from or called not in on_record
        times: Collection[int] = hidden_from.get(chunk.stream, ())
        return bool(times) and all(event.at >= min(times) for event in line.events)

    eraser.lines(session, is_private)


def _erase_private_notes(connection: Connection, eraser: "Eraser", session: Row[Any]) -> None:
    """Another session's agent may have stored a note meanwhile, so the hidden lines must show that this one did."""
    spans = read_spans(connection, session.project_id)[key_of(session.external_id)]
    since = min(span.opened_at for span in spans)
    stored = connection.execute(
        select(nodes.c.name, nodes.c.id, nodes.c.created_at, projects.c.id, projects.c.name)
        .join(projects, projects.c.id == nodes.c.project_id)
        .where(or_(projects.c.id == session.project_id, projects.c.name == PERSONAL))
        .where(nodes.c.authority == "agent", nodes.c.created_at >= since)
    ).all()
    hidden = hidden_keys(connection, session.project_id, [note_key(name) for name, *_ in stored])
    for name, node_id, created_at, *project in stored:
        if key_of(session.external_id) in hidden[note_key(name)] and any(span.covers(created_at) for span in spans):
            eraser.note(Project(*project), node_id)
