"""People merge and pull between sessions, and the very next briefing must know."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from reverie.briefing.files import read_briefing
from reverie.interfaces.hooks.context import fresh_briefing
from reverie.interfaces.hooks.renewal import briefings_renewed
from reverie.operations.caller import Caller
from reverie.operations.registry import OPERATIONS
from reverie.projects.catalog import find_project, lock_project
from tests.support.interfaces import run_cli
from tests.support.repositories import commit, git, repository
from tests.work.coding import CART, cart_session, imported, inside

NOTE = "Totals are rounded half to even."


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "git@git.example:acme/shop.git").resolve()


@pytest.fixture
def memory(open_memory, shop, monkeypatch):
    """A branch has work and a decision, and the trunk is checked out."""
    monkeypatch.setattr("reverie.operations.upkeep.repository._GLANCE_SECONDS", 60)
    memory = open_memory("sqlite", "[embedding]\nenabled = false")
    git(shop, "checkout", "-b", "feat/cents")
    commit(shop, "Count the cart in cents", {"src/cart.py": CART})
    imported(memory, shop, cart_session(shop, branch="feat/cents"))
    inside(memory, shop).remember(NOTE, type="Decision", session="cart")
    git(shop, "checkout", "main")
    return memory


def test_the_first_start_after_a_merge_by_hand_is_told_of_it(memory, shop):
    assert memory.maintain().ok
    before = fresh_briefing(memory, str(shop))
    assert "in progress: feat/cents" in before and NOTE not in before
    git(shop, "merge", "--no-ff", "--no-edit", "feat/cents")
    git(shop, "branch", "-d", "feat/cents")
    after = run_cli(memory, "hook", "codex", "SessionStart", stdin=json.dumps({"cwd": str(shop)})).stdout
    assert "in progress" not in after and NOTE in after and "Goal: Make the cart" in after
    assert NOTE in read_briefing(memory.home, str(shop))


def test_a_handoff_knows_of_a_merge_by_hand(memory, shop):
    git(shop, "merge", "feat/cents")
    assert inside(memory, shop).handoff().session.id == "cart"


def test_the_web_uis_briefing_knows_of_a_merge_by_hand_only_for_the_owner(memory, shop):
    git(shop, "merge", "feat/cents")
    asked = {"project": "shop", "branch": "main", "as_hook": True}
    remote = memory.acting_for(Caller("reader", flags=frozenset({"memory.briefing"})))
    assert "in progress: feat/cents" in remote.briefing(**asked).text
    text = memory.briefing(**asked).text
    assert "in progress" not in text and NOTE in text


def test_a_first_fetch_outdates_the_kept_briefing(memory, shop):
    assert NOTE not in fresh_briefing(memory, str(shop))
    git(shop, "update-ref", "refs/remotes/origin/main", "feat/cents")
    assert read_briefing(memory.home, str(shop)) is None
    assert NOTE in inside(memory, shop).briefing().text


def test_the_first_briefing_after_an_import_leaves_out_old_branches_that_are_gone(memory, shop):
    inside(memory, shop).briefing()
    imported(memory, shop, cart_session(shop, "old", "abandoned", day=-5))
    assert "abandoned" not in inside(memory, shop).briefing().text


def test_a_second_clone_is_briefed_from_its_own_refs(memory, shop):
    other = shop.parent / "site"
    git(shop, "clone", str(shop), str(other))
    git(other, "remote", "set-url", "origin", "git@git.example:acme/shop.git")
    git(other, "merge", "origin/feat/cents")
    assert NOTE in inside(memory, other).briefing().text
    assert NOTE not in inside(memory, shop).briefing().text


def test_a_briefing_does_not_wait_for_another_writer(open_memory, database, shop):
    memory = open_memory(database, "[embedding]\nenabled = false")
    here = inside(memory, shop)
    here.remember(NOTE)
    commit(shop, "Add prices", {"prices.py": "list_price = 1\n"})
    with ThreadPoolExecutor(1) as beside, memory.context.store.write() as connection:
        lock_project(connection, find_project(connection, "shop").id)
        assert NOTE in beside.submit(here.briefing).result(timeout=30).text


def test_a_write_after_a_commit_does_not_wait_for_the_repository(memory, shop, monkeypatch):
    fresh_briefing(memory, str(shop))
    commit(shop, "Add prices", {"prices.py": "list_price = 1\n"})
    monkeypatch.setattr("reverie.operations.upkeep.repository.Survey", None)
    with briefings_renewed(memory, OPERATIONS["remember"]):
        inside(memory, shop).remember("Prices are in cents.")
    assert read_briefing(memory.home, str(shop)) is None


def test_a_switch_in_the_main_checkout_outdates_a_worktrees_briefing(memory, shop):
    git(shop, "branch", "other")
    git(shop, "worktree", "add", str(shop.parent / "beside"), "feat/cents")
    fresh_briefing(memory, str(shop.parent / "beside"))
    git(shop, "checkout", "other")
    assert read_briefing(memory.home, str(shop.parent / "beside")) is None


@pytest.mark.parametrize("slow", ["grep", "merge-base", "-3000"])
def test_a_repository_too_slow_for_a_briefing_is_left_to_maintain(memory, shop, monkeypatch, slow):
    here, run, waited = inside(memory, shop), subprocess.run, []
    here.remember("Prices come from `list_price`.")
    commit(shop, "Add prices", {"prices.py": "list_price = 1\n"})
    assert memory.maintain().ok
    commit(shop, "Drop prices", {"prices.py": ""})

    def run_slowly(command, **options):
        if slow not in command:
            return run(command, **options)
        waited.append(options["timeout"])
        raise subprocess.TimeoutExpired(command, options["timeout"])

    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", run_slowly)
        patch.setattr("reverie.operations.upkeep.repository._GLANCE_SECONDS", 5)
        patch.setattr("reverie.work.repository.survey.monotonic", lambda: sum(waited))
        for text in (here.briefing().text, here.briefing().text):
            assert "in progress: feat/cents" in text and NOTE not in text
    assert waited == [5]
    assert memory.maintain().ok and "list_price is no longer in the code" in here.briefing().text
