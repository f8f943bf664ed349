"""What holds in every view."""

from playwright.sync_api import expect

from tests.web.furnishing import furnish


def test_every_view_fits_a_dark_phone(visit, memory):
    known = furnish(memory)
    ui = visit(memory, viewport={"width": 360, "height": 740}, color_scheme="dark")
    for address in ("search?q=redis", "sessions", "sessions/shop/coupons?at=5", "knowledge", "knowledge/conflicts"):
        ui.go(address)
        ui.check_access()
    for address in ("briefing?project=shop", "review", f"knowledge/node/{known.new}", "board", "health", "usage"):
        ui.go(address)
        ui.check_access()
    ui.press("Use the light theme")
    ui.page.reload()
    expect(ui.page.locator("html")).to_have_css("color-scheme", "light")


def test_an_empty_view_says_what_to_do_and_an_error_what_went_wrong(visit, memory):
    ui = visit(memory)
    commands = {
        "briefing": "import",
        "search": "import",
        "sessions": "import",
        "knowledge": "maintain",
        "board": "board add",
    }
    for address, command in (commands | {"health": "maintain", "usage": "import"}).items():
        expect(ui.go(address).locator("main")).to_contain_text(f"reverie {command}")
    expect(ui.go("nowhere/%E0").locator("main")).to_contain_text("There is no such page")
    expect(ui.go("sessions/shop/gone").get_by_role("alert")).to_contain_text("There is no session 'gone'")
    expect(ui.go("knowledge/node/dec_12345678").get_by_role("alert")).to_contain_text("There is no such statement.")
    expect(ui.go("sessions?commit=zz").get_by_role("alert")).to_contain_text("That must be a commit's hash")
    expect(ui.go("sessions?branch=mai").locator("main")).to_contain_text("Write a branch's whole name.")
    ui.go("sessions/shop/gone")
    ui.server.close()
    ui.press("Try again")
    expect(ui.page.get_by_role("alert")).to_contain_text("The server does not answer")
    ui.page.close()
    ui.overlook(400, 404, "ERR_CONNECTION_")


def test_a_project_that_is_imported_while_the_page_is_open_joins_the_menu(visit, memory):
    ui = visit(memory)
    memory.add_messages([{"session": "s", "text": "Hello"}], project="newcomer")
    ui.page.get_by_role("link", name="Sessions").click()
    expect(ui.page.get_by_label("Project", exact=True).locator("option")).to_have_text(["All projects", "newcomer"])
