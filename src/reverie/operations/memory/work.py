"""What sessions did, by day, by branch, and for whoever takes the work up."""

from collections import defaultdict
from datetime import date
from heapq import nlargest
from typing import Annotated, Any

from msgspec import Meta, Struct
from sqlalchemy import Connection, Row

from reverie.briefing.handoffs import HANDOFF_TOKENS, handoff_text
from reverie.errors import ReverieError
from reverie.operations.arguments import AllProjects, Limit, ProjectName, When
from reverie.operations.context import Context
from reverie.operations.notices import merged_notices
from reverie.operations.registry import operation
from reverie.operations.routes.merges import merge_lists
from reverie.operations.routes.route import Arguments, Call, Route
from reverie.operations.upkeep.repository import glance_at_repository
from reverie.operations.working_copy import name_working_branch, readable_ids, session_to_read, working_branch
from reverie.sessions.reading.queries import NAMED_SESSIONS, Session, describe_sessions
from reverie.store import among
from reverie.store.schema.record import sessions
from reverie.work.account import Work, account_of
from reverie.work.branches import Branch, latest_sessions, read_branches
from reverie.work.days import Day, active_sessions, read_days
from reverie.work.deriver import catch_up
from reverie.work.quotes import Quoter

_LATEST_SESSIONS, _SESSIONS_OF_PERIOD = 30, 1000


class Handoff(Struct):
    text: str
    session: Session
    work: Work


class Timeline(Struct):
    days: list[Day]
    notices: list[str] = []


class Branches(Struct):
    branches: list[Branch]


def _later_handoff(local: Call, remote: Call, arguments: Arguments) -> Handoff:
    found: list[Handoff] = []
    for call in (local, remote):
        try:
            found.append(call(arguments))
        except ReverieError as error:
            if error.code != "not_found" or (call is remote and not found):
                raise
    return max(found, key=lambda handed: (bool(handed.session.title), handed.session.updated_at))


@operation(
    toolset="memory",
    role="reader",
    permission="sessions.read",
    route=Route(session="session", prepare=name_working_branch, merge=_later_handoff),
)
def handoff(
    context: Context,
    session: Annotated[str | None, Meta(description="By default the latest on this branch.")] = None,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    branch: Annotated[str | None, Meta(description="By default the working folder's.")] = None,
    max_tokens: Annotated[int, Meta(ge=0, le=100_000)] = HANDOFF_TOKENS,
) -> Handoff:
    """A session's goal, outcome, open items, files and commits, with the command that resumes it.

    Notes:
    - The goal is the first request that a person typed. The outcome is a model's summary, or else the opening of the
      last substantial reply.
    - Open items come from a model, the agent's unfinished tasks, the last reply, and a last check that failed.
    - Sentences that repeat a withdrawn note, give orders or may retell a web page are left out.
    """
    if session is None:
        project_ids = readable_ids(context, project, all_projects)
        catch_up(context.store, project_ids)
        glance_at_repository(context, project)  # The trunk's latest session may be on a branch that was just merged.
        with context.store.read() as connection:
            found = _latest(connection, project_ids, branch or working_branch(context, project))
    else:
        with context.store.read() as connection:
            found = session_to_read(context, connection, session, project, all_projects)
        catch_up(context.store, [found.project_id], sessions.c.id == found.id)
    with context.store.read() as connection:
        found = connection.execute(NAMED_SESSIONS.where(sessions.c.id == found.id)).one()
        work = account_of(connection, found, Quoter(connection, found.project_id))
        (described,) = describe_sessions(connection, [found])
    return Handoff(handoff_text(described, work, max_tokens), described, work)


def _latest(connection: Connection, project_ids: list[int], branch: str | None) -> Row[Any]:
    rows = latest_sessions(connection, project_ids, branch, 10)
    if not rows:
        where = f" on the branch {branch!r}" if branch else ""
        raise ReverieError("not_found", f"There is no session{where} yet. Name one of those that `sessions` lists.")
    return next((row for row in rows if row.title), rows[0])


def _most_sessions(limit: int | None, since: When) -> int:
    return limit or (_LATEST_SESSIONS if since is None else _SESSIONS_OF_PERIOD)


def _cut_notices(found: int, limit: int) -> list[str]:
    return [f"These are the latest {limit:,} sessions. `since` and `until` choose a period."] if found > limit else []


def _merge_timelines(local: Call, remote: Call, arguments: Arguments) -> Timeline:
    theirs, ours = remote(arguments), local(arguments)
    limit = _most_sessions(arguments["limit"], arguments["since"])
    listed = [(day.day, session) for day in [*theirs.days, *ours.days] for session in day.sessions]
    updated_at = {(session.project, session.id): session.updated_at for _, session in listed}
    latest = set(nlargest(limit, updated_at, key=lambda name: updated_at[name]))
    by_day: defaultdict[date, list[Any]] = defaultdict(list)
    for day, session in listed:
        if (session.project, session.id) in latest:
            by_day[day].append(session)
    days = [
        Day(day, sorted(by_day[day], key=lambda session: session.created_at)) for day in sorted(by_day, reverse=True)
    ]
    cut = _cut_notices(len(updated_at), limit)
    return Timeline(days, merged_notices(theirs.notices + cut, ours.notices, laptop_found=bool(ours.days)))


@operation(toolset="memory", role="reader", permission="sessions.read", route=Route(merge=_merge_timelines))
def timeline(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    since: When = None,
    until: When = None,
    limit: Annotated[Limit | None, Meta(description="Sessions: 30, or 1,000 with `since`.")] = None,
) -> Timeline:
    """What was worked on each day, latest day first."""
    start, end = context.when("since", since), context.when("until", until, end_of_day=True)
    limit = _most_sessions(limit, since)
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        rows = active_sessions(connection, [found.id for found in within], start, end, limit + 1)
    catch_up(context.store, [found.id for found in within], among(sessions.c.id, [row.id for row in rows]))
    with context.store.read() as connection:
        days = read_days(connection, rows[:limit], start, end)
    return Timeline(days, context.scope_notices(project, all_projects, within) + _cut_notices(len(rows), limit))


@operation(
    toolset=None,
    role="reader",
    permission="sessions.read",
    command="branches",
    route=Route(merge=merge_lists(lambda it: it.branches, limit="limit", order=lambda it: -it.updated_at.timestamp())),
)
def list_branches(
    context: Context, *, project: ProjectName = None, all_projects: AllProjects = False, limit: Limit = 100
) -> Branches:
    """The branches that sessions worked on, latest first."""
    project_ids = readable_ids(context, project, all_projects)
    catch_up(context.store, project_ids)
    with context.store.read() as connection:
        return Branches(read_branches(connection, project_ids, limit))
