"""Every operation through every interface, on a small project and on one a hundred times larger

A cell is the figure on the large store, and that over the figure on the small one. A `constant` job should not grow
with the store, and a `whole` one no faster than it. A dash is an interface that lacks the operation, or is left out.
"""

import gc
from statistics import median

from bench.harness import report
from bench.operations.cases import CASES, CONSTANT, WHOLE
from bench.operations.interfaces import doors_of
from bench.operations.stores import Furnished
from reverie.operations.registry import OPERATIONS

STARTS_UNTIMED = True
SMALL, LARGE = 1_000, 100_000
CALLS, SLOW_MILLISECONDS = 3, 150
UNITS = {"Python": "ms", "MCP": "ms", "REST": "ms", "CLI": "ms", "memory": "MB"}
# Growth is named once it passes the job's by this factor, and by more than noise.
TOLERANCE = {CONSTANT: 3, WHOLE: 1.5}
NOISE = {"ms": 3, "MB": 0.5}
# Tracing these takes minutes, so their memory is the peak of the CLI's whole process.
UNTRACED = ("verify", "export", "backup", "restore", "mask_history")


def run(bench):
    if unmatched := OPERATIONS.keys() ^ {case.operation for case in CASES}:
        raise SystemExit(f"These need both an operation and a case: {', '.join(sorted(unmatched))}")
    sizes = SMALL, max(bench.scaled(LARGE), SMALL)
    pairs = [
        [bench.enter_context(Furnished(bench, database, size)).fill() for size in sizes] for database in bench.databases
    ]
    bench.start_timing()
    for small, large in pairs:
        with small, large:
            gc.freeze()  # Or a collection of the benchmark's own objects would land in some call's time.
            compare(small, large)


def compare(small, large):
    interfaces, too_fast = {store: doors_of(store) for store in (small, large)}, []
    heading = f"{large.database}, {large.size:,} messages (over {small.size:,})"
    print(f"\n{heading:<42}{'job':<9}" + "".join(f"{f'{interface}, {unit}':>16}" for interface, unit in UNITS.items()))
    for case in CASES:
        before, after = (measure(case, store, interfaces[store]) for store in (small, large))
        cells = [
            f"{figure(after[interface])} {f'({after[interface] / before[interface]:.1f})':>7}"
            if interface in after
            else "-"
            for interface in UNITS
        ]
        print(f"{case.name:<42}{case.job:<9}" + "".join(f"{cell:>16}" for cell in cells), flush=True)
        allowed = TOLERANCE[case.job] * (large.size / small.size if case.job == WHOLE else 1)
        grown = [
            f"{interface} {figure(before[interface])} to {figure(after[interface])} {UNITS[interface]}"
            for interface in after
            if after[interface] > max(before[interface] * allowed, before[interface] + NOISE[UNITS[interface]])
        ]
        if grown:
            too_fast.append((case.name, "; ".join(grown)))
    print(f"\nMemory is the whole process's for {', '.join(UNTRACED)}, and otherwise what Python allocates.")
    report(f"{large.database}, cases that grow faster than their job", f"{len(too_fast)} of {len(CASES)}")
    for name, growth in too_fast:
        report(f"  {name}", growth)


def measure(case, store, interfaces):
    """By interface. To save time an operation's further cases leave out the CLI and, if they are whole, the servers."""
    offered = {
        name: interface for name, interface in interfaces.items() if interface.offers(OPERATIONS[case.operation])
    }
    if case.name != case.operation:
        for name in ("CLI",) if case.job == CONSTANT else ("CLI", "MCP", "REST"):
            offered.pop(name, None)
    if case.job == CONSTANT and store.database != store.bench.databases[0]:
        offered.pop("CLI", None)  # It adds the same start-up on either database.
    if case.name in UNTRACED:
        del offered["memory"]
    with case.around(store):
        figures = {name: typical(case, store, interface) for name, interface in offered.items()}
    return figures if "memory" in figures else figures | {"memory": interfaces["CLI"].last.peak_mb}


def typical(case, store, interface):
    """The median after a first call. A whole-store job that is slow is done only once."""

    def once():
        return interface.measure(*case.prepared(store, interface))

    first = once()
    if not interface.repeats or (case.job == WHOLE and first > SLOW_MILLISECONDS):
        return first
    return median(once() for _ in range(CALLS))


def figure(value):
    return f"{value:.{0 if value >= 100 else 1 if value >= 1 else 2}f}"
