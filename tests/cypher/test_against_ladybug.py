"""Random queries on random graphs, answered by Reverie on both databases and by the Ladybug graph engine."""

import random
from itertools import combinations

import ladybug
import pytest
from sqlalchemy import select

from reverie.knowledge.candidates import EdgeCandidate, NodeCandidate
from reverie.store.schema.knowledge import edges, nodes, texts
from tests.knowledge.graphs import add_graph

TYPES = ["Decision", "Entity", "Fact"]
LINKS = ["contradicts", "depends_on", "mentions"]
WORDS = ["redis", "Redis", "Zebra", "apple", "École", "école", "100%", "a_b", "队列"]
QUERIES_PER_GRAPH = 50


def fill(memory, seed):
    chance = random.Random(seed)
    made = [
        NodeCandidate(
            str(number),
            chance.choice([*TYPES, "Decision"]),
            f"{chance.choice(WORDS)} {number} {chance.choice(WORDS)}",
            "user",
            confidence=chance.choice([0.25, 0.5, 0.75, 1.0]),
        )
        for number in range(14)
    ]
    links = []
    for source, target in (chance.sample(made, 2) for _ in range(26)):
        possible = ["contradicts", *["mentions"] * 2 * (target.type == "Entity")]
        possible += ["depends_on"] * 3 * (source.type == target.type == "Decision")
        links.append(EdgeCandidate(chance.choice(possible), source.key, target.key, chance.choice([0.5, 1.0])))
    add_graph(memory, "shop", made, links)


def copy_to_ladybug(memory):
    engine = ladybug.Connection(ladybug.Database(buffer_pool_size=256 << 20, max_num_threads=1, max_db_size=1 << 30))
    with memory.context.store.read() as connection:
        written = {row.id: row.text for row in connection.execute(select(texts))}
        stored = {row.id: row for row in connection.execute(select(nodes))}
        links = connection.execute(select(edges)).all()
    for label in [*TYPES, "MEMORY", "SESSION"]:
        engine.execute(f"CREATE NODE TABLE {label}(id STRING PRIMARY KEY, type STRING, text STRING, confidence DOUBLE)")
    for node in stored.values():
        values = {"id": node.name, "type": node.type, "text": written.get(node.id, ""), "confidence": node.confidence}
        engine.execute(f"CREATE (:{node.type} {{{', '.join(f'{key}: ${key}' for key in values)}}})", values)
    pairs = ", ".join(f"FROM {source} TO {target}" for source in TYPES for target in TYPES)
    ends = dict.fromkeys(LINKS, pairs) | {
        "cites": ", ".join(f"FROM {source} TO MEMORY" for source in TYPES),
        "part_of": "FROM MEMORY TO SESSION",
    }
    for name, allowed in ends.items():
        engine.execute(f"CREATE REL TABLE {name}({allowed}, type STRING, confidence DOUBLE)")
    for link in links:
        source, target = stored[link.source_id], stored[link.target_id]
        engine.execute(
            f"MATCH (a:{source.type} {{id: $a}}), (b:{target.type} {{id: $b}}) "
            f"CREATE (a)-[:{link.type} {{type: $type, confidence: $confidence}}]->(b)",
            {"a": source.name, "b": target.name, "type": link.type, "confidence": link.confidence},
        )
    return engine


class RandomQuery:
    """One query in two spellings. Ladybug may use a relationship twice in a MATCH unless it is told not to."""

    def __init__(self, chance):
        self.chance, self.nodes, self.links = chance, [], []
        self.ours = self.theirs = ""
        self.match("MATCH")
        if chance.random() < 0.5:
            self.match(chance.choice(["MATCH", "OPTIONAL MATCH", "OPTIONAL MATCH"]))
        self.finish()

    def write(self, ours, theirs=None):
        self.ours += ours
        self.theirs += ours if theirs is None else theirs

    def node(self):
        self.nodes.append(name := f"n{len(self.nodes)}")
        return f"({name}{self.chance.choice(['', '', '', f':{self.chance.choice(TYPES)}'])})"

    def match(self, keyword):
        chance, mine = self.chance, []
        self.write(f" {keyword} " + (f"({chance.choice(self.nodes)})" if self.nodes else self.node()))
        walks = chance.random() < 0.3
        for _ in range(1 if walks else chance.randint(1, 2)):
            left, right = chance.choice([("-", "->"), ("<-", "-"), ("-", "-")])
            types = chance.choice([":contradicts", ":contradicts|depends_on", ":contradicts|mentions", ":mentions"])
            if walks:
                bounds = f"{chance.randint(1, 2)}..{chance.randint(2, 3)}"
                self.write(f"{left}[{types}*{bounds}]{right}", f"{left}[{types}* TRAIL {bounds}]{right}")
            else:
                mine.append(f"r{len(self.links) + len(mine)}")
                self.write(f"{left}[{mine[-1]}{chance.choice([types, ''])}]{right}")
            self.write(self.node())
        self.links += mine
        self.write(f" WHERE {self.condition(2) if chance.random() < 0.6 else 'true'}")
        self.write("", "".join(f" AND id({one}) <> id({other})" for one, other in combinations(mine, 2)))

    def text(self):
        node = self.chance.choice(self.nodes)
        choices = [f"{node}.text", f"{node}.text", f"{node}.type", f"toLower({node}.text)"]
        return self.chance.choice(choices + [f"{link}.type" for link in self.links[-1:]])

    def number(self):
        owner = self.chance.choice(self.nodes + self.links)
        return self.chance.choice([f"{owner}.confidence", f"{owner}.confidence * 2 - 1", f"size({self.text()})"])

    def condition(self, depth):
        pick = self.chance.choice
        if depth and self.chance.random() < 0.5:
            joined = f"({self.condition(depth - 1)} {pick(['AND', 'OR', 'OR', 'XOR'])} {self.condition(depth - 1)})"
            return pick([joined, joined, f"(NOT {joined})"])
        comparison = pick(["<", "<=", ">", ">=", "<>", "="])
        return pick(
            [
                f"{self.text()} {pick(['CONTAINS', 'STARTS WITH', 'ENDS WITH'])} '{pick(WORDS)}'",
                f"{self.text()} {comparison} '{pick(WORDS)}'",
                f"{self.text()} {comparison} {self.text()}",
                f"{self.number()} {comparison} {pick(['0.5', '1', self.number()])}",
                f"{pick(self.nodes)}.type IN {self.chance.sample(TYPES, 2)}",
                f"{self.text()} IS NOT NULL",
            ]
        )

    def finish(self):
        pick = self.chance.choice
        columns = [pick([self.text, self.number])() for _ in range(self.chance.randint(1, 2))]
        once = pick(["", "DISTINCT "])
        if self.chance.random() < 0.5:
            # Ladybug's sum and collect of nothing are null, where Cypher's are 0 and [].
            aggregates = [
                "count(*)",
                f"count({once}{pick(self.nodes)})",
                f"count({once}{self.text()})",
                f"{pick(['min', 'max'])}({pick([self.text, self.number])()})",
                f"avg({self.number()})",
                f"coalesce(sum({once}{self.number()}), 0)",
                f"collect({once}{self.text()})",
            ]
            columns, once = [*columns[1:], pick(aggregates)], ""
        named = ", ".join(f"{column} AS c{number}" for number, column in enumerate(columns))
        self.write(f" RETURN {once}{named}")
        self.collects = columns[-1].startswith("collect")
        keys = [f"c{number}{pick(['', ' DESC'])}" for number in range(len(columns) - self.collects)]
        if keys:
            self.write(f" ORDER BY {', '.join(keys)}{pick(['', '', ' LIMIT 7', ' SKIP 2 LIMIT 20'])}")


def comparable(rows, collects):
    rounded = [[round(float(cell), 9) if isinstance(cell, float) else cell for cell in row] for row in rows]
    return [[*row[:-1], sorted(row[-1] or [])] for row in rounded] if collects else rounded


@pytest.mark.parametrize("seed", range(2))
def test_answers_equal_ladybugs(open_memory, seed):
    sqlite, postgres = open_memory("sqlite"), open_memory("postgres")
    fill(sqlite, seed)
    fill(postgres, seed)
    analysed = open_memory("sqlite")
    fill(analysed, seed)
    with analysed.context.store.write() as connection:
        connection.exec_driver_sql("ANALYZE")  # Statistics change SQLite's plans, and must not change its answers.
    engine, chance, with_rows = copy_to_ladybug(sqlite), random.Random(seed), 0
    for _ in range(QUERIES_PER_GRAPH):
        query = RandomQuery(chance)
        answer = sqlite.kg_query_cypher(query.ours, max_rows=10_000)
        assert postgres.kg_query_cypher(query.ours, max_rows=10_000) == answer, query.ours
        assert analysed.kg_query_cypher(query.ours, max_rows=10_000) == answer, query.ours
        expected = engine.execute(query.theirs).get_all()[:10_000]
        assert comparable(answer.rows, query.collects) == comparable(expected, query.collects), query.ours
        with_rows += len(answer.rows) > 1
    assert with_rows > QUERIES_PER_GRAPH / 3
