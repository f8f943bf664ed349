"""Signing in and out, with several tabs and across restarts."""

import json
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.ageing import bring_in
from tests.support.interfaces import REVERIE, environment_of
from tests.support.transcripts import Claude, make_repository


@contextmanager
def reverie_ui(memory, *arguments, folder=None, **variables):
    """The process, and the first thing that it printed."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command, environment = [*REVERIE, "ui", "--json", *arguments], environment_of(memory, **variables)
    with subprocess.Popen(command, env=environment, cwd=folder, **pipes) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.kill()


def test_a_wrong_or_revoked_token_leads_to_signing_in(visit, memory):
    ui = visit(memory, signed_in=False)
    page = ui.go("sessions")
    ui.sign_in_with("rvr_wrong")
    expect(page.get_by_role("alert")).to_contain_text("or revoked. If reverie ui was restarted")
    ui.check_access()
    ui.sign_in_with(ui.server.token("reader"))
    expect(page.get_by_text("No history yet")).to_be_visible()
    assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 1, ""]
    memory.revoke_token("ana")
    page.reload()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0
    ui.overlook(401)


def test_signing_out_ends_every_tab_and_leaves_nothing_to_the_next_person(visit, memory):
    memory.add_messages([{"session": "s", "text": "Plan the trip"}], project="diary")
    ui = visit(memory, signed_in=False)
    token = ui.server.token("admin")
    tabs = [ui.page, ui.page.context.new_page(), ui.page.context.new_page()]
    for tab in tabs:
        tab.goto(f"{ui.server.url}/#/sessions?project=diary")
        tab.get_by_label("Token").fill(token)
        tab.keyboard.press("Enter")
        expect(tab.get_by_text("Plan the trip")).to_be_visible()
    tabs[2].goto(f"{ui.server.url}/healthz")  # It is away when the others sign out.
    ui.press("Sign out")
    tabs[2].go_back()
    for tab in tabs:
        expect(tab.get_by_label("Token")).to_be_visible()
    assert [tab.url for tab in tabs[:2]] == [f"{ui.server.url}/#/"] * 2
    ui.sign_in_with(ui.server.token("reader", "ben"))
    expect(ui.page.get_by_label("Project", exact=True)).to_have_value("")


def test_a_link_signs_in_once_and_after_a_restart_old_tabs_and_bookmarks_keep_their_place(browser, memory, tmp_path):
    shop = make_repository(tmp_path / "shop")
    (shop / ".git/HEAD").write_text("ref: refs/heads/coupons\n")
    bring_in(memory, Claude(cwd=shop).user("Hello from the store"))
    opener = tmp_path / "opener.py"
    opener.write_text("import sys; print(sys.argv[1], file=sys.stderr)")
    with browser.new_context() as context, browser.new_page() as stranger:
        tab = context.new_page()
        browser_command = f'"{sys.executable}" "{opener}" %s'
        with reverie_ui(memory, "--port", "0", folder=shop, BROWSER=browser_command) as (process, printed):
            assert process.stderr.readline().strip() == printed["link"]
            tab.goto(printed["link"])
            expect(tab.get_by_label("Branch")).to_have_value("coupons")
            assert tab.url == f"{printed['url']}/#/?project=shop&branch=coupons"
            following = process.stdout.readline()
            assert tab.evaluate("localStorage['reverie.token']") not in printed["link"] + following
            stranger.goto(printed["link"])
            expect(stranger.get_by_role("alert")).to_contain_text("This link has been used")
            stranger.goto(json.loads(following)["link"])
            expect(stranger.get_by_label("Branch")).to_be_visible()
            tab.goto(place := f"{printed['url']}/#/sessions/shop/s1")
            expect(tab.locator("article")).to_be_visible()

        with reverie_ui(memory, "--no-browser", "--port", str(urlsplit(place).port)) as (_, printed):
            bookmark = context.new_page()
            bookmark.goto(f"{printed['url']}/#/search?q=store")
            expect(bookmark.get_by_label("Token")).to_be_visible()
            tab.goto(printed["link"])
            expect(tab.locator("article")).to_contain_text("Hello from the store")
            expect(bookmark.locator(".hit")).to_contain_text("Hello from the store")
            assert tab.url == place
