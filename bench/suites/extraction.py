"""What the patterns extract, and the briefing on a large graph"""

import random

from bench.harness import milliseconds, report, settle, spread
from bench.knowledge import later_words, patterns, scores, sets
from bench.suites import graph

SEED = 1


def run(bench):
    stores = {name: patterns.digested(bench, name) for name in (*sets.REPOSITORIES, *sets.MINDS)}
    scores.report_all(bench, stores, "patterns")
    for name in sets.MINDS:
        later_words.by_words_alone(bench, name)
        later_words.amid_real_work(bench, name)
    for database in bench.databases:
        briefing_speed(bench, database)


def briefing_speed(bench, database):
    memory, size = bench.memory(database, "[embedding]\nenabled = false"), bench.scaled(100_000)
    graph.fill(memory, size, random.Random(SEED))
    settle(memory)
    times = milliseconds(lambda _: memory.briefing(project=graph.PROJECT), range(30))
    report(f"{database}, briefing on {size:,} nodes", spread(times))
