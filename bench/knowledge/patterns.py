"""Stores that the patterns alone have digested."""

from datetime import UTC, datetime

from bench.knowledge import sets
from tests.support.inspection import Clock

NO_VECTORS = "[embedding]\nenabled = false\n"
TODAY = datetime(2026, 6, 1, tzinfo=UTC)


def digested(bench, name):
    """A new store with one set in it. A repository's nodes need no vectors, but a change of mind does."""
    clock = Clock(TODAY)
    memory = bench.memory(bench.databases[0], None if name in sets.MINDS else NO_VECTORS, clock)
    if name in sets.MINDS:
        sets.import_cases(bench, memory, name)
        settle(memory, clock)
        sets.import_idle_talk(bench, memory, name)
    else:
        sets.import_repository(bench, memory, name)
    settle(memory, clock)
    return memory


def settle(memory, clock):
    clock.advance(hours=1)
    memory.maintain()
