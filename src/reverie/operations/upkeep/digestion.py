"""Digesting sessions into knowledge."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import false, select, update

from reverie.knowledge.consolidation.staging_area import Prose
from reverie.knowledge.draft import Draft
from reverie.operations.arguments import AllProjects, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.operations.scopes import Ended, digestion_cycle, named_sessions
from reverie.projects.catalog import lock_project
from reverie.rem.llm.pauses import try_again_now
from reverie.rem.proposals import ProposedNode
from reverie.rem.reports.runs import RunState
from reverie.sessions.reading.queries import find_session
from reverie.sessions.skeletons import FULL
from reverie.store import among
from reverie.store.schema.record import sessions
from reverie.store.schema.rem import digests

Place = Annotated[int, Meta(ge=0)]


class Closed(Struct):
    session: str
    project: str
    closed_at: datetime | None


class Assignment(Struct):
    prompt: str
    session: str | None = None
    project: str | None = None


class Submitted(Struct):
    ids: list[str]
    left_out: int  # These were known already, or not borne out by the messages cited.
    conflicts: int


@operation(toolset="operations", role="admin", permission="rem.run", command="rem run", route=Route("upkeep"))
def rem_run(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    ended: Ended = None,
    again: Annotated[bool, Meta(description="Have the patterns read every session anew. Nothing is doubled.")] = False,
) -> RunState:
    """Digest every idle session that is due. With `ended`, somebody is waiting, so no model is called."""
    cycle = digestion_cycle(context, project, all_projects)
    if again:
        whole = select(sessions.c.id).where(among(sessions.c.project_id, cycle.project_ids), sessions.c.content == FULL)
        with context.store.write() as connection:
            connection.execute(
                update(digests).where(digests.c.session_id.in_(whole)).values(untested=None, rules_through=0, through=0)
            )
    if ended:
        return cycle.run("turn-ended", cycle.idle() | named_sessions(ended), false())
    if context.config.llm.is_on:
        with context.store.write(keeps_briefings=True) as connection:
            try_again_now(connection, context.now())
    return cycle.run("manual", cycle.idle(), cycle.idle())


@operation(toolset=None, role="agent", permission="rem.end_turn", command="rem end-turn")
def end_turn(
    context: Context, ended: Annotated[Sequence[str], Meta(max_length=1000)], *, project: ProjectName = None
) -> RunState:
    """Report that these sessions' turns have ended. The patterns digest them at once."""
    return digestion_cycle(context, project).run("turn-ended", named_sessions(ended), false())


@operation(toolset="memory", role="agent", permission="sessions.close", route=Route(session="session"))
def close_session(context: Context, session: str, *, project: ProjectName = None, reopen: bool = False) -> Closed:
    """Mark a session as finished, and digest it by the rules. It stays listed, and its times stay as they are."""
    with context.store.write() as connection:
        found = find_session(connection, context.readable(connection, project), session)
        lock_project(connection, context.writable(connection, found.project).id)
        closed_at = None if reopen else found.closed_at or context.now()
        connection.execute(update(sessions).where(sessions.c.id == found.id).values(closed_at=closed_at))
    if closed_at:
        digestion_cycle(context, found.project).run("session-closed", sessions.c.id == found.id, false())
    return Closed(found.external_id, found.project, closed_at)


@operation(
    toolset="operations", role="agent", permission="rem.propose", command="rem next", route=Route(session="session")
)
def rem_next_session(context: Context, session: str | None = None, *, project: ProjectName = None) -> Assignment:
    """Take the next part of a session that no agent has digested, with instructions for digesting it."""
    from reverie.rem.handover import NOTHING_LEFT, hand_over

    with context.store.write(keeps_briefings=True) as connection:
        within = context.readable(connection, project)
        named = find_session(connection, within, session) if session else None
        handed = hand_over(connection, within, named)
    return Assignment(*handed) if handed else Assignment(NOTHING_LEFT)


@operation(
    toolset="operations", role="agent", permission="rem.propose", command="rem submit", route=Route(session="session")
)
def rem_submit(
    context: Context,
    session: str,
    nodes: Annotated[list[ProposedNode], Meta(max_length=200)],
    *,
    title: Prose | None = None,
    summary: Prose | None = None,
    open: Annotated[list[Prose], Meta(max_length=20, description="What it left undone.")] | None = None,
    part: Annotated[list[Place], Meta(min_length=2, max_length=2, description="As the prompt gave it.")] | None = None,
    project: ProjectName = None,
) -> Submitted:
    """Store your reading of a session. Each change to the notes must be borne out by the messages it cites."""
    from reverie.rem.handover import take_back
    from reverie.rem.llm.answers import Reading

    with context.store.write() as connection:
        found = find_session(connection, context.readable(connection, project), session)
        target = context.writable(connection, found.project)
        draft = Draft(connection, target.id, context.caller.name, context.now())
        made, conflicts = take_back(draft, context.views, found, Reading(nodes, title, summary, open or []), part)
    return Submitted([node.name for node in made], len(nodes) - len(made), conflicts)
