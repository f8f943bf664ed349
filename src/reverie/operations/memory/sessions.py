"""Reading sessions."""

from typing import Annotated, Any, Literal

from msgspec import Meta, structs
from sqlalchemy import and_

from reverie.operations.arguments import AllProjects, Cursor, Limit, ProjectName, When
from reverie.operations.context import Context
from reverie.operations.memory.work import handoff
from reverie.operations.registry import operation
from reverie.operations.routes.merges import merge_pages
from reverie.operations.routes.route import Route
from reverie.operations.working_copy import (
    among_sessions,
    commits_for,
    from_root,
    name_file_from_root,
    readable_ids,
    session_to_read,
)
from reverie.sessions.reading.conversation import is_said_at, start_around
from reverie.sessions.reading.documents import FILES_PER_PAGE, SessionDocument, SessionFiles, read_document, read_files
from reverie.sessions.reading.queries import (
    SessionPage,
    Transcript,
    cursor_numbers,
    describe_sessions,
    read_session_page,
    read_transcript,
)
from reverie.sessions.skeletons import FULL
from reverie.store.schema.record import SEQUENCES_PER_SESSION, sessions
from reverie.work.days import active_between, with_commits
from reverie.work.deriver import catch_up
from reverie.work.lookups import edits_of, on_branch

AGENT_PAGE_CHARACTERS = 12_000
_PAGE_CHARACTERS = 16 << 20

View = Literal["conversation", "all", "handoff"]
FileNumber = Annotated[int, Meta(ge=1, lt=SEQUENCES_PER_SESSION)]


@operation(
    toolset="memory",
    role="reader",
    permission="sessions.read",
    default_tool=True,
    command="sessions",
    route=Route(
        prepare=name_file_from_root,
        merge=merge_pages(lambda page: page.sessions, order=lambda item: -item.updated_at.timestamp()),
    ),
)
def list_sessions(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    since: When = None,
    until: When = None,
    source: str | None = None,
    branch: str | None = None,
    file: Annotated[str | None, Meta(description="Edited there; from the repository's root.")] = None,
    commit: Annotated[str | None, Meta(description="Made there.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> SessionPage:
    """List sessions with their titles and summaries, most recently active first. `since` tells a day or a week."""
    wanted = [active_between(context.when("since", since), context.when("until", until, end_of_day=True))]
    if source:
        wanted.append(sessions.c.source == source)
    if branch or file or commit or since:
        catch_up(context.store, readable_ids(context, project, all_projects), and_(*wanted))
    path = file and from_root(context, file)
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        project_ids = [found.id for found in within]
        if branch:
            wanted.append(on_branch(branch))
        if path:
            wanted.append(among_sessions(edits_of(connection, project_ids, path)))
        if commit:
            wanted.append(among_sessions(commits_for(context, connection, project_ids, commit)))
        page = read_session_page(
            connection, within, limit, cursor, wanted, with_commits if since else describe_sessions
        )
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
    view: Annotated[View | None, Meta(description="`all` adds tool calls. `handoff` sums it up, to resume it.")] = None,
    around: Annotated[int | None, Meta(description="Centre on a hit's `sequence`.")] = None,
    limit: Annotated[Limit | None, Meta(description="Events: 200, or 9 with `around`.")] = None,
    cursor: Cursor = None,
    max_chars: Annotated[Limit | None, Meta(description="Cut each text.")] = None,
) -> Transcript:
    """Read a session in order. An agent gets the conversation alone, unless `view` asks for more."""
    if view == "handoff":
        handed = handoff(context, session, project=project, all_projects=all_projects)
        return Transcript(**structs.asdict(handed.session), events=[], next=None, handoff=handed.text)
    limit = limit or (9 if around else 200)
    around = _position(None, around or 0)
    with context.store.read() as connection:
        found = session_to_read(context, connection, session, project, all_projects)
        only_said = view == "conversation" or (view is None and not context.caller.is_person and found.content == FULL)
        if around and only_said and view is None:  # A hit in a tool's call or output is shown among its like.
            only_said = is_said_at(connection, found, around)
        start = start_around(connection, found, around, limit // 2, only_said=only_said) if around else 0
        paging = _event_paging(context, _position(cursor, start), limit, max_chars)
        if around:  # The page must reach the hit, however long the messages before it are.
            paging["budget"] *= 2
        return read_transcript(connection, found, only_said=only_said, **paging)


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
    """A session's steps, cost and landed files, which of them were removed, and whether it is intact.

    Notes:
    - `state` is `complete`, `incomplete` if something is missing, or `mismatch` if a digest fails. Each event is `kept`
      or `removed`.
    """
    paging = _event_paging(context, _position(cursor), limit, None)
    with context.store.read() as connection:
        return read_document(connection, session_to_read(context, connection, session, project, all_projects), **paging)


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
    """A session's lines as they landed or, once it is reduced, their skeletons, with what a receiver said.

    Notes:
    - A page has up to 32 files of about 2 MiB. A removed file has a `skeleton`, which is its events without their text,
      and a `generation`, which counts the session's removals.
    - `receiver` is `accepted`, `rejected` (all or part of its OTLP request) or `unconfirmed`. `owner` is
      `endpoint|service|instance`, if sending was tried.
    """
    with context.store.read() as connection:
        found = session_to_read(context, connection, session, project, all_projects)
        return read_files(connection, found, numbers, _position(cursor))


def _event_paging(context: Context, after: int, limit: int, max_chars: int | None) -> dict[str, Any]:
    budget = _PAGE_CHARACTERS
    if not context.caller.is_person:
        budget = AGENT_PAGE_CHARACTERS
        max_chars = max_chars or budget // 6
    return {"after": after, "limit": limit, "max_chars": max_chars, "budget": budget}


def _position(cursor: str | None, otherwise: int = 0) -> int:
    return min(max(cursor_numbers(cursor, 1)[0] if cursor else otherwise, 0), SEQUENCES_PER_SESSION - 2)
