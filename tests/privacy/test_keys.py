"""Nothing in a store lets somebody without the masking key test a guess of a secret or of private words."""

import os
from contextlib import suppress
from itertools import count

import msgspec
import pytest
from sqlalchemy import select

from reverie.sessions.chunks import unpack_keys
from reverie.store.schema import all_tables
from tests.support.inspection import every_byte
from tests.support.transcripts import Claude, Codex, write_lines

CONFIG = "[embedding]\nenabled = false"
SECRET, OTHER = "Kq7rm2Xv9pLw", "Zb4tn8Hd3cYe"
_NUMBERS = count()


def turns(word, order):
    told, bare = f"Use DB_PASSWORD={word} there.", f"I typed {word} and it failed."
    return {
        "repeated": [told, "Noted.", bare, "Try again.", "It works now.", "Good."],
        "hindsight": [bare, "Try again.", "It works now.", "Good.", told, "Noted."],
        "private": [f"<private> I have {word}", f"So, {word}.", f"{word} </private> Go on.", "Good.", "Bye.", "Bye!"],
    }[order]


def codex(said):
    talk = Codex()
    for number, text in enumerate(said):
        (talk.assistant if number % 2 else talk.user)(text)
    return talk


def claude(said):
    talk = Claude()
    for number, text in enumerate(said):
        (talk.assistant if number % 2 else talk.user)(text)
        if not number % 2:
            talk.lines.append({"type": "last-prompt", "lastPrompt": text, "sessionId": "s1"})
    return talk


def lines_of(source, said):
    if source == "messages":
        roles = ("user", "assistant")
        return [{"session": "m1", "role": roles[number % 2], "text": text} for number, text in enumerate(said)]
    return {"codex": codex, "claude": claude}[source](said).lines


def import_by_turns(memory, path, source, said):
    for length in range(1, len(said) + 1):
        memory.import_history([write_lines(path, lines_of(source, said[:length]))], project="shop")


def values_in(memory):
    found = set()
    with memory.context.store.read() as connection:
        for table in all_tables().tables.values():
            for row in connection.execute(select(table)).mappings():
                for name, value in row.items():
                    found.update((table.name, name, part) for part in _parts(name, value))
    return found


def _parts(name, value):
    if value and name == "line_keys":
        return unpack_keys(value)
    if value and name == "position":
        with suppress(TypeError):
            return msgspec.msgpack.decode(value)
    return [repr(value)]


def messages(memory, session):
    return [event.text for event in memory.show_session(session).events if event.type == "message"]


@pytest.mark.parametrize("order", ["repeated", "hindsight", "private"])
@pytest.mark.parametrize("source", ["codex", "claude", "messages"])
def test_what_is_the_same_under_any_masking_key_is_the_same_for_any_secret(
    open_memory, tmp_path, monkeypatch, source, order
):
    stores = []
    for word, key in ((SECRET, "one"), (SECRET, "two"), (OTHER, "two")):
        monkeypatch.setenv("REVERIE_MASKING_KEY", key)
        memory = open_memory("sqlite", CONFIG)
        import_by_turns(memory, tmp_path / "talk.jsonl", source, turns(word, order))
        assert word.encode() not in every_byte(memory)
        stores.append(values_in(memory))
    assert (stores[0] & stores[1]) - stores[2] == set()


def test_a_note_keeps_no_key_of_its_secret(open_memory, tmp_path, monkeypatch):
    stores = []
    for word, key in ((SECRET, "one"), (SECRET, "two"), (OTHER, "two")):
        monkeypatch.setenv("REVERIE_MASKING_KEY", key)
        (tmp_path / "notes.md").write_text(f"DB_PASSWORD={word}\n\nType {word} twice.")
        os.utime(tmp_path / "notes.md", (1e9, 1e9))
        memory = open_memory("sqlite", CONFIG)
        assert memory.import_history([tmp_path / "notes.md"], project="shop").messages
        stores.append(values_in(memory))
    assert (stores[0] & stores[1]) - stores[2] == set()


@pytest.mark.parametrize("order", ["repeated", "hindsight", "private"])
@pytest.mark.parametrize(
    ("database", "source", "session"),
    [("sqlite", "codex", "c1"), ("sqlite", "messages", "m1"), ("postgres", "codex", "c1")],
)
def test_a_copy_adds_nothing_even_without_the_masking_key_and_an_erasure_holds(
    open_memory, database, tmp_path, monkeypatch, source, session, order
):
    memory, said = open_memory(database, CONFIG), turns(SECRET, order)

    def import_copy(length=None):
        copy = write_lines(tmp_path / f"{next(_NUMBERS)}.jsonl", lines_of(source, said[:length]))
        return memory.import_history([copy], project="shop").messages

    import_by_turns(memory, tmp_path / "talk.jsonl", source, said)
    before = messages(memory, session)
    assert len(before) == len(said)
    assert import_copy() == import_copy(2) == 0
    with monkeypatch.context() as patch:
        patch.setenv("REVERIE_MASKING_KEY", "another")
        assert import_copy() == 0
    assert messages(memory, session) == before and memory.verify().ok
    memory.erase(session=session)
    assert import_copy(2) == import_copy() == 0


@pytest.mark.parametrize("order", ["repeated", "hindsight", "private"])
@pytest.mark.parametrize(("database", "length"), [("sqlite", 4), ("sqlite", 6), ("postgres", 6)])
def test_a_fork_repeats_the_concealed_messages_of_its_parent(memory, tmp_path, order, length):
    said = turns(SECRET, order)
    import_by_turns(memory, tmp_path / "talk.jsonl", "codex", said)
    fork = codex(said[:length]).child("c2", forked_from_id="c1").user("Something new.")
    assert memory.import_history([fork.write(tmp_path / "fork.jsonl")], project="shop").messages == 1
    assert SECRET.encode() not in every_byte(memory) and memory.verify().ok


def test_a_fork_that_came_before_the_secret_was_known_stays_akin(memory, tmp_path):
    said = turns(SECRET, "hindsight")
    import_by_turns(memory, tmp_path / "talk.jsonl", "codex", said[:4])
    fork = codex(said[:4]).child("c2", forked_from_id="c1").user("Something new.")
    memory.import_history([fork.write(tmp_path / "fork.jsonl")], project="shop")
    memory.import_history([codex(said).write(tmp_path / "talk.jsonl")], project="shop")
    assert memory.verify().ok
    memory.erase(session="c1")
    assert list(filter(None, messages(memory, "c2"))) == ["Something new."]


@pytest.mark.parametrize(("source", "session"), [("codex", "c1"), ("messages", "m1")])
def test_machines_agree_on_a_line_that_only_one_has_masked(open_memory, tmp_path, source, session):
    said, ahead, behind = turns(SECRET, "hindsight"), open_memory("sqlite", CONFIG), open_memory("sqlite", CONFIG)
    for memory, length in ((ahead, 6), (behind, 4)):
        memory.import_history([write_lines(tmp_path / "talk.jsonl", lines_of(source, said[:length]))], project="shop")
    assert ahead.import_history([behind.export(tmp_path / "behind.reverie").path]).messages == 0
    assert behind.import_history([ahead.export(tmp_path / "ahead.reverie").path]).messages == 2
    assert len(messages(ahead, session)) == len(messages(behind, session)) == 6
