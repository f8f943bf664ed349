"""Permissions, and text that tries to be more than text."""

import re

import pytest
from playwright.sync_api import Error, expect

from tests.support.ageing import bring_in
from tests.support.transcripts import Claude
from tests.web.furnishing import furnish

MARKUP = '<img src="/planted" onerror="window.ran = 1"><script>window.ran = 1</script>'
LINKS = "![pixel](/planted) [run](javascript:window.ran=1) [near](/planted) [manual](https://example.test/manual)"
CHANGING = (
    "Add",
    "Confirm",
    "Supersede",
    "Bring",
    "Drop",
    "Pin",
    "Edit",
    "Erase",
    "Keep",
    "Archive",
    "Restore",
    "Digest",
)


def test_a_hostile_transcript_stays_text_in_every_view(visit, memory):
    session = Claude("hostile").user(f"zebra {MARKUP}").assistant(f"{LINKS}\n\n{MARKUP}", model=MARKUP)
    session.tool(MARKUP, {"command": MARKUP}, MARKUP).assistant("*a " * 900 + "b*" * 900).assistant(">" * 3000)
    bring_in(memory, session, project="<b>shop</b>")
    node = memory.remember(f"zebra {MARKUP} {LINKS}", project="<b>shop</b>").id
    memory.create_item("<b>shop</b>", "card", MARKUP)
    ui = visit(memory)
    page, fetched = ui.page, []
    page.on("request", lambda sent: fetched.append(sent.url))
    transcript = "sessions/%3Cb%3Eshop%3C%2Fb%3E/hostile?at=4"
    for address in (
        "briefing",
        "search?q=zebra",
        "sessions",
        "knowledge",
        f"knowledge/node/{node}",
        "board",
        "usage",
        transcript,
    ):
        expect(ui.go(address).locator("main")).to_contain_text("<script>window.ran")
        expect(page.locator("main :is(img, script, iframe)")).to_have_count(0)
    expect(page.locator(".prose a")).to_have_text(["manual"])
    expect(page.locator(".prose a")).to_have_attribute("rel", "noopener noreferrer")
    assert page.evaluate("window.ran") is None
    assert [url for url in fetched if "planted" in url] == []

    with pytest.raises(Error, match="TrustedHTML"):  # Had the text been taken for markup, the browser would refuse it.
        page.evaluate("(text) => { document.body.innerHTML = text }", MARKUP)
    ui.expect_refusals("TrustedHTML")


def test_the_pages_are_confined_and_other_sites_cannot_act(visit, memory):
    server = visit(memory, signed_in=False).server
    assets = re.search(r"assets/\w+", server.http.get("/").text)[0]
    for path in ("/", f"/{assets}/index.html", f"/{assets}/logo.svg"):
        policy = server.http.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert not any(source in policy for source in ("unsafe", "*", "http", "data:"))
    assert server.http.get(f"/{assets}/%2e%2e/pages.py").status_code == 404
    foreign = {"Origin": "https://example.test", "Authorization": f"Bearer {server.owner_token}"}
    assert server.http.post("/api/remember", json={"text": "Planted"}, headers=foreign).status_code == 403
    assert server.http.post("/sign-in").status_code == 401
    assert memory.kg_list_nodes().nodes == []


def test_a_reader_sees_their_projects_and_no_control_that_they_cannot_use(visit, memory):
    known = furnish(memory)
    memory.archive_tree("shop", "card", memory.list_items("shop", entity_type="card").items[0].id)
    guess = memory.remember("Carts may expire after a week.", project="shop", confidence=0.4).id
    nodes = [f"knowledge/node/{node}" for node in (known.old, guess)]
    addresses = ["briefing?project=shop", "review", "sessions/shop/coupons", "knowledge", *nodes]
    addresses += ["knowledge/conflicts", "board?archived=1", "health"]

    def offered(ui):
        labels = [label for address in addresses for label in ui.go(address).locator("main button").all_inner_texts()]
        return {verb for verb in CHANGING if any(label.startswith(verb) for label in labels)}

    ui = visit(memory)
    assert offered(ui) == set(CHANGING)
    for role, usable in {"agent": set(CHANGING) - {"Confirm", "Pin", "Erase", "Digest"}, "reader": set()}.items():
        ui.press("Sign out")
        ui.sign_in_with(ui.server.token(role, role, projects=["shop"]))
        expect(ui.page.get_by_label("Project", exact=True).locator("option")).to_have_text(["All projects", "shop"])
        assert offered(ui) == usable
    for address in ("sessions", "search?q=photo uploads", "usage"):
        expect(ui.go(address).locator("main")).not_to_contain_text("mobile")
