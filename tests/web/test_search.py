"""Searching, and coming back to where one was."""

import re

from playwright.sync_api import expect

from tests.support.markdown import FLATTENED, MARKED_UP
from tests.web.furnishing import furnish


def test_search_follows_typing_explains_a_hit_and_leads_to_its_message(visit, memory):
    furnish(memory)
    memory.add_messages([{"session": "party", "text": "🎉🎉 the licence arrived"}], project="mobile")
    memory.remember("Every licence goes past Legal.", project="shop", at="2026-01-05")
    ui = visit(memory)
    page, hits = ui.go("search"), ui.page.locator(".hit")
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


def test_a_link_in_an_excerpt_reads_as_its_text(visit, memory):
    text = "See [the otter](https://example.test/otter) and `[a](https://b)` for the otter's diet."
    memory.add_messages([{"session": "s", "text": text}])
    hit = visit(memory).go("search?q=otter").locator(".hit .title")
    expect(hit).to_have_text("See the otter and [a](https://b) for the otter's diet.")
    expect(hit.locator("mark")).to_have_text(["otter", "otter's"])


def test_dates_are_the_browsers_days(visit, memory):
    evening = "2026-03-03T04:30:00Z"
    memory.add_messages([{"session": "late", "at": evening, "text": "The otter shipped."}])
    memory.remember("Otters ship on Mondays.", at=evening)
    page = visit(memory).go("search?q=otter&kind=message")
    expect(page.locator(".hit time")).to_have_text("Mar 2, 2026")
    page.get_by_label("From").fill("2026-03-03")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    page.get_by_label("To", exact=True).fill("2026-03-02")
    page.wait_for_url("**until=2026-03-02")
    page.get_by_label("From").fill("2026-03-02")
    expect(page.locator(".hit .meta").get_by_role("link")).to_have_text("The otter shipped.")  # Its session's title.

    page.get_by_role("link", name="Knowledge").click()
    page.get_by_label("As of").fill("2026-03-01")
    expect(page.get_by_text("No statement fits")).to_be_visible()
    page.get_by_label("As of").fill("2026-03-02")
    expect(page.locator(".row time")).to_have_text("Mar 2, 2026")


def test_back_leads_through_searches_and_filters_and_not_through_keystrokes(visit, memory):
    memory.add_messages([{"session": word, "text": f"The {word} is here."} for word in ("otter", "heron")])
    page = visit(memory).go("search")
    box, hits = page.get_by_role("searchbox"), page.locator(".hit .title")
    for letters, address in (("ot", "**q=ot"), ("ter", "**q=otter")):
        box.press_sequentially(letters)
        page.wait_for_url(address)
    box.fill("heron")
    expect(hits).to_have_text(["The heron is here."])
    page.get_by_label("Kind").select_option("node")
    expect(hits).to_have_count(0)
    for word in ("heron", "otter"):
        page.go_back()
        expect(hits).to_have_text([f"The {word} is here."])
        expect(box).to_have_value(word)
    page.go_back()
    expect(box).to_have_value("")


def test_back_returns_to_the_same_place_in_a_list_with_its_pages(visit, memory):
    memory.add_messages([{"session": f"s{number}", "text": f"Topic {number}."} for number in range(70)])
    ui = visit(memory)
    page = ui.go("sessions")
    ui.press("Show more")
    row = page.locator(".row .title").nth(60)
    row.scroll_into_view_if_needed()
    top = ui.top_of(row)
    row.click()
    expect(page.locator("article")).to_have_count(1)
    page.go_back()
    expect(row).to_be_in_viewport()
    assert abs(ui.top_of(row) - top) < 2
