"""What the patterns draw from the course of a session, where wording alone proves too little."""

import pytest

from reverie.rem.rules import propose
from reverie.text.wording import tells_of_change
from tests.extraction.sessions import assistant, session, tool, user

WORK = (user("Add a retry setting."), tool("Edit"), assistant("The setting is in."))
REFUSAL = {"type": "tool_result", "actor": "tool", "text": None, "failed": True}
CORRECTION = "The new setting should go into the example file as well."
SUSPICION = "It looks as if the cached wheel build is keyed by version, and misses a changed header."
EXPLANATION = "`pip wheel` misses a changed header, because the cached build is keyed by the version alone."


def guessed(*events):
    proposals = propose(session(*events), 0)
    assert all(proposal.confidence == 0.5 for proposal in proposals)
    return [proposal.text for proposal in proposals]


@pytest.fixture
def plain(open_memory, database):
    return open_memory(database, "[embedding]\nenabled = false")


def talk(memory, clock, name, *said):
    """A session in which the user and the assistant take turns."""
    roles = ("user", "assistant")
    messages = [{"session": name, "role": roles[place % 2], "text": text} for place, text in enumerate(said)]
    memory.add_messages(messages, project="shop")
    clock.advance(hours=1)
    memory.rem_run()


def briefed(memory):
    return [(line.section, line.text) for line in memory.briefing(project="shop").lines if line.node]


def test_a_correction_counts_if_the_assistant_concedes_it_or_it_stops_a_call():
    noted = [f"Correction: {CORRECTION}"]
    assert guessed(*WORK, user(CORRECTION), assistant("You're right, I left that out.")) == noted
    assert guessed(*WORK[:2], REFUSAL, user(CORRECTION), assistant("Done.")) == noted
    assert guessed(*WORK, user(CORRECTION), assistant("Done.")) == []
    assert guessed(user(CORRECTION), assistant("Good point.")) == []


@pytest.mark.parametrize(
    "said",
    [
        "The retry button does not work in the settings dialog.",
        "Should we also show the retry count in the footer?",
        "Maybe we should show the retry count in the footer instead.",
        "I don't really follow the explanation of retry budgets.",
        "Now add a timeout setting to the schema.",
    ],
)
def test_a_conceded_report_question_or_errand_is_no_correction(said):
    assert guessed(*WORK, user(said), assistant("Good catch.")) == []


@pytest.mark.parametrize(
    "objection",
    [
        "We don't need a test for each getter.",
        "We said settings live in one file.",
        "Not just the unit tests, run the whole suite.",
        "The fixtures belong in the shared folder, not beside each test.",
        "You can check everything with `make verify`.",
    ],
)
def test_an_objection_or_a_tip_counts_only_as_a_reply(objection):
    assert guessed(*WORK, user(objection)) == [objection]
    assert guessed(user(objection)) == []


def test_a_wish_for_one_screen_is_no_objection():
    assert guessed(*WORK, user("The retry button should be blue.")) == []


def test_a_fault_mended_in_passing_counts_only_if_the_user_asked_or_is_told_again():
    cause = "The import fails because `load_cart` caches prices per process before the settings are read."
    told = assistant("Settings are now read before `load_cart` caches prices.")

    def noted(asked, report):
        events = session(user(asked), assistant(cause), tool("Edit"), report)
        return [proposal.text for proposal in propose(events, 0)]

    assert noted("Add a retry setting.", assistant("Done.")) == []
    assert noted("Add a retry setting.", told) == noted("Why is the cart wrong?", assistant("Done.")) == [cause]


def test_an_explanation_counts_if_the_work_bears_it_out():
    asked, told = user("Why is the old header in the wheel?"), assistant(EXPLANATION)
    commit = tool("Bash", 'git commit -m "Key the cached wheel build by header contents, as well as version"')
    assert guessed(asked, assistant(SUSPICION), tool("Bash", "make"), told) == [EXPLANATION]
    assert guessed(asked, tool("Edit"), commit, told) == [EXPLANATION]
    assert guessed(asked, tool("Edit"), told) == []
    assert guessed(user("Review the packaging."), assistant(SUSPICION), tool("Read"), told) == []


@pytest.mark.parametrize(
    ("asked", "noted"),
    [
        (["Open a pull request and merge when the checks pass."] * 3, ": Open a pull request and merge when the"),
        (
            ["Fix the footer in a fresh worktree.", "Upgrade the linter in a fresh worktree.", "Use a fresh worktree."],
            ' ("in a fresh worktree"): Upgrade the linter',
        ),
        (["Seed the shop using reset.sh.", "Clear the old carts using reset.sh."], ' ("using reset.sh"): Clear'),
        (["Use a worktree for the footer.", "Use a worktree."], ": Use a worktree."),
        (["Fix the footer. Don't speculate.", "Upgrade the linter. Don't speculate."], ": Don't speculate."),
        (["Proceed with the recommended approach."] * 2, None),
        (["Document the use cases of the importer.", "List the use cases of webhooks."], None),
        (["Did you update the changelog and the manual?"] * 2, ": Did you update the changelog"),
        (["Fix the failing checks on the release branch."] * 3, None),
        (["Fix the footer in a fresh worktree.", "Upgrade the linter, but not in a fresh worktree."], None),
    ],
)
def test_a_way_of_working_that_two_sessions_ask_for_is_one_guess_and_no_rule(plain, clock, asked, noted):
    for number, request in enumerate(asked):
        talk(plain, clock, f"s{number}", request, "Done.", request, "Done.")
        assert number or not briefed(plain)
    expected = [("Notes", True)] if noted else []
    assert [(section, text.startswith(f"Asked repeatedly{noted}")) for section, text in briefed(plain)] == expected


def test_a_correction_is_briefed_for_some_days_and_then_left_to_recall(plain, clock):
    talk(plain, clock, "s1", "Add a retry setting.", "It is in.", CORRECTION, "Good catch.")
    assert briefed(plain) == [("Notes", f"Correction: {CORRECTION}")]
    clock.advance(days=4)
    plain.maintain()
    assert briefed(plain) == []
    assert [hit.text for hit in plain.recall("example file", kinds=["node"]).hits] == [f"Correction: {CORRECTION}"]


def test_an_old_bug_is_briefed_only_if_it_is_about_a_tool_or_tells_its_fix(plain, clock):
    own = [
        "The root cause was that `load_cart` cached prices per process, so workers disagreed.",
        "Root Cause: Duplicate refund rows in `ledger/refunds.py`.",
    ]
    lasting = [
        "Docker Desktop: the root cause is that bind mounts drop file events after sleep.",
        "The root cause is that `pip wheel` keys its cached build by the version alone.",
        "The root cause is that replicas on Aurora lag behind an acknowledged schema change.",
        "The root cause was that the invoice export had no explicit encoding. Fixed by writing every file as text.",
    ]
    for number, cause in enumerate([*own, *lasting]):
        talk(plain, clock, f"s{number}", "Why is it wrong?", cause)
    assert {text for _, text in briefed(plain)} == {*own, *lasting}
    clock.advance(days=4)
    assert {text for _, text in briefed(plain)} == set(lasting)


@pytest.mark.parametrize(
    ("said", "is_quoted"),
    [("the plan document gets deleted once it's finished", False), ("don't delete the finished plan document", True)],
)
def test_a_habit_comes_with_a_later_word_only_if_that_differs(plain, clock, said, is_quoted):
    for number, request in enumerate(["If it is finished, delete the plan document."] * 2 + [said]):
        talk(plain, clock, f"s{number}", request, "Done.")
    [habit] = [line for line in plain.briefing(project="shop").lines if line.text.startswith("Asked repeatedly")]
    assert [word.text for word in habit.later] == [said] * is_quoted


def test_a_rule_keeps_its_later_word_when_the_guess_drawn_from_that_has_decayed(plain, clock):
    plain.remember("Always write a test for each getter.", type="Constraint", project="shop")
    clock.advance(days=1)
    reversal = "We don't need a test for each getter any more."
    talk(plain, clock, "s1", "Add a getter.", "It is in.", reversal, "Done.")
    clock.advance(days=90)
    plain.maintain()
    assert [node.status for node in plain.kg_list_nodes(type="Requirement").nodes] == ["retired"]
    [rule] = [line for line in plain.briefing(project="shop").lines if line.node]
    assert [word.text for word in rule.later] == [reversal]


def test_one_cause_that_was_told_twice_gets_one_line(plain, clock):
    causes = [
        "The root cause was that `load_cart` cached prices per process, so workers disagreed.",
        "The root cause is a per-process price cache in `load_cart`, which lets two workers quote different totals.",
        "The root cause was that the invoice export opened its spreadsheet without an explicit encoding.",
    ]
    for number, cause in enumerate(causes):
        talk(plain, clock, f"s{number}", "Why is it wrong?", cause)
    assert len(plain.kg_list_nodes(type="Bug").nodes) == 3
    assert sorted("load_cart" in text for _, text in briefed(plain)) == [False, True]


@pytest.mark.parametrize("said", ["Let's switch to main.", "Let's go back to the release branch."])
def test_a_change_of_branch_is_no_change_of_mind(said):
    assert not tells_of_change(said)
    assert guessed(user(said)) == []
