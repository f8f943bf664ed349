"""Everything that is drawn from a session goes with it."""

import pytest

from reverie.interfaces.hooks.context import fresh_briefing
from reverie.operations.caller import Caller
from tests.erasure.stores import NO_MODEL, WORD, assert_sound, digest, holds, live, message, nodes
from tests.support.llm_stub import LlmStub, node
from tests.support.transcripts import make_repository
from tests.work.coding import Coding, imported, inside

RULES = ["Never deploy on Fridays.", "Always indent the templates with tabs.", "Always squash the commits of a branch."]
STAYS = "The warehouse closes on Sundays."
SAID = {
    "later": f"Deploying on Fridays is fine for the {WORD} launch.",
    "forget": f"Forget the rule about tabs in the templates, since {WORD} has spaces.",
    "drop": f"We no longer squash the commits of a branch, because {WORD} reads them.",
    "note": f"From now on, always price the {WORD} tours in shillings.",
    "personal": f"I always want the dates of reports in {WORD} time.",
}


def read_by_model(shown):
    """A summary of any session, and the notes and the withdrawal of the one that names the word."""
    drop = next((line["n"] for line in shown if line["text"] == SAID["drop"]), None)
    if drop is None:
        return []
    changes = [
        node(f"{WORD} reads the history.", drop, type="Fact"),
        node(f"{WORD} objects.", drop, action="withdraw", note=shown.id_of("squash")),
    ]
    return {"title": f"{WORD} trip", "summary": f"They planned {WORD}.", "open": [f"Book {WORD}"], "changes": changes}


def consolidate(memory, name, title, overrides=None):
    begun = memory.kg_begin_consolidation("spec", name, name, project="shop").consolidation_id
    candidate = {"candidate_id": "one", "node_type": "Fact", "title": title, "context": f"On the way to {WORD}"}
    candidate |= {"justification": f"{WORD} said so", "citations": [{"session": "trip", "message": "trip-1"}]}
    memory.call("kg_add_node_candidate", {"consolidation_id": begun, "candidate": candidate})
    committed = {"consolidation_id": begun, "summary_text": f"From {WORD}", "agent_overrides": overrides or {}}
    memory.call("kg_commit_consolidation", committed)


@pytest.fixture
def drawn_on(open_memory, database, tmp_path):
    """A store in which every feature has drawn on the session `trip`, which alone names the word."""
    folder = make_repository(tmp_path / "shop")
    with LlmStub(read_by_model) as model:
        memory = open_memory(database, f"{NO_MODEL}\n{model.config()}")
        imported(memory, folder, Coding("plain", folder).user("Is the shop up?").assistant("It is."))
        _, tabs, *_ = (memory.remember(text, type="Constraint", project="shop", at="2026-01-01").id for text in RULES)
        memory.remember(STAYS, project="shop")
        trip = Coding("trip", folder, f"{WORD}-tours", day=1)
        for text in SAID.values():
            trip.user(text).assistant("Noted.")
        trip.run(f"pytest tests/{WORD}.py", f"ValueError: no flights to {WORD}", failed=True).create(f"{WORD}.py", "")
        trip.tool("TodoWrite", {"todos": [{"content": f"Visit {WORD}", "status": "pending"}]})
        trip.run("git commit -a", f"[{WORD}-tours 1a2b3c4] Add {WORD}").assistant(f"{WORD} is left to do.")
        memory.context.clock.advance(minutes=1)
        imported(memory, folder, trip)
        agent = memory.acting_for(Caller(is_owner=True, is_person=False))
        assert agent.retract(tabs, quote=SAID["forget"]).status == "retired"
        for project, text in (("shop", SAID["note"]), ("personal", SAID["personal"])):
            assert memory.kg_get_node(agent.remember(text, quote=text, project=project).id).authority == "user"
        consolidate(memory, "new", f"{WORD} is an island.")
        consolidate(memory, "known", STAYS)
        consolidate(memory, "skipped", f"{WORD} is far.", {"one": {"operation": "NOOP", "reason": f"Only {WORD}"}})
        digest(memory)
        assert memory.maintain().ok
    assert memory.list_sessions().sessions[0].summary == f"They planned {WORD}."
    assert any(one.awaits_withdrawal for one in nodes(memory))
    assert WORD in fresh_briefing(memory, str(folder)) and WORD in inside(memory, folder).handoff("trip").text
    return memory


@pytest.mark.parametrize("target", ["session", "import_id", "text", "project"])
def test_nothing_that_was_drawn_from_it_is_left(drawn_on, target):
    memory = drawn_on
    named = {"session": "trip", "import_id": memory.list_imports().imports[0].id, "text": WORD, "project": "shop"}
    preview = memory.call("erase", {target: named[target], "dry_run": True})
    assert holds(memory) and sorted(preview["projects"]) == ["personal", "shop"]

    memory.call("erase", {target: named[target]})
    assert not holds(memory)
    assert memory.maintain().ok and not holds(memory)
    assert target == "project" or {RULES[0], RULES[2], STAYS} <= live(memory)
    assert_sound(memory)


def test_a_rule_that_the_person_stored_outlives_a_session_that_repeats_it(memory):
    stored = memory.remember(RULES[0], project="shop").id
    memory.add_messages([message(f"Never deploy on Fridays, as in {WORD}.")])
    agent = memory.acting_for(Caller(is_owner=True, is_person=False))
    assert agent.remember(RULES[0], quote="Never deploy on Fridays", project="shop").id == stored
    assert WORD in memory.kg_get_node(stored).details["quote"]
    memory.erase(session="s1")
    assert live(memory) == {RULES[0]} and not holds(memory)


def test_what_was_remembered_in_a_session_goes_before_that_is_digested(memory):
    memory.remember(f"The offsite is in {WORD}.", project="shop", session="s1")
    memory.add_messages([message("Where shall we go?")])
    assert memory.erase(session="s1").nodes == 1 and not holds(memory)


def test_an_imported_note_goes_with_its_earlier_versions(memory, tmp_path):
    note = tmp_path / "trip.md"
    for text in (f"# Trip\n\nWe decided to use {WORD} Air for the flights.\n", "# Trip\n\nWe stay at home.\n"):
        note.write_text(text)
        memory.import_history([note], project="shop")
        digest(memory)
    assert holds(memory)
    memory.erase(session=memory.list_sessions().sessions[0].id)
    assert not holds(memory) and memory.import_history([note], project="shop").messages == 0
