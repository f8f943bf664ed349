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
