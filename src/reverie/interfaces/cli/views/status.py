"""The memory's health in a terminal."""

from datetime import datetime
from typing import Any

from rich.filesize import decimal

from reverie.interfaces.cli.terminal import cell, counted, printable, say, table
from reverie.interfaces.cli.views import view
from reverie.moments import from_micros
from reverie.operations.upkeep.health import Growth, Status


@view.register
def _status(status: Status) -> None:
    if not status.projects:
        return  # Its notice says why.
    waiting = [
        ("Sessions not digested yet", status.undigested),
        ("Sessions that could not be digested", status.dead_letters),
        ("Sessions kept until they are digested", status.retention_held),
        ("Open conflicts", status.topology_conflicts),
        ("Texts not yet searchable by meaning", status.unembedded),
    ]
    counts = [("Sessions", status.undigested + status.digested), ("Notes in force", status.notes)]
    counts += [(label, count) for label, count in waiting if count]
    scope = status.projects[0] if len(status.projects) == 1 else counted(len(status.projects), "project")
    table([printable(scope), "Count"], counts, numeric=["Count"])
    say()
    if last := status.last_cycle:
        when = cell(from_micros(last.started_at * 1000))
        say(f"Last digestion: {last.outcome}, {counted(last.sessions, 'session')}, {when}")
    if size := status.graph_lifecycle.sqlite_bytes + status.graph_lifecycle.sqlite_wal_bytes:
        say(f"Store: {decimal(size)}")
    if llm := status.llm:
        _spend(llm)
    for found in status.divergences:
        say(f"{found.problem[0].upper()}{found.problem[1:]} ({found.count:,}). Next: {found.remedy}", "yellow")
    if not status.divergences:
        say("Nothing needs your attention.", "green")


def _spend(llm: dict[str, Any]) -> None:
    cost = "" if llm["cost_usd"] is None else f", ${llm['cost_usd']:.2f}"
    tokens = f"{llm['tokens']:,} of {llm['daily_token_budget']:,} tokens"
    calls = f"{llm['calls']:,} of {llm['daily_call_budget']:,} calls"
    say(f"Model today ({llm['model'] or llm['provider'] or 'now off'}): {tokens} in {calls}{cost}")
    for pause in llm["pauses"]:
        until = cell(datetime.fromisoformat(pause["until"]))
        cause = pause["cause"].replace("_", " ")
        say(f"Paused until {until}: {pause['provider']}, {cause}. {pause['message']}", "yellow")


@view.register
def _growth(result: Growth) -> None:
    headings = ["Day", "Sessions", "Nodes", "Edges", "Record", "Store"]
    rows = [
        (
            day.day,
            day.sessions,
            day.nodes,
            day.edges,
            decimal(day.record_bytes),
            day.store_bytes and decimal(day.store_bytes),
        )
        for day in result.samples
    ]
    table(headings, rows, numeric=headings[1:], empty="No samples yet. `reverie maintain` takes one a day.")
