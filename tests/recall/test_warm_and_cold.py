"""What a process keeps between reads never changes an answer."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.inspection import texts

WORDS = "otter heron walrus badger kestrel marten cache deploy invoice webhook licence outage".split()


def answers(memory):
    asked = [("otter cache", {"project": "a"}), ("which deploy had the outage?", {}), ("heron", {"kinds": ["node"]})]
    return [memory.call("recall", {"query": query, "explain": True, **where}) for query, where in asked]


def treat_as_large(monkeypatch):
    monkeypatch.setattr("reverie.index.corpus._BIG_SEGMENT", 6)
    monkeypatch.setattr("reverie.index.corpus._SMALLEST_BASE", 6)
    for module in ("codes", "vectors"):
        monkeypatch.setattr(f"reverie.index.{module}.BLOCK_SIZE", 6)


def test_a_write_to_a_large_project_leaves_its_base_and_changes_no_answer(open_memory, local_memory, monkeypatch):
    def say(session, *words):
        local_memory.add_messages([{"session": session, "text": f"The {word} is by the river."} for word in words])
        local_memory.build_index()

    def base_and_bits():
        with local_memory.context.store.read() as connection:
            view = local_memory.context.views.view(connection, [1])
            return view.corpus().base, view.codes(connection, view.models()[0]).tables[0]

    treat_as_large(monkeypatch)
    say("old", *WORDS, *WORDS)
    before = base_and_bits()
    say("new", "otter", "kingfisher")
    assert base_and_bits() == before and before[0].size == before[1].embedded == 2 * len(WORDS)
    split = local_memory.recall("where is the otter?", limit=30).hits
    monkeypatch.undo()
    assert split == open_memory(local_memory).recall("where is the otter?", limit=30).hits != []


@pytest.mark.parametrize("is_large", [False, True])
def test_a_warm_reader_answers_as_a_cold_one_after_every_kind_of_change(open_memory, memory, is_large, monkeypatch):
    if is_large:
        treat_as_large(monkeypatch)
    chance, writer = random.Random(1), open_memory(memory)

    def sentence():
        return f"The {' '.join(chance.sample(WORDS, 5))} is number {chance.randrange(1000)}."

    def talk():
        for project in "ab":
            said = [{"session": f"{project}{chance.randrange(3)}", "text": sentence()} for _ in range(6)]
            writer.add_messages(said, project=project)

    def revise():
        old = writer.remember(f"Heron: {sentence()}", project="a")
        answers(memory)
        writer.remember(f"Heron: {sentence()}", supersedes=old.id)

    changes = [
        *(talk, writer.build_index, revise, talk, talk),
        lambda: memory.call("erase", {"text": "otter", "dry_run": True}),
        lambda: writer.call("erase", {"text": "walrus"}),
        writer.build_index,
        lambda: writer.call("erase", {"session": "a1"}),
        lambda: writer.merge_projects("b", "a"),
        *(writer.build_index, revise),
        lambda: writer.call("erase", {"project": "a"}),
        *(talk, writer.build_index),
    ]
    for number, change in enumerate(changes):
        change()
        assert answers(memory) == answers(open_memory(memory)), number
    assert answers(memory)[0]["hits"]


def test_threads_find_every_answered_write_while_the_index_changes(memory):
    def write_and_find(word):
        for number in range(8):
            memory.add_messages([{"session": word, "text": f"{word} {number}"}])
            if number % 3 == 0:
                memory.build_index()
            found = texts(memory, word, limit=50)
            assert {f"{word} {said}" for said in range(number + 1)} <= set(found)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write_and_find, WORDS[:4]))
