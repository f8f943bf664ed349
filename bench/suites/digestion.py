"""Digestion by rules on the coding sessions, and the healthcheck at 2.5 million edges"""

import random
import time

from bench.harness import milliseconds, report, spread
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Edge
from tests.support.inspection import Clock

NO_VECTORS = "[embedding]\nenabled = false"
CITATIONS_PER_NODE = 50
NODES_PER_COMMIT = 2000


def run(bench):
    for database in bench.databases:
        digestion(bench, database)
        healthcheck(bench, database)


def digestion(bench, database):
    clock = Clock()
    memory = bench.memory(database, NO_VECTORS, clock)
    memory.import_history([bench.data / "recall/coding/projects"])
    clock.advance(days=3650)
    start = time.perf_counter()
    states = memory.rem_run().per_session_states
    seconds = time.perf_counter() - start
    assert states and all(state.graph_digested_flag for state in states)
    report(f"{database}, {len(states)} sessions by rules", f"{len(states) / seconds:.0f} a second")
    status = memory.status()
    axes = (status.undigested, status.digested, status.session_nodes, status.entity_count, status.topology_conflicts)
    report(f"{database}, undigested, digested, anchored, nodes, conflicts", axes)
    report(f"{database}, lifecycle", memory.call("healthcheck")["graphLifecycle"])
    memory.maintain()
    report(f"{database}, maintain with nothing due", spread(milliseconds(lambda _: memory.maintain(), range(50))))


def healthcheck(bench, database):
    memory, chance = bench.memory(database, NO_VECTORS), random.Random(0)
    size = bench.scaled(2_500_000 // CITATIONS_PER_NODE)
    for loaded in range(0, size, NODES_PER_COMMIT):
        with memory.context.store.write() as connection:
            draft = Draft(connection, memory.context.writable(connection, "shop").id, "bench", memory.context.now())
            anchors = [draft.add("MEMORY", draft.now).id for _ in range(NODES_PER_COMMIT)]
            for _ in range(min(NODES_PER_COMMIT, size - loaded)):
                node = draft.add("Fact", draft.now, authority="user")
                for anchor in chance.sample(anchors, CITATIONS_PER_NODE):
                    draft.link(Edge(node.id, "cites", anchor))
            draft.seal("commit")
    edges = memory.healthcheck().graph_lifecycle.memory_incident_edges
    assert edges == size * CITATIONS_PER_NODE
    report(
        f"{database}, healthcheck at {edges:,} edges", spread(milliseconds(lambda _: memory.healthcheck(), range(200)))
    )
