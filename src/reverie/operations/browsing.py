"""Reading sessions, and what they cost."""

from typing import Annotated, Any

from msgspec import Meta
from sqlalchemy import Connection, Row

from reverie.errors import ReverieError
from reverie.operations.arguments import AllProjects, Cursor, Limit, ProjectName, When
from reverie.operations.registry import operation
from reverie.operations.surveying import SurveyingOperations
from reverie.record.documents import FILES_PER_PAGE, SessionDocument, SessionFiles, read_document, read_files
from reverie.record.sessions import (
    SessionPage,
    Transcript,
    cursor_numbers,
    find_session,
    list_sessions,
    read_transcript,
)
from reverie.record.usage import Grouping, UsageReport, report_usage
from reverie.store import among
from reverie.store.schema.record import SEQUENCES_PER_SESSION, usage, usage_of

AGENT_PAGE_CHARACTERS = 24_000
_PAGE_CHARACTERS = 16 << 20
_ONLY_HERE = "Only this folder's project was searched. For the others, ask for `all_projects` (`--all`)."

FileNumber = Annotated[int, Meta(ge=1, lt=SEQUENCES_PER_SESSION)]


class BrowsingOperations(SurveyingOperations):
    @operation(toolset="memory", role="reader", permission="sessions.read", default_tool=True, command="sessions")
    def list_sessions(
        self,
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
        limit: Limit = 50,
        cursor: Cursor = None,
    ) -> SessionPage:
        """List sessions, most recently active first."""
        with self.store.read() as connection:
            within = self.readable(connection, project, all_projects)
            page = list_sessions(connection, within, limit, cursor)
        page.notices = self.scope_notices(project, all_projects, within)
        return page

    @operation(toolset="memory", role="reader", permission="sessions.read", default_tool=True, command="show")
    def show_session(
        self,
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
        paging = self._event_paging(_position(cursor, (around or 0) - 1 - limit // 2), limit, max_chars)
        with self.store.read() as connection:
            return read_transcript(
                connection, self._session_to_read(connection, session, project, all_projects), **paging
            )

    @operation(toolset="operations", role="reader", permission="sessions.read")
    def session_document(
        self,
        session: str,
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
        limit: Annotated[Limit, Meta(description="Events.")] = 1000,
        cursor: Cursor = None,
    ) -> SessionDocument:
        """A session's steps, cost and landed files, which of them were removed, and whether it is intact."""
        paging = self._event_paging(_position(cursor), limit, None)
        with self.store.read() as connection:
            return read_document(
                connection, self._session_to_read(connection, session, project, all_projects), **paging
            )

    @operation(toolset=None, role="reader", permission="sessions.read")
    def session_files(
        self,
        session: str,
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
        numbers: Annotated[list[FileNumber], Meta(max_length=FILES_PER_PAGE, description="Only these.")] | None = None,
        cursor: Cursor = None,
    ) -> SessionFiles:
        """A session's lines as they landed or, once it is reduced, their skeletons, with what a receiver said."""
        with self.store.read() as connection:
            found = self._session_to_read(connection, session, project, all_projects)
            return read_files(connection, found, numbers, _position(cursor))

    @operation(toolset="memory", role="reader", permission="usage.read")
    def usage(
        self,
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
        session: str | None = None,
        since: When = None,
        until: When = None,
        by: Grouping = "model",
    ) -> UsageReport:
        """Tokens and cost. The cost of a model with no known price is null, not zero."""
        with self.store.read() as connection:
            within = self.readable(connection, project, all_projects)
            wanted = among(usage.c.project_id, [found.id for found in within])
            if session is not None:
                named = find_session(connection, within, session)
                wanted = usage_of(named.project_id, named.id)
            if start := self.when("since", since):
                wanted &= usage.c.at >= start
            if end := self.when("until", until, end_of_day=True):
                wanted &= usage.c.at <= end
            report = report_usage(connection, dict(within), wanted, by)
        report.notices = self.scope_notices(project, all_projects, within)
        return report

    def _session_to_read(self, connection: Connection, name: str, project: str | None, all_projects: bool) -> Row[Any]:
        try:
            return find_session(connection, self.readable(connection, project, all_projects, with_personal=True), name)
        except ReverieError as error:
            place = self.caller.place
            if error.code != "not_found" or project or all_projects or not (place and place.is_repository):
                raise
            raise ReverieError(error.code, f"{error.message} {_ONLY_HERE}") from error

    def _event_paging(self, after: int, limit: int, max_chars: int | None) -> dict[str, Any]:
        budget = _PAGE_CHARACTERS
        if not self.caller.is_person:
            budget = AGENT_PAGE_CHARACTERS
            max_chars = max_chars or budget // 10
        return {"after": after, "limit": limit, "max_chars": max_chars, "budget": budget}


def _position(cursor: str | None, otherwise: int = 0) -> int:
    return min(max(cursor_numbers(cursor, 1)[0] if cursor else otherwise, 0), SEQUENCES_PER_SESSION - 2)
