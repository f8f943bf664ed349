"""Sessions: their list and timeline, and reading one."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.ageing import bring_in, busy_session, reduce_all
from tests.support.transcripts import Claude
from tests.web.furnishing import coupon_session, furnish


def test_a_transcript_folds_tools_and_subagents_and_shows_cost_and_knowledge(visit, memory):
    furnish(memory)
    ui = visit(memory)
    page = ui.go("sessions")
    expect(page.locator(".row .title")).to_have_text([session.title for session in memory.list_sessions().sessions])
    page.get_by_role("link", name="Why are totals wrong").click()
    expect(page.locator("article strong")).to_have_text("twice")
    expect(page.get_by_role("region", name="Tokens and cost")).to_contain_text("$0.12")
    expect(page.get_by_role("region", name="Knowledge from")).to_contain_text("integer cents")
    for folded, summaries in {"80 != 90": ["2 tool calls", "pytest tests"], "invoice exporter": ["Subagent"]}.items():
        expect(page.get_by_text(folded)).to_have_count(0)
        for summary in summaries:
            page.locator("summary", has_text=summary).click()
        expect(page.get_by_text(folded)).to_be_visible()
    ui.check_access()


def test_a_reduced_session_says_so_and_keeps_its_shape(visit, memory):
    bring_in(memory, busy_session(), project="shop")
    reduce_all(memory)
    page = visit(memory).go("sessions/shop/s1")
    expect(page.get_by_text("text was removed with age")).to_be_visible()
    expect(page.locator("article .removed")).to_have_count(2)
    expect(page.locator("summary")).to_contain_text(re.compile("3 tool calls.*Bash.*1 failed"))


def test_a_session_is_erased_after_a_preview(visit, memory):
    bring_in(memory, *coupon_session(memory.context.now()), Claude("other").user("Keep me."), project="shop")
    ui = visit(memory)
    page = ui.go("sessions/shop/coupons")
    ui.press("Erase")
    expect(ui.dialog.get_by_role("row", name="Sessions")).to_contain_text("1")
    ui.press("Erase for good")
    expect(page.locator(".session .title")).to_have_text(["Keep me."])


def test_a_long_session_is_read_in_stretches_and_keeps_the_readers_place(visit, memory):
    texts = [f"Line {number}" for number in range(1, 400)] + ["word " * 2000 + "finale"]
    memory.add_messages([{"session": "a/b?c#d %", "text": text} for text in texts], project="x/y")
    ui = visit(memory)
    page = ui.go("sessions")
    page.get_by_role("link", name="Line 1").click()
    expect(page.locator("article")).to_have_count(120)
    page.locator("article").last.scroll_into_view_if_needed()
    expect(page.locator("article .prose")).to_have_text(texts[:240])
    page.get_by_role("link", name="Go to the end").click()
    expect(page.locator("article[aria-current]")).to_be_in_viewport()
    for first in (361, 241, 121):
        line = page.get_by_text(f"Line {first}", exact=True)
        page.evaluate("scrollTo(0, 0)")
        top = ui.top_of(line)
        ui.press("Show earlier events")
        expect(page.locator("article")).to_have_count(400 - first + 121)
        ui.settle()
        assert abs(ui.top_of(line) - top) < 2
    expect(page.locator("article .prose")).to_have_text(texts)

    page.get_by_role("link", name="Usage").click()
    expect(page.locator("article")).to_have_count(0)
    page.go_back()
    expect(line).to_be_in_viewport()
    assert abs(ui.top_of(line) - top) < 2


def test_find_reaches_unloaded_events_and_tool_output_and_a_long_write_shows_its_path(visit, memory):
    session = Claude("long").user("Where is the Überlauf?")
    for number in range(100):
        session.tool("Bash", {"command": f"step {number}"}, "fine")
    session.tool("Bash", {"command": "tail app.log"}, "quiet\n" * 2000 + "überlauf in row 9")
    session.tool("Write", {"content": 'say("hi")\n' * 1000 + "# the end", "file_path": "/work/shop/hello.py"})
    bring_in(memory, session, project="shop")
    ui = visit(memory)
    page = ui.go("sessions/shop/long")
    page.get_by_label("Find in session").fill("überlauf")
    expect(page.get_by_role("search")).to_contain_text("1 of 2")
    page.keyboard.press("Enter")
    expect(page.locator("pre mark")).to_be_in_viewport()
    expect(page.get_by_label("Find in session")).to_be_focused()
    ui.check_access()

    page.locator(".step > summary", has_text="/work/shop/hello.py").click()
    written = page.locator(".step", has_text="hello.py")
    expect(written.locator("dt")).to_have_text(["File path", "Content"])
    expect(written.locator("dd").last).to_contain_text('say("hi")\nsay("hi")')
    ui.press("Show the rest", written)
    expect(written).to_contain_text("# the end")
    page.get_by_label("Find in session").fill("platypus")
    expect(page.get_by_role("search")).to_contain_text("Not found")


def test_a_hit_and_a_citation_lead_to_their_passage_far_into_a_message(visit, memory):
    passage = "The quince job must run after midnight."
    text = "Nothing to see here.\n\n" * 400 + passage.replace("after", "**after**") + " That is all."
    memory.add_messages([{"session": "s", "role": "assistant", "text": text}])
    node = memory.remember("Quince jobs are run once midnight has passed.", session="s", sequence=1).id
    ui = visit(memory)
    page = ui.go("search?q=quince&kind=message")

    def follow(link):
        link.click()
        expect(page.locator("article mark").first).to_be_in_viewport()
        assert "".join(page.locator("article mark").all_text_contents()) == passage

    follow(page.locator(".hit .title"))
    ui.go(f"knowledge/node/{node}")
    expect(page.locator("blockquote mark")).to_have_text(passage)
    follow(page.locator(".citations a"))


def test_a_session_shows_its_summary_files_and_commits_and_has_its_day_in_the_timeline(visit, memory):
    outcome = "Totals are now whole cents, and the rounding error in the cart has gone."
    session = Claude("cents", start=datetime(2026, 3, 3, 4, tzinfo=UTC), gitBranch="money")
    session.user("Store every total in cents.")
    session.tool("Edit", {"file_path": "/work/shop/src/cart.py", "old_string": "1.0", "new_string": "100"}, "Updated")
    session.tool("Bash", {"command": "git commit -am 'Keep totals in cents'"}, "[money 1a2b3c4] Keep totals in cents")
    bring_in(memory, session.assistant(outcome), Claude("other").user("Say hello."))
    ui = visit(memory)
    page = ui.go("sessions/timeline")
    expect(page.locator(".on-day h2")).to_have_text("Monday, March 2, 2026 2 sessions")
    ui.check_access()
    page.get_by_role("link", name="Store every total in cents.").click()
    expect(page.get_by_role("region", name="Summary")).to_contain_text(outcome)
    expect(page.get_by_role("region", name="Commits")).to_contain_text(re.compile("Keep totals in cents.*1a2b3c4"))
    page.get_by_role("link", name="1 edit").click()
    expect(page.get_by_label("Edited this file")).to_have_value("src/cart.py")
    expect(page.locator(".session .title")).to_have_text(["Store every total in cents."])
