from reverie.interfaces.hooks.earlier_fixes import earlier_fix
from tests.support.repositories import commit, git, repository
from tests.work.coding import CART, MISSING_TABLE, Coding, cart_session, ids, imported, inside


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


def test_a_laptop_is_told_of_a_teammates_week_and_fix(server, laptop, open_memory, tmp_path):
    shop = repository(tmp_path / "shop").resolve()
    theirs = cart_session("/home/teammate/shop").write(tmp_path / "theirs.jsonl")
    server.memory.import_history([theirs], project="shop")
    imported(laptop, shop, Coding("mine", shop, day=-30).user("Look around the shop's code."))
    laptop.join_team(server.url, token=server.token("agent"), projects=["shop"])
    here = inside(laptop, shop)
    assert here.recall("What did we do in March 2026?").hits[0].text.endswith("1a2b3c4 Count the cart in cents")
    assert here.list_sessions(since="2026-03-01").sessions[0].commits == ["1a2b3c4 Count the cart in cents"]
    open_memory(laptop, "[hooks]\nrecall_on_error = true")
    assert "Then edited: src/cart.py" in earlier_fix(str(laptop.home), str(shop), {"error": MISSING_TABLE})


def test_a_token_learns_nothing_of_the_work_in_another_project(server, tmp_path):
    server.memory.import_history([cart_session("/work/shop").write(tmp_path / "s.jsonl")], project="shop")
    server.memory.add_messages([{"project": "site", "session": "s", "text": "Redo the site's footer."}])
    limited, whole = server.token("reader", projects=["site"]), server.token("reader", name="bo")
    queries = (MISSING_TABLE, "src/cart.py", "1a2b3c4", "What did we do in March 2026?")
    for operation, arguments in [
        *(("recall", {"query": query}) for query in queries),
        ("list_sessions", {"commit": "1a2b3c4"}),
        ("handoff", {"branch": "cents"}),
        ("timeline", {}),
        ("list_branches", {}),
        ("find_authors", {"paths": ["src/cart.py"]}),
    ]:
        assert "cents" in server.post(operation, whole, **arguments).text
        for project in (None, "shop"):
            answer = server.post(operation, limited, project=project, **arguments)
            assert answer.status_code == 404 or (answer.status_code == 200 and "cents" not in answer.text)
    assert server.post("why", whole, path="src/cart.py").status_code in (403, 404)
