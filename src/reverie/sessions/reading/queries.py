"""Reading sessions and their events."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct, structs
from sqlalchemy import ColumnElement, Connection, Row, func, select, tuple_

from reverie.errors import ReverieError
from reverie.moments import from_micros, to_micros
from reverie.projects.catalog import Project
from reverie.sessions.chunks import read_chunks
from reverie.sessions.events import EventRow
from reverie.sessions.hidden.spans import off_the_record_since
from reverie.sessions.reading.conversation import events_after
from reverie.sessions.reading.tool_arguments import shortened_arguments
from reverie.sessions.skeletons import RETIRED
from reverie.sessions.summaries import headings
from reverie.sources.content import text_at
from reverie.store import among
from reverie.store.schema.record import projects, sessions, split_event_id
from reverie.store.schema.work import session_work

_SHORTEST_PREFIX = 6
_CHUNKS_KEPT = 3
_EVENT_OVERHEAD = 200  # What an event's other fields count against a page's budget, in characters.
_STORED_FIELDS = ("project", "source", "created_at", "updated_at", "content", "messages", "last_sequence")
NAMED_SESSIONS = select(sessions, projects.c.name.label("project")).join(
    projects, projects.c.id == sessions.c.project_id
)


class Session(Struct, kw_only=True):
    id: str
    project: str
    source: str
    title: str | None
    summary: str | None = None
    created_at: datetime
    updated_at: datetime
    content: str
    messages: int
    last_sequence: int
    branch: str | None  # The one that it was last on.
    commits: list[str] | None = None  # Each is a hash and a subject. Only the list of a period has them.


class SessionPage(Struct):
    sessions: list[Session]
    next: str | None
    notices: list[str] = []


class SessionEvent(Struct, omit_defaults=True):
    sequence: int
    type: str
    actor: str
    run_id: str | None
    at: datetime
    text: str | None
    id: str | None = None
    stream: str | None = None
    speaker: str | None = None
    tool: str | None = None
    call_id: str | None = None
    failed: bool = False
    truncated: bool = False


class Transcript(Session, kw_only=True):
    events: list[SessionEvent]
    next: str | None
    handoff: str | None = None
    off_the_record_since: datetime | None = None  # When a `<private>` span that is still open began.


class FullTexts:
    """The whole text of a session's events, bulk text included. It reads fastest in their order."""

    def __init__(self, connection: Connection, session: Row[Any]) -> None:
        self._connection = connection
        self._session = session
        self._lines: dict[int, list[bytes]] = {}

    def of(self, event: EventRow) -> str | None:
        record = self.record(event) if event.pointer else None
        if record is None or not event.pointer:
            return event.text
        return text_at(record, event.pointer) or event.text or ""

    def record(self, event: EventRow) -> bytes | None:
        """The line that an event came from, unless it is gone."""
        if event.chunk is None or event.line is None:
            return None
        lines = self.lines(event.project_id, event.chunk)
        return lines[event.line] if lines else None

    def lines(self, project_id: int, chunk: int) -> list[bytes]:
        if chunk not in self._lines:
            recent = dict(list(self._lines.items())[-_CHUNKS_KEPT:])
            self._lines = recent | read_chunks(self._connection, project_id, self._session.id, [chunk])
        return self._lines.get(chunk, [])


def describe_sessions(connection: Connection, rows: Sequence[Row[Any]]) -> list[Session]:
    """The rows are those of `NAMED_SESSIONS`."""
    best = headings(connection, rows)
    last_on = select(*session_work.c["session_id", "branch"]).where(among(session_work.c.session_id, best))
    branches = {session_id: branch for session_id, branch in connection.execute(last_on)}
    return [
        Session(
            id=row.external_id,
            title=best[row.id].title,
            summary=best[row.id].text,
            branch=branches.get(row.id) or row.branch,
            **{name: getattr(row, name) for name in _STORED_FIELDS},
        )
        for row in rows
    ]


def session_fields(connection: Connection, row: Row[Any]) -> dict[str, Any]:
    return structs.asdict(describe_sessions(connection, [row])[0])


def read_session_page(
    connection: Connection,
    within: Sequence[Project],
    limit: int,
    cursor: str | None,
    conditions: Sequence[ColumnElement[bool]] = (),
    describe: Callable[[Connection, Sequence[Row[Any]]], list[Session]] = describe_sessions,
) -> SessionPage:
    project_ids = [project.id for project in within]
    # Naming a single project outright lets its index give the order.
    wanted = sessions.c.project_id == project_ids[0] if len(within) == 1 else among(sessions.c.project_id, project_ids)
    query = NAMED_SESSIONS.where(wanted, sessions.c.listed, *conditions)
    if cursor:
        micros, session_id = cursor_numbers(cursor, 2)
        query = query.where(tuple_(sessions.c.updated_at, sessions.c.id) < (from_micros(micros), session_id))
    rows = connection.execute(query.order_by(sessions.c.updated_at.desc(), sessions.c.id.desc()).limit(limit + 1)).all()
    last = rows[limit - 1] if len(rows) > limit else None
    return SessionPage(
        describe(connection, rows[:limit]),
        f"{to_micros(last.updated_at)}_{last.id}" if last else None,
    )


def find_session(connection: Connection, within: Sequence[Project], name: str, *, exact: bool = False) -> Row[Any]:
    """A session's row, with `project`, by its id or by a start of it that no other has."""
    in_projects = among(sessions.c.project_id, [project.id for project in within])
    query = NAMED_SESSIONS.where(in_projects, sessions.c.content != RETIRED).limit(5)
    rows = connection.execute(query.where(sessions.c.external_id == name)).all()
    if not rows and not exact and len(name) >= _SHORTEST_PREFIX:
        rows = connection.execute(query.where(func.substr(sessions.c.external_id, 1, len(name)) == name)).all()
    if not rows:
        raise ReverieError("not_found", f"There is no session {name!r}.")
    if len(rows) > 1:
        choices = ", ".join(f"{row.external_id} in {row.project}" for row in rows)
        raise ReverieError("ambiguous", f"{name!r} could be {choices}. Give the whole id and the project.")
    return rows[0]


def read_transcript(
    connection: Connection,
    session: Row[Any],
    *,
    after: int,
    limit: int,
    max_chars: int | None,
    budget: int | None,
    only_said: bool = False,
) -> Transcript:
    """A page of events. `max_chars` cuts each text, and `budget` ends the page early."""
    rows = events_after(connection, session, after, limit + 1, only_said=only_said)
    page: list[SessionEvent] = []
    texts = FullTexts(connection, session)
    spent = 0
    for row in rows[:limit]:
        text = texts.of(row)
        shown = text and text[:max_chars]
        if text and max_chars and row.type == "tool_call":
            shown = shortened_arguments(text, max_chars)
        spent += len(shown or "") + _EVENT_OVERHEAD
        if page and budget and spent > budget:
            break
        page.append(
            SessionEvent(
                split_event_id(row.id)[1],
                row.type,
                row.actor,
                row.run_id,
                from_micros(row.at),
                shown,
                row.message_id,
                row.stream,
                row.speaker,
                row.tool,
                row.call_id,
                row.failed,
                shown != text,
            )
        )
    more = len(rows) > len(page)
    return Transcript(
        **session_fields(connection, session),
        events=page,
        off_the_record_since=off_the_record_since(connection, session.project_id, session.external_id),
        next=str(page[-1].sequence) if more else None,
    )


def cursor_numbers(cursor: str, count: int) -> list[int]:
    """The integers in a paging cursor."""
    parts = cursor.split("_")
    if len(parts) != count or not all(part.removeprefix("-").isdecimal() and len(part) < 18 for part in parts):
        raise ReverieError("invalid_argument", "`cursor` must be the `next` of an earlier page.")
    return [int(part) for part in parts]
