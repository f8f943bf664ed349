"""Sessions whose digestion was given up."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from sqlalchemy import Connection, Row

from reverie.errors import ReverieError
from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.merges import add_totals, merge_lists
from reverie.operations.routes.route import Route
from reverie.operations.scopes import Offset, covers_store, digestion_cycle, empty_scope_notices, project_ids_for
from reverie.rem.dead_letters import DeadLetter, count_letters, describe_letter, letters_in, pass_over, remove_letters
from reverie.rem.reports.runs import RunState
from reverie.store import among
from reverie.store.schema.record import sessions

_PERMISSION = "kg.admin.historical_consolidation"


class DeadLetters(Struct):
    dead_letters: list[DeadLetter]
    total: int
    notices: list[str]


class Reprocessed(Struct):
    requeued: list[str]
    run: RunState | None

    @property
    def ok(self) -> bool:
        return self.run is None or self.run.ok


class Discarded(Struct):
    removed: list[DeadLetter]


@operation(
    toolset="graph",
    role="reader",
    permission="rem.read",
    command="rem dead-letters",
    route=Route(
        merge=merge_lists(
            lambda result: result.dead_letters,
            limit="limit",
            order=lambda letter: letter.dead_lettered_at,
            totals=add_totals,
        )
    ),
)
def kg_dead_letter_list(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    limit: Limit = 50,
    offset: Offset = 0,
) -> DeadLetters:
    """Sessions that used up their attempts at digestion, oldest first, with every error."""
    with context.store.read() as connection:
        scope = _letter_scope(context, connection, project, all_projects)
        letters = [describe_letter(row) for row in connection.execute(letters_in(scope).limit(limit).offset(offset))]
        notices = empty_scope_notices(context, connection, project, all_projects)
        return DeadLetters(letters, count_letters(connection, scope), notices)


@operation(
    toolset="graph", role="admin", permission=_PERMISSION, command="rem reprocess", route=Route(ids=["dead_letter_ids"])
)
def kg_dead_letter_reprocess(
    context: Context,
    dead_letter_ids: Annotated[list[str] | str | None, Meta(description="By default, the oldest.")] = None,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    limit: Annotated[int, Meta(ge=1, le=200)] = 50,
    process_now: bool | Literal["true", "false"] = True,
) -> Reprocessed:
    """Try again to digest the sessions that failed too often (the dead letters)."""
    ids = dead_letter_ids.replace(",", " ").split() if isinstance(dead_letter_ids, str) else dead_letter_ids
    with context.store.write() as connection:
        if ids:
            rows = _named(context, connection, ids, project)
        else:
            oldest = letters_in(_letter_scope(context, connection, project, all_projects))
            rows = list(connection.execute(oldest.where(sessions.c.id.is_not(None)).limit(limit)))
        remove_letters(connection, rows)
    run = None
    if rows and process_now not in (False, "false"):
        cycle = digestion_cycle(context, project, all_projects=True)
        requeued = among(sessions.c.id, [row.session_id for row in rows])
        run = cycle.run("reprocess", requeued, requeued & cycle.idle())
    return Reprocessed([describe_letter(row).id for row in rows], run)


@operation(toolset=None, role="admin", permission=_PERMISSION, local_only=True, command="rem discard")
def discard_dead_letters(context: Context, dead_letter_ids: list[str]) -> Discarded:
    """Give up on sessions that could not be digested. Retention may then remove what is still unread."""
    with context.store.write() as connection:
        rows = _named(context, connection, dead_letter_ids, None)
        pass_over(connection, rows)
        remove_letters(connection, rows)
    return Discarded([describe_letter(row) for row in rows])


def _letter_scope(
    context: Context, connection: Connection, project: str | None, all_projects: bool
) -> list[int] | None:
    """The owner also sees the dead letters of projects that have been erased."""
    project_ids = project_ids_for(context, connection, project, all_projects)
    everything = project is None and context.caller.is_owner and covers_store(context, connection, project_ids)
    return None if everything else project_ids


def _named(context: Context, connection: Connection, ids: list[str], project: str | None) -> list[Row[Any]]:
    rows = list(connection.execute(letters_in(_letter_scope(context, connection, project, True), ids)))
    if missing := set(ids) - {describe_letter(row).id for row in rows}:
        raise ReverieError("not_found", f"There is no dead letter {min(missing)[:80]!r}.")
    return rows
