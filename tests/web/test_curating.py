"""The briefing and the review queue."""

from datetime import timedelta

from playwright.sync_api import expect

from reverie.interfaces.working_folder import caller_in
from tests.support.ageing import bring_in
from tests.support.transcripts import Claude, make_repository
from tests.web.furnishing import CARTS, as_agent
from tests.web.visiting import NO_MODEL, ZONE


def test_the_ui_opens_on_what_an_agent_is_told_and_each_line_is_curated_in_place(visit, memory):
    for branch, day in (("main", 3), ("coupons", 2)):
        session = Claude(branch, start=memory.context.now() - timedelta(days=day), gitBranch=branch)
        bring_in(memory, session.user(f"Work on {branch}. Use tabs.").assistant(f"The {branch} work is half done."))
    memory.remember("Use tabs.", type="Preference", project="shop", session="main", sequence=1)
    note = as_agent(memory).remember("The staging database is reset at night.", project="shop").id
    ui = visit(memory)
    page = ui.page

    def told(branch="coupons"):
        return memory.call("briefing", {"project": "shop", "branch": branch, "timezone": ZONE})

    def line(text):
        return page.locator(".line", has=page.locator(".said", has_text=text))

    expect(page.get_by_label("Branch")).to_have_value("coupons")
    expect(page.locator(".said")).to_have_text([each["text"].replace("`", "") for each in told()["lines"]])
    rule = page.get_by_role("region", name="The user's rules").get_by_role("listitem").first
    ui.press("Source", rule)
    expect(rule.locator("mark")).to_have_text("Use tabs.")
    ui.check_access()
    ui.press("Edit", rule)
    page.get_by_label("New wording").fill("Use four spaces.")
    page.keyboard.press("Enter")
    expect(rule.locator(".said")).to_have_text("Use four spaces.")
    ui.press("Undo")
    expect(page.get_by_role("status").last).to_have_text("Undone.")
    assert "four spaces" not in told()["text"]

    ui.press("Confirm", line("staging"))
    expect(line("staging").get_by_role("button", name="Confirm")).to_have_count(0)
    ui.press("Pin", line("staging"))
    expect(line("staging")).to_contain_text("pinned")
    assert (memory.kg_get_node(note).authority, memory.kg_get_node(note).pinned) == ("user", True)
    ui.press("Drop", line("staging"))
    expect(line("staging")).to_have_count(0)
    assert "staging" not in told()["text"]
    ui.press("Undo")
    expect(line("staging")).to_have_count(1)

    page.get_by_label("Branch").select_option("main")
    page.get_by_role("link", name="Exact text").click()
    expect(page.locator("pre")).to_have_text(told("main")["text"])
    assert told("main")["text"] != told()["text"]


def test_the_briefing_is_the_hooks_own_and_a_line_that_does_not_fit_is_pinned_into_it(visit, memory, tmp_path):
    shop = make_repository(tmp_path / "shop")
    (shop / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (shop / "AGENTS.md").write_text("Never push on Fridays.")
    bring_in(memory, Claude(cwd=shop, gitBranch="main").user("Sort the shelves."))
    memory.remember("Never push on Fridays.", project="shop")
    (memory.home / "reverie.toml").write_text(NO_MODEL + "[hooks]\nbriefing_tokens = 600")
    for number in range(4):
        memory.remember(f"Shelf {number} holds " + f"part{number} " * 70, project="shop")
    hook = memory.acting_for(caller_in(str(shop), is_person=False))
    told = hook.call("briefing", {"max_tokens": 600, "timezone": ZONE})
    last = told["left_out"][-1]["text"]
    ui = visit(memory)
    expect(ui.go("briefing?show=text").locator("pre")).to_have_text(told["text"])
    assert "Fridays" not in told["text"]
    ui.page.get_by_role("link", name="left out").click()
    ui.press("Pin", ui.page.locator(".line", has_text=last))
    expect(ui.page.locator(".line", has_text=last)).to_have_count(0)
    assert last in hook.briefing(max_tokens=600).text


def test_the_queue_is_worked_by_keyboard_several_at_a_time_and_undone(visit, memory, clock):
    agent, notes = as_agent(memory), ["Builds take an hour.", "Logs go to disk.", "Mail is queued.", "Fonts are local."]
    for text in reversed(notes):
        agent.remember(text)
        clock.advance(minutes=1)
    old = agent.remember(CARTS[0]).id
    new = agent.remember(CARTS[1], supersedes=old).id
    ui = visit(memory)
    page = ui.go("review")
    waiting = page.locator(".reviewed .said")

    def keys(typed, left):
        page.keyboard.type(typed)
        expect(waiting).to_have_text(left)
        expect(page.locator(".sidebar .count")).to_have_text(str(len(left)))

    def standing():
        return {node.text: (node.status, node.authority) for node in memory.kg_list_nodes().nodes}

    expect(page.locator(".earlier")).to_contain_text(CARTS[0])
    before = standing()
    keys("jxjxa", [CARTS[1], *notes[2:]])
    keys("r", [CARTS[1], notes[2]])
    assert [standing()[text][1] for text in notes[:3]] == ["user", "user", "agent"]
    assert standing()[notes[3]][0] == "retired"
    ui.check_access()
    keys("uu", [CARTS[1], *notes])
    assert standing() == before

    ui.press("Bring back the earlier")
    expect(page.locator(".earlier")).to_have_count(0)
    expect(page.get_by_text("Rejected 1 item.")).to_be_visible()
    assert memory.kg_get_node(old).status == "active"
    ui.press("Undo")
    expect(page.locator(".earlier")).to_have_count(1)
    assert memory.kg_get_node(old).superseded_by == new
    page.get_by_label("Select all").check()
    ui.press("Accept 5")
    expect(page.locator(".sidebar .count")).to_have_count(0)
    assert memory.list_review().total == 0
    assert standing()[CARTS[1]] == ("active", "user")


def test_a_line_shows_its_day_in_words_and_the_users_code_without_backticks(visit, memory):
    said, first = "Always run `make lint` before a commit.", "2026-03-03T04:30:00Z"
    memory.remember(said, type="Constraint", project="shop", at=first)
    later = "Actually `make lint` before a commit is too slow, so do not run it."
    memory.add_messages([{"session": "t", "at": "2026-03-05T20:00:00Z", "text": later}], project="shop")
    memory.maintain()
    rule = visit(memory).page.locator(".line", has_text="Always run make lint").first
    expect(rule.locator(".aside-line code")).to_have_text(["make lint"])
    expect(rule.locator(".meta")).to_contain_text("Mar 2, 2026")
