"""Recall latency through each interface. No question is asked twice of one process"""

import random
import time

import anyio

from bench.datasets import large_store, questions
from bench.harness import milliseconds, report, spread, whole_process
from tests.support.interfaces import REVERIE, environment_of, mcp_client

STARTS_UNTIMED = True
WARM_UP = 10


def run(bench):
    asked = random.Random(0).sample([question.text for question in questions(bench)], 400)
    size = bench.scaled(100_000)
    stores = {database: large_store(bench, database, size) for database in bench.databases}
    bench.start_timing(*stores.values())
    for database, memory in stores.items():
        label = f"{database}, {size:,} messages"
        for mode, some in (("default", asked[:200]), ("fast", asked[200:])):
            times = milliseconds(lambda query, memory=memory, mode=mode: memory.recall(query, mode=mode), some)
            report(f"{label}, Python, {mode}", spread(times[WARM_UP:]))
        report(f"{label}, MCP", spread(anyio.run(through_mcp, memory, asked[:200])[WARM_UP:]))
        runs = [whole_process([*REVERIE, "recall", "--all", query], environment_of(memory)) for query in asked[:9]]
        report(f"{label}, CLI as a whole process", spread([process.seconds * 1000 for process in runs]))


async def through_mcp(memory, asked):
    times = []
    async with mcp_client(memory, program=REVERIE) as client:
        for query in asked:
            start = time.perf_counter()
            result = await client.call_tool("recall", {"query": query, "all_projects": True})
            times.append((time.perf_counter() - start) * 1000)
            assert not result.is_error
    return times
