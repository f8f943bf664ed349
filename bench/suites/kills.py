"""Kills: 1,000 processes killed at seeded moments, and what they left behind."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

from bench.harness import report
from tests.faults.killing import KillSeries
from tests.faults.workloads import WORKLOADS
from tests.support.postgres import Postgres
from tests.support.shortcuts import share_compiled_statements

STARTS_UNTIMED = True
KILLS = 1000


def run(bench):
    """It stops at the first loss. A killed client leaves the server up, so PostgreSQL need not sync to disk."""
    servers = {"sqlite": None, "postgres": bench.enter_context(Postgres()) if "postgres" in bench.databases else None}
    series = list(product(bench.databases, WORKLOADS))
    shares, total = Counter(series[kill % len(series)] for kill in range(bench.scaled(KILLS))), Counter()
    # Nothing here is timed, so the series run side by side.
    workers = ProcessPoolExecutor(mp_context=get_context("spawn"), initializer=share_compiled_statements)
    bench.callback(workers.shutdown, cancel_futures=True)
    tallies = {
        f"{database}, {kind}": workers.submit(_kill, kind, bench.folder(), servers[database], kills)
        for (database, kind), kills in shares.items()
    }
    for label, tally in tallies.items():
        report(label, _counts(tally.result()))
        total += tally.result()
    report("all, with nothing lost", _counts(total))


def _kill(kind, folder, postgres, kills):
    with KillSeries(kind, folder, postgres) as series:
        return series.kill(kills)


def _counts(tally):
    return ", ".join(
        f"{tally[name]:,} {name}" for name in ("kills", "mid-operation", "took effect unanswered", "stores")
    )
