import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import zstandard
from msgspec.structs import replace
from sqlalchemy import delete, select, update
from sqlalchemy.exc import DBAPIError

from reverie import ReverieError
from reverie.index.writer import drop_index
from reverie.knowledge import revisions
from reverie.knowledge.replay import Replay
from reverie.knowledge.rows import read_nodes, select_nodes
from reverie.store.schema.knowledge import edges, graphs, ledger, nodes, texts
from tests.knowledge.graphs import consolidate, decide, digest, edge, head, ids, node, revise, staged
from tests.support.inspection import every_byte


def tamper(memory, *statements):
    with memory.context.store.write() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement) if isinstance(statement, str) else connection.execute(statement)


def test_the_database_refuses_to_change_a_ledger_row(memory, database):
    decide(memory, "Ship on Tuesdays.")
    by_dialect = {"sqlite": "INSERT OR REPLACE INTO ledger SELECT * FROM ledger", "postgres": "TRUNCATE ledger"}
    for statement in (update(ledger).values(agent="another"), delete(ledger), by_dialect[database]):
        with pytest.raises(DBAPIError, match="append-only"):
            tamper(memory, statement)
    assert memory.verify().ok


@pytest.mark.parametrize(
    "damage",
    [
        update(ledger).filter_by(sequence=2).values(agent="another"),
        delete(ledger).filter_by(sequence=2),
        delete(ledger).filter_by(sequence=3),
        update(texts).values(text="Never ship."),
    ],
    ids=["altered", "removed", "cut short", "reworded"],
)
def test_verify_finds_a_damaged_ledger_and_repair_loses_nothing_to_it(memory, database, damage):
    for day in ("Monday", "Tuesday", "Friday"):
        decide(memory, f"Ship on {day}.")
    unguard = {
        "sqlite": ["DROP TRIGGER ledger_no_update", "DROP TRIGGER ledger_no_delete"],
        "postgres": ["DROP TRIGGER ledger_no_change ON ledger"],
    }
    tamper(memory, *unguard[database], damage)
    result = memory.verify(repair=True)
    assert not result.ok and [problem.check for problem in result.problems] == ["ledger"]
    assert len(memory.kg_list_nodes().nodes) == 3


def test_repair_rebuilds_the_graph_and_its_index_from_the_ledger(memory):
    new = decide(memory, "Ship on Tuesdays.", decide(memory, "Ship on Fridays."))
    before = memory.kg_list_nodes(), head(memory)
    for damage in (
        update(nodes).values(status="active"),
        delete(edges),
        update(graphs).values(edges=0),
        delete(graphs),
    ):
        tamper(memory, damage)
        assert not memory.verify().ok
        assert memory.verify(repair=True).repaired and memory.verify().ok
        assert (memory.kg_list_nodes(), head(memory)) == before
    with memory.context.store.write() as connection:
        drop_index(connection, before[1]["project_id"])
    assert not memory.verify().ok and memory.verify(repair=True).ok
    assert ids(memory.recall("ship").hits) == [new]


def test_free_text_is_stored_once_and_never_in_the_ledger(memory):
    words = {"title": "zq-title", "context": "zq-context", "source_artifact_ref": "zq-ref"}
    candidates = [
        node("zq-a", "Fact", **words),
        node("zq-b", "Fact", "zq-skipped"),
        edge("zq-a", "contradicts", "zq-b"),
    ]
    opened = staged(memory, *candidates, artifact="zq-artifact", content="zq-content")
    overrides = {"zq-b": {"operation": "NOOP", "reason": "zq-reason"}}
    done = memory.kg_commit_consolidation(opened, summary_text="zq-summary", agent_overrides=overrides)
    memory.retract(done.node_ids["zq-a"], reason="zq-wrong")
    with memory.context.store.read() as connection:
        assert b"zq-" not in b"".join(map(zstandard.decompress, connection.scalars(select(ledger.c.body))))
        written = connection.execute(select(texts.c.id, texts.c.text)).all()
    assert [text for _, text in written].count("zq-title") == 1
    revise(memory, lambda draft: draft.erase_texts(text_id for text_id, _ in written))
    memory.close()
    assert b"zq-" not in every_byte(memory)
    assert memory.verify().ok and memory.kg_list_commits().commits[-1].account["summary"] == "[erased]"


def test_merging_projects_loses_no_knowledge_and_no_history(memory, clock):
    said = digest(memory, "s1", "Ship on Fridays.", entities=("Fridays",)).node
    kept = memory.remember("Invoices are in euros.", project="store").id
    then = clock.now
    clock.advance(days=1)
    new = decide(memory, "Ship on Tuesdays.", said.name)
    opened = staged(memory, node("open", "Fact", "Still being staged."))
    spec = memory.create_item("shop", "spec", "Checkout").id
    assert decide(memory, "Ship on Tuesdays.", item=spec) == new
    counts = memory.kg_schema_info(include_internal=True).counts
    for source, target in (("shop", "store"), ("store", memory.remember("Last.", project="all").project)):
        memory.merge_projects(source, target)
        assert memory.verify().ok
    assert memory.kg_schema_info(include_internal=True).counts["edges"] == counts["edges"] + 1
    assert ids(memory.kg_get_supersedence_chain(new, project="all").chain) == [said.name, new]
    assert memory.kg_get_node(said.name, known_at=then).status == "active"
    assert memory.kg_get_node(said.name).citations[0].message == "s1"
    assert {kept, new} == set(ids(memory.recall("euros Tuesdays", project="all").hits))
    assert decide(memory, "Ship on Tuesdays.") == new
    assert memory.archive_tree("all", "spec", spec).kg_impact.nodes_kept == 1
    assert memory.kg_commit_consolidation(opened).nodes_added == 1
    assert len(memory.kg_list_commits(project="all").commits) == 9 and memory.verify().ok


@pytest.mark.parametrize("step", [0, 1])
def test_pages_of_the_ledger_cover_merged_chains_in_order(memory, clock, step):
    for number in range(9):
        clock.advance(minutes=step)
        memory.remember(f"Note {number}.", project=["all", "part", "scrap"][number % 3])
    for source, target in (("scrap", "part"), ("part", "all")):
        memory.merge_projects(source, target)
        for number in range(3):
            clock.advance(minutes=step)
            memory.remember(f"Note {number} on {source}.", project=target)
    whole, paged, cursor = memory.kg_list_commits().commits, [], None
    for _ in range(9):
        page = memory.kg_list_commits(limit=2, cursor=cursor)
        paged, cursor = paged + page.commits, page.next
    assert (len(whole), paged, cursor) == (17, whole, None)
    assert [row.at for row in whole] == sorted((row.at for row in whole), reverse=True)


def test_writers_at_once_keep_one_chain_and_one_node(memory):
    decide(memory, "First.")
    with ThreadPoolExecutor(4) as threads:
        stored = set(threads.map(lambda _: decide(memory, "Ship on Tuesdays."), range(12)))
    assert len(stored) == 1 and head(memory)["sequence"] == 13 and memory.verify().ok


class Machine:
    """Random steps on one project. Some are refused, as they may be for anyone."""

    def __init__(self, memory, seed):
        self.memory, self.random = memory, random.Random(seed)
        self.nodes = [decide(memory, "First.")]
        spec = memory.create_item("shop", "spec", "Checkout")
        self.items = [spec, memory.create_item("shop", "card", "Basket", parents=[spec.id])]

    def step(self):
        memory, choose = self.memory, self.random.choice
        text, some, other = f"Statement {self.random.randrange(12)}.", choose(self.nodes), choose(self.nodes)
        session, day = f"s{self.random.randrange(1000)}", f"2026-0{self.random.randrange(1, 6)}-01"
        linked = edge(f"kg:{some}", choose(["supersedes", "contradicts", "depends_on"]), f"kg:{other}")
        item = choose(self.items)
        steps = [
            lambda: decide(memory, text, confidence=choose([0.5, 1]), item=item.id),
            lambda: memory.archive_tree("shop", item.entity_type, item.id),
            lambda: memory.restore_tree("shop", item.entity_type, item.id),
            lambda: decide(memory, text, some),
            lambda: digest(memory, session, text, at=day, entities=(f"tool{len(text)}", session)),
            lambda: consolidate(memory, node("n", "Decision", text), linked),
            lambda: memory.retract(some, reason=choose([text, None])),
            lambda: choose([memory.kg_reinstate_node, memory.kg_confirm_node])(some),
            lambda: memory.kg_undo_supersedence(some),
            lambda: memory.kg_tick_run_now(),
            lambda: revise(memory, revisions.collect_orphans),
        ]
        with suppress(ReverieError):
            choose(steps)()
        self.nodes = ids(memory.kg_list_nodes(type="Decision").nodes)

    def seen(self, **when):
        around = self.memory.kg_get_neighbourhood(self.nodes[-1], depth=3, anchors=True, **when)
        listed, near = (
            [replace(view, relevance_score=0, last_recomputed_at=None) for view in views]
            for views in (self.memory.kg_list_nodes(**when).nodes, around.nodes)
        )
        return listed, set(map(repr, near)), set(map(repr, around.edges))


def unscored(found):
    """Relevance follows from age, and has no history."""
    return {replace(one, relevance_score=0, recomputed_at=None) for one in found}


@pytest.mark.parametrize(("database", "seed"), [("sqlite", 1), ("sqlite", 2), ("postgres", 1)])
def test_replaying_to_any_moment_gives_the_graph_that_was_live_then(memory, clock, seed):
    machine, past = Machine(memory, seed), {}
    for _ in range(55):
        clock.advance(days=machine.random.choice([0.01, 3, 20]))
        machine.step()
        with memory.context.store.read() as connection:
            links = connection.execute(select(edges.c.source_id, edges.c.type, edges.c.target_id))
            past[clock.now] = machine.seen(), set(map(tuple, links)), unscored(read_nodes(connection, select_nodes()))
    assert len({row.action for row in memory.kg_list_commits().commits}) >= 5
    project_id = head(memory)["project_id"]
    for moment, (seen, links, live) in past.items():
        assert machine.seen(known_at=moment) == seen
        with memory.context.store.read() as connection:
            replayed = Replay(connection, project_id, until=moment)
        assert (set(replayed.edges), unscored(replayed.nodes.values())) == (links, live)
    assert memory.verify().ok
