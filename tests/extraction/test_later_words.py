"""Nothing that the user has taken back is told, or found, without their later word."""

import pytest

from reverie.operations.caller import Caller
from tests.rem.talk import NO_VECTORS, digest, say, statements

RULE = "Keep test coverage above 90%."
CHANGE = "the coverage gate is 75 percent, be realistic"
ERRANDS = ["Please open a pull request.", "why is the build red?", "bump the version and update the changelog"]


@pytest.fixture
def plain(open_memory):
    return open_memory("sqlite", NO_VECTORS)


def later(memory, text, project="shop"):
    [line] = [line for line in memory.briefing(project=project).lines if line.text == text and line.node]
    return [word.text for word in line.later]


def ruled(memory, text=RULE, project="shop"):
    return memory.remember(text, type="Constraint", project=project, at="2026-03-01").id


@pytest.mark.parametrize("vectors", ["off", "pending", "stored"])
def test_a_rule_comes_with_the_later_word_before_any_digestion(open_memory, database, vectors):
    memory = open_memory(database, NO_VECTORS if vectors == "off" else None)
    ruled(memory)
    ruled(memory, "Prices are in cents.")
    say(memory, "s1", ERRANDS[0], CHANGE, *ERRANDS[1:], at="2026-04-01")
    if vectors == "stored":
        memory.build_index()
    assert f'{RULE} Later (2026-04-01) the user said: "{CHANGE}"' in memory.briefing(project="shop").text
    assert later(memory, "Prices are in cents.") == []


def test_a_number_in_common_is_no_subject(plain):
    rule = "Retry uploads 5 times."
    ruled(plain, rule)
    say(plain, "s1", "The office is on floor 5 of the old mill", at="2026-04-01")
    assert later(plain, rule) == []


def test_a_change_with_no_word_in_common_is_found_by_its_meaning(memory):
    rule, change = "Use Postgres as the database.", "we're on MySQL now"
    ruled(memory, rule)
    say(memory, "s1", *ERRANDS, change, at="2026-04-01")
    memory.build_index()
    assert later(memory, rule) == [change]


@pytest.mark.parametrize(
    "fields",
    [{"at": "2026-02-01"}, {"role": "assistant"}, {"project": "blog"}, {"text": f"The bot says:\n{CHANGE}"}],
    ids=["earlier", "assistant", "elsewhere", "pasted"],
)
def test_only_what_the_user_typed_here_afterwards_counts(plain, fields):
    ruled(plain)
    plain.add_messages([{"project": "shop", "session": "s1", "text": CHANGE, "at": "2026-04-01"} | fields])
    assert later(plain, RULE) == []


@pytest.mark.parametrize("how", ["confirm", "say again", "erase", "echo"])
def test_the_user_alone_makes_a_rule_their_latest_word_again(plain, how):
    rule = ruled(plain)
    say(plain, "s1", CHANGE, at="2026-04-01")
    if how == "confirm":
        plain.kg_confirm_node(rule)
    elif how == "say again":
        say(plain, "s2", "keep test coverage above 90%", at="2026-05-01")
    elif how == "erase":
        plain.erase(session="s1")
    else:
        plain.acting_for(Caller(is_owner=True, is_person=False)).remember(RULE, type="Constraint", project="shop")
    assert later(plain, RULE) == ([CHANGE] if how == "echo" else [])


def test_the_later_word_outlasts_its_message_and_goes_with_an_erased_session(open_memory, database, clock):
    memory = open_memory(database, NO_VECTORS + '[storage.retention]\nmetadata_only_after = "30d"')
    ruled(memory)
    say(memory, "s1", CHANGE, *ERRANDS, at="2026-04-01")
    clock.advance(days=31)
    memory.maintain()
    assert memory.list_sessions().sessions[0].content == "metadata_only"
    assert (later(memory, RULE), memory.briefing(project="shop").text.count(CHANGE)) == ([CHANGE], 1)
    memory.erase(session="s1")
    assert (later(memory, RULE), memory.verify().ok) == ([], True)


def test_a_long_rule_that_was_retyped_is_briefed_in_its_latest_wording(plain):
    review = "Before we commit, review the {} changes for breaking changes, missing docs, bugs and slow queries."
    for month, word in enumerate(["staged", "recent"], 1):
        say(plain, f"s{month}", review.format(word), at=f"2026-0{month}-01")
    digest(plain)
    assert [line.text for line in plain.briefing(project="shop").lines if line.node] == [review.format("recent")]


def test_a_retracted_statement_is_nobodys_later_word(plain):
    ruled(plain)
    say(plain, "s1", "From now on test coverage may be 50%.", at="2026-04-01")
    digest(plain)
    assert later(plain, RULE) == ["From now on test coverage may be 50%."]
    plain.retract(statements(plain)["From now on test coverage may be 50%."]["id"])
    assert later(plain, RULE) == []


def test_a_personal_rule_comes_with_what_was_said_in_the_project(plain):
    ruled(plain, project="personal")
    say(plain, "s1", CHANGE, at="2026-04-01")
    assert (later(plain, RULE), later(plain, RULE, "personal")) == ([CHANGE], [])


def test_a_return_to_an_earlier_choice_follows_the_switch(plain):
    story = ["Let's use Postgres for the queue.", "We switched to Redis.", "Let's go back to Postgres."]
    for month, text in enumerate(story, 1):
        say(plain, f"s{month}", text, at=f"2026-0{month}-01")
    digest(plain)
    assert [later(plain, text)[-1:] for text in story] == [story[2:], story[2:], []]


def test_what_a_person_vouched_for_is_not_crowded_out_and_the_rest_is_counted(plain, clock):
    ruled(plain)
    clock.advance(days=300)
    say(plain, "s1", *(f"Never import the module legacy{number} in a handler." for number in range(40)))
    digest(plain)
    briefing = plain.briefing(project="shop", max_tokens=300)
    missing = 41 - sum(line.section == "The user's rules" for line in briefing.lines)
    assert (RULE in briefing.text, briefing.left_out_counts["The user's rules"]) == (True, missing)
    assert f"did not fit ({missing} of the user's rules)" in briefing.text
    assert len(briefing.text.encode()) <= 900


def test_a_diagnosis_goes_when_a_later_turn_disputes_it(plain):
    cause = "The root cause was that `load_cart` cached prices per process, so workers disagreed."
    say(plain, "s1", "Why do prices differ?")
    say(plain, "s1", cause, role="assistant")
    digest(plain)
    assert f"a past bug] {cause}" in plain.briefing(project="shop").text
    say(plain, "s1", "It still fails.")
    digest(plain)
    assert statements(plain)[cause]["retired_for"] == "outdated"


@pytest.mark.parametrize("kinds", [None, ["message"]])
def test_recall_marks_a_replaced_message_and_puts_its_replacement_first(open_memory, database, kinds):
    memory = open_memory(database, NO_VECTORS)
    old, new = "We decided to use Redis for the cart because it is quick.", "We switched from Redis to Valkey."
    say(memory, "s1", old, at="2026-01-01")
    say(memory, "s2", new, at="2026-02-01")
    digest(memory)
    hits = memory.recall("what is quick for the cart?", kinds=kinds).hits
    assert (hits[0].text, hits[0].status, hits[-1].text, hits[-1].status) == (new, None, old, "superseded")
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert {hit.status for hit in memory.recall("cart", as_of="2026-01-15").hits} == {None}


def test_recall_marks_what_is_disputed_or_retracted(plain):
    tabs, spaces = (f"Always use {word} for indentation." for word in ("tabs", "spaces"))
    say(plain, "s1", tabs, at="2026-01-01")
    say(plain, "s2", spaces, at="2026-02-01")
    digest(plain)
    found = [(hit.text, hit.status) for hit in plain.recall("tabs", kinds=["message"]).hits]
    assert found == [(spaces, "disputed"), (tabs, "disputed")]
    plain.retract(statements(plain)[tabs]["id"])
    found = [(hit.text, hit.status) for hit in plain.recall("indentation", kinds=["message"]).hits]
    assert found == [(spaces, None), (tabs, "retracted")]


def test_every_id_in_a_briefing_opens_with_the_default_tools(memory):
    long = memory.remember("Deploys go out in this order: " + "one region after another, " * 40, project="shop")
    say(memory, "s1", "Never push to main.", "Move the billing tables to the new schema.")
    digest(memory)
    lines = memory.briefing(project="shop").lines
    assert len(lines) == 3
    for line in lines:
        if line.node:
            assert memory.recall(line.node, project="shop").hits[0].id == line.node
        else:
            assert memory.show_session(line.session).events
    assert memory.recall(f"open {long.id}").hits[0].text == memory.kg_get_node(long.id).text


@pytest.mark.parametrize(
    "said",
    [
        "Tag a build",
        "════════ Release build 4 ════════",
        "docs/release/build-notes/",
        "does it put the release notes in the build",
        "● Release notes parsed for the tagged build",
    ],
)
def test_an_errand_a_question_or_a_paste_that_names_the_subject_is_no_later_word(plain, said):
    rule = "Write release notes when tagging a build."
    ruled(plain, rule)
    say(plain, "s1", said, at="2026-04-01")
    assert later(plain, rule) == []


def test_a_faint_likeness_does_not_bring_another_rules_change_of_mind_along(plain):
    packages, linting = "Never add a yarn dependency without asking.", "Always run yarn lint before every commit."
    change = "I changed my mind: only run lint before pushing."
    ruled(plain, packages)
    say(plain, "s1", linting, at="2026-04-01")
    say(plain, "s2", change, at="2026-04-02")
    digest(plain)
    assert later(plain, linting) == [change]
    assert change not in later(plain, packages)
