"""Digestion and maintenance in a terminal."""

from collections import Counter

from rich.filesize import decimal

from reverie.interfaces.cli.terminal import counted, notify, say, table
from reverie.interfaces.cli.views import view
from reverie.moments import from_micros
from reverie.operations.graph.conflicts import Conflicts
from reverie.operations.upkeep.dead_letters import DeadLetters, Discarded, Reprocessed
from reverie.operations.upkeep.digestion import Assignment
from reverie.operations.upkeep.maintenance import Maintained
from reverie.operations.upkeep.runs import Gaps, PipelineState, Runs
from reverie.rem.relations.conflicts import Conflict
from reverie.rem.reports.runs import RunState
from reverie.zones import local_time

_REASONS_SHOWN = 10
_WHY_IT_STOPPED = {
    "no-undigested-sessions": "No idle session has anything new.",
    "already-processing": "Another process is digesting the sessions that are due.",
    "budget-clipped": "The model's daily budget is spent.",
    "provider-paused": "The model is paused. `reverie status` says why.",
}
_SIDES = {"node": "note", "message": "message", "item": "work item"}
_STARTED_BY = {
    "manual": "you",
    "scheduled": "upkeep",
    "turn-ended": "a turn's end",
    "session-closed": "a session's end",
    "reprocess": "a retry",
}


def _yielded(nodes: int, conflicts: int) -> str:
    return f"{counted(nodes, 'note')}, {counted(conflicts, 'conflict')}"


@view.register
def _run(run: RunState) -> None:
    states = run.per_session_states
    digested = sum(state.graph_digested_flag for state in states)
    nodes = sum(state.tri_vector.node_count for state in states)
    conflicts = sum(state.topology.conflict_count for state in states)
    if not run.ok:
        say(f"Digestion failed, in the run {run.run_id}.", "red")
    if states:
        say(f"{digested:,} of {counted(len(states), 'session')} digested, {_yielded(nodes, conflicts)}.")
    if why := _WHY_IT_STOPPED.get(run.reason_code or ""):
        say(why)
    reasons = Counter(reason for state in states for reason in state.failure_reasons)
    notify(f"{counted(times, 'session')}: {reason}" for reason, times in reasons.most_common(_REASONS_SHOWN))
    notify(filter(None, [run.cycle_error, run.state_write_error]))


@view.register
def _runs(result: Runs) -> None:
    rows = []
    for run in result.runs:
        why = ": ".join(filter(None, [run.failure_phase, run.failure_reason]))
        why = why or _WHY_IT_STOPPED.get(run.reason_code or "", "")
        started_by = _STARTED_BY.get(run.reason, run.reason)
        rows.append((run.run_id, from_micros(run.started_at * 1000), started_by, run.outcome, why))
    table(["Run", "Started", "By", "Outcome", "Why"], rows, empty="No runs.", ends_in_prose=True)


@view.register
def _state(state: PipelineState) -> None:
    counts = [
        ("Sessions digested", state.digested),
        ("Sessions not digested yet", state.undigested),
        ("Sessions linked to their notes", state.session_nodes),
        ("Open conflicts", state.topology_conflicts),
    ]
    table(["Digestion", "Count"], counts, numeric=["Count"])
    if one := state.per_session:
        cited = f"{counted(one.entity_count, 'note')} from {counted(one.memory_nodes, 'message')}"
        say(f"\n{one.session_id} is {'digested' if one.digested else 'not digested yet'}: {cited}.")
    say()
    rows = [(run.run_id, from_micros(run.started_at * 1000), run.outcome, run.sessions) for run in state.recent_cycles]
    table(["Run", "Started", "Outcome", "Sessions"], rows, numeric=["Sessions"], empty="No runs.")


@view.register
def _conflict(conflict: Conflict) -> None:
    say(f"{conflict.id}  {conflict.project}  {conflict.type.lower()}  {conflict.resolution or conflict.status}", "bold")
    for label, side in (("new", conflict.new), ("old", conflict.old)):
        say(f"  {label}: {' '.join((side.text or '[removed]').split())}  ({_SIDES[side.kind]} {side.id})")


@view.register
def _conflicts(result: Conflicts) -> None:
    for conflict in result.conflicts:
        view(conflict)
    say(
        f"{counted(result.total, 'conflict')}."
        + (" Settle one with: reverie rem settle ID keep_new|keep_old|keep_both" if result.total else "")
    )


@view.register
def _dead_letters(result: DeadLetters) -> None:
    for letter in result.dead_letters:
        say(
            f"{letter.id}  {letter.project or '[erased]'}  {letter.artifact_id or '[erased]'}  {letter.proposer}",
            "bold",
        )
        for error in letter.errors:
            at = local_time(error.occurred_at)
            say(f"  {error.attempt}. {at:%Y-%m-%d %H:%M:%S}  {error.error_type}: {error.message}")
    how = " Try again with `reverie rem reprocess`, or give one up with `reverie rem discard ID`."
    say(f"{counted(result.total, 'session')} could not be digested.{how if result.total else ''}")


@view.register
def _reprocessed(result: Reprocessed) -> None:
    say(f"Put {counted(len(result.requeued), 'session')} back in the queue.")
    if result.run:
        view(result.run)


@view.register
def _discarded(result: Discarded) -> None:
    say(f"Gave up digesting {counted(len(result.removed), 'session')}.")


@view.register
def _gaps(result: Gaps) -> None:
    rows = [(gap.at, gap.project, gap.session, "\n".join(gap.files)) for gap in result.gaps]
    headings = ["When", "Project", "Session", "Changed with no test run after"]
    table(headings, rows, empty="No gaps.", ends_in_prose=True)


@view.register
def _assignment(result: Assignment) -> None:
    say(result.prompt)


@view.register
def _maintained(done: Maintained) -> None:
    digest, retention, push = done.digest, done.retention, done.push
    yielded = "" if done.dry_run else f", {_yielded(digest.nodes, digest.conflicts)}"
    rows = [
        ("index", counted(done.index.embedded, "text")),
        ("digest", counted(digest.sessions, "session") + yielded),
    ]
    if done.decay.decayed or done.decay.retired:
        rows.append(("decay", f"{counted(done.decay.decayed, 'unsure note')} weakened, {done.decay.retired:,} retired"))
    if done.garbage.collected:
        rows.append(("garbage", f"{counted(done.garbage.collected, 'name')} that no note mentions"))
    for part, whole in done.joined.items():
        say(f"{part} is now a part of {whole}, since they are one repository.")
    if done.secrets.masked:
        searched = counted(done.secrets.sessions, "older session")
        rows.insert(0, ("secrets", f"{searched} searched, {counted(done.secrets.masked, 'line')} masked"))
    if done.upgrade.sessions or done.upgrade.waiting:
        rows.insert(
            0, ("upgrade", f"{counted(done.upgrade.sessions, 'session')} read again, {done.upgrade.waiting:,} waiting")
        )
    if push and push.endpoint:
        rows.append(
            ("push", f"{counted(push.log_records, 'log record')}, {counted(push.metric_points, 'metric point')}")
        )
    if retention and (retention.metadata_only_after or retention.retire_after):
        counts = f"{len(retention.retired):,} retired, {len(retention.held):,} held, {decimal(retention.bytes_freed)}"
        rows.append(("retention", f"{counted(len(retention.reduced), 'session')} reduced, {counts}"))
    table(["Step", "Due" if done.dry_run else "Done"], rows)
    notify(done.secrets.notices)
    notify([*done.index.notices, *(push.notices if push else ()), *(retention.notices if retention else ())])
    for error in done.errors:
        say(f"{error.step} failed: {error.message} [{error.code}]", "red")
