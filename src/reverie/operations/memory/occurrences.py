"""Finding a word in one session."""

from typing import Annotated

from msgspec import Meta

from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.sessions.reading.finder import Occurrences, find_occurrences
from reverie.sessions.reading.queries import find_session


@operation(toolset="memory", role="reader", permission="sessions.read", command="find", route=Route(session="session"))
def find_in_session(
    context: Context,
    session: str,
    text: Annotated[str, Meta(min_length=1, max_length=1000, description="Exact characters, in either case.")],
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    limit: Limit = 50,
) -> Occurrences:
    """The events of a session that hold a text, tool calls and their output included."""
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects, with_personal=True)
        return find_occurrences(connection, find_session(connection, within, session), text, limit)
