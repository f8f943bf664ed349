"""Commits, reads, the briefing and the decay tick on a graph of 100,000 nodes and 1,000,000 edges."""

import random
import time
from datetime import timedelta
from functools import partial

from bench.harness import milliseconds, report, settle, spread
from reverie.knowledge import revisions
from reverie.knowledge.candidates import statement_key
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Edge
from tests.support.inspection import Clock

PROJECT = "shop"
EDGES_PER_NODE = 10
CHAIN_LENGTH = 10
NODES_PER_COMMIT = 5000
WORDS = [f"{first}{second}" for first in ("cart", "tax", "mail", "bank", "shelf") for second in range(400)]
SAMPLES = 200
BRIEFINGS = 30
WARM_UP = 10


def run(bench):
    size = max(bench.scaled(100_000), SAMPLES)
    for database in bench.databases:
        clock, chance = Clock(), random.Random(0)
        memory = bench.memory(database, "[embedding]\nenabled = false", clock)
        names, chained = fill(memory, size, chance)
        settle(memory)
        counts = memory.kg_schema_info(include_internal=True).counts
        label = f"{database}, {counts['nodes']:,} nodes, {counts['edges']:,} edges"
        briefings = milliseconds(lambda _, memory=memory: memory.briefing(project=PROJECT), range(BRIEFINGS))
        report(f"{label}, briefing", spread(briefings))
        before_tick = clock.now
        clock.advance(days=30)
        start = time.perf_counter()
        assert memory.kg_tick_run_now().nodes_recomputed == size
        report(f"{label}, full tick", f"{time.perf_counter() - start:.1f} s")
        some, questions = chance.sample(names, SAMPLES), [sentence(chance) for _ in range(SAMPLES)]
        for name, action, inputs in [
            (f"chain of {CHAIN_LENGTH}", memory.kg_get_supersedence_chain, chance.choices(chained, k=SAMPLES)),
            ("two hops, 100 nodes", partial(memory.kg_get_related_context, project=PROJECT), some),
            ("known_at, one node", partial(memory.kg_get_node, known_at=before_tick), some),
            ("recall", partial(memory.recall, project=PROJECT), questions),
            ("commit", partial(memory.remember, type="Decision", project=PROJECT), questions),
        ]:
            report(f"{label}, {name}", spread(milliseconds(action, inputs)[WARM_UP:]))


def sentence(chance):
    return f"Use {' '.join(chance.sample(WORDS, 8))}."


def fill(memory, size, chance):
    """Load decisions through the ledger in large commits. Returns the names of all, and of those in chains."""
    ids, names, chained = [], [], []
    while len(ids) < size:
        with memory.context.store.write() as connection:
            draft = Draft(connection, memory.context.writable(connection, PROJECT).id, "bench", memory.context.now())
            for number in range(len(ids), min(len(ids) + NODES_PER_COMMIT, size)):
                said_at, text = draft.now - timedelta(minutes=size - number), sentence(chance)
                node = draft.add("Decision", said_at, authority="user")
                draft.keep_text("text", text, node.id, statement_key(node.type, text))
                replaces = 0 < number % 100 < CHAIN_LENGTH
                if replaces:
                    revisions.supersede(draft, node.id, ids[-1])
                    chained.append(node.name)
                for target in chance.sample(ids, min(EDGES_PER_NODE - replaces, len(ids))):
                    draft.link(Edge(node.id, "depends_on", target))
                ids.append(node.id)
                names.append(node.name)
            draft.seal("commit")
    return names, chained
