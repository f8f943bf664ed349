"""Digestion and maintenance in a terminal."""

from collections import Counter

from rich.filesize import decimal

from reverie.interfaces.cli.terminal import counted, notify, printable, say, table
from reverie.interfaces.cli.views import view
from reverie.moments import from_micros
from reverie.operations.graph.conflicts import Conflicts
from reverie.operations.upkeep.dead_letters import DeadLetters, Discarded, Reprocessed
from reverie.operations.upkeep.digestion import Assignment
from reverie.operations.upkeep.maintenance import Maintained
from reverie.operations.upkeep.runs import Gaps, Runs
from reverie.rem.relations.conflicts import Conflict
from reverie.rem.reports.runs import RunState
from reverie.zones import local_time

_REASONS_SHOWN = 10


def _yielded(nodes: int, conflicts: int) -> str:
    return f"{counted(nodes, 'node')}, {counted(conflicts, 'conflict')}"


@view.register
def _run(run: RunState) -> None:
    states = run.per_session_states
    digested = sum(state.graph_digested_flag for state in states)
    nodes = sum(state.tri_vector.node_count for state in states)
    conflicts = sum(state.topology.conflict_count for state in states)
    say(f"{run.run_id}: {run.outcome} ({run.reason_code})", "" if run.ok else "red")
    if states:
        say(f"{digested:,} of {counted(len(states), 'session')} digested, {_yielded(nodes, conflicts)}.")
    reasons = Counter(reason for state in states for reason in state.failure_reasons)
    notify(f"{counted(times, 'session')}: {reason}" for reason, times in reasons.most_common(_REASONS_SHOWN))
    notify(filter(None, [run.cycle_error, run.state_write_error]))


@view.register
def _runs(result: Runs) -> None:
    rows = []
    for run in result.runs:
        why = run.reason_code if run.outcome == "skipped" else run.failure_reason
        rows.append((run.run_id, from_micros(run.started_at * 1000), run.reason, run.outcome, run.failure_phase, why))
    table(["Run", "Started", "Reason", "Outcome", "Failed in", "Why"], rows, empty="No runs.")


@view.register
def _conflict(conflict: Conflict) -> None:
    say(f"{conflict.id}  {conflict.project}  {conflict.type}  {conflict.resolution or conflict.status}", "bold")
    for label, side in (("new", conflict.new), ("old", conflict.old)):
        say(f"  {label}: {' '.join((side.text or '[removed]').split())}  ({side.kind} {side.id})")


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
    say(f"{counted(result.total, 'dead letter')}.")


@view.register
def _reprocessed(result: Reprocessed) -> None:
    say(f"Put {counted(len(result.requeued), 'dead letter')} back in the queue.")
    if result.run:
        view(result.run)


@view.register
def _discarded(result: Discarded) -> None:
    say(f"Removed {counted(len(result.removed), 'dead letter')}.")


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
        ("index", counted(done.index.embedded, "document")),
        ("digest", counted(digest.sessions, "session") + yielded),
        ("decay", f"{counted(done.decay.decayed, 'belief')} weakened, {done.decay.retired:,} retired"),
        ("garbage", counted(done.garbage.collected, "orphan")),
    ]
    for part, whole in done.joined.items():
        say(printable(f"{part} is now a part of {whole}, since they are one repository."))
    if done.secrets.sessions:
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
    notify([*done.index.notices, *(push.notices if push else ()), *(retention.notices if retention else ())])
    for error in done.errors:
        say(f"{error.step} failed: {error.message} [{error.code}]", "red")
