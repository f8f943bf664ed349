"""The UI in a team: on a joined laptop, and on a PostgreSQL server with limited tokens and a worker."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.team.serving import Served, started
from tests.team.test_failures import IMPATIENT, until
from tests.web.furnishing import as_agent
from tests.web.visiting import NO_MODEL

RULE = "Never deploy on Fridays."


def test_a_limited_token_curates_what_a_separate_worker_digests_on_postgresql(visit, open_memory, tmp_path):
    memory = open_memory("postgres", NO_MODEL + IMPATIENT)
    memory.remember("The vault's code is quince.", project="secrets")
    memory.add_messages([{"session": "s", "at": "2026-03-02", "text": RULE}], project="shop")
    token = memory.create_token("ana", role="admin", projects=["shop"]).token
    memory.context.clock = lambda: datetime.now(UTC)  # The worker keeps real time, so the server must too.
    with started(memory, tmp_path / "worker.log", "worker", "--interval", 0.5):
        ui = visit(memory, signed_in=False)
        page = ui.go("review")
        ui.sign_in_with(token)
        expect(page.get_by_label("Project", exact=True).locator("option")).to_have_text(["All projects", "shop"])
        until(lambda: memory.list_review(project="shop").total)
        page.reload()
        expect(page.locator(".said")).to_have_text([RULE])
        page.keyboard.press("a")
        expect(page.get_by_text("Accepted 1 item.")).to_be_visible()
        ui.go("briefing")
        ui.press("Pin")
        expect(page.get_by_role("region", name="The user's rules")).to_contain_text("pinned")
        for address in ("search?q=quince vault", "knowledge", "sessions/timeline", "usage", "health"):
            shown = ui.go(address).locator("main").inner_text()
            assert "vault's" not in shown and "secrets" not in shown
            expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator(".run summary").first).to_contain_text("completed")
        page.close()


def test_a_joined_laptop_keeps_its_stores_apart_and_its_owner_in_control(visit, open_memory, clock):
    team = open_memory("sqlite", NO_MODEL + "[storage.retention]\nretire_after = '30d'")
    laptop = open_memory("sqlite", NO_MODEL)
    with Served(team) as server:
        laptop.join_team(server.url, token=server.token("agent"), projects=["shop"])
        for project in ("shop", "diary"):
            laptop.add_messages([{"session": project, "text": f"About the {project}"}], project=project)
        server.call("remember", server.token("admin", "ben"), text=RULE, type="Constraint", project="shop")
        clock.advance(days=31)
        ui = visit(laptop)
        page = ui.go("health")
        shared, private = (page.get_by_role("region", name=name) for name in ("On the team server", "On this machine"))
        expect(shared).to_contain_text("The next pass removes 1 session")
        expect(private).to_contain_text("Retention is off")
        expect(shared.get_by_role("button")).to_have_count(0)
        ui.check_access()
        rules = ui.go("briefing?project=shop").get_by_role("region", name="The user's rules")
        expect(rules).to_contain_text("from ben")
        expect(ui.go("knowledge").locator(".row", has_text=RULE)).to_contain_text("From ben")
        laptop.remember("Always write in ink.", project="diary")
        ui.go("briefing?project=diary")
        ui.press("Pin")
        expect(page.get_by_text("pinned")).to_be_visible()

        team.revoke_token("ana")
        ui.go("health?project=diary").reload()
        expect(page.get_by_text("no longer accepts this machine's token")).to_be_visible()
        ui.press("Digest now")
        expect(page.get_by_text("Digested.")).to_be_visible()

    ui.go("sessions/diary/diary?project=diary").reload()
    expect(page.get_by_text("The team server does not answer")).to_be_visible()
    ui.press("Erase")
    ui.press("Erase for good")
    expect(page.get_by_text("No history yet")).to_be_visible()
    assert not laptop.list_sessions(project="diary").sessions
    page.close()
    ui.overlook(401, 503)


@pytest.mark.parametrize("role", ["agent", "reader"])
def test_a_laptops_owner_curates_a_shared_project_as_far_as_the_server_believes_them(visit, open_memory, role):
    team, laptop = open_memory("sqlite", NO_MODEL), open_memory("sqlite", NO_MODEL)
    note = as_agent(team).remember("Builds take an hour.", project="shop").id
    with Served(team) as server:
        laptop.join_team(server.url, token=server.token(role), all_projects=True, projects=["shop"])
        ui = visit(laptop)
        page = ui.go("review?project=shop")
        if role == "reader":
            expect(page.get_by_text("Your token cannot review these")).to_be_visible()
            expect(ui.go("briefing?project=shop").locator("main").get_by_role("button")).to_have_text(["Source"])
        else:
            page.keyboard.press("a")
            expect(page.get_by_text("Accepted 1 item.")).to_be_visible()
            ui.go("briefing?project=shop")
            ui.press("Pin")
            expect(page.get_by_text("pinned")).to_be_visible()
            assert (team.kg_get_node(note).authority, team.kg_get_node(note).pinned) == ("user", True)
            ui.press("Drop")
            expect(page.get_by_text("Nothing to tell yet")).to_be_visible()
            ui.press("Add a rule")
            ui.dialog.get_by_role("textbox").fill(RULE)
            ui.press("Add")
            until(lambda: f"from ana, user said] {RULE}" in team.briefing(project="shop").text)
        page.close()
