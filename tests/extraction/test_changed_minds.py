"""What follows an outright "I changed my mind"."""

import pytest

from tests.rem.talk import NO_VECTORS, digest, say, statements

LASTING = {
    "I changed my mind: only run the linter before pushing": "Only run the linter before pushing.",
    "I changed my mind about merging: keep the separate commits.": "About merging: keep the separate commits.",
    "Actually, I've changed my mind. Squash fixups into their parent.": "Squash fixups into their parent.",
    "I changed my mind about that: never vendor libraries.": "Never vendor libraries.",
    "We changed our minds on the queue: let's go with Kafka.": "On the queue: let's go with Kafka.",
    "I changed my mind, don't mock databases.": "Don't mock databases.",
    "I changed my mind, use tabs for indentation.": "Use tabs for indentation.",
    "I changed my mind about logging: use structlog.": "About logging: use structlog.",
    "I changed my mind, go with GitHub Actions": "I changed my mind, go with GitHub Actions.",
    "changed my mind, use pnpm, it is faster": "Changed my mind, use pnpm, it is faster.",
}
PASSING = [
    "I changed my mind.",
    "I changed my mind: use both.",
    "I changed my mind: don't make changes.",
    "I changed my mind: write tests for the parser.",
    "I changed my mind: push after fixing the header.",
    "I changed my mind: blue looks better.",
    "I changed my mind: spinner flickers when loading.",
    "I changed my mind: make the button blue.",
    "I changed my mind, use blue for the button",
    "I changed my mind, use green.",
    "I changed my mind about the banner: use orange.",
    "I changed my mind, let's use grey instead of red on the badge.",
    "I changed my mind: revert that and keep the old header.",
    "I changed my mind, keep going with the parser.",
    "I changed my mind: only fix the header.",
    "I changed my mind: fix the header before pushing.",
    "I changed my mind: delete logs and start again.",
    "I changed my mind: don't push.",
    "I changed my mind: don't touch parser.py.",
    "I changed my mind: go with option B.",
    "I changed my mind: use tabs for now.",
    "I changed my mind: use tabs here.",
    "I changed my mind: switch to main.",
    "I changed my mind about the dialog: keep the two buttons.",
    "I changed my mind about merging: go ahead.",
    "I changed my mind: should we use Kafka?",
    "Robin wrote: I changed my mind: use Kafka.",
]


@pytest.fixture
def plain(open_memory):
    return open_memory("sqlite", NO_VECTORS)


def test_an_order_or_a_choice_is_kept_unless_it_is_about_the_task(plain):
    say(plain, "s1", *LASTING, *PASSING)
    digest(plain)
    assert set(statements(plain)) == set(LASTING.values())


def test_the_old_rule_goes_only_if_it_is_named(plain):
    say(plain, "s1", "Always run the linter before every commit.", "We decided to use npm.")
    digest(plain)
    say(plain, "s2", "I changed my mind: only run the linter before pushing.")
    say(plain, "s2", "I changed my mind: use pnpm instead of npm.")
    digest(plain)
    assert list(statements(plain, status="superseded")) == ["We decided to use npm."]
    briefing = plain.briefing(project="shop").text
    [old] = [line for line in briefing.splitlines() if "before every commit" in line]
    assert "before pushing" in old
    assert "Only run the linter before pushing." in statements(plain, status="active")


def test_a_choice_that_shares_no_word_with_the_old_rule_is_briefed_as_a_change_of_mind(plain):
    say(plain, "s1", "Always use Poetry for dependencies.")
    say(plain, "s2", "Fix the header.", "I changed my mind. Use uv.", "Add a spinner.")
    digest(plain)
    assert "] I changed my mind: Use uv." in plain.briefing(project="shop").text


@pytest.mark.parametrize("is_digested_between", [True, False])
def test_a_choice_for_one_thing_is_kept_if_it_reverses_a_note(plain, is_digested_between):
    say(plain, "s1", "We decided to use Redis for the queue.")
    if is_digested_between:
        digest(plain)
    say(plain, "s1", "I changed my mind, use Kafka for the queue.", "I changed my mind, use blue for the button.")
    digest(plain)
    assert set(statements(plain)) == {"We decided to use Redis for the queue.", "Use Kafka for the queue."}
