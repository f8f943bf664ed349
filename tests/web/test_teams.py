"""The UI in a team: on a joined laptop, and on a PostgreSQL server with limited tokens and a worker."""

from types import SimpleNamespace

from playwright.sync_api import expect

from tests.team.serving import started
from tests.team.test_failures import IMPATIENT, until
from tests.web.visiting import NO_MODEL

RULE = "Never deploy on Fridays."


def test_a_limited_token_curates_what_a_separate_worker_digests_on_postgresql(visit, open_memory, tmp_path):
    memory = open_memory("postgres", NO_MODEL + IMPATIENT)
    memory.remember("The vault's code is quince.", project="secrets")
    memory.add_messages([{"session": "s", "at": "2026-03-02", "text": RULE}], project="shop")
    token = memory.create_token("ana", role="admin", projects=["shop"]).token
    with (
        started(memory, tmp_path / "server.log", "serve", "--port", 0) as server,
        started(memory, tmp_path / "worker.log", "worker", "--interval", 0.5),
    ):
        ui = visit(memory, signed_in=False, server=SimpleNamespace(url=server.first_line["url"]))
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
