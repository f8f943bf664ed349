"""Reading sessions."""

from typing import Annotated, Any

from msgspec import Meta
from sqlalchemy import Connection, Row

from reverie.errors import ReverieError
from reverie.operations.arguments import AllProjects, Cursor, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.merges import merge_pages
from reverie.operations.routes.route import Route
from reverie.sessions.documents import FILES_PER_PAGE, SessionDocument, SessionFiles, read_document, read_files
from reverie.sessions.queries import (
    SessionPage,
    Transcript,
    cursor_numbers,
    find_session,
    read_session_page,
    read_transcript,
)
from reverie.store.schema.record import SEQUENCES_PER_SESSION

AGENT_PAGE_CHARACTERS = 24_000
_PAGE_CHARACTERS = 16 << 20
_ONLY_HERE = "Only this folder's project was searched. For the others, ask for `all_projects` (`--all`)."

FileNumber = Annotated[int, Meta(ge=1, lt=SEQUENCES_PER_SESSION)]


@operation(
    toolset="memory",
    role="reader",
    permission="sessions.read",
    default_tool=True,
    command="sessions",
    route=Route(merge=merge_pages(lambda page: page.sessions, order=lambda item: -item.updated_at.timestamp())),
)
def list_sessions(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> SessionPage:
    """List sessions, most recently active first."""
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        page = read_session_page(connection, within, limit, cursor)
    page.notices = context.scope_notices(project, all_projects, within)
    return page


@operation(
    toolset="memory",
    role="reader",
    permission="sessions.read",
    default_tool=True,
    command="show",
    route=Route(session="session"),
)
def show_session(
    context: Context,
    session: str,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    around: Annotated[int | None, Meta(description="Centre on a hit's `sequence`.")] = None,
    limit: Annotated[Limit | None, Meta(description="Events: 200, or 9 with `around`.")] = None,
    cursor: Cursor = None,
    max_chars: Annotated[Limit | None, Meta(description="Cut each text.")] = None,
) -> Transcript:
    """Read a session's events in order."""
    limit = limit or (9 if around else 200)
    paging = _event_paging(context, _position(cursor, (around or 0) - 1 - limit // 2), limit, max_chars)
    with context.store.read() as connection:
        return read_transcript(
            connection, _session_to_read(context, connection, session, project, all_projects), **paging
        )


@operation(toolset="operations", role="reader", permission="sessions.read", route=Route(session="session"))
def session_document(
    context: Context,
    session: str,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    limit: Annotated[Limit, Meta(description="Events.")] = 1000,
    cursor: Cursor = None,
) -> SessionDocument:
    """A session's steps, cost and landed files, which of them were removed, and whether it is intact."""
    paging = _event_paging(context, _position(cursor), limit, None)
    with context.store.read() as connection:
        return read_document(
            connection, _session_to_read(context, connection, session, project, all_projects), **paging
        )


@operation(toolset=None, role="reader", permission="sessions.read", route=Route(session="session"))
def session_files(
    context: Context,
    session: str,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    numbers: Annotated[list[FileNumber], Meta(max_length=FILES_PER_PAGE, description="Only these.")] | None = None,
    cursor: Cursor = None,
) -> SessionFiles:
    """A session's lines as they landed or, once it is reduced, their skeletons, with what a receiver said."""
    with context.store.read() as connection:
        found = _session_to_read(context, connection, session, project, all_projects)
        return read_files(connection, found, numbers, _position(cursor))


def _session_to_read(
    context: Context, connection: Connection, name: str, project: str | None, all_projects: bool
) -> Row[Any]:
    try:
        return find_session(connection, context.readable(connection, project, all_projects, with_personal=True), name)
    except ReverieError as error:
        location = context.caller.location
        if error.code != "not_found" or project or all_projects or not (location and location.is_repository):
            raise
        raise ReverieError(error.code, f"{error.message} {_ONLY_HERE}") from error


def _event_paging(context: Context, after: int, limit: int, max_chars: int | None) -> dict[str, Any]:
    budget = _PAGE_CHARACTERS
    if not context.caller.is_person:
        budget = AGENT_PAGE_CHARACTERS
        max_chars = max_chars or budget // 10
    return {"after": after, "limit": limit, "max_chars": max_chars, "budget": budget}


def _position(cursor: str | None, otherwise: int = 0) -> int:
    return min(max(cursor_numbers(cursor, 1)[0] if cursor else otherwise, 0), SEQUENCES_PER_SESSION - 2)
