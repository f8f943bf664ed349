"""Take the manual's pictures of the web UI, from an invented store: `python -m scripts.screenshots`."""

from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from reverie import Memory
from reverie.interfaces.cli.commands.demo import HISTORY
from reverie.interfaces.http.server import running
from tests.support.ageing import bring_in
from tests.support.inspection import Clock
from tests.support.transcripts import Claude
from tests.web.browsers import chromium, ready, sign_in
from tests.web.furnishing import as_agent
from tests.web.visiting import NO_MODEL

IMAGES = Path(__file__).parents[1] / "docs/images"
PICTURES = {"briefing": ("briefing?project=shop", "light"), "review": ("review?project=shop", "dark")}


def furnish(memory: Memory) -> None:
    memory.import_history([HISTORY])
    session = Claude("coupons", start=datetime(2026, 3, 9, 15, tzinfo=UTC), gitBranch="coupons")
    session.user("Totals are wrong when a coupon is used. Always keep money in integer cents, never in floats.")
    session.tool("Edit", {"file_path": "/work/shop/src/shop/cart.py", "old_string": "a", "new_string": "b"}, "Updated")
    session.tool("Bash", {"command": "git commit -am 'Apply a coupon once'"}, "[coupons 4f1c2ab] Apply a coupon once")
    session.assistant("The coupon was applied twice, and is now applied once. Invoices still need the same change.")
    bring_in(memory, session, project="shop")
    memory.context.clock.advance(hours=2)
    memory.maintain()
    agent = as_agent(memory)
    said = "Postmark keeps its data in the US, which Legal will not accept. I have moved order emails to Mailgun."
    memory.add_messages(
        [
            {
                "session": "emails",
                "at": "2026-03-06T10:00Z",
                "role": "user",
                "text": "Can we keep Postmark for order emails?",
            },
            {"session": "emails", "at": "2026-03-06T10:00Z", "role": "assistant", "text": said},
        ],
        project="shop",
    )
    old = agent.remember("Order emails go out through Postmark.", type="Decision", project="shop", at="2026-02-20").id
    agent.remember("Order emails go out through Mailgun.", supersedes=old, session="emails", sequence=2)
    memory.pin_node(memory.remember("Never commit directly to main.", type="Constraint", project="shop").id)


def main() -> None:
    clock = Clock()
    clock.now = datetime(2026, 3, 9, 16, tzinfo=UTC)
    with TemporaryDirectory() as scratch, chromium() as browser:
        home = Path(scratch, "home")
        home.mkdir()
        (home / "reverie.toml").write_text(NO_MODEL)
        with Memory(home, "", clock) as memory:
            furnish(memory)
            with running(memory) as (url, token):
                page = browser.new_page(viewport={"width": 1180, "height": 800}, device_scale_factor=1.5)
                sign_in(page, url, token)
                for name, (address, theme) in PICTURES.items():
                    page.emulate_media(color_scheme=theme)
                    page.goto(f"{url}/#/{address}")
                    ready(page)
                    page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
