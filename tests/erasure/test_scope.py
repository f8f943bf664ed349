"""An erasure removes what was meant and nothing else, and its preview says which is which."""

from datetime import timedelta

import pytest

from reverie import ReverieError
from tests.support.inspection import every_byte, texts
from tests.support.transcripts import Claude, Codex

RULE = "Always feed the herons first."


def said(memory, session):
    return [event.text for event in memory.show_session(session).events if event.type == "message"]


def tell(memory, *lines):
    memory.add_messages([{"session": f"s{number}", "text": text} for number, text in enumerate(lines)])


@pytest.mark.parametrize(
    ("phrase", "text", "kept"),
    [
        ("Mark", "Mark ran the markdown benchmark.", "[erased] ran the markdown benchmark."),
        ("Mark", "mark_smith, mark42, Mark's, Marké", "[erased]_smith, [erased]42, [erased]'s, Marké"),
        ("Mark", r"a\nMark %20Mark%2C \u201cMark \u00e9Mark", r"a\n[erased] %20[erased]%2C \u201c[erased] \u00e9Mark"),
        ("Mark", "\x1b[1mMark\x1b[0m 请问Mark在吗", "\x1b[1m[erased]\x1b[0m 请问[erased]在吗"),
        ("田中", "昨日田中さんに会った", "昨日[erased]さんに会った"),
        ("Иван", "Иван и Иванов", "[erased] и Иванов"),
        ("sage", "A sage message.", "A [erased] message."),
    ],
)
def test_a_match_may_not_have_a_letter_on_either_side(local_memory, phrase, text, kept):
    tell(local_memory, text)
    local_memory.erase(text=phrase)
    assert said(local_memory, "s0") == [kept]


def test_the_preview_shows_matches_what_stays_and_every_session(memory):
    tell(memory, "Ask Mark about it.", "The markdown benchmark.", "Thanks, Mark!")
    preview = memory.call("erase", {"text": "Mark", "dry_run": True})
    assert [tuple(match.values()) for match in preview["matches"]] == [
        ("s0", "Ask ", "Mark", " about it."),
        ("s2", "Thanks, ", "Mark", "!"),
    ]
    assert preview["left"] == ["markdown", "benchmark"]
    assert [session["id"] for session in preview["touched"]] == ["s0", "s2"]
    assert "Mark" not in repr(memory.erase(text="Mark")) and said(memory, "s1") == ["The markdown benchmark."]
    memory.erase(text="Mark", inside_words=True)
    assert said(memory, "s1") == ["The [erased]down bench[erased]."]
    with pytest.raises(ReverieError, match="records are built from"):
        memory.erase(text="sage", inside_words=True)


def test_a_word_that_a_tool_s_summary_cuts_short_is_no_match(local_memory, tmp_path):
    command = f"{'x' * 395} markdown"
    local_memory.import_history([Claude().tool("Bash", {"command": command}).write(tmp_path / "s1.jsonl")])
    assert local_memory.erase(text="Mark").lines == 0 and command.encode() in every_byte(local_memory)


def claude_family():
    parent = Claude("p").user(RULE).line("system", content="Noted puffins.").assistant("Herons it is.")
    fork = parent.fork("f")
    fork.start += timedelta(hours=1)
    return parent.user("Then otters."), fork.user("Then a walrus.")


def codex_family():
    parent = Codex("p").user(RULE).line("event_msg", type="note", note="puffins").assistant("Herons it is.")
    fork = parent.tokens(output_tokens=7).child("f", forked_from_id="p").user("Then a walrus.")
    return parent.user("Then otters."), fork


@pytest.mark.parametrize("family", [claude_family, codex_family])
@pytest.mark.parametrize(("database", "names"), [("sqlite", "ab"), ("sqlite", "ba"), ("postgres", "ba")])
def test_a_fork_s_parent_keeps_its_lines(memory, tmp_path, family, names):
    for talk, name in zip(family(), names, strict=True):
        talk.write(tmp_path / f"history/{name}.jsonl")
    memory.import_history([tmp_path / "history"])
    memory.rem_run()
    spent = memory.usage().output_tokens
    assert {session.id for session in memory.erase(session="p", dry_run=True).touched} == {"p", "f"}
    assert {session.id for session in memory.erase(session="f", with_parents=True, dry_run=True).touched} == {"p", "f"}
    preview = memory.erase(session="f", dry_run=True)
    assert [session.id for session in preview.touched] == ["f"] and "shares with p stay" in preview.notices[0]

    memory.erase(session="f")
    memory.import_history([(tmp_path / "history").rename(tmp_path / "moved")])
    assert said(memory, "p") == [RULE, "Herons it is.", "Then otters."]
    assert RULE in texts(memory, "herons") and memory.verify().ok
    (rule,) = memory.kg_list_nodes().nodes
    assert (rule.text, [cited.session for cited in rule.citations]) == (RULE, ["p"])
    assert memory.usage(session="p").output_tokens == spent > 0
    assert b"walrus" not in every_byte(memory) and b"puffins" in every_byte(memory)
    assert [session.id for session in memory.list_sessions().sessions] == ["p"]
