"""Work items."""

import re

from playwright.sync_api import expect

from tests.web.furnishing import plan_work


def test_archiving_shows_its_cascade_first_and_one_click_restores(visit, memory):
    plan_work(memory)
    ui = visit(memory)
    page = ui.go("board")
    ui.press("Archive Idempotent payments")
    expect(ui.dialog.get_by_role("listitem")).to_contain_text(["Idempotent payments", "February", "Key charges"])
    expect(ui.dialog).not_to_contain_text("Test totals")
    ui.check_access()
    assert len(memory.list_items("shop").items) == 6
    february = memory.list_items("shop", entity_type="sprint").items[0].id
    memory.create_item("shop", "card", "Added by an agent", parents=[february])
    ui.press("Archive")
    expect(ui.dialog.get_by_role("alert")).to_contain_text("have changed, so nothing was archived")
    expect(ui.dialog).to_contain_text(re.compile("4 items.*Added by an agent", re.DOTALL))
    expect(ui.dialog.get_by_role("listitem")).to_have_count(4)
    ui.expect_refusals(409)
    ui.press("Archive")
    expect(page.locator(".item.archived")).to_have_count(4)
    ui.check_access()
    ui.press("Restore Idempotent payments")
    expect(page.locator(".item.archived")).to_have_count(0)

    ui.press("Add under February")
    page.keyboard.type("Refund twice-charged orders\n")
    expect(page.locator(".item", has_text="Refund")).to_contain_text("card")
    assert len(memory.list_items("shop").items) == 8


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
    page.get_by_role("link", name="Board").click()
    ui.press("Key charges")
    expect(ui.dialog.get_by_label("Title")).to_be_disabled()
    expect(ui.dialog.get_by_role("button")).to_have_text(["Close"])
