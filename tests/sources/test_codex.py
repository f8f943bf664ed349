import pytest
import zstandard

from tests.support.inspection import texts
from tests.support.transcripts import Codex


def spawned_by(parent):
    return {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}


def test_each_message_is_kept_once_and_context_is_left_out(memory, tmp_path):
    talk = Codex().line("response_item", type="message", role="developer", content=[{"text": "badger"}])
    talk.user("# AGENTS.md instructions\nbadger").user("tabs: badger\n## My request for Codex:\nSort the pumpkins.")
    talk.assistant("Done.").user("again").assistant("Done.").user("again")
    memory.import_history([talk.write(tmp_path / "rollout.jsonl")])
    said = [event.text for event in memory.show_session("c1").events if event.type == "message"]
    assert said == ["Sort the pumpkins.", "Done.", "again", "Done.", "again"]
    assert texts(memory, "badger") == []


def test_calls_and_failures_are_found(local_memory, tmp_path):
    talk = Codex().line(
        "response_item", type="function_call", name="shell", call_id="1", arguments='{"command":["make","kelp"]}'
    )
    talk.line("response_item", type="function_call_output", call_id="1", output="Exit code: 2\nno rule for otter")
    talk.line(
        "response_item", type="custom_tool_call", name="apply_patch", input="*** Update File: src/reef.py\n+walrus"
    )
    local_memory.import_history([talk.write(tmp_path / "rollout.jsonl")])
    assert texts(local_memory, "kelp") == ["shell make kelp"]
    assert texts(local_memory, "otter") == ["Exit code: 2\nno rule for otter"]
    assert texts(local_memory, "reef.py") == ["Edited src/reef.py"]


@pytest.mark.parametrize("order", ["abc", "cba"])
def test_forks_of_forks_count_and_index_their_shared_history_once(memory, tmp_path, order):
    first = Codex("a").user("Plan the anchovy list.").tokens(input_tokens=100, cached_input_tokens=40, output_tokens=7)
    second = first.child("b", forked_from_id="a").user("Sort it.").tokens(input_tokens=200, output_tokens=3)
    third = second.child("c", forked_from_id="b").user("Print it.").tokens(input_tokens=300, output_tokens=1)
    for name, talk in zip(order, (first, second, third), strict=True):
        talk.write(tmp_path / f"{name}.jsonl")
    imported = memory.import_history([tmp_path])
    assert (imported.sessions, imported.messages) == (3, 3)
    assert len(texts(memory, "anchovy")) == 1
    rows = {row.session: (row.input_tokens, row.cache_read_tokens) for row in memory.usage(by="session").rows}
    assert rows == {"a": (60, 40), "b": (200, 0), "c": (300, 0)}


def test_unrelated_sessions_with_equal_counts_both_count(local_memory, tmp_path):
    for name in "ab":
        Codex(name).user("hi").tokens(input_tokens=100, output_tokens=1).write(tmp_path / f"{name}.jsonl")
    assert local_memory.import_history([tmp_path]).messages == 2
    assert local_memory.usage().input_tokens == 200


def test_nested_subagents_are_streams_of_the_root_session(memory, tmp_path):
    Codex("root").user("Go.").write(tmp_path / "1.jsonl")
    Codex("child", source=spawned_by("root")).assistant("Child here.").write(tmp_path / "2.jsonl")
    memory.import_history([tmp_path])
    Codex("grandchild", source=spawned_by("child")).assistant("Grandchild here.").write(tmp_path / "3.jsonl")
    assert memory.import_history([tmp_path]).sessions == 0
    assert [event.stream for event in memory.show_session("root").events] == [None, "child", "grandchild"]


def test_a_rollout_that_grows_then_is_archived_and_compressed(memory, tmp_path):
    talk = Codex().user("One.").tokens(input_tokens=10)
    talk.lines.append(talk.lines[-1])
    path = talk.write(tmp_path / "sessions/rollout.jsonl")
    memory.import_history([tmp_path])
    talk.user("Two.").tokens(input_tokens=20).write(path)
    assert memory.import_history([tmp_path]).messages == 1
    (tmp_path / "rollout.jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()
    again = memory.import_history([tmp_path])
    assert (again.messages, again.problems) == (0, [])
    assert [(row.model, row.input_tokens) for row in memory.usage().rows] == [("gpt-5-codex", 30)]
