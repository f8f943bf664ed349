"""Cypher queries at 100,000 nodes and 1,000,000 edges"""

import random

from bench.harness import milliseconds, report, settle, spread
from reverie.moments import to_micros
from reverie.projects.catalog import ensure_project
from reverie.store import insert_rows
from reverie.store.schema.knowledge import edges, nodes, texts

EDGES_PER_NODE = 10
FROM_ONE_NODE = {
    "one node": "MATCH (n {id: $id}) RETURN n",
    "two hops": "MATCH (n {id: $id})-[:depends_on]->()-->(m) RETURN m.id, m.text",
    "two hops, either way": "MATCH (m)--()--(n) WHERE n.id = $id RETURN count(DISTINCT m)",
    "a path of up to 3": "MATCH (m)-[:depends_on*1..3]->(n {id: $id}) RETURN DISTINCT m.id",
    "optional": "MATCH ({id: $id})-->(m) OPTIONAL MATCH (m)-[:contradicts]-(x) RETURN m.id, collect(x.id)",
}
ACROSS_THE_GRAPH = {
    "text search": "MATCH (n:Decision) WHERE n.text CONTAINS '777' RETURN n.id",
    "first rows": "MATCH (n)-[r]->(m) RETURN n.id, type(r), m.id LIMIT 10",
    "edges by type": "MATCH ()-[r]->() RETURN type(r), count(*)",
    "edges per node": "MATCH (n:Bug) OPTIONAL MATCH (n)<-[:depends_on]-(m) RETURN n.id, count(m)",
    "without an edge": "MATCH (n:Bug) WHERE NOT (n)<-[:contradicts]-(:Bug) RETURN count(n)",
}


def run(bench):
    size = bench.scaled(100_000)
    for database in bench.databases:
        memory = bench.memory(database)
        load_graph(memory, size)
        settle(memory)
        for queries, rounds in ((FROM_ONE_NODE, 20), (ACROSS_THE_GRAPH, 2)):
            for label, query in queries.items():
                asked = [
                    {"cypher": query, "params": {"id": f"n{n % size}"}, "timeout_ms": 30_000} for n in range(rounds)
                ]
                times = milliseconds(lambda given, memory=memory: memory.call("kg_query_cypher", given), asked)
                report(f"{database}, {size:,} nodes, {label}", spread(times))


def load_graph(memory, size):
    """Straight into the tables that a query reads."""
    chance, now = random.Random(0), to_micros(memory.context.now())
    alike = dict.fromkeys(["said_at", "created_at", "last_said_at", "evidence_at", "recomputed_at"], now)
    alike |= dict.fromkeys(["confidence", "stated_confidence", "relevance_score"], 1.0)
    alike |= {"agent": "bench", "status": "active", "extracted": False, "version": 0}
    with memory.context.store.write() as connection:
        project = ensure_project(connection, "shop", memory.context.now()).id
        rows = [(project, n, f"n{n}", "Decision" if n % 10 else "Bug", *alike.values()) for n in range(size)]
        insert_rows(connection, nodes, ["project_id", "id", "name", "type", *alike], rows)
        rows = [(project, n, n, "text", b"", f"Statement number {n}", now) for n in range(size)]
        insert_rows(connection, texts, ["project_id", "id", "node_id", "field", "salt", "text", "created_at"], rows)
        rows = [
            (project, source, "depends_on" if target % 3 else "contradicts", target, 1.0, now)
            for source in range(size)
            for target in chance.sample(range(size), min(EDGES_PER_NODE, size))
        ]
        insert_rows(connection, edges, [column.name for column in edges.c], rows)
