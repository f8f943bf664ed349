"""Health and Usage."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.ageing import bring_in, retire_all
from tests.support.llm_stub import LlmStub, repeat_the_user
from tests.support.transcripts import Claude
from tests.web.furnishing import furnish
from tests.web.visiting import NO_MODEL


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
        ui.press("Try again")
        expect(page.get_by_text("Everything adds up")).to_be_visible()
        expect(page.get_by_role("region", name="Could not be digested")).to_contain_text("None.")
        expect(page.get_by_role("row", name="stuck")).to_contain_text("Remove the session")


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
    expect(page.get_by_role("row", name="home-made").first).to_contain_text("Unknown")
    expect(page.get_by_role("row", name="shop").first).to_contain_text("≥ $")
    ui.check_access()


def test_usage_shows_a_calendar_month_and_says_what_retention_took_from_it(visit, memory):
    february = datetime(memory.context.now().year - 1, 2, 1, tzinfo=UTC)

    def spend(name, start, model, project):
        bring_in(memory, Claude(name, start=start).user("Go").assistant("Done", model=model), project=project)

    spend("retired", february - timedelta(days=9), "claude-opus-4-1", "shop")
    retire_all(memory)
    spend("last-evening", february + timedelta(hours=3), "claude-sonnet-4-5", "shop")
    spend("too-late", february + timedelta(hours=12), "claude-haiku-4-5", "mobile")
    page = visit(memory).go("usage")
    page.get_by_label("Period").select_option(label=f"January {february.year}")
    expect(page.get_by_label("To", exact=True)).to_have_value(f"{february.year}-01-31")
    pairs = page.get_by_role("region", name="By project and model").locator("td:first-child")
    expect(pairs).to_have_text(["shop · claude-sonnet-4-5"])
    expect(page.get_by_text("The totals leave out 1 session that was retired")).to_be_visible()
    page.get_by_label("To", exact=True).fill(f"{february.year}-02-01")
    expect(pairs).to_have_count(2)


def test_health_follows_the_settings_file_and_lists_all_that_the_next_pass_removes(visit, memory, clock):
    memory.add_messages([{"session": f"s{number}", "text": "Hello"} for number in range(50)])
    clock.advance(days=31)
    ui = visit(memory)
    page = ui.go("health")
    plan = page.get_by_role("region", name="What retention removes next")

    def edit(settings):
        (memory.home / "reverie.toml").write_text(NO_MODEL + settings)
        page.reload()

    expect(plan).to_contain_text(f"add [storage.retention] to {memory.home / 'reverie.toml'}")
    edit("[storage.retention]\nretire_after = '60d'\n[server]\nmax_body_megabytes = 2")
    expect(plan).to_contain_text(re.compile("removes nothing.*50 due later"))
    expect(plan.locator("tbody tr")).to_have_count(50)
    expect(page.get_by_text("when the server is restarted")).to_be_visible()
    edit("[storage.retention]\nretire_after = '30d'")
    expect(plan).to_contain_text("The next pass removes 50 sessions")
    expect(plan.get_by_role("cell", name="Next pass")).to_have_count(50)
    edit("[storage.retention")
    expect(page.get_by_text("the earlier settings stay in force")).to_be_visible()
    assert len(ui.server.call("maintain", ui.server.owner_token)["retention"]["retired"]) == 50


def test_a_session_that_is_shown_as_held_outlasts_the_next_pass(visit, open_memory, clock):
    def answer(shown):
        return 400 if "stuck" in shown[0]["text"] else []

    with LlmStub(answer) as llm:
        settings = "[rem]\nkg_queue_max_attempts = 1\n[storage.retention]\nretire_after = '30d'\n"
        memory = open_memory("sqlite", NO_MODEL + settings + llm.config())
        memory.add_messages([{"session": name, "text": f"This one is {name}."} for name in ("stuck", "fine")])
        clock.advance(days=1)
        memory.maintain()
        clock.advance(days=31)
        plan = visit(memory).go("health").get_by_role("region", name="What retention removes next")
        expect(plan).to_contain_text(re.compile("The next pass removes 1 session.*1 held until digested", re.DOTALL))
        expect(plan.get_by_role("row", name="stuck")).to_contain_text("Once it is digested")
        memory.maintain()
        assert [session.id for session in memory.list_sessions().sessions] == ["stuck"]
