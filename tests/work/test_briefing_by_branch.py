import re
import shutil
from datetime import timedelta

import pytest

from reverie.briefing.files import read_briefing
from reverie.interfaces.hooks.context import fresh_briefing
from tests.support.repositories import commit, git
from tests.work.coding import CART, Coding, cart_session, imported, inside


def test_the_briefing_follows_the_checkout(memory, shop):
    docs = (
        Coding("docs", shop, "manual", day=1).user("Write the manual's page on refunds.").run("make test", failed=True)
    )
    script = Coding("script", shop, "cents", day=2, entrypoint="sdk-cli").user("Summarise the diff for the changelog.")
    imported(memory, shop, cart_session(shop), docs, script)
    git(shop, "checkout", "-b", "manual")
    commit(shop, "wip", {"manual.md": "Refunds take five days.\n"})
    git(shop, "checkout", "-b", "cents", "main")
    commit(shop, "wip", {"src/cart.py": CART})
    text = fresh_briefing(memory, str(shop))
    for wanted in (
        "Goal: Make the cart",
        "Open: Refunds are still",
        "in progress: manual",
        "passed] `uv run pytest`\n",
    ):
        assert wanted in text
    assert "changelog" not in text and "make test" not in text
    assert read_briefing(memory.home, str(shop)) == text
    git(shop, "checkout", "manual")
    assert read_briefing(memory.home, str(shop)) is None
    text = inside(memory, shop).briefing().text
    assert "Goal: Write the manual" in text and "whole cents" not in text and "in progress: cents" in text


def test_a_withdrawn_statement_is_not_quoted_back(local_memory, shop):
    said = "The queue runs on Redis streams in every environment."
    imported(local_memory, shop, Coding("queue", shop).user("Find out what the queue runs on.").assistant(said))
    assert "Redis" in local_memory.handoff().text
    local_memory.retract(local_memory.remember(said, project="shop").id)
    assert "Redis" not in local_memory.handoff().text + local_memory.briefing(project="shop").text


@pytest.mark.parametrize("name", ["`round_half_even`", "src/cart.py"])
def test_a_note_goes_stale_with_its_code_and_comes_back_with_it(memory, shop, name):
    here = inside(memory, shop)
    commit(shop, "Add the cart", {"src/cart.py": CART, "CHANGELOG.md": "Added round_half_even\n"})
    notes = [f"Rounding lives in {name}.", "Rounding will move to `bankers_round`.", f"We removed {name} for rounding."]
    stale, *_ = [here.remember(text).id for text in notes]

    def statuses():
        assert memory.maintain().ok
        return {hit.id: hit.removed_by for hit in here.recall("rounding").hits if hit.status == "stale"}

    assert statuses() == {}
    git(shop, "rm", "src/cart.py")
    removal = commit(shop, "Drop the cart")
    commit(shop, "Something else")
    assert statuses() == {stale: removal}
    (line,) = (line for line in here.briefing().text.splitlines() if "no longer in the code" in line)
    assert stale in line and removal[:7] in line
    git(shop, "revert", "--no-edit", removal)
    assert statuses() == {}
    shutil.rmtree(shop / ".git/objects")
    assert statuses() == {}


def test_a_branchs_decision_stays_there_until_it_is_merged_even_by_a_squash(memory, shop):
    here = inside(memory, shop)
    git(shop, "checkout", "-b", "cents")
    commit(shop, "wip", {"src/cart.py": CART})
    imported(memory, shop, cart_session(shop))
    here.remember("Totals are rounded half to even.", type="Decision", session="cart")
    here.remember("Never push on a Friday.", type="Preference", session="cart")

    def briefed(branch):
        assert memory.maintain().ok
        text = here.briefing(branch=branch).text
        return "half to even" in text, "Friday" in text, "in progress: cents" in text

    assert (briefed("cents"), briefed("main")) == ((True, True, False), (False, True, True))
    git(shop, "checkout", "main")
    git(shop, "branch", "-D", "cents")
    assert briefed("main") == (False, True, False)
    commit(shop, "Totals", {"src/cart.py": CART})
    assert briefed("main") == (True, True, False)


def test_a_decision_stored_on_a_branch_stays_there_unless_the_trunk_repeats_it(memory, shop):
    git(shop, "checkout", "-b", "cents")
    commit(shop, "wip", {"src/cart.py": CART})
    agent = inside(memory, shop, is_person=False)
    agent.remember("Totals are rounded half to even.", type="Decision")
    assert memory.maintain().ok and "half to even" in agent.briefing().text
    git(shop, "checkout", "main")
    assert "half to even" not in agent.briefing().text
    agent.remember("Totals are rounded half to even.", type="Decision")
    assert "half to even" in agent.briefing().text


def test_a_rule_in_an_instruction_file_is_briefed_once_the_user_has_spoken_of_it_again(local_memory, shop, clock):
    here = inside(local_memory, shop)
    here.remember("Always install packages with npm.", type="Preference")
    (shop / "CLAUDE.md").write_text("## Tools\n\n* **Always** install packages with npm\n")
    assert "npm" not in here.briefing().text
    clock.advance(days=1)
    here.add_messages([{"session": "s", "text": "We do not install packages with npm any more, it is too slow."}])
    assert "Always install packages with npm. Later" in here.briefing().text


def test_the_trunk_is_told_of_the_work_that_was_last_merged_into_it(local_memory, shop):
    older = Coding("older", shop, day=-3).user("Find out why the checkout page is slow.")
    imported(local_memory, shop, older, cart_session(shop))
    here = inside(local_memory, shop)
    assert local_memory.maintain().ok and "Goal: Find out why" in here.briefing().text
    commit(shop, "Count the cart in cents (#7)", {"src/cart.py": CART})
    assert local_memory.maintain().ok
    text = here.briefing().text
    assert "Goal: Make the cart" in text and "Earlier on this branch: Find out why" in text
    assert "session cart on cents (merged), " in text and "session older on main, " in text


def test_what_a_session_committed_on_the_trunk_does_not_merge_its_next_branch(memory, shop):
    manual = "".join(f"Refunds take {days} days in zone {days}.\n" for days in range(40))
    session = Coding("cart", shop).user("Write the manual, and then count the cart in cents.").create("m.md", manual)
    session.run('git commit -am "Write the page on refunds"', "[main 1a2b3c4] Write the page on refunds")
    session.create("src/cart.py", CART).run("git checkout -b cents", "Switched to a new branch 'cents'")
    session.shared["gitBranch"] = "cents"
    session.run('git commit -am "Count the cart in cents"', "[cents 2a2b3c4] Count the cart in cents")
    commit(shop, "Write the page on refunds", {"m.md": manual})
    imported(memory, shop, session)
    assert memory.maintain().ok and "on cents, " in memory.briefing(project="shop").text
    commit(shop, "Totals", {"src/cart.py": CART})
    assert inside(memory, shop).briefing().text.count("on cents (merged), ") == 1


def test_a_branch_that_was_renamed_before_its_first_commit_is_merged_under_both_names(local_memory, shop):
    session = Coding("cart", shop, "oslo-v1").user("We decided to use Decimal for totals.")
    session.run("git branch -m cents", "")
    session.shared["gitBranch"] = "cents"
    session.run('git commit -am "Count the cart in cents"', "[cents 2a2b3c4] Count the cart in cents")
    imported(local_memory, shop, session)
    local_memory.close_session("cart")

    def notes():
        return [line.text for line in inside(local_memory, shop).briefing().lines if line.node]

    assert notes() == []
    commit(shop, "Count the cart in cents (#7)")
    assert notes() == ["We decided to use Decimal for totals."]


def test_uncommitted_work_is_not_merged_by_taking_in_the_trunk(local_memory, shop):
    imported(local_memory, shop, Coding("cart", shop, "cents").user("Count in cents.").create("src/cart.py", CART))
    commit(shop, "Mend the manual", {"m.md": "Refunds take five days.\n"})
    git(shop, "branch", "cents")
    assert "in progress: cents" in inside(local_memory, shop).briefing().text


@pytest.mark.parametrize("opening", ["", "Hi\n"])
def test_an_earlier_request_that_is_cut_short_says_so(local_memory, shop, opening):
    told = "Refunds are slow. Find out why the nightly job takes so long, and bring the size of its batches down"
    older = Coding("older", shop, "cents", day=-3).user(f"{opening}{told} to fifty.")
    imported(local_memory, shop, older, cart_session(shop))
    assert f"Earlier on this branch: {told} …\n" in inside(local_memory, shop).briefing(branch="cents").text


def test_a_session_with_nothing_to_tell_does_not_hide_the_one_before(local_memory, shop):
    piped = Coding("piped", shop, "cents", day=1).user("--- INPUT ---\n### Row 1").assistant('{\n  "rows": 1\n}')
    imported(local_memory, shop, cart_session(shop), piped)
    assert "Goal: Make the cart" in inside(local_memory, shop).briefing(branch="cents").text


def test_a_check_that_one_of_many_sessions_ran_is_not_how_things_are_run(local_memory, shop):
    usual = [Coding(f"s{day}", shop, day=day).user("Mend the cart.").run("make test") for day in range(10)]
    usual[0].run("scripts/check-links.sh")
    for session in usual:
        session.run(f"{shop}/scripts/lint.sh")
    imported(local_memory, shop, *usual)
    assert "passed] `make test`\n" in inside(local_memory, shop).briefing().text


def test_an_empty_briefing_points_to_history_under_the_folders_name(local_memory, shop, tmp_path):
    local_memory.import_history([cart_session("/elsewhere/shop").write(tmp_path / "s.jsonl")], project="shop")
    assert "reverie projects merge . shop" in inside(local_memory, shop).briefing().notices[0]


def test_a_branch_that_is_old_and_gone_or_merged_on_the_remote_is_not_in_progress(local_memory, shop, clock):
    names = ("kept", "deleted", "remote")
    sessions = [Coding(name, shop, name, day=400).user("Look into the slow checkout page.") for name in names]
    clock.now = sessions[0].start + timedelta(days=1)
    git(shop, "update-ref", "refs/remotes/origin/remote", "main")
    git(shop, "checkout", "-b", "kept")
    commit(shop, "wip", {"cart.py": CART})
    git(shop, "checkout", "main")
    imported(local_memory, shop, *sessions)

    def in_progress():
        assert local_memory.maintain().ok
        return sorted(re.search("in progress: (.*)", inside(local_memory, shop).briefing().text)[1].split(", "))

    assert in_progress() == ["deleted", "kept"]
    clock.advance(days=30)
    assert in_progress() == ["kept (2027-04-06)"]
