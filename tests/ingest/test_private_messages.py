"""`<private>` spans that run over several messages."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.sources.formats import chatgpt, spoken, write_files
from tests.support.inspection import every_byte
from tests.support.transcripts import Claude, Codex, write_lines

TALK = ["Off the record: <private>a walrus", "The walrus?", "Yes, walrus.", "Poor walrus.", "</private> On to kelp."]
KEPT = ["Off the record: [private]", *["[private]"] * 3, "[private] On to kelp."]


def alternating(talk, texts):
    for number, text in enumerate(texts):
        (talk.assistant if number % 2 else talk.user)(text)
    return talk


def messages(texts):
    return [{"session": "s", "text": text} for text in texts]


DOORS = {
    "claude-code": lambda memory, path: memory.import_history([alternating(Claude(), TALK).write(path)]),
    "codex": lambda memory, path: memory.import_history([alternating(Codex(), TALK).write(path)]),
    "chatgpt": lambda memory, path: memory.import_history([write_files(path, {"c.json": [chatgpt(TALK)]})]),
    "messages": lambda memory, path: memory.import_history([write_lines(path, messages(TALK))]),
    "add_messages": lambda memory, _: memory.add_messages(messages(TALK)),
}


@pytest.mark.parametrize("interface", DOORS)
def test_the_messages_between_two_tags_are_hidden(memory, tmp_path, interface):
    assert DOORS[interface](memory, tmp_path / "s1.jsonl").problems == []
    assert spoken(memory) == KEPT
    assert b"walrus" not in every_byte(memory) and memory.verify().ok


def test_a_span_hides_tools_across_batches_and_keeps_usage(local_memory, tmp_path):
    talk = Claude().user("<private>").line("ai-title", aiTitle="walrus")
    for _ in range(20):
        talk.tool("Read", {"file_path": "walrus"}, "walrus " * 100_000)
    path = talk.user("</private>").assistant("Kelp.").write(tmp_path / "s1.jsonl")
    local_memory.import_history([path])
    assert b"walrus" not in every_byte(local_memory)
    assert (spoken(local_memory)[-1], local_memory.usage().responses) == ("Kelp.", 21)
    local_memory.erase(session="s1")
    assert local_memory.import_history([path], project="other").sessions == 0


@pytest.mark.parametrize(
    ("texts", "kept"),
    [
        (["<private>a", "b"], ["[private]", "b"]),
        (["<private>a", "b", "<private>c", "d", "</private>", "e"], ["[private]", "b", *["[private]"] * 3, "e"]),
        (["<private>", "<private>", "a", "</private>b", "c", "</private>"], ["[private]"] * 6),
        (["<private>", "a", "</private>b <private>", "c"], [*["[private]"] * 2, "[private]b [private]", "c"]),
    ],
)
def test_only_a_closed_span_hides_later_messages(local_memory, texts, kept):
    local_memory.add_messages(messages(texts))
    assert spoken(local_memory) == kept


def test_a_span_keeps_to_its_session_and_to_what_a_person_typed(local_memory, tmp_path):
    talk = Claude().tool("Fetch", {}, "<private>").assistant("<private>").user("Use the <private> tag.").user("Kelp.")
    imported = local_memory.import_history([talk.user("</private>").write(tmp_path / "s1.jsonl")])
    assert [(problem.line, "closes no span" in problem.reason) for problem in imported.problems] == [(6, True)]
    opening, closing = messages(["<private>", "</private>"])
    local_memory.add_messages([opening, {"session": "t", "text": "Otters."}, closing])
    assert {"Kelp.", "Otters."} < set(spoken(local_memory))


def test_a_running_session_waits_at_an_open_span(memory, tmp_path):
    talk = alternating(Claude(start=datetime.now(UTC) - timedelta(minutes=1)), TALK)
    for length in (1, 2, 4):
        imported = memory.import_history([write_lines(tmp_path / "s1.jsonl", talk.lines[:length])])
        assert [(problem.line, "waits" in problem.reason) for problem in imported.problems] == [(1, True)]
        assert spoken(memory) == KEPT[:1]
    assert memory.import_history([talk.write(tmp_path / "s1.jsonl")]).problems == []
    assert spoken(memory) == KEPT and b"walrus" not in every_byte(memory)


def test_a_session_left_with_an_open_span_comes_in(local_memory, tmp_path):
    talk = alternating(Claude(start=datetime.now(UTC) - timedelta(hours=2)), ["<private>walrus", "Kelp."])
    assert local_memory.import_history([talk.write(tmp_path / "s1.jsonl")]).problems == []
    assert spoken(local_memory) == ["[private]", "Kelp."]
