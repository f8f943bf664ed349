from tests.support.repositories import commit, git, repository
from tests.work.coding import CART, MISSING_TABLE, cart_session, ids, imported, inside


def test_a_teammates_work_is_found_and_aged_from_a_laptops_checkout(server, laptop, tmp_path):
    shop = repository(tmp_path / "shop").resolve()
    commit(shop, "Totals", {"src/cart.py": CART})
    theirs = cart_session("/home/teammate/shop").write(tmp_path / "theirs.jsonl")
    server.memory.import_history([theirs], project="shop")
    server.memory.remember("Rounding lives in `round_half_even`.", project="shop")
    server.memory.remember("Always use pnpm.", type="Preference", project="shop")
    imported(laptop, shop, cart_session(shop, "mine", "other", day=-1).create("tax.py", "x"))
    laptop.join_team(server.url, token=server.token("agent"), projects=["shop"])
    here = inside(laptop, shop)

    assert "cart" in ids(here.why("src/cart.py:2"))
    assert ids(here.list_sessions(file=str(shop / "tax.py"))) == ["mine"]
    assert here.recall(MISSING_TABLE, session="cart").hits[0].text.startswith(MISSING_TABLE)
    assert [len(day.sessions) for day in here.timeline().days] == [1, 1]
    git(shop, "checkout", "-b", "other")
    assert here.handoff().session.id == "mine" and "session mine on other" in here.briefing().text

    here.export(format="rules")
    assert "pnpm" in (shop / "AGENTS.md").read_text() and "pnpm" not in here.briefing().text
    git(shop, "checkout", "main")
    commit(shop, "Drop the rounding", {"src/cart.py": ""})
    assert laptop.maintain().ok
    assert server.memory.recall("rounding lives", kinds=["node"]).hits[0].status == "stale"
