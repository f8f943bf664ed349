"""Each view's main task."""

import re
from datetime import timedelta

from playwright.sync_api import expect

from tests.support.ageing import bring_in, busy_session, reduce_all
from tests.support.llm_stub import LlmStub, repeat_the_user
from tests.support.markdown import FLATTENED, MARKED_UP
from tests.support.transcripts import Claude
from tests.web.furnishing import CARTS, RIVALS, coupon_session, furnish, plan_work
from tests.web.visiting import NO_MODEL


def test_search_follows_typing_explains_a_hit_and_leads_to_its_message(visit, memory):
    furnish(memory)
    memory.add_messages([{"session": "party", "text": "🎉🎉 the licence arrived"}], project="mobile")
    memory.remember("Every licence goes past Legal.", project="shop", at="2026-01-05")
    ui = visit(memory)
    page, hits = ui.page, ui.page.locator(".hit")
    page.keyboard.type("licence")
    expect(hits.filter(has_text="arrived").locator("mark")).to_have_text(["licence"])
    expect(hits.filter(has_text="goes past Legal")).to_contain_text("Fact")
    page.get_by_label("Kind").select_option("message")
    page.get_by_label("To", exact=True).fill("2026-02-03")
    expect(hits.filter(has_text=re.compile("goes past Legal|arrived"))).to_have_count(0)
    hits.first.get_by_text("Why here?").click()
    expect(hits.first).to_contain_text("How many of the words it has")
    ui.check_access()

    page.reload()
    expect(page.get_by_label("To", exact=True)).to_have_value("2026-02-03")
    best = hits.first.locator(".title").inner_text()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("article[aria-current]")).to_contain_text(best)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_an_excerpt_loses_the_marks_of_markdown_and_keeps_those_of_code(visit, memory):
    memory.add_messages([{"session": "s", "text": MARKED_UP}])
    hit = visit(memory).go("search?q=otter").locator(".hit .title")
    expect(hit).to_have_text(FLATTENED.replace("`", ""))
    expect(hit.locator("mark")).to_have_text(["otter", "otter"])
    expect(hit.locator("code")).to_have_text(["otter", "**x**"])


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


def test_a_long_session_is_read_in_stretches_with_no_gap_or_repeat(visit, memory):
    texts = [f"Line {number}" for number in range(1, 320)] + ["word " * 2000 + "finale"]
    memory.add_messages([{"session": "a/b?c#d %", "text": text} for text in texts], project="x/y")
    ui = visit(memory)
    page = ui.page
    page.get_by_role("link", name="Line 1").click()
    expect(page.locator("article")).to_have_count(120)
    page.locator("article").last.scroll_into_view_if_needed()
    expect(page.locator("article .prose")).to_have_text(texts[:240])
    page.get_by_role("link", name="Go to the end").click()
    expect(page.locator("article[aria-current]")).to_be_in_viewport()
    ui.press("Show the rest")
    for count in (151, 271, 320):
        ui.press("Show earlier events")
        expect(page.locator("article")).to_have_count(count)
    expect(page.locator("article .prose")).to_have_text(texts)


def test_a_reduced_session_says_so_and_keeps_its_shape(visit, memory):
    bring_in(memory, busy_session(), project="shop")
    reduce_all(memory)
    page = visit(memory).go("sessions/shop/s1")
    expect(page.get_by_text("reduced to metadata")).to_be_visible()
    expect(page.locator("article .removed")).to_have_count(2)
    expect(page.locator("summary")).to_contain_text(re.compile("3 tool calls.*Bash.*1 failed"))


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
    expect(page.locator(".chain a")).to_have_text(CARTS)
    ui.check_access()
    page.locator(".graph-node").last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(CARTS[1])
    page.get_by_label("As of").fill("2026-01-20")
    expect(page.get_by_text("Not yet there on that date")).to_be_visible()


def test_a_person_adds_supersedes_confirms_and_erases(visit, memory):
    ui = visit(memory)
    page = ui.go("knowledge")
    ui.press("Add knowledge")
    ui.dialog.get_by_role("textbox").fill("Invoices go out on Mondays.")
    ui.check_access()
    ui.press("Add")
    ui.press("Supersede")
    ui.dialog.get_by_role("textbox").fill("Invoices go out on Fridays.")
    ui.press("Supersede", ui.dialog)
    expect(page.locator(".chain a")).to_have_count(2)
    assert [node.status for node in memory.kg_list_nodes(type="Fact").nodes] == ["active", "superseded"]

    guess = memory.remember("The printer's name is quince.", confidence=0.4).id
    ui.go(f"knowledge/node/{guess}")
    ui.press("Confirm")
    expect(page.get_by_text("Confidence 100%")).to_be_visible()
    ui.press("Erase")
    expect(ui.dialog.get_by_role("row", name="Nodes")).to_contain_text("1")
    assert memory.recall("quince").hits
    ui.press("Erase for good")
    expect(page.get_by_role("heading", level=1)).to_have_text("Knowledge")
    assert not memory.recall("quince").hits


def test_a_retraction_and_a_supersedence_can_be_taken_back(visit, memory):
    old = memory.remember(CARTS[0]).id
    memory.remember(CARTS[1], supersedes=old)
    ui = visit(memory)
    page = ui.go(f"knowledge/node/{old}")
    ui.press("Undo supersedence")
    ui.press("Retract")
    page.keyboard.type("It never shipped\n")
    expect(page.locator(".statement")).to_contain_text(re.compile("retracted.*It never shipped"))
    ui.press("Reinstate")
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
    expect(page.get_by_text("No open conflicts")).to_be_visible()
    assert [node.text for node in memory.kg_list_nodes(status="active").nodes] == [RIVALS[1]]


def test_a_session_is_erased_after_a_preview(visit, memory):
    bring_in(memory, *coupon_session(memory.context.now()), Claude("other").user("Keep me."), project="shop")
    ui = visit(memory)
    page = ui.go("sessions/shop/coupons")
    ui.press("Erase")
    expect(ui.dialog.get_by_role("row", name="Sessions")).to_contain_text("1")
    ui.press("Erase for good")
    expect(page.locator(".session .title")).to_have_text(["Keep me."])


def test_a_conflict_is_settled_side_by_side_and_cites_its_message(visit, memory):
    furnish(memory)
    ui = visit(memory)
    page = ui.go("knowledge/conflicts")
    expect(page.locator(".side .title")).to_have_text(RIVALS)
    ui.check_access()
    [conflict] = memory.list_conflicts().conflicts
    ui.press("Keep this", page.get_by_role("group", name="Earlier"))
    expect(page.get_by_text("No open conflicts")).to_be_visible()
    assert memory.kg_get_node(conflict.new.id).superseded_by == conflict.old.id
    ui.go(f"knowledge/node/{conflict.old.id}")
    expect(page.locator("blockquote")).to_have_text([RIVALS[0]])


def test_archiving_shows_its_cascade_first_and_one_click_restores(visit, memory):
    plan_work(memory)
    ui = visit(memory)
    page = ui.go("board")
    ui.press("Archive Idempotent payments")
    expect(ui.dialog.get_by_role("listitem")).to_contain_text(["Idempotent payments", "February", "Key charges"])
    expect(ui.dialog).not_to_contain_text("Test totals")
    ui.check_access()
    assert len(memory.list_items("shop").items) == 6
    ui.press("Archive")
    expect(page.locator(".item.archived")).to_have_count(3)
    ui.check_access()
    ui.press("Restore Idempotent payments")
    expect(page.locator(".item.archived")).to_have_count(0)

    ui.press("Add under February")
    page.keyboard.type("Refund twice-charged orders\n")
    expect(page.locator(".item", has_text="Refund")).to_contain_text("card")
    assert len(memory.list_items("shop").items) == 7


def test_a_work_item_is_edited_and_moved_by_those_who_may(visit, memory):
    plan_work(memory)
    ids = {item.title: item.id for item in memory.list_items("shop").items}
    card = ids["Key charges by event id"]
    ui = visit(memory)
    page = ui.go("board")
    ui.press("Key charges by event id")
    ui.dialog.get_by_label("Description").fill("Retries carry the same id.")
    ui.dialog.get_by_label("Under “February”").uncheck()
    ui.dialog.get_by_label("Add a parent").select_option(ids["Coupon rules"])
    ui.check_access()
    memory.edit_item("shop", card, title="Renamed meanwhile")
    ui.press("Save")
    expect(ui.dialog).to_have_count(0)
    item = memory.get_item("shop", card)
    assert (item.description, item.parents) == ("Retries carry the same id.", [ids["Coupon rules"]])

    ui.press("Renamed meanwhile")
    ui.dialog.get_by_label("Title").fill("Key charges")
    ui.dialog.get_by_label("Description").clear()
    ui.press("Save")
    expect(page.get_by_role("button", name="Key charges", exact=True)).to_be_visible()
    assert not memory.get_item("shop", card).description

    ui.press("Sign out")
    ui.sign_in_with(ui.server.token("reader"))
    ui.press("Key charges")
    expect(ui.dialog.get_by_label("Title")).to_be_disabled()
    expect(ui.dialog.get_by_role("button")).to_have_text(["Close"])


def test_health_marks_a_divergence_and_reprocesses_a_dead_letter(visit, open_memory, clock):
    with LlmStub(answer=lambda _shown: 400) as llm:
        settings = "[rem]\nkg_queue_max_attempts = 1\n[storage.retention]\nretire_after = '30d'\n"
        memory = open_memory("sqlite", NO_MODEL + settings + llm.config())
        memory.add_messages([{"session": "stuck", "text": "Our warehouse closes early on Fridays."}])
        clock.advance(days=1)
        memory.maintain()
        ui = visit(memory)
        page = ui.go("health")
        expect(page.locator(".stat")).to_have_count(5)
        expect(page.locator(".stat.marked dt")).to_have_text(["Digested"])
        page.locator(".run summary").click()
        expect(page.get_by_role("row", name="Extract knowledge")).to_contain_text("failed")
        expect(page.get_by_role("img", name=re.compile("growth"))).to_have_count(2)
        ui.check_access()

        llm.answer = repeat_the_user
        ui.press("Reprocess")
        expect(page.get_by_text("Everything adds up")).to_be_visible()
        expect(page.get_by_role("region", name="Dead letters")).to_contain_text("None.")
        expect(page.get_by_role("row", name="stuck")).to_contain_text("Retire")


def test_usage_is_charted_by_model_and_project_and_an_unknown_price_is_not_zero(visit, memory):
    furnish(memory)
    odd = (
        Claude("odd", start=memory.context.now() - timedelta(days=40)).user("Hello").assistant("Hi", model="home-made")
    )
    bring_in(memory, odd, project="shop")
    ui = visit(memory)
    page = ui.go("usage")
    charted = "Chart.getChart(document.querySelector('canvas')).data.datasets.map((set) => [set.label, set.data])"
    for by in ("model", "project"):
        page.get_by_label("Split").select_option(by)
        expect(page.get_by_role("img", name=f"Cost by {by}")).to_be_visible()
        costs = {
            getattr(row, by): round(row.known_cost_usd, 6) for row in memory.usage(by=by).rows if row.known_cost_usd
        }
        assert {name: round(sum(bars), 6) for name, bars in page.evaluate(charted)} == costs
    page.get_by_label("Period").select_option("all")
    expect(page.get_by_role("row", name="home-made")).to_contain_text("Unknown")
    expect(page.get_by_role("row", name="shop")).to_contain_text("≥ $")
    ui.check_access()


def test_every_view_fits_a_dark_phone(visit, memory):
    known = furnish(memory)
    ui = visit(memory, viewport={"width": 360, "height": 740}, color_scheme="dark")
    for address in ("search?q=redis", "sessions", "sessions/shop/coupons?at=5", "knowledge", "knowledge/conflicts"):
        ui.go(address)
        ui.check_access()
    for address in (f"knowledge/node/{known.new}", "board", "health", "usage"):
        ui.go(address)
        ui.check_access()
    ui.press("Use the light theme")
    ui.page.reload()
    expect(ui.page.locator("html")).to_have_css("color-scheme", "light")


def test_an_empty_view_says_what_to_do_and_an_error_what_went_wrong(visit, memory):
    ui = visit(memory)
    commands = {"search": "import", "sessions": "import", "knowledge": "maintain", "board": "board add"}
    for address, command in (commands | {"health": "maintain", "usage": "import"}).items():
        expect(ui.go(address).locator("main")).to_contain_text(f"reverie {command}")
    expect(ui.go("nowhere/%E0").locator("main")).to_contain_text("There is no such page")
    expect(ui.go("sessions/shop/gone").get_by_role("alert")).to_contain_text("There is no session 'gone'")
    ui.page.wait_for_load_state("networkidle")
    ui.troubles[:] = [trouble for trouble in ui.troubles if "404" not in trouble]
    ui.server.close()
    ui.press("Try again")
    expect(ui.page.get_by_role("alert")).to_contain_text("The server does not answer")
    ui.expect_refusals("ERR_CONNECTION_REFUSED")
