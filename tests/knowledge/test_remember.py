"""What `remember` does about its source, and about what it contradicts."""

import pytest

from tests.knowledge.graphs import head, ids, refused
from tests.rem.talk import NO_VECTORS, digest, say
from tests.support.inspection import every_byte


@pytest.fixture
def memory(open_memory, database):
    return open_memory(database, NO_VECTORS)


def sources(memory, node_id):
    return [(cited.session, cited.message) for cited in memory.kg_get_node(node_id).citations]


def test_a_sequence_cites_that_message(memory):
    say(memory, "s1", "Hello.", id="m1")
    say(memory, "s1", "Pickers leave at noon.", id="m2")
    stored = memory.remember("Pickers leave at noon.", session="s1", sequence=2)
    assert sources(memory, stored.id) == [("s1", "m2")]
    assert memory.remember("Pickers leave at noon.", session="s1", sequence=2).outcome == "unchanged"
    with refused("not_found"):
        memory.remember("Packers leave at one.", session="s1", sequence=3)


def test_a_session_that_is_imported_later_gets_what_was_remembered_from_it(memory, clock):
    say(memory, "session-10", "Another one, whose id starts alike.")
    stored = memory.remember("Perhaps the quokka is slow.", session="session-1", project="shop", confidence=0.5)
    assert sources(memory, stored.id) == [("session-1", None)] and stored.notices
    assert ids(memory.recall("quokka").hits) == [stored.id]
    assert ids(memory.list_sessions().sessions) == ["session-10"]

    say(memory, "session-1", "Hello.")
    assert digest(memory)["outcome"] == "completed"
    assert sources(memory, stored.id) == [("session-1", None)]
    assert ids(memory.kg_list_nodes(session="session-1").nodes) == [stored.id]
    clock.advance(days=60)
    memory.maintain()
    assert [event.type for event in memory.show_session("session-1").events] == ["message", "memory.retired"]
    assert memory.verify().problems == []
    memory.erase(session="session-1")
    assert b"quokka" not in every_byte(memory)


@pytest.mark.parametrize(
    ("first", "second"),
    [("use tabs", "do not use tabs"), ("We use Redis for the cache.", "We use Memcached for the cache.")],
)
def test_opposite_statements_both_stay_live_in_one_conflict(memory, first, second):
    old = memory.remember(first, project="shop")
    memory.remember("Use Stripe for payments.", project="shop")
    new = memory.remember(second, project="shop")
    assert (new.contradicts, head(memory)["sequence"]) == ([old.id], 3)
    assert {node.status for node in memory.kg_list_nodes().nodes} == {"active"}
    memory.remember(second, project="shop")
    [conflict] = memory.list_conflicts().conflicts
    assert (conflict.new.id, conflict.old.id) == (new.id, old.id)
    assert len(memory.kg_find_contradictions().pairs) == memory.get_rem_pipeline_state().topology_conflicts == 1

    memory.settle_conflict(conflict.id, "keep_both")
    assert memory.remember(second, project="shop").contradicts == []
    assert memory.verify().problems == []


def test_going_back_to_a_replaced_view_is_a_conflict_with_the_head(memory, clock):
    old = memory.remember("No retry.", project="shop")
    new = memory.remember("Back off with jitter.", supersedes=old.id)
    clock.advance(days=1)
    again = memory.remember("No retry.", project="shop")
    [conflict] = memory.list_conflicts().conflicts
    assert (again.contradicts, conflict.new.id, conflict.old.id) == ([new.id], again.id, new.id)


def test_a_replacement_a_retracted_node_and_another_project_raise_no_conflict(memory):
    old = memory.remember("Use tabs.", project="shop")
    new = memory.remember("Do not use tabs.", supersedes=old.id)
    memory.remember("Use tabs.", project="other")
    memory.retract(new.id)
    memory.remember("Always use tabs.", project="shop")
    assert memory.list_conflicts(include_settled=True).total == 0
