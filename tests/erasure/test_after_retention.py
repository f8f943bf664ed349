"""What retention has removed cannot be searched. Once erased, it still never lands again."""

import pytest

from tests.erasure.stores import WORD, assert_sound, holds, message, said
from tests.support.ageing import bring_in
from tests.support.transcripts import Claude, Codex, write_lines

PREAMBLE = {"type": "message", "role": "developer", "content": "Be careful."}


@pytest.fixture(params=["metadata_only_after", "retire_after"])
def memory(open_memory, database, request):
    return open_memory(database, f'[embedding]\nenabled = false\n[storage.retention]\n{request.param} = "1d"')


def age(memory):
    memory.context.clock.advance(days=5)
    assert memory.maintain().retention.bytes_freed


def rollout():
    codex = Codex().line("response_item", **PREAMBLE).user(f"Ask {WORD}").assistant(f"{WORD} knows")
    return codex.line("response_item", type="reasoning", summary=[WORD]).tokens(input_tokens=9, output_tokens=1)


def subagent_of(codex):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": codex.session}}}
    helper = codex.child("h1", source=source, subagent_history_start_ordinal=len(codex.lines) + 1).assistant("Done")
    helper.lines = [line | {"ordinal": number} for number, line in enumerate(helper.lines)]
    return helper


def test_no_descendant_or_other_project_brings_an_erased_text_back(memory, tmp_path):
    codex, claude = rollout(), Claude().user(f"Call {WORD}")
    claude.lines.append({"type": "summary", "summary": WORD})
    old = [codex.write(tmp_path / "c1.jsonl"), claude.write(tmp_path / "s1.jsonl")]
    old.append(write_lines(tmp_path / "chat.jsonl", [message(WORD, session="chat")]))
    memory.import_history(old)
    age(memory)
    memory.erase(text=WORD)

    fork = codex.child("c2", forked_from_id="c1").user("Own words")
    bring_in(memory, fork, fork.child("c3", forked_from_id="c2"), subagent_of(codex))
    assert said(memory, "c2") == ["Own words"] and not holds(memory)
    assert memory.import_history(old, project="elsewhere").sessions == 0
    memory.import_history(fork.write(tmp_path / "c2.jsonl"), project="elsewhere")
    assert said(memory, "c2", "elsewhere") == ["Own words"] and not holds(memory)
    assert_sound(memory)


def test_an_erased_session_leaves_its_forks_old_and_new(memory, tmp_path):
    codex = rollout()
    bring_in(memory, codex)
    age(memory)
    bring_in(memory, codex.child("c2", forked_from_id="c1").user("Own words"))
    memory.erase(session="c1", project="shop")
    assert not holds(memory) and said(memory, "c2")[-1] == "Own words"

    bring_in(memory, codex.child("c3", forked_from_id="c1"))
    memory.import_history(codex.write(tmp_path / "c1.jsonl"), project="elsewhere")
    assert not holds(memory)
    assert_sound(memory)


def test_a_later_subagent_does_not_copy_an_erased_message(memory):
    bring_in(memory, codex := rollout())
    memory.erase(text=WORD)
    assert bring_in(memory, subagent_of(codex)).messages == 1 and not holds(memory)


def test_unrelated_lines_land_whole(memory, tmp_path):
    bring_in(memory, rollout())
    memory.add_messages([message("Old", session="chat")])
    age(memory)
    misplaced = Claude().user("Meant for the blog").write(tmp_path / "s1.jsonl")
    memory.erase(import_id=memory.import_history(misplaced).import_id)
    memory.erase(text=WORD)

    unrelated = Codex("c9").line("response_item", **PREAMBLE).user("Hello")
    bring_in(memory, unrelated)
    assert said(memory, "c9") == ["Be careful.", "Hello"]
    assert memory.add_messages([message("New, under the same ids", session="chat", project="blog")]).messages == 1
    assert memory.import_history(misplaced, project="blog").messages == 1
