import pytest

from reverie import ReverieError
from reverie.operations.caller import Caller
from tests.rem.talk import NO_VECTORS, digest, say, statements
from tests.support.interfaces import run_cli

POSTGRES = "We decided to use Postgres for the queue."
REDIS = "We switched from Postgres to Redis for the queue."


@pytest.fixture
def memory(open_memory, database):
    return open_memory(database, NO_VECTORS)


def as_agent(memory):
    return memory.acting_for(Caller(is_owner=True, is_person=False))


def waiting(memory):
    return [(item.kind, item.node.text) for item in memory.list_review().items]


def replaced_by_digestion(memory, clock):
    for session, text in enumerate([POSTGRES, REDIS]):
        say(memory, f"s{session}", text)
        digest(memory)
    return statements(memory)[POSTGRES]["id"]


@pytest.mark.parametrize(("verdict", "after"), [("accept", ("user", "active")), ("drop", ("agent", "retired"))])
def test_a_note_waits_until_a_person_answers_and_again_if_they_undo_that(memory, verdict, after):
    memory.remember("Prices are in cents.", project="shop")
    note = as_agent(memory).remember("The importer is slow.", project="shop", confidence=0.5).id
    assert waiting(memory) == [("note", "The importer is slow.")]
    answered = memory.review_node(note, verdict)
    assert ((answered.authority, answered.status), memory.list_review().total) == (after, 0)
    undone = memory.review_node(note, "undo")
    assert (undone.authority, undone.status, undone.confidence) == ("agent", "active", 0.5)
    assert memory.list_review().total == 1
    with pytest.raises(ReverieError, match="no verdict to undo"):
        memory.review_node(note, "undo")
    assert memory.verify().ok


def test_a_change_of_mind_can_be_accepted_or_dropped(memory, clock):
    old = replaced_by_digestion(memory, clock)
    assert waiting(memory) == [("change", POSTGRES)]
    assert memory.list_review().items[0].replacement.text == REDIS
    assert memory.review_node(old, "accept").status == "superseded"
    assert waiting(memory) == [("note", REDIS)]
    memory.review_node(old, "undo")
    assert (memory.review_node(old, "drop").status, memory.list_conflicts().total) == ("active", 1)
    assert (memory.review_node(old, "undo").status, memory.list_conflicts().total) == ("superseded", 0)
    assert memory.verify().ok


def test_undoing_a_supersedence_or_a_settlement_leaves_a_conflict_between_rules_that_disagree(memory):
    tabs, _ = (memory.remember(f"Use {word} for indentation.", project="shop").id for word in ("tabs", "spaces"))
    [conflict] = memory.list_conflicts().conflicts
    assert (conflict.old.id, conflict.old.authority) == (tabs, "user")
    for undo in (lambda: memory.kg_undo_supersedence(tabs), lambda: memory.reopen_conflict(conflict.id)):
        memory.settle_conflict(conflict.id, "keep_new")
        undo()
        assert [found.id for found in memory.list_conflicts().conflicts] == [conflict.id]
        assert memory.briefing(project="shop").text.count("disputed") == 2


def test_only_a_person_reviews_pins_or_overrules_a_person(memory):
    tabs, _ = (memory.remember(f"Use {word} for indentation.", project="shop").id for word in ("tabs", "spaces"))
    agent, conflict = as_agent(memory), memory.list_conflicts().conflicts[0].id
    calls = [(agent.review_node, tabs, "drop"), (agent.pin_node, tabs), (agent.settle_conflict, conflict, "keep_new")]
    for call, *arguments in calls:
        with pytest.raises(ReverieError, match="Only a person"):
            call(*arguments)


def test_a_pinned_node_is_briefed_before_anything_else(memory):
    note = as_agent(memory).remember("The staging box is slow on Mondays.", project="shop").id
    for number in range(8):
        memory.remember(f"Never deploy service {number} without a green build.", type="Constraint", project="shop")
    assert note not in memory.briefing(project="shop", max_tokens=200).text
    assert memory.pin_node(note).pinned
    briefing = memory.briefing(project="shop", max_tokens=200)
    assert [line.node for line in briefing.lines if line.pinned] == [note]
    assert len(briefing.lines) + len(briefing.left_out) == len(briefing.lines) + sum(briefing.left_out_counts.values())
    assert not memory.pin_node(note, pinned=False).pinned
    assert note not in memory.briefing(project="shop", max_tokens=200).text


def test_the_command_lists_what_waits(local_memory):
    note = as_agent(local_memory).remember("The importer is slow.", project="shop").id
    assert note in run_cli(local_memory, "review", "--all").stdout
    run_cli(local_memory, "review", "decide", note, "accept")
    assert local_memory.kg_get_node(note).authority == "user"


def test_a_named_project_must_hold_the_node(local_memory):
    note = local_memory.remember("Prices are in cents.", project="shop").id
    local_memory.remember("The blog is static.", project="blog")
    for call in (local_memory.pin_node, local_memory.kg_confirm_node, local_memory.retract):
        with pytest.raises(ReverieError) as refused:
            call(note, project="blog")
        assert (refused.value.code, call(note, project="shop").id) == ("not_found", note)
