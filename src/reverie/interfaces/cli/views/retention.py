"""Retention, pushes and landed files."""

from rich.filesize import decimal

from reverie.export.otlp.push import PushResult
from reverie.interfaces.cli.terminal import cell, counted, say, table
from reverie.interfaces.cli.views import view
from reverie.lifecycle.retention import Removal, RetentionResult
from reverie.sessions.reading.documents import SessionFiles

_ROWS_SHOWN = 20


@view.register
def _retention(result: RetentionResult) -> None:
    if not result.metadata_only_after and not result.retire_after:
        say("Retention is off: everything is kept.")
        return
    reduce, retire, free = ("Would reduce", "retire", "free") if result.dry_run else ("Reduced", "retired", "freed")
    _removals(
        f"{reduce} {counted(len(result.reduced), 'session')} to metadata, {retire} {len(result.retired):,} "
        f"and {free} about {decimal(result.bytes_freed)}.",
        [*result.retired, *result.reduced],
    )
    if result.held:
        _removals(f"Held until digested: {counted(len(result.held), 'session')}.", result.held)
    if result.upcoming:
        _removals("Due next, if they stay idle:", result.upcoming)


def _removals(heading: str, removals: list[Removal]) -> None:
    say(heading, "bold")
    rows = [(row.project, row.session, row.action, row.due_at, decimal(row.bytes)) for row in removals[:_ROWS_SHOWN]]
    if rows:
        table(["Project", "Session", "Action", "Due", "Size"], rows, numeric=["Size"])
    if len(removals) > len(rows):
        say(f"and {len(removals) - len(rows):,} more; --json lists them all", "dim")


@view.register
def _pushed(result: PushResult) -> None:
    for error in result.errors:
        say(error, "red")
    if result.log_records or result.metric_points:
        sent = f"{counted(result.log_records, 'log record')} and {counted(result.metric_points, 'metric point')}"
        say(f"Sent {sent} to {result.endpoint}.")
    if result.rejected_log_records or result.rejected_metric_points:
        records, points = result.rejected_log_records, result.rejected_metric_points
        say(f"Refused: {counted(records, 'log record')} and {counted(points, 'metric point')}.", "red")
    if result.endpoint and result.ok and not (result.log_records or result.metric_points):
        say(f"Nothing new for {result.endpoint}.")


@view.register
def _files(result: SessionFiles) -> None:
    rows = [
        (file.number, file.stream, file.records, decimal(file.size), file.state, file.receiver, cell(file.owner))
        for file in result.files
    ]
    table(["File", "Subagent", "Lines", "Size", "State", "Receiver", "Owner"], rows, numeric=["File", "Lines", "Size"])
    say("--json has their lines and skeletons." + (f" More: --cursor {result.next}" if result.next else ""), "dim")
