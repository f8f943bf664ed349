import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from reverie import ReverieError
from reverie.operations.board.items import ENTITY_FLAGS
from reverie.operations.caller import Caller
from reverie.store.schema.board import ENTITY_TYPES, item_links, items
from reverie.store.schema.knowledge import belongs_to, edges, ledger, nodes
from tests.board.boards import Board, refusal

KNOWLEDGE = (nodes, edges, belongs_to, ledger)


@pytest.fixture
def board(memory):
    return Board(memory).add(
        ideation="", refinement="ideation", spec="refinement", sprint="spec", card1="sprint", card2="sprint"
    )


def contents(memory, *tables):
    with memory.context.store.read() as connection:
        return [connection.execute(select(table).order_by(*table.primary_key)).all() for table in tables]


def test_inputs_and_outputs(memory, board, clock):
    agent = memory.acting_for(Caller("agent_01", is_owner=True))
    root = {"board_id": "shop", "entity_type": "spec", "entity_id": board["spec"]}
    below = {"specs": [board["spec"]], "sprints": [board["sprint"]], "cards": [board["card1"], board["card2"]]}

    assert agent.call("archive_tree", root | {"reason": "Replaced by v3"}) == root | {
        "archived_at": "2026-06-01T00:00:00Z",
        "archived_by": "agent_01",
        "cascade": {"ideations": [], "refinements": [], **below},
        "kg_impact": {"nodes_kept": 0, "nodes_marked_stale": 0},
    }
    assert memory.get_item("shop", board["spec"]).archive_reason == "Replaced by v3"
    assert board.live() == {"ideation", "refinement"}
    listed = memory.list_items("shop", include_archived=True).items
    assert [item.archived for item in listed] == [False, False, True, True, True, True]

    clock.advance(minutes=30)
    restored = {"restored_at": "2026-06-01T00:30:00Z", "restored_by": "agent_01", "cascade": below}
    assert agent.call("restore_tree", root) == root | restored
    assert board.live() == set(board)


def test_any_type_is_a_root_and_restore_is_its_exact_reverse(memory, board):
    before, names = contents(memory, items, item_links), list(board)
    for number, root in enumerate(names):
        expected = {root} if root.startswith("card") else set(names[number:])
        assert board.archive(root) == expected
        assert board.live() == set(names) - expected
        assert board.restore(root) == expected
        assert contents(memory, items, item_links) == before


@pytest.mark.parametrize(
    ("root", "child"), [("ideation", "refinement"), ("refinement", "spec"), ("spec", "sprint"), ("sprint", "card1")]
)
def test_a_child_goes_only_with_its_last_live_parent(memory, board, root, child):
    other = f"{root}9"
    board.add(**{other: ""})
    memory.link_item("shop", board[child], board[other])

    assert board.archive(root) == ({root, "card2"} if root == "sprint" else {root})
    assert child in board.archive(other)
    board.restore(root)
    assert child not in board.live()


def test_a_child_whose_parents_all_go_goes_too(board):
    board.add(sprint2="spec", card3="sprint sprint2 spec")
    assert "card3" in board.archive("spec")


def test_what_was_archived_on_its_own_stays_archived(board):
    board.archive("card1")
    assert board.archive("spec") == {"spec", "sprint", "card2"}
    assert board.restore("spec") == {"spec", "sprint", "card2"}
    assert "card1" not in board.live()


def test_restoring_part_of_an_operation_leaves_the_rest(board):
    board.archive("refinement")
    assert board.restore("sprint") == {"sprint", "card1", "card2"}
    board.archive("card1")
    assert board.restore("refinement") == {"refinement", "spec"}


def test_archiving_twice_and_restoring_a_live_item_change_nothing(memory, board, clock):
    board.archive("sprint")
    clock.advance(days=1)
    before = contents(memory, items)
    assert refusal(board.archive, "sprint").details == {"reason": "already_archived"}
    assert refusal(board.archive, "card1").code == "conflict"
    assert refusal(board.restore, "spec").details == {"reason": "not_archived"}
    assert contents(memory, items) == before


def test_a_dry_run_shows_the_cascade(memory, board):
    shown = memory.archive_tree("shop", "spec", board["spec"], dry_run=True)
    assert shown.dry_run
    assert board.live() == set(board)
    assert memory.archive_tree("shop", "spec", board["spec"]).cascade == shown.cascade


def test_a_retired_feature_keeps_its_knowledge(memory, board):
    old = memory.remember("Retry webhooks five times", type="Decision", project="shop", item=board["spec"]).id
    memory.remember("Retry webhooks five times", type="Decision", project="shop", item=board["card1"])
    limit = memory.remember("Payloads stay under 1 MB", type="Constraint", project="shop", item=board["card2"]).id
    memory.remember("Shoppers want alerts", type="Requirement", project="shop", item=board["ideation"])
    reads = {
        "kg_get_node": {"id": old},
        "kg_list_nodes": {},
        "kg_get_decision_history": {},
        "kg_get_supersedence_chain": {"decision_id": old},
        "kg_explain_constraint": {"constraint_id": limit},
        "kg_get_related_context": {"artifact_id": board["spec"]},
        "kg_find_similar_decisions": {"topic": "retry webhooks"},
        "kg_query_natural": {"nl_query": "retry webhooks"},
        "kg_query_global": {"nl_query": "retry webhooks"},
        "recall": {"query": "retry webhooks"},
    }
    before = contents(memory, *KNOWLEDGE)

    assert memory.archive_tree("shop", "spec", board["spec"]).kg_impact.nodes_kept == 2

    assert contents(memory, *KNOWLEDGE) == before
    for read, arguments in reads.items():
        assert (limit if "constraint" in read else old) in str(memory.call(read, arguments)), read
    walk = "MATCH (d:Decision)-[:belongs_to]->(s:Spec) RETURN d.id, s.id, s.archived"
    assert memory.kg_query_cypher(walk).rows == [[old, board["spec"], True]]

    board.add(spec2="refinement")
    new = memory.remember("Back off with jitter", type="Decision", project="shop", item=board["spec2"], supersedes=old)
    assert [node.id for node in memory.kg_get_supersedence_chain(old).chain] == [old, new.id]


def test_knowledge_added_since_an_archive_outlasts_the_restore(memory, board):
    board.archive("spec")
    late = memory.remember("The queue was the cause", type="Learning", project="shop", item=board["spec"]).id
    before = contents(memory, *KNOWLEDGE)
    board.restore("spec")
    assert contents(memory, *KNOWLEDGE) == before
    assert memory.kg_get_node(late).items == [board["spec"]]


def test_each_type_has_its_own_two_flags(memory, board):
    assert len(ENTITY_FLAGS) == 10
    for entity_type, name in zip(ENTITY_TYPES, board, strict=False):
        for action in ("archive", "restore"):
            flag, root = f"{entity_type}.entity.{action}", {"entity_type": entity_type, "entity_id": board[name]}
            lacking = memory.acting_for(Caller(flags=ENTITY_FLAGS - {flag}))
            for board_id in ("shop", "nowhere"):
                denied = refusal(lacking.call, f"{action}_tree", root | {"board_id": board_id})
                assert denied.details == {"reason": "permission_missing", "required_permission": flag}
            memory.acting_for(Caller(flags=frozenset({flag}))).call(f"{action}_tree", root | {"board_id": "shop"})


def test_a_cards_flag_does_not_reach_a_spec(memory, board):
    dashboard = memory.acting_for(Caller(flags=frozenset({"card.entity.archive", "card.entity.restore"})))
    assert refusal(dashboard.archive_tree, "shop", "card", board["spec"]).code == "not_found"
    board.archive("spec")
    dashboard.restore_tree("shop", "card", board["card1"])
    assert board.live() == {"ideation", "refinement", "card1"}


def test_of_simultaneous_archives_one_wins(board):
    def attempt(_):
        try:
            return len(board.archive("spec"))
        except ReverieError as error:
            return error.code

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(attempt, range(4)), key=str) == [4, "conflict", "conflict", "conflict"]


def test_on_random_boards_no_live_parent_loses_a_child_and_no_child_is_stranded(memory):
    chance, board, parents = random.Random(3), Board(memory), {}
    for entity_type in ENTITY_TYPES:
        earlier = list(board)
        for number in range(5):
            parents[name := f"{entity_type}{number}"] = (
                set(chance.sample(earlier[-8:], chance.randint(1, 2))) if earlier else set()
            )
            board.add(**{name: " ".join(parents[name])})
    operations = {}
    for root in chance.choices(list(board), k=60):
        before = board.live()
        if root in before:
            taken = operations[root] = board.archive(root)
            assert board.live() == (after := before - taken)
            assert not any(parents[name] & after for name in taken - {root})
            assert all(parents[name] & after for name in after if parents[name] & taken)
        elif root in operations:
            assert board.restore(root) == board.live() - before == operations.pop(root)
