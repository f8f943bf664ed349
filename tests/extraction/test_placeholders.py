"""What a person types beside a private span, a masked secret or an erased word."""

import re

import pytest

from reverie.operations.caller import Caller
from reverie.privacy.markers import ERASED
from reverie.privacy.private_spans import HIDDEN
from reverie.privacy.secrets import placeholder
from reverie.text.prose import PLACEHOLDER
from tests.rem.talk import NO_VECTORS, digest, say, statements
from tests.support.transcripts import Claude

RULE = "Never deploy on Fridays."
SPAN = "<private>Robin is moving abroad.</private>"


@pytest.fixture
def plain(open_memory):
    return open_memory("sqlite", NO_VECTORS)


def noted(memory, *said):
    say(memory, "s1", *said)
    digest(memory)
    return list(statements(memory))


@pytest.mark.parametrize(
    "said",
    [
        ["<private> Robin is moving abroad.", f"</private> {RULE}"],
        [f"{SPAN} {RULE}"],
        [f"Fix the header. {SPAN} {RULE}"],
        [f"- {SPAN} {RULE}"],
        [f"[masked api-key] is for staging. {RULE}"],
        [f"[erased] {RULE}"],
    ],
)
def test_a_rule_after_a_placeholder_is_kept(plain, said):
    assert noted(plain, *said) == [RULE]


def test_a_paste_or_the_rest_of_a_hidden_sentence_is_no_rule(plain):
    pastes = [f"> {RULE}", f"[build] {RULE}", f"From the wiki:\n{RULE}", f"You are a release bot. {RULE}"]
    rests = ["<private>Robin</private> must never see the invoices.", "[erased] always deploy with the force flag."]
    rests.append("<private>Robin and Kim</private> never run the tests before merging.")
    assert noted(plain, *(f"{SPAN} {paste}" for paste in pastes), *rests) == []


def test_words_after_a_private_span_bear_out_a_quote(plain):
    say(plain, "s1", f"{SPAN} Every new setting goes in the example file.")
    agent = plain.acting_for(Caller(is_owner=True, is_person=False))
    stored = agent.remember("New settings go in the example file.", quote="new setting goes in the", project="shop")
    assert plain.kg_get_node(stored.id).authority == "user"


def test_words_after_a_private_span_are_the_goal(plain, tmp_path):
    chat = Claude().user(f"{SPAN} Round the cart's totals.").assistant("Done.").user("Then open a pull request.")
    plain.import_history([chat.write(tmp_path / "s1.jsonl")])
    assert "Goal: Round the cart's totals." in plain.handoff("s1").text


def test_prose_knows_each_marker_that_privacy_leaves():
    """`text` lies below `privacy`, so it cannot import the markers and has to spell them."""
    for marker in (HIDDEN, ERASED, placeholder("api-key").decode()):
        assert re.fullmatch(PLACEHOLDER, marker)
