"""Doing whatever is due."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from msgspec import Meta, Struct, field
from sqlalchemy import ColumnElement, false

from reverie.errors import ReverieError
from reverie.export.otlp.push import PushResult, push_record
from reverie.index.embedding_queue import choose_models, embed_pending, pending_count, projects_to_embed
from reverie.knowledge.consolidation.staging_area import sweep_expired
from reverie.knowledge.tick import tick_if_due
from reverie.lifecycle.erasure.hindsight import apply_hindsight
from reverie.lifecycle.erasure.old_secrets import Searched, search_old_sessions
from reverie.lifecycle.retention import RetentionResult, apply_retention
from reverie.lifecycle.upgrade import Upgraded, count_outdated, upgrade_sessions
from reverie.operations.arguments import ProjectName
from reverie.operations.context import Context
from reverie.operations.joins import join_repositories
from reverie.operations.registry import operation
from reverie.operations.routes.route import Arguments, Route, Stores
from reverie.operations.scopes import Ended, digestion_cycle, named_sessions
from reverie.operations.upkeep.repository import follow_repositories
from reverie.rem.cycle import SCHEDULED, Cycle
from reverie.rem.decay import Collected, Decay, collect_garbage, decay
from reverie.rem.failures import kind_of, reason_for
from reverie.rem.llm.choice import awaits_model
from reverie.rem.progress import undigested
from reverie.rem.reports.health import sample_growth
from reverie.store import among
from reverie.store.job_locks import job_lock
from reverie.store.schema.record import sessions


class Indexing(Struct):
    embedded: int = 0
    notices: list[str] = []


class Digestion(Struct):
    sessions: int = 0
    nodes: int = 0
    conflicts: int = 0
    runs: list[str] = []


class StepError(Struct):
    step: str
    code: str
    message: str


class Maintained(Struct, kw_only=True):
    """What each step did or, in a dry run, has waiting."""

    ok: bool = True
    dry_run: bool
    joined: dict[str, str] = {}  # Each project that proved to be a part of another, and the name of that one.
    upgrade: Upgraded = field(default_factory=Upgraded)
    secrets: Searched = field(default_factory=Searched)
    index: Indexing = field(default_factory=Indexing)
    digest: Digestion = field(default_factory=Digestion)
    decay: Decay = field(default_factory=Decay)
    garbage: Collected = field(default_factory=Collected)
    push: PushResult | None = None
    retention: RetentionResult | None = None
    errors: list[StepError] = []

    def fail(self, step: str, code: str, message: str) -> None:
        self.ok = False
        self.errors.append(StepError(step, code, message))

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001  (a step that fails must not block the others)
            self.fail(name, kind_of(error), reason_for(error))


def _send_before_retention(stores: Stores, arguments: Arguments) -> None:
    if arguments["project"] is None and not arguments["dry_run"]:
        with suppress(ReverieError):  # Imports and `sync` say what is in the way.
            stores.send_history()


@operation(
    toolset="operations",
    role="admin",
    permission="maintenance.run",
    route=Route("upkeep", prepare=_send_before_retention),
)
def maintain(
    context: Context,
    *,
    project: ProjectName = None,
    ended: Ended = None,
    embed: Annotated[bool, Meta(description="Embed what is new. Without it, the model is not loaded.")] = True,
    dry_run: Annotated[bool, Meta(description="Say what is due, and change nothing.")] = False,
) -> Maintained:
    """Do what is due: upgrade, index, digest, decay, collect garbage, push, retention. By default in every project.

    Notes:
    - A step that fails is listed in `errors` and blocks no other. Any number of processes may run it at once.
    - After an upgrade it reads up to 2,000 stored sessions or 512 MiB again in each pass, newest first, and calls no
      model for that. Ids and citations stay.
    - A note that today's patterns would not draw is retired as `outdated`, unless a person confirmed it or its source
      is gone.
    - A guess loses 0.05 of confidence a day and retires under 0.2. That adds `memory.decayed` and `memory.retired`
      events to its session, which do not count as activity.
    """
    done = Maintained(dry_run=dry_run)
    if project is None and not dry_run:
        with done.step("join"):
            done.joined = join_repositories(context)
    cycle = digestion_cycle(context, project, all_projects=True)
    store, config, project_ids = context.store, context.config, cycle.project_ids
    just_ended = named_sessions(ended or ())
    if ended and not dry_run:  # The next briefing must not wait behind a backlog of embeddings.
        with done.step("digest"):
            _digest(done, cycle, just_ended, false())
    if not dry_run:
        with done.step("secrets"):
            apply_hindsight(store, context.now())
            done.secrets = search_old_sessions(store, project_ids, context.now())
    with done.step("upgrade"):
        _upgrade(context, done, project_ids)
    if embed:
        with done.step("index"):
            _index(context, done, cycle)
    with done.step("digest"):
        earlier = done.digest.nodes
        _digest(done, cycle, cycle.idle() | just_ended if dry_run else cycle.idle(), cycle.idle())
    if embed and done.digest.nodes > earlier and all(error.step != "index" for error in done.errors):
        with done.step("index"):
            _index(context, done, cycle)
    if not dry_run:
        with done.step("code"):
            follow_repositories(context, project_ids)
    with done.step("decay"):
        done.decay = decay(store, project_ids, context.now(), dry_run=dry_run)
    if not dry_run:
        with done.step("tick"):
            done.decay.rescored = tick_if_due(store, config.graph, project_ids, context.now()).nodes_recomputed
    with done.step("garbage"):
        done.garbage = collect_garbage(store, project_ids, context.now(), dry_run=dry_run)
    if not dry_run:
        with done.step("consolidations"):
            sweep_expired(store, project_ids, context.now())
        with done.step("push"):
            done.push = push_record(store, config.export.otlp, project_ids, context.now())
            for reason in done.push.errors:
                done.fail("push", "push_failed", reason)
    with done.step("retention"):
        settings = config.storage.retention
        held = held_after_digesting(cycle) if dry_run else undigested()
        done.retention = apply_retention(store, settings, project_ids, context.now(), held=held, dry_run=dry_run)
    if not dry_run:
        with done.step("growth"):
            sample_growth(store, project_ids, context.now())
    return done


def _upgrade(context: Context, done: Maintained, project_ids: Collection[int]) -> None:
    if done.dry_run:
        with context.store.read() as connection:
            done.upgrade.waiting = count_outdated(connection, project_ids)
        return
    done.upgrade = upgrade_sessions(context.store, project_ids, context.now(), context.progress)
    for problem in done.upgrade.problems:
        done.fail("upgrade", "upgrade_failed", problem)


def _index(context: Context, done: Maintained, cycle: Cycle) -> None:
    settings = context.current_embedding()
    if done.dry_run:
        with context.store.read() as connection:
            done.index.embedded = pending_count(connection, cycle.project_ids) if settings.enabled else 0
        return
    # A project from an older release may have nothing waiting, and never have had its language looked at.
    grown = (
        cycle.project_ids if done.upgrade.sessions else projects_to_embed(context.store, settings, cycle.project_ids)
    )
    done.index.notices += choose_models(context.store, settings, grown)
    for project_id in projects_to_embed(context.store, settings, grown):
        # Processes share the work by project. Two in one project would embed the very same batch.
        with job_lock(context.store, f"index-{project_id}") as alone:
            if alone:
                done.index.embedded += embed_pending(context.store, settings, [project_id], context.progress)


def held_after_digesting(cycle: Cycle) -> ColumnElement[bool]:
    """A real pass digests before it removes, so its preview must not promise that those sessions stay."""
    by_rules, by_model = ([job.session_id for job in cycle.jobs(name, cycle.idle())[0]] for name in ("rules", "llm"))
    finished_by_rules = among(sessions.c.id, by_rules) & ~awaits_model(cycle.config.llm)
    return undigested() & ~finished_by_rules & ~among(sessions.c.id, by_model)


def _digest(done: Maintained, cycle: Cycle, for_rules: ColumnElement[bool], for_llm: ColumnElement[bool]) -> None:
    due = cycle.sessions_due(for_rules, for_llm)
    if done.dry_run:
        done.digest.sessions = due
    elif due and (run := cycle.run(SCHEDULED, for_rules, for_llm)).outcome != "skipped":
        states = run.per_session_states
        done.digest.runs.append(run.run_id)
        done.digest.sessions += sum(
            state.tri_vector.status == "completed" and not state.failure_reasons for state in states
        )
        done.digest.nodes += sum(state.tri_vector.node_count for state in states)
        done.digest.conflicts += sum(state.topology.conflict_count for state in states)
        if not run.ok:
            done.fail("digest", run.reason_code or "", run.failure_reason or "")
        if run.state_write_error:
            done.fail("digest", "run_file_unwritable", run.state_write_error)
