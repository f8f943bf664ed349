import pytest

from reverie import ReverieError
from tests.support.interfaces import run_cli
from tests.support.repositories import commit, git
from tests.work.coding import CART, Coding, cart_session, ids, imported, inside

TAXED = CART.replace("    return", "    cents += tax_on(cents)\n    return")


def tax_session(folder):
    edit = {"file_path": f"{folder}/src/cart.py", "old_string": CART, "new_string": TAXED}
    return Coding("tax", folder, day=1).user("Add the tax to the cart's total.").tool("Edit", edit)


def test_a_line_leads_to_its_session_through_a_squash_a_rename_and_a_formatter(memory, shop):
    imported(memory, shop, cart_session(shop), tax_session(shop))
    squash = commit(shop, "Totals (#7)", {"src/cart.py": TAXED})
    git(shop, "mv", "src/cart.py", "src/basket.py")
    commit(shop, "Rename the cart")
    commit(shop, "Use tabs", {"src/basket.py": TAXED.replace("    ", "\t")})
    here = inside(memory, shop)
    found = here.why("src/basket.py:2")
    assert ([made.hash for made in found.commits], ids(found)) == ([squash], ["cart"])
    assert [hit.text[:24] for hit in (found.hits[0], found.hits[-1])] == [
        "Make the cart add up its",
        "The total is now in cent",
    ]
    assert ids(memory.why(str(shop / "src/basket.py"), line=3)) == ["tax"]
    assert ids(here.why("src/basket.py")) == ["tax", "cart"]
    assert ids(memory.list_sessions(commit=squash)) == ["cart"]
    assert ids(here.why("README.md:1")) == []


def test_an_uncommitted_line_has_its_session_and_no_commit(local_memory, shop):
    imported(local_memory, shop, cart_session(shop), tax_session(shop))
    (shop / "src").mkdir()
    (shop / "src/cart.py").write_text(CART)
    assert ids(inside(local_memory, shop).why("src/cart.py:1")) == ["cart"]
    commit(shop, "Count in cents")
    (shop / "src/cart.py").write_text(TAXED)
    shown = run_cli(local_memory, "why", "cart.py:3", cwd=shop / "src")
    assert "Asked (#1): Add the tax" in shown.stdout and "not committed" in shown.stdout + shown.stderr


@pytest.mark.parametrize(
    ("path", "reason"), [("README.md:9", "only 1 lines"), ("nothing.py", "no file"), ("../x.py", "not in a git")]
)
def test_a_place_that_is_not_there_is_a_clear_error(local_memory, shop, path, reason):
    with pytest.raises(ReverieError, match=reason):
        inside(local_memory, shop).why(path)


@pytest.mark.parametrize("rewrite", [("commit", "--amend", "--no-edit", "--date=now"), ("rebase", "main")])
def test_a_commit_leads_to_its_session_after_it_is_rewritten(local_memory, shop, rewrite):
    git(shop, "checkout", "-b", "cents")
    made = commit(shop, "Count the cart in whole cents", {"src/cart.py": CART})
    session = Coding("script", shop, "cents").user("Have the generator write the cart again.").run("./generate")
    session.user("commit that, and push it to the remote")
    imported(local_memory, shop, session.run("git commit -a", f"[cents {made[:7]}] Count the cart in whole cents"))
    git(shop, "checkout", "main")
    commit(shop, "Meanwhile", {"other.txt": "x"})
    git(shop, "checkout", "cents")
    if "--amend" in rewrite:
        (shop / "src/cart.py").write_text(TAXED)
        git(shop, "add", "--all")
    git(shop, *rewrite)
    found = inside(local_memory, shop).why("src/cart.py:2")
    assert found.commits[0].hash != made and ids(found) == ["script"]
    assert found.hits[0].text == "Have the generator write the cart again."
    assert ids(local_memory.list_sessions(commit=found.commits[0].hash)) == ["script"]


def test_a_line_that_no_session_wrote_is_not_put_down_to_one_that_wrote_its_like(local_memory, shop):
    table = "TABLE = {\n    'name': 'carts',\n    'engine': 'memory',\n    'cached': True,\n}\n"
    by_hand = "LIMITS = {\n    'lines': 100,\n    'cents': 10**9,\n    'coupons': 1,\n}\n"
    session = Coding("manual", shop).user("Show a table's settings in the manual.").create("docs/tables.md", table)
    imported(local_memory, shop, session.create("limits.py", "SIZES = {\n}\n"))
    for name, text in (("tables.py", table), ("limits.py", by_hand)):
        (shop / name).write_text(text)
    here = inside(local_memory, shop)
    assert ids(here.why("tables.py:2")) == ids(here.why("limits.py:5")) == []
    (shop / "moved.md").write_text(table)
    assert ids(here.why("moved.md:2")) == ["manual"]


def test_what_was_asked_is_never_a_later_prompt(local_memory, shop):
    session = Coding("cart", shop).create("cart.py", CART).user("Now rebase the branch and run the checks.")
    imported(local_memory, shop, session)
    (shop / "cart.py").write_text(CART)
    found = inside(local_memory, shop).why("cart.py:2")
    assert (ids(found), found.hits) == (["cart"], [])
