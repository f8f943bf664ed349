"""An agent can neither bring back what the user withdrew, nor undo what they decided."""

import pytest

from reverie import ReverieError
from reverie.operations.caller import Caller
from tests.rem.talk import NO_VECTORS, say

OLD, NEW = "Always deploy from the main branch.", "Always deploy from a release tag."
TABS, SPACES = "Use tabs for indentation.", "Use spaces for indentation."


@pytest.fixture
def memory(open_memory):
    return open_memory("sqlite", NO_VECTORS)


@pytest.fixture
def agent(memory):
    return memory.acting_for(Caller("mcp", is_owner=True, is_person=False))


def rule(caller, text, **more):
    return caller.remember(text, type="Constraint", project="shop", **more).id


def consolidate(caller, *, node=None, supersedes=None):
    begun = {"consolidation_id": caller.kg_begin_consolidation("note", "n1", project="shop").consolidation_id}
    if node:
        caller.call("kg_add_node_candidate", begun | {"candidate": node})
    if supersedes:
        new, old = supersedes
        ends = {"from_candidate_id": f"kg:{new}", "to_candidate_id": f"kg:{old}"}
        edge = {"candidate_id": "e", "edge_type": "supersedes", **ends}
        caller.call("kg_add_edge_candidate", begun | {"candidate": edge})
    caller.call("kg_commit_consolidation", begun)


@pytest.mark.parametrize("first", ["memory", "agent"])
def test_an_agent_cannot_bring_back_what_the_user_replaced(memory, agent, request, first):
    old = rule(request.getfixturevalue(first), OLD)
    rule(memory, NEW, supersedes=old)
    with pytest.raises(ReverieError, match="Only a person"):
        agent.kg_undo_supersedence(old)
    assert OLD not in memory.briefing(project="shop").text
    assert memory.kg_undo_supersedence(old).status == "active"


def test_an_agent_cannot_bring_back_a_rule_that_gave_way_to_its_own_note(memory, agent):
    old = rule(memory, OLD)
    rule(agent, NEW, supersedes=old)
    memory.review_node(old, "accept")
    with pytest.raises(ReverieError, match="Only a person"):
        agent.kg_undo_supersedence(old)


@pytest.mark.parametrize("way", ["review", "settle", "reopen", "consolidate"])
def test_an_agent_undoes_a_change_among_its_own_notes_unless_the_user_chose_it(memory, agent, way):
    old, new = rule(agent, TABS), rule(agent, SPACES)
    conflict = memory.list_conflicts().conflicts[0].id
    if way == "review":
        agent.settle_conflict(conflict, "keep_new")
        memory.review_node(old, "accept")
    elif way == "consolidate":
        consolidate(memory, supersedes=(new, old))
    else:
        memory.settle_conflict(conflict, "keep_new")
    with pytest.raises(ReverieError, match="Only a person"):
        agent.kg_undo_supersedence(old)

    if way == "reopen":
        memory.reopen_conflict(conflict)
    else:
        memory.kg_undo_supersedence(old)
    agent.settle_conflict(conflict, "keep_new")
    assert agent.kg_undo_supersedence(old).status == "active"
    assert memory.verify().ok


def test_an_agent_cannot_replace_one_of_the_users_rules_with_another(memory, agent):
    deploying, tabs = rule(memory, OLD), rule(memory, TABS)
    consolidate(agent, supersedes=(tabs, deploying))
    assert memory.kg_get_node(deploying).status == "active"
    assert [item.kind for item in memory.list_review().items] == ["withdrawal"]
    consolidate(memory, supersedes=(tabs, deploying))
    assert memory.kg_get_node(deploying).status == "superseded"


@pytest.mark.parametrize(("first", "second"), [("memory", "memory"), ("memory", "agent"), ("agent", "memory")])
def test_an_agent_cannot_clear_the_warning_on_a_disputed_rule_of_the_users(memory, agent, request, first, second):
    rule(request.getfixturevalue(first), TABS)
    rule(request.getfixturevalue(second), SPACES)
    [conflict] = memory.list_conflicts().conflicts
    with pytest.raises(ReverieError, match="Only a person"):
        agent.settle_conflict(conflict.id, "keep_both")
    assert "disputed" in memory.briefing(project="shop").text
    memory.settle_conflict(conflict.id, "keep_both")
    assert "disputed" not in memory.briefing(project="shop").text


def test_an_agent_may_keep_both_of_its_own_notes(memory, agent):
    rule(agent, TABS)
    rule(agent, SPACES)
    [conflict] = memory.list_conflicts().conflicts
    assert agent.settle_conflict(conflict.id, "keep_both").status == "settled"


def test_an_agent_cannot_revive_a_retracted_rule_by_citing_its_source_and_another(memory, agent):
    say(memory, "s", OLD, id="m1")
    say(memory, "s", "Thanks.", id="m2")
    source = memory.show_session("s").events[0]
    old = rule(memory, OLD, session="s", sequence=source.sequence)
    memory.retract(old)
    citations = [{"session": "s", "message": message} for message in ("m1", "m2")]
    consolidate(agent, node={"candidate_id": "c", "node_type": "Constraint", "title": OLD, "citations": citations})
    assert memory.kg_get_node(old).status == "retired"
