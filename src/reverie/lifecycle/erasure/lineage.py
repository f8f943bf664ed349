"""Which sessions a fork or resume took its lines from, in whatever order they were imported."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select, update

from reverie.lifecycle.erasure.graph import move_citations
from reverie.lifecycle.erasure.job import Job
from reverie.moments import from_micros
from reverie.sessions.chunks import contents_despite_damage
from reverie.sessions.line_keys import holders_of
from reverie.sessions.skeletons import session_events
from reverie.store import among
from reverie.store.schema.record import chunks, sessions, split_event_id, usage, usage_of


class _Relative(NamedTuple):
    row: Row[Any]
    times: dict[int, int]  # When each message was said, by its origin.
    opening: bytes  # Its first stored lines.
    first_import: str | None


def parents_of(connection: Connection, session: Row[Any]) -> list[Row[Any]]:
    """The sessions that share lines with it, other than those that are clearly its own forks."""
    own = _relative(connection, session)
    sharing = set().union(*holders_of(connection, session.project_id, own.times).values()) - {session.id}
    others = connection.execute(select(sessions).where(among(sessions.c.id, sharing)).order_by(sessions.c.id)).all()
    return [other for other in others if not _is_fork_of(_relative(connection, other), own)]


def hand_back(job: Job, fork: Row[Any], parents: Sequence[Row[Any]]) -> None:
    """A fork that was imported first holds the knowledge and usage of its parent's lines. The parent takes those."""
    connection = job.connection
    theirs: dict[tuple[int | None, str, str | None], int] = {}
    for parent in parents:
        held = (event for event in session_events(connection, parent) if event.origin is not None and event.text)
        theirs |= {(event.origin, event.type, event.call_id): event.id for event in held}
    its_events = [event for event in session_events(connection, fork) if event.origin is not None]
    copies = {
        event.id: theirs[key] for event in its_events if (key := (event.origin, event.type, event.call_id)) in theirs
    }
    if not copies:
        return
    move_citations(job, copies)
    shared = usage_of(fork.project_id, fork.id) & ~usage.c.subagent
    if own_times := [event.at for event in its_events if event.id not in copies]:
        shared &= usage.c.at < from_micros(min(own_times))
    connection.execute(update(usage).where(shared).values(session_id=split_event_id(copies[max(copies)])[0]))


def _relative(connection: Connection, session: Row[Any]) -> _Relative:
    times = {event.origin: event.at for event in session_events(connection, session) if event.origin is not None}
    first = select(chunks.c.import_id).filter_by(project_id=session.project_id, session_id=session.id, number=1)
    opening = next(contents_despite_damage(connection, session.project_id, session.id), None) or b""
    return _Relative(session, times, opening, connection.scalar(first))


def _is_fork_of(child: _Relative, parent: _Relative) -> bool:
    if _names(child, parent) != _names(parent, child):
        return _names(child, parent)
    if child.row.created_at != parent.row.created_at:
        return bool(child.row.created_at > parent.row.created_at)
    childs, parents = _own_times(child, parent), _own_times(parent, child)
    if bool(childs) != bool(parents):
        return bool(childs)
    arrived_later: bool = child.row.id > parent.row.id
    if not childs or min(childs) == min(parents):
        return arrived_later
    # Within one import, the order of arrival is only that of the files' names.
    return min(childs) > min(parents) and (arrived_later or child.first_import == parent.first_import)


def _names(child: _Relative, parent: _Relative) -> bool:
    """Whether its records say that they were forked from the other."""
    name = parent.row.external_id.encode()
    links = (b'"forked_from_id":"%b"', b'"forkedFrom":{"sessionId":"%b"')
    compact = child.opening.replace(b'": ', b'":')
    return any(link % name in compact for link in links)


def _own_times(one: _Relative, other: _Relative) -> Sequence[int]:
    return [at for origin, at in one.times.items() if origin not in other.times]
