"""Copilot CLI, Qwen Code, pi, Cline and the editors, each in its usual place."""

import json
from pathlib import Path

import pytest

from reverie.sources.common.editors import user_folders
from tests.sources import formats
from tests.sources.formats import ANSWER, ERROR, QUESTION, RECORDS, copilot, spoken, write_editor_database, write_files
from tests.support.inspection import texts
from tests.support.transcripts import START, write_lines
from tests.upgrade.releases import parse_everything_again

WORKSPACE = {"workspaceStorage/w/workspace.json": {"folder": "file:///work/shop"}}


def write_copilot_cli(records=RECORDS["copilot-cli"]):
    folder = write_files(Path.home() / ".copilot/session-state/p1", {"workspace.yaml": "id: p1", "files/a.md": "x"})
    write_lines(folder / "events.jsonl", records)


def write_qwen_code():
    write_lines(Path.home() / ".qwen/projects/-work-shop/chats/q1.jsonl", RECORDS["qwen-code"])


def write_pi(session="i1"):
    write_lines(Path.home() / f".pi/agent/sessions/--work-shop--/{session}.jsonl", formats.pi(session))


def write_cline(interactive=True):
    manifest = {"source": "cli", "interactive": interactive, "cwd": "/work/shop"}
    write_files(Path.home() / ".cline/data/sessions/l1", {"l1.json": manifest, "l1.messages.json": formats.cline()})


def write_cline_extension():
    files = {"ui_messages.json": RECORDS["cline-extension"], "api_conversation_history.json": [{"role": "user"}]}
    write_files(next(user_folders("Code")) / "globalStorage/saoudrizwan.claude-dev/tasks/1", files)


def write_vscode(records=RECORDS["vscode-copilot"]):
    write_lines(
        write_files(next(user_folders("Code")), WORKSPACE) / "workspaceStorage/w/chatSessions/v1.jsonl", records
    )


def write_cursor_editor(**chat):
    folder, rows = write_files(next(user_folders("Cursor")), WORKSPACE), formats.cursor_editor()
    listed = {"composer.composerData": {"allComposers": [{"composerId": "e1"}]}}
    write_editor_database(folder / "workspaceStorage/w/state.vscdb", listed, "ItemTable")
    rows["composerData:e1"] |= chat
    write_editor_database(folder / "globalStorage/state.vscdb", rows)


SOURCES = {
    "copilot-cli": (write_copilot_cli, (50, 5, 30)),
    "qwen-code": (write_qwen_code, (50, 5, 30)),
    "pi": (write_pi, (50, 5, 30)),
    "cline": (write_cline, (50, 5, 30)),
    "cline-extension": (write_cline_extension, (50, 5, 30)),
    "vscode-copilot": (write_vscode, (0, 0, 0)),
    "cursor-editor": (write_cursor_editor, (0, 0, 0)),
}


def tokens(memory):
    used = memory.usage()
    return used.input_tokens, used.output_tokens, used.cache_read_tokens


@pytest.mark.parametrize("source", SOURCES)
def test_a_session_is_found_and_read_once(memory, monkeypatch, source):
    write, expected = SOURCES[source]
    write()
    assert memory.import_history().problems == []
    (session,) = memory.list_sessions().sessions
    assert (session.source, session.project, session.created_at) == (source, "shop", START)
    events = memory.show_session(session.id).events
    said = [(event.actor, event.text) for event in events if event.type == "message"]
    assert (said, tokens(memory)) == ([("user", QUESTION), ("assistant", ANSWER)], expected)
    assert "ls gondolas" in texts(memory, "gondolas")[0] and ERROR in texts(memory, "otter")[0]
    write()
    assert memory.import_history().messages == 0
    parse_everything_again(monkeypatch, memory)
    assert (memory.show_session(session.id).events, tokens(memory)) == (events, expected)


def first_actor(memory):
    memory.import_history()
    return memory.show_session(memory.list_sessions().sessions[0].id).events[0].actor


def test_copilots_system_prompt_tells_of_a_script(local_memory):
    start, prompt, *rest = RECORDS["copilot-cli"]
    write_copilot_cli(
        [start, prompt, copilot("system.message", 9, content="You are running in non-interactive mode"), *rest]
    )
    assert first_actor(local_memory) == "agent"


def test_clines_manifest_tells_of_a_script(local_memory):
    write_cline(interactive=False)
    assert first_actor(local_memory) == "agent"


def test_an_older_cline_does_not_mark_the_task(local_memory, tmp_path):
    task, *rest = RECORDS["cline-extension"]
    older = [task | {"say": "text"}, *rest[:-1], rest[-1] | {"say": "text", "text": ANSWER}]
    local_memory.import_history([write_files(tmp_path / "1", {"ui_messages.json": older})])
    said = [(event.actor, event.text) for event in local_memory.show_session("1").events if event.type == "message"]
    assert said == [("user", QUESTION), ("assistant", ANSWER)]


def test_an_older_copilot_gives_its_totals_when_it_shuts_down(local_memory):
    totals = {name: {"usage": {"inputTokens": 40, "cacheReadTokens": 10, "outputTokens": 7}} for name in "ab"}
    records = [RECORDS["copilot-cli"][0], copilot("assistant.message", 1, content="Hi.", model="b", outputTokens=7)]
    write_copilot_cli(records)
    local_memory.import_history()
    assert tokens(local_memory) == (0, 7, 0)
    write_copilot_cli([*records, *(copilot("session.shutdown", number, modelMetrics=totals) for number in (2, 3))])
    local_memory.import_history()
    assert tokens(local_memory) == (60, 14, 20)


def test_a_fork_of_pi_counts_once(local_memory):
    write_pi("i1")
    write_pi("i2")
    imported = local_memory.import_history()
    assert (imported.sessions, imported.messages, tokens(local_memory)) == (2, 2, (50, 5, 30))


@pytest.mark.parametrize(
    ("begin", "finish"),
    [
        (lambda: write_vscode(RECORDS["vscode-copilot"][:2]), write_vscode),
        (lambda: write_cursor_editor(status="generating"), write_cursor_editor),
    ],
)
def test_an_editors_reply_waits_until_it_is_whole(local_memory, begin, finish):
    begin()
    local_memory.import_history()
    assert spoken(local_memory) == [QUESTION]
    finish()
    local_memory.import_history()
    assert spoken(local_memory) == [QUESTION, ANSWER]


def test_an_exported_vscode_chat_finds_its_folder(local_memory, tmp_path):
    reply = {"value": ANSWER, "baseUri": {"path": "/c:/work/my shop/"}}
    chat = {
        "responderUsername": "x",
        "requests": [{"message": {"text": QUESTION}, "response": [reply], "result": {"a": 1}}],
    }
    (tmp_path / "chat.json").write_text(json.dumps(chat))
    assert [one.project for one in local_memory.import_history([tmp_path]).projects] == ["my shop"]
    assert spoken(local_memory) == [QUESTION, ANSWER]


def test_a_cursor_chat_that_has_a_transcript_is_not_stored_twice(local_memory):
    write_cursor_editor()
    write_lines(Path.home() / ".cursor/projects/work-shop/agent-transcripts/e1/e1.jsonl", RECORDS["cursor"])
    local_memory.import_history()
    assert spoken(local_memory) == [QUESTION, ANSWER]
