"""Reading and correcting statements."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.web.furnishing import CARTS, RIVALS, furnish


def test_knowledge_is_filtered_and_shown_as_of_a_date(visit, memory):
    furnish(memory)
    ui = visit(memory)
    page = ui.go("knowledge")
    page.get_by_label("Filter by text").fill("carts are cached")
    page.get_by_label("Status").select_option("active")
    expect(page.locator(".row .title")).to_have_text([CARTS[1]])
    page.get_by_label("As of").fill("2026-01-20")
    expect(page.locator(".row .title")).to_have_text([CARTS[0]])
    ui.check_access()

    page.get_by_role("link", name=CARTS[0]).click()
    expect(page.locator(".graph-node .label")).to_have_text([CARTS[0]])
    ui.press("Now")
    expect(page.locator(".graph-node .label")).to_have_text(CARTS)
    expect(page.locator(".edge")).to_have_text(["supersedes"])
    expect(page.locator(".chain .wording")).to_have_text(CARTS)
    ui.check_access()
    page.locator(".graph-node").last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(CARTS[1])
    page.get_by_label("As of").fill("2026-01-20")
    expect(page.get_by_text("Not yet there at that time")).to_be_visible()


def test_a_retraction_and_a_supersedence_can_be_taken_back(visit, memory):
    old = memory.remember(CARTS[0]).id
    memory.remember(CARTS[1], supersedes=old)
    ui = visit(memory)
    page = ui.go(f"knowledge/node/{old}")
    ui.press("Bring back")
    ui.press("Drop")
    page.keyboard.type("It never shipped\n")
    expect(page.locator(".statement")).to_contain_text(re.compile("dropped.*It never shipped"))
    ui.press("Bring back")
    expect(page.get_by_role("button", name="Supersede")).to_be_visible()
    assert [node.status for node in memory.kg_list_nodes().nodes] == ["active", "active"]


def test_a_contradiction_that_an_agent_marked_is_settled_by_retracting_one_side(visit, memory):
    begun = memory.kg_begin_consolidation(artifact_type="spec", artifact_id="mail", raw_content="x").consolidation_id
    for text in RIVALS:
        node = {"candidate_id": text.split()[4], "node_type": "Decision", "title": text}
        memory.kg_add_node_candidate(consolidation_id=begun, candidate=node)
    edge = {"edge_type": "contradicts", "from_candidate_id": "Mailgun", "to_candidate_id": "Postmark"}
    memory.kg_add_edge_candidate(consolidation_id=begun, candidate=edge | {"candidate_id": "edge"})
    memory.kg_commit_consolidation(consolidation_id=begun, summary_text="Two plans")
    ui = visit(memory)
    page = ui.go("knowledge/conflicts")
    ui.press("Keep this", page.locator(".side", has_text="Mailgun"))
    expect(page.get_by_text("No longer holds")).to_be_visible()
    assert [node.text for node in memory.kg_list_nodes(status="active").nodes] == [RIVALS[1]]


def test_a_rule_is_added_and_superseded_and_can_be_seen_as_it_held_that_day(visit, memory):
    memory.context.clock = lambda: datetime.now(UTC)
    rules = ["Never commit directly to main.", "Über-small fixes may go to main."]
    ui = visit(memory)
    page = ui.go("knowledge")
    ui.press("Add knowledge")
    ui.dialog.get_by_role("textbox").fill("  ")
    ui.press("Add")
    expect(ui.dialog.get_by_role("alert")).to_have_text("Write something first. Spaces alone cannot be saved.")
    ui.dialog.get_by_role("textbox").fill(rules[0])
    ui.check_access()
    ui.press("Add")
    expect(page.locator(".statement .badge")).to_have_text("Rule")
    assert [(line.section, line.text) for line in memory.briefing().lines] == [("The user's rules", rules[0])]

    ui.press("Supersede")
    ui.dialog.get_by_role("textbox").fill(rules[1])
    ui.press("Supersede", ui.dialog)
    page.get_by_role("link", name="See it as it held").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(rules[0])
    expect(page.locator(".statement .badge")).to_have_text("Rule")
    expect(page.get_by_label("Time of day")).not_to_have_value("")
    page.get_by_label("Time of day").fill("00:00:00")
    expect(page.get_by_text("Not yet there at that time")).to_be_visible()

    memory.remember("Über is not a rule.")
    ui.go("knowledge?type=Rule").get_by_label("Filter by text").fill("über")
    expect(page.locator(".row .title")).to_have_text([rules[1]])


def test_a_guess_is_confirmed_and_then_erased_with_its_words_at_the_source(visit, memory):
    said = "Good morning. The printer's name is quince. It is by the door."
    memory.add_messages([{"session": "s", "text": said}])
    guess = memory.remember("The printer is called quince.", confidence=0.4, session="s", sequence=1).id
    ui = visit(memory)
    page = ui.go(f"knowledge/node/{guess}")
    ui.press("Confirm")
    expect(page.get_by_text("Confidence 100%")).to_be_visible()
    ui.press("Erase")
    expect(ui.dialog.get_by_role("row", name="Statements")).to_contain_text("1")
    expect(ui.dialog.locator("blockquote")).to_contain_text("The printer's name is quince.")
    expect(ui.dialog).not_to_contain_text("recall")
    ui.dialog.get_by_label("Erase these words at the source too").check()
    assert memory.recall("quince").hits
    ui.press("Erase for good")
    expect(page.get_by_text("No knowledge yet")).to_be_visible()
    assert not memory.recall("quince").hits
    assert memory.show_session("s").events[0].text == "Good morning. [erased] It is by the door."
    expect(ui.go(f"knowledge/node/{guess}").locator("blockquote")).to_have_count(0)


def test_a_passage_is_marked_and_offered_with_its_brackets_and_its_code(visit, memory):
    passage = '`make` fails here ("no such table")'
    memory.add_messages([{"session": "s", "text": f"Look: {passage} today."}])
    node = memory.remember(f"{passage}.", session="s", sequence=1).id
    ui = visit(memory)
    ui.go(f"knowledge/node/{node}")
    ui.press("Erase")
    expect(ui.dialog.locator("blockquote")).to_contain_text('make fails here ("no such table") In 1 message')
    expect(ui.dialog.locator("blockquote code")).to_have_text("make")


def test_a_double_click_settles_one_conflict_which_can_be_undone(visit, memory):
    for day, text in enumerate(RIVALS, 10):
        for project in ("shop", "mobile"):
            memory.remember(text, type="Decision", project=project, at=f"2026-03-{day}T20:00:00Z")
    ui = visit(memory)
    page = ui.go("knowledge/conflicts")
    earlier = page.get_by_role("group", name="Earlier").first
    expect(page.locator(".side .title")).to_have_text(RIVALS * 2)
    expect(earlier).to_contain_text(re.compile("Mar 10, 2026.*From the user"))
    first, second = memory.list_conflicts().conflicts
    earlier.get_by_role("button", name="Keep this").dblclick(delay=100)
    expect(earlier).to_contain_text("Kept")
    ui.check_access()
    assert memory.list_conflicts().conflicts == [second]
    assert memory.kg_get_node(first.new.id).superseded_by == first.old.id
    ui.press("Undo")
    expect(page.get_by_role("button", name="Keep this")).to_have_count(4)
    assert memory.list_conflicts().total == 2

    memory.settle_conflict(first.id, "keep_both")
    ui.press("Keep this", earlier)
    expect(page.locator(".toast span")).to_have_text("It is already settled.")
    ui.expect_refusals(409)
