"""Whether the memory is well, and what to do if it is not."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, to_builtins
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, func, select

from reverie.errors import ReverieError
from reverie.index.embedding_queue import pending_count
from reverie.knowledge.model import KNOWLEDGE_TYPES
from reverie.lifecycle.retention import Removal, apply_retention
from reverie.lifecycle.upgrade import count_outdated
from reverie.operations.arguments import AllProjects, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.operations.scopes import covers_store, digestion_cycle, project_ids_for, runs_in
from reverie.operations.upkeep.privacy import privacy_findings
from reverie.operations.upkeep.runs import RecentCycle, in_brief
from reverie.rem import queue
from reverie.rem.cycle import Cycle
from reverie.rem.dead_letters import count_letters
from reverie.rem.progress import undigested
from reverie.rem.reports.axes import Axes, count_axes, count_sessions, unanchored
from reverie.rem.reports.health import GraphLifecycle, Sample, graph_lifecycle, read_growth, unavailable
from reverie.store import among
from reverie.store.schema.knowledge import nodes

_HOLDS_SHOWN = 20
_SESSIONS_THAT_SHOULD_YIELD = 20


class Health(Struct, rename="camel"):
    status: Literal["healthy", "unhealthy"]
    graph_lifecycle: GraphLifecycle


class Growth(Struct):
    samples: list[Sample]


class Divergence(Struct):
    code: str
    count: int
    problem: str
    remedy: str


class Status(Axes, kw_only=True):
    """The axes keep the keys of `get_rem_pipeline_state`."""

    projects: list[str]
    entity_count: int  # Nodes of any knowledge type.
    graph_lifecycle: GraphLifecycle
    last_cycle: RecentCycle | None = field(name="last_cycle")
    unembedded: int
    dead_letters: int = field(name="dead_letters")
    retention_held: int = field(name="retention_held")
    held: list[Removal]  # Only the first few held sessions are listed.
    llm: dict[str, Any] | None  # The whole store's spend today and its pauses, so a limited caller sees none.
    notes: int = 0  # Those in force, without the entities that they mention.
    outdated: int = 0  # The sessions that `maintain` has yet to read again after an upgrade.
    off_the_record: list[str] = field(name="off_the_record", default_factory=list)  # Sessions with an open span.
    unmasked: int = 0  # The stored lines that `mask` would change.
    divergences: list[Divergence] = []
    notices: list[str] = []


@operation(toolset="operations", role="reader", permission="health.read", route=Route("upkeep"))
def healthcheck(context: Context) -> Health:
    """Whether the database answers, with the counts of the graph's anchors and the sizes of its files.

    Notes:
    - `graphLifecycle` has `memoryNodes`, `sessionNodes`, `memoryIncidentEdges`, `sessionIncidentEdges`, `sqliteBytes`,
      `sqliteWalBytes`, `sqliteShmBytes` and `measuredAt`. It reads counters, so a large graph costs no more.
    - If the database cannot be read, `available` is false, the numbers are 0, and `error` says why.
    """
    try:
        with context.store.read() as connection:
            return Health("healthy", _lifecycle(context, connection, project_ids_for(context, connection, None, True)))
    except ReverieError as error:
        return Health("unhealthy", unavailable(error.message, context.now()))


@operation(toolset="operations", role="reader", permission="health.read")
def growth(
    context: Context,
    *,
    project: ProjectName = None,
    all_projects: AllProjects = False,
    days: Annotated[int, Meta(ge=1, le=3650)] = 90,
) -> Growth:
    """The size of the graph and the store on each day that `maintain` ran."""
    with context.store.read() as connection:
        project_ids = project_ids_for(context, connection, project, all_projects)
        since = context.now() - timedelta(days=days)
        return Growth(read_growth(connection, project_ids, since, sizes=context.caller.project_ids is None))


@operation(toolset="operations", role="reader", permission="rem.read", route=Route("upkeep"))
def status(context: Context, *, project: ProjectName = None, all_projects: AllProjects = False) -> Status:
    """What is stored, what waits and what the model has spent, with the command that deals with each problem."""
    from reverie.rem.llm.budget import spend

    cycle = digestion_cycle(context, project, all_projects)
    project_ids, now = list(cycle.project_ids), context.now()
    retention = context.config.storage.retention
    held = apply_retention(context.store, retention, project_ids, now, held=undigested(), dry_run=True).held
    with context.store.read() as connection:
        within = context.readable(connection, project, all_projects)
        runs = runs_in(context, project_ids, whole_store=covers_store(context, connection, project_ids))
        last = next((run for run in runs if run.outcome != "skipped"), None)
        known = select(func.count()).where(among(nodes.c.project_id, project_ids), nodes.c.type.in_(KNOWLEDGE_TYPES))
        spent = spend(connection, context.config.llm, now) if context.caller.project_ids is None else None
        status = Status(
            **asdict(count_axes(connection, project_ids)),
            projects=[found.name for found in within],
            entity_count=connection.execute(known).scalar_one(),
            notes=connection.execute(known.where(nodes.c.status == "active", nodes.c.type != "Entity")).scalar_one(),
            graph_lifecycle=_lifecycle(context, connection, project_ids),
            last_cycle=in_brief(last) if last else None,
            unembedded=pending_count(connection, project_ids) if context.config.embedding.enabled else 0,
            dead_letters=count_letters(connection, project_ids),
            outdated=count_outdated(connection, project_ids),
            retention_held=len(held),
            held=held[:_HOLDS_SHOWN],
            llm=to_builtins(spent) if spent and (spent.provider or spent.calls) else None,
            notices=context.scope_notices(project, all_projects, within),
        )
        status.divergences = [found for found in _divergences(connection, cycle, status) if found.count]
        privacy = privacy_findings(connection, project_ids)
        status.off_the_record, status.unmasked = privacy.off_the_record, privacy.unmasked
        status.divergences += [Divergence(*found) for found in privacy.divergences() if found[1]]
    return status


def _lifecycle(context: Context, connection: Connection, project_ids: list[int]) -> GraphLifecycle:
    return graph_lifecycle(connection, project_ids, context.now(), sizes=context.caller.project_ids is None)


def _divergences(connection: Connection, cycle: Cycle, status: Status) -> Iterator[Divergence]:
    """Every check, with how many cases it finds."""

    def count(wanted: ColumnElement[bool]) -> int:
        return count_sessions(connection, cycle.project_ids, wanted)

    for_rules, for_llm = (queue.pending(proposer, cycle.config.llm) for proposer in ("rules", "llm"))
    yield Divergence("outdated", status.outdated, "sessions were last read by an older release", "reverie maintain")
    yield Divergence("backlog", count(cycle.idle() & for_rules), "idle sessions are not digested", "reverie maintain")
    yield Divergence(
        "llm_backlog",
        count(cycle.idle() & for_llm),
        "idle sessions wait for the model",
        "reverie maintain; a paused model is tried again by itself, or by reverie rem run",
    )
    yield Divergence(
        "dead_letters",
        status.dead_letters,
        "sessions could not be digested",
        "reverie rem dead-letters, then reverie rem reprocess",
    )
    yield Divergence(
        "missing_anchors",
        count(unanchored()),
        "digested sessions are not linked to their notes",
        "reverie rem run --again",
    )
    yield Divergence(
        "miscounted_anchors",
        abs(status.session_nodes - status.graph_lifecycle.session_nodes),
        "the count of digested sessions differs from the ledger's",
        "reverie verify",
    )
    yield Divergence(
        "no_yield",
        status.digested if status.digested >= _SESSIONS_THAT_SHOULD_YIELD and not status.entity_count else 0,
        "digested sessions have given no notes",
        "reverie setup --digest-with agent; the patterns read only English",
    )
    last = status.last_cycle
    yield Divergence(
        "last_cycle",
        int(last is not None and last.outcome in ("failed", "interrupted") and status.undigested > 0),
        "the last digestion failed or was interrupted",
        "reverie rem runs says why; reverie maintain tries again",
    )
    yield Divergence(
        "conflicts", status.topology_conflicts, "conflicts are open", "reverie rem conflicts, then reverie rem settle"
    )
    yield Divergence(
        "retention_held",
        status.retention_held,
        "sessions are due to expire, but are not digested",
        "reverie maintain, then reverie rem dead-letters",
    )
