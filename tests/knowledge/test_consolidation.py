import pytest

from reverie.operations.caller import Caller
from tests.knowledge.graphs import consolidate, decide, edge, ids, node, refused, staged
from tests.support.inspection import every_byte, row_counts

TABS = "Indent Python files with tabs."
NO_TABS = "Do not indent Python files with tabs."


def test_a_consolidation_survives_a_restart_and_leaves_one_full_ledger_row(memory, open_memory):
    old = decide(memory, TABS)
    memory.add_messages([{"project": "shop", "session": "s1", "id": "m1", "text": "No more tabs, please."}])
    cited = [{"session": "s1", "message": "m1"}]
    opened = staged(
        memory,
        node("d", "Decision", NO_TABS, justification="The formatter wants spaces.", citations=cited),
        node("a", "Alternative", "Mix them."),
        node("n", "Fact", "Noise."),
        edge("d", "relates_to", "a"),
    )
    memory.close()
    other = open_memory(memory)
    assert ids(other.kg_get_similar_nodes(opened, "d").nodes) == [old]
    assert [hint.operation for hint in other.kg_propose_reconciliation(opened).hints] == ["ADD"] * 3
    assert ids(other.kg_list_nodes().nodes) == [old]
    overrides = {"d": {"operation": "SUPERSEDE", "reason": "Agreed in review."}, "n": {"operation": "NOOP"}}
    done = other.kg_commit_consolidation(opened, summary_text="Style.", agent_overrides=overrides)
    assert (done.nodes_added, done.nodes_superseded, done.edges_added, done.skipped) == (2, 1, 2, ["n"])
    new = other.kg_get_node(done.node_ids["d"])
    assert (new.citations[0].message, new.details["justification"]) == ("m1", "The formatter wants spaces.")

    row, _ = other.kg_list_commits().commits
    again = other.kg_begin_consolidation("spec", "design", "v1", project="shop")
    assert (again.nothing_changed, again.previous_consolidation_id) == (True, opened)
    assert (row.agent, row.content_hash, row.account["summary"]) == ("owner", again.content_hash, "Style.")
    first, _, skipped = row.account["nodes"]
    assert (first["text"], first["hint"]["target_node_id"]) == (NO_TABS, old)
    assert (first["override"]["reason"], skipped["title"]) == ("Agreed in review.", "Noise.")
    assert row.account["staged_edges"][0]["to_candidate_id"] == "a"
    assert not other.kg_begin_consolidation("spec", "design", "v2", project="shop").nothing_changed
    with refused("session_already_committed"):
        other.kg_commit_consolidation(opened)
    assert other.verify().ok


def test_similarity_alone_records_a_conflict_and_replaces_nothing(memory):
    old = decide(memory, TABS)
    opened = staged(memory, node("rival", "Decision", NO_TABS), node("same", "Decision", TABS.upper()))
    assert [hint.operation for hint in memory.kg_propose_reconciliation(opened).hints] == ["ADD", "UPDATE"]
    done = memory.kg_commit_consolidation(opened)
    assert (done.nodes_added, done.nodes_updated, done.nodes_superseded, done.node_ids["same"]) == (1, 1, 0, old)
    [pair] = memory.kg_find_contradictions(old).pairs
    assert {pair.a.id, pair.b.id} == {old, done.node_ids["rival"]}
    memory.retract(old)
    assert memory.kg_find_contradictions().pairs == []


@pytest.mark.parametrize("how", ["by its wording", "by a hint", "by an edge"])
def test_a_contradiction_is_a_conflict_that_can_be_settled(memory, how):
    old = decide(memory, "Use tabs." if how == "by its wording" else TABS)
    text = {"by its wording": "Do not use tabs.", "by a hint": "Indent the Python files with two tabs."}
    stated = [edge(f"kg:{old}", "contradicts", "new")] * (how == "by an edge")
    opened = staged(memory, node("new", "Decision", text.get(how, "Spaces everywhere.")), *stated)
    if how == "by a hint":
        memory.kg_propose_reconciliation(opened)
    done = memory.kg_commit_consolidation(opened)
    [conflict] = memory.list_conflicts().conflicts
    assert (conflict.new.id, conflict.old.id, done.ledger_sequence) == (done.node_ids["new"], old, 2)
    memory.settle_conflict(conflict.id, "keep_both")
    assert memory.kg_find_contradictions().pairs == [] and memory.verify().ok


def test_a_candidate_that_is_ruled_unrelated_raises_no_conflict(memory):
    decide(memory, "Use tabs.")
    opened = staged(memory, node("new", "Decision", "Do not use tabs."))
    memory.kg_commit_consolidation(opened, agent_overrides={"new": {"operation": "ADD"}})
    assert memory.list_conflicts().total == 0


def test_an_unchanged_artifact_changes_nothing(memory):
    first = consolidate(memory, node("d", "Decision", TABS))
    before = memory.kg_list_nodes()
    opened = staged(memory, node("d", "Decision", TABS))
    assert [hint.operation for hint in memory.kg_propose_reconciliation(opened).hints] == ["NOOP"]
    assert memory.kg_commit_consolidation(opened).node_ids == first
    assert memory.kg_list_nodes() == before


def test_a_bad_candidate_is_refused_and_the_consolidation_stays_open(memory):
    bug = memory.remember("Totals were off by a cent.", type="Bug", project="shop").id
    elsewhere = memory.remember("Another shop's bug.", type="Bug", project="other").id
    opened = staged(memory, node("d", "Decision", TABS), node("l", "Learning", "Round once."))
    for code, candidate in [
        ("duplicate_candidate_id", node("d", "Fact", "Again.")),
        ("invalid_candidate", node("x", "MEMORY", "An anchor.")),
        ("invalid_candidate", node("x", "Fact", " ")),
        ("invalid_candidate", edge("d", "likes", "l")),
        ("candidate_not_found", edge("d", "depends_on", "missing")),
        ("layer_violation", edge("d", "cites", "l")),
        ("invalid_edge_endpoint_types", edge("d", "depends_on", "l")),
        ("invalid_edge_endpoint_types", edge("d", "validates", f"kg:{bug}")),
        ("not_found", edge("l", "validates", f"kg:{elsewhere}")),
    ]:
        with refused(code):
            (memory.kg_add_node_candidate if "title" in candidate else memory.kg_add_edge_candidate)(opened, candidate)
    with refused("invalid_candidate"):
        memory.kg_commit_consolidation(opened, agent_overrides={"d": {"operation": "SUPERSEDE"}})
    with refused("session_ownership_mismatch"):
        memory.acting_for(Caller("another", is_owner=True)).kg_abort_consolidation(opened)
    assert memory.kg_commit_consolidation(opened).nodes_added == 2


def test_an_aborted_or_expired_consolidation_is_gone(memory, clock):
    aborted, renewed = staged(memory, node("a", "Fact", "Quokka.")), staged(memory)
    expired = staged(memory, node("a", "Fact", "Numbat."))
    memory.kg_abort_consolidation(aborted, reason="Wrong file.")
    clock.advance(minutes=40)
    memory.kg_add_node_candidate(renewed, node("a", "Fact", "The code is <private>wombat</private>."))
    assert b"wombat" not in every_byte(memory)
    clock.advance(minutes=40)
    for gone in (aborted, expired):
        with refused("session_not_found"):
            memory.kg_commit_consolidation(gone)
    assert memory.kg_commit_consolidation(renewed).nodes_added == len(memory.kg_list_nodes().nodes) == 1


def test_maintain_drops_what_was_staged_in_an_expired_consolidation(memory, clock):
    staged(memory, node("a", "Decision", "Use the quokka."))
    clock.advance(minutes=59)
    fresh = staged(memory, node("a", "Decision", "Use tabs."))
    clock.advance(minutes=2)
    assert memory.maintain().ok
    assert row_counts(memory)["candidates"] == 1
    assert memory.kg_commit_consolidation(fresh).nodes_added == 1
