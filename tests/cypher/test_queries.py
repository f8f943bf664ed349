import pytest

from reverie.knowledge.candidates import EdgeCandidate, NodeCandidate
from reverie.operations.caller import Caller
from reverie.projects.catalog import find_project
from tests.board.boards import Board, refusal
from tests.knowledge.graphs import add_graph
from tests.support.inspection import row_counts
from tests.support.interfaces import run_cli

# a → b → c → a is a cycle of dependencies, and d stands alone.
ANSWERS = {
    "MATCH (n:Decision {text: 'a'})-[r]->(m:Decision|Entity) RETURN type(r), labels(m), m.text": [
        ["depends_on", ["Decision"], "b"],
        ["mentions", ["Entity"], "Élan"],
    ],
    "match (n) where n:Entity return toLower(n.text), toUpper(n.text), size(n.text); // ok": [["élan", "ÉLAN", 4]],
    "MATCH ({text: 'a'})-[:depends_on*1..9]->(m) RETURN m.text": [["a"], ["b"], ["c"]],
    "MATCH p = ({text: 'a'})<-[:depends_on*0..2]-(m) RETURN length(p), m.text": [[0, "a"], [1, "c"], [2, "b"]],
    "MATCH (m)-[:depends_on*2]->({text: 'a'}) RETURN m.text": [["b"]],
    "MATCH (n)-[:depends_on*1..3]->(n) RETURN count(*)": [[3]],
    "MATCH (n {text: 'a'})-[:depends_on*1..3 {confidence: 1.0}]->(m) RETURN m.text": [["b"]],
    "MATCH ({text: 'a'})-[:depends_on]-()-[:depends_on]-(m) RETURN m.text": [["b"], ["c"]],
    "MATCH ({text: 'a'})-[:depends_on]-(x) MATCH (x)-[:depends_on]-(m) RETURN count(m)": [[4]],
    "MATCH ({text: 'a'})-[:depends_on]->()-[:depends_on*1..5]-(m) RETURN m.text": [["a"], ["c"]],
    "MATCH ({text: 'a'})-[:depends_on*1..2]->()-[:depends_on*1..5]-(m) RETURN m.text": [["a"], ["a"], ["c"]],
    "MATCH ({text: 'a'})-[r:depends_on]->() MATCH (x)-[r]->(y) RETURN x.text, y.text": [["a", "b"]],
    "MATCH (n:Decision) OPTIONAL MATCH (n)-[:depends_on]->(m) WHERE m.text > 'a' "
    "RETURN n.text, m.text ORDER BY m.text DESC, n.text": [["c", None], ["d", None], ["b", "c"], ["a", "b"]],
    "OPTIONAL MATCH (n:Bug) OPTIONAL MATCH (n)-[r]->() RETURN n, labels(n), type(r), n IS NULL": [
        [None, None, None, True]
    ],
    "OPTIONAL MATCH (n:Bug) MATCH (n) RETURN 1": [],
    "MATCH (n:Decision) WHERE NOT (n)-[:depends_on]-() RETURN n.text": [["d"]],
    "MATCH (n:Entity) RETURN exists((n)<--()), exists(n.retired_at), {a: n.text} = {a: 'Élan'}": [[True, False, True]],
    "MATCH (n), (m) WHERE (n)-[:mentions]->(m) RETURN n.text, m.text": [["a", "Élan"]],
    "MATCH (n) WHERE EXISTS { (n)-->(m:Decision) WHERE m.text < n.text } RETURN n.text": [["c"]],
    "MATCH (n:Decision) RETURN sum(n.confidence), avg(n.confidence), sum(DISTINCT n.confidence)": [[0.9, 0.225, 0.6]],
    "MATCH (n:Bug) RETURN count(*), sum(n.confidence), avg(n.confidence), min(n.text), collect(n)": [
        [0, 0, None, None, []]
    ],
    "MATCH (n:Bug) RETURN n.type, count(*)": [],
    "MATCH (n:Decision) RETURN collect(DISTINCT {c: n.confidence > 0.15}), size(collect(n)) + 1": [
        [[{"c": False}, {"c": True}], 5]
    ],
    "MATCH (n:Decision)--(:Decision) RETURN DISTINCT labels(n)[0] AS kind ORDER BY kind": [["Decision"]],
    "MATCH (n:Decision) RETURN n.text ORDER BY n.confidence DESC, n.text SKIP 1 LIMIT 2": [["c"], ["d"]],
    "MATCH (n:Decision) WHERE n.created_at >= '2026-06-01' RETURN max(n.created_at)": [["2026-06-01T00:00:00Z"]],
    "MATCH (n:Decision) WHERE n.confidence IN [0.1, 2, 'x'] RETURN CASE n.text WHEN 'a' THEN 1 ELSE 0 END": [[1]],
    "MATCH (n {text: 'a'})-[:belongs_to]->(i)-[:child_of*1..4]->(up) RETURN i.title, up.title": [["card", "spec"]],
    "MATCH (i:Card)--(n:Decision) RETURN n.text, labels(i)": [["a", ["card"]]],
    "MATCH (i:Card)-[:depends_on*1..2]->(n) RETURN n": [],
    "MATCH (i:Spec)<-[:mentions]-(n) RETURN n": [],
    "RETURN 1 = '1', 1 < 'a', 1 = 1.0, null = null, 1 < 2 < 2, [1, null] = [1, 2], 'Z' < 'a', 'z' < 'é'": [
        [False, None, True, None, False, None, True, True]
    ],
    "RETURN 1 IN [2, null], null IN [], 'a' IN ['a', null], NOT null, null OR true, true XOR null": [
        [None, False, True, None, True, None]
    ],
    "RETURN 'abc' CONTAINS '%', 'abc' STARTS WITH 'A', 'abc' ENDS WITH '', 'c' ENDS WITH 'abc', '' CONTAINS ''": [
        [False, False, True, False, True]
    ],
    "RETURN -7 / 2, -7 % 2, 7 / 2.0, 1 / 0, (1 + 2) * 3, 8 - (2 - 1), 'a' + '\\u00e9', coalesce(null, 2), abs(-1)": [
        [-3, -1, 3.5, None, 9, 7, "aé", 2, 1]
    ],
}

# The error points at ‸.
FAULTS = [
    "MATCH (n) ‸WITH n RETURN n",
    "MATCH (n)\nRETURN ‸m",
    "MATCH (n)‸",
    "‸CALL db.labels()",
    "RETURN 1; ‸RETURN 2",
    "MATCH (n)-[‸*]->() RETURN n",
    "MATCH (n)-[‸*1..21]->() RETURN n",
    "MATCH (n)-[‸*3..2]->() RETURN n",
    "MATCH (n)‸-[n]->() RETURN n",
    "MATCH (n)‸-[:belongs_to|cites]->() RETURN n",
    "MATCH (n) WHERE ‸count(n) > 1 RETURN n",
    "MATCH (n) WHERE ‸n.text RETURN n",
    "MATCH (n) WHERE n.text ‸=~ 'a' RETURN n",
    "MATCH (n) WHERE ‸n.said_at > 'soon' RETURN n",
    "MATCH (n) RETURN ‸sum(n.text)",
    "MATCH (n) RETURN ‸n.text + count(*)",
    "MATCH (n) RETURN DISTINCT n.type ORDER BY ‸n.text",
    "MATCH p = (n) RETURN ‸p",
    "RETURN ‸version()",
    "RETURN ‸$absent",
    "RETURN 1, ‸1",
    "RETURN 1 LIMIT ‸-1",
    "RETURN ‸99999999999999999999",
    "RETURN '‸\\u0000'",
]


@pytest.fixture
def graph(memory):
    card = Board(memory).add(spec="", card="spec")["card"]
    decisions = [
        NodeCandidate(name, "Decision", name, "user", confidence, item=card if name == "a" else None)
        for name, confidence in zip("abcd", [0.1, 0.3, 0.3, 0.2], strict=True)
    ]
    cycle = [EdgeCandidate("depends_on", *ends, 0.5 if ends == "bc" else 1) for ends in ("ab", "bc", "ca")]
    entity = NodeCandidate("e", "Entity", "Élan", "user")
    add_graph(memory, "shop", [*decisions, entity], [*cycle, EdgeCandidate("mentions", "a", "e")])
    return memory


def test_answers(graph):
    for query, rows in ANSWERS.items():
        assert graph.call("kg_query_cypher", {"cypher": query})["rows"] == rows, query


def test_whole_nodes_and_their_properties_are_those_of_kg_get_node(graph):
    old = graph.remember("Ship on Fridays", project="shop").id
    graph.remember("Never ship on Fridays", project="shop", supersedes=old)
    node = graph.call("kg_get_node", {"id": old})
    properties = ", ".join(f"n.{name}" for name in node)
    answer = graph.kg_query_cypher(f"MATCH (n {{id: $id}}) RETURN n, collect(n), {properties}", params={"id": old})
    assert answer.rows == [[node, [node], *node.values()]]
    assert answer.columns[:3] == ["n", "collect(n)", "n.id"]

    answer = graph.kg_query_cypher("MATCH (n)-[r:belongs_to]->(i), (n)-[m:mentions]->(e) RETURN *")
    [whole] = [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]
    assert (whole["r"]["source"], whole["r"]["target"]) == (whole["n"]["id"], whole["i"]["id"])
    assert (whole["m"]["type"], whole["m"]["target"], whole["i"]["archived"]) == ("mentions", whole["e"]["id"], False)


def test_errors_point_at_the_spot(local_memory):
    for marked in FAULTS:
        error = refusal(local_memory.kg_query_cypher, marked.replace("‸", ""))
        lines = marked.partition("‸")[0].split("\n")
        assert (error.code, error.details) == ("invalid_cypher", {"line": len(lines), "column": len(lines[-1]) + 1}), (
            marked
        )
        assert error.message.endswith(f"\n  {' ' * len(lines[-1])}^")


def test_writing_is_refused_and_text_stays_text(graph):
    before = row_counts(graph)
    for query in ("CREATE (n)", "MATCH (n) DETACH DELETE n", "MATCH (n) /**/ set n.x = 1", "LOAD CSV FROM 'x' AS r"):
        assert refusal(graph.kg_query_cypher, query).code == "unsafe_cypher"
    odd = "'); DELETE FROM nodes; -- %s {0} :x"
    query = f'MATCH (`{odd}`:`{odd}`|Entity) RETURN "{odd}" AS `{odd}`, $p.list[0], $p'
    answer = graph.kg_query_cypher(query, params={"p": {"list": [odd]}})
    assert (answer.columns[0], answer.rows) == (odd, [[odd, odd, {"list": [odd]}]])
    assert row_counts(graph) == before


def test_a_misspelt_name_is_pointed_out(graph):
    answer = graph.kg_query_cypher("MATCH (n:Entity|Decison) RETURN n.txet")
    assert answer.rows == [[None]]
    assert ["Decison" in answer.notices[0], "txet" in answer.notices[1]] == [True, True]


def test_a_query_reaches_only_the_callers_projects(graph):
    secret = graph.remember("The merger is in May", project="vault", item=Board(graph, "vault").add(spec="")["spec"]).id
    with graph.context.store.read() as connection:
        limited = graph.acting_for(Caller(is_owner=True, project_ids=frozenset({find_project(connection, "shop").id})))
    for query in (
        "MATCH (n {id: $id}) RETURN n",
        "MATCH (i:Spec {project: 'vault'}) RETURN i",
        "MATCH (:Entity) WHERE EXISTS { (n {id: $id}) } RETURN 1",
        "MATCH (:Entity) OPTIONAL MATCH (n {id: $id})-[*0..1]->() MATCH (n) RETURN n",
    ):
        assert graph.kg_query_cypher(query, params={"id": secret}).rows
        assert not graph.kg_query_cypher(query, params={"id": secret}, project="shop").rows
        assert not limited.kg_query_cypher(query, params={"id": secret}).rows
        assert not limited.kg_query_cypher(query, params={"id": secret}, project="vault").rows


def test_rows_are_limited(graph):
    for limit, max_rows, count, truncated in [(9, 3, 3, True), (3, 3, 3, False), (9, 4, 4, False), (0, 3, 0, False)]:
        answer = graph.kg_query_cypher("MATCH (n:Decision) RETURN n LIMIT $n", params={"n": limit}, max_rows=max_rows)
        assert (len(answer.rows), answer.truncated) == (count, truncated)
    answer = graph.kg_query_cypher("MATCH (n), (m) RETURN $big", params={"big": "x" * 900_000})
    assert (len(answer.rows), answer.truncated) == (17, True)


def test_the_database_abandons_a_slow_query(memory):
    names = [str(number) for number in range(12)]
    everything = [EdgeCandidate("depends_on", one, other) for one in names for other in names if one != other]
    add_graph(memory, "shop", [NodeCandidate(name, "Decision", name, "user") for name in names], everything)
    endless = "MATCH (a)-[*1..20]-(b) RETURN count(*)"
    assert refusal(memory.kg_query_cypher, endless, timeout_ms=100).code == "query_timeout"
    assert memory.kg_query_cypher("MATCH (a)-[:depends_on*3]->(b) RETURN count(*)").rows == [[12 * 11**3 - 12 * 11]]


def test_size_and_nesting_are_limited(memory):
    repeating = "n.text"
    for _ in range(7):
        repeating = f"CASE {repeating} {'WHEN n.text THEN n.text ' * 9} END"
    for query in (
        "RETURN 1" + " " * 20_000,
        "RETURN " + "(" * 5_000 + "1" + ")" * 5_000,
        "RETURN " + "NOT " * 4_000 + "true",
        "MATCH (n) " * 9 + "RETURN n",
        "MATCH (n)" + "-->()" * 24 + " RETURN n",
        f"MATCH (n) RETURN {repeating}",
        "RETURN true IN $many",
        "RETURN " + " OR ".join(["1 IN $many"] * 100),
    ):
        assert refusal(memory.kg_query_cypher, query, params={"many": [0] * 9_000}).code == "invalid_cypher"
    assert refusal(memory.kg_query_cypher, "RETURN 1", params={"p": [0] * 20_001}).code == "invalid_argument"
    assert refusal(memory.kg_query_cypher, "RETURN 9223372036854775807 + 1").code == "invalid_argument"


def test_the_largest_queries_allowed_run(graph):
    for query in (
        "MATCH (n:Entity) RETURN " + "toLower(" * 18 + "n.text" + ")" * 18,
        "MATCH (n:Entity) RETURN " + "coalesce(" * 8 + "n.text" + ")" * 8,
        "MATCH (n:Entity) RETURN 1" + " + n.confidence" * 18,
        "MATCH (n:Entity) WHERE " + " OR ".join(f"n.confidence = {number}" for number in range(300)) + " RETURN n",
        "MATCH (n:Entity) " + "OPTIONAL MATCH (n)-[:mentions*1..2]-() " * 7 + "RETURN n",
        "MATCH (n:Entity)" + "-[:mentions*0..1]-()" * 23 + " RETURN DISTINCT n",
    ):
        assert len(graph.kg_query_cypher(query).rows) == 1, query


def test_the_command_line(local_memory):
    local_memory.remember("Ship on Fridays")
    shown = run_cli(local_memory, "cypher", "MATCH (n:Fact) RETURN n.text, $x", "--params", '{"x": [1]}').stdout
    assert "Ship on Fridays  [1]" in shown
    failed = run_cli(local_memory, "cypher", "RETURN m", check=False).stderr
    assert "  RETURN m\n         ^" in failed
