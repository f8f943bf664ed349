import os
import sqlite3
from contextlib import closing

from tests.sources.formats import (
    ANSWER,
    OPENCODE_TREE,
    QUESTION,
    SECONDS,
    put_opencode_messages,
    put_opencode_rows,
    spoken,
    write_files,
    write_opencode_database,
)
from tests.support.inspection import texts

STREAMING = OPENCODE_TREE | {
    "message/ses1/msg2.json": {"id": "msg2", "role": "assistant", "time": {"created": SECONDS + 1}, "tokens": {}},
    "part/msg2/prt2.json": {"id": "prt2", "type": "text", "text": "Und"},
}


def test_a_reply_in_the_log_of_a_live_database_comes_in_once_it_is_whole(memory, tmp_path):
    path = write_opencode_database(tmp_path / "opencode.db", {})
    with closing(sqlite3.connect(path)) as live:
        put_opencode_rows(live, STREAMING)
        assert memory.import_history([tmp_path]).problems == []
        assert spoken(memory) == [QUESTION]
        put_opencode_rows(live, OPENCODE_TREE)
        assert memory.import_history([path]).messages == 1
    assert spoken(memory) == [QUESTION, ANSWER]
    usage = memory.usage()
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens) == (10, 5, 7, 3)


def test_a_reply_in_the_tree_comes_in_once_it_is_whole(local_memory, tmp_path):
    assert local_memory.import_history([write_files(tmp_path, STREAMING)]).messages == 1
    assert local_memory.import_history([write_files(tmp_path, OPENCODE_TREE)]).messages == 1
    assert spoken(local_memory) == [QUESTION, ANSWER]


def test_an_abandoned_reply_is_kept_and_the_database_is_untouched(local_memory, tmp_path):
    path = write_opencode_database(tmp_path / "opencode.db", STREAMING)
    os.utime(path, (SECONDS, SECONDS))
    before = path.read_bytes()
    local_memory.import_history([path])
    assert (spoken(local_memory), list(tmp_path.iterdir()), path.read_bytes()) == ([QUESTION, "Und"], [path], before)


def test_the_database_wins_over_the_tree_and_subagents_join_their_parent(local_memory, scratch_home):
    data = scratch_home / ".local/share/opencode"
    write_files(data / "storage", OPENCODE_TREE | {"part/msg2/prt2.json": STREAMING["part/msg2/prt2.json"]})
    write_files(data, {"auth.json": {}, "log/1.log": "x", "storage/session_diff/ses1.json": []})
    child = {
        "session/p/a.json": {"id": "a", "parentID": "ses1", "directory": "/other", "time": {"created": SECONDS}},
        "message/a/msg3.json": {"id": "msg3", "role": "user"},
        "part/msg3/prt3.json": {"id": "prt3", "type": "text", "text": "Look."},
    }
    write_opencode_database(data / "opencode.db", OPENCODE_TREE | child)
    imported = local_memory.import_history()
    assert (imported.sessions, imported.problems, imported.projects[0].project) == (1, [], "shop")
    assert spoken(local_memory) == [QUESTION, ANSWER, "Look."]
    assert local_memory.import_history([data]).problems == []


def whole_messages(prompt="msg1", reply="msg2", **changes):
    failed = {"status": "completed", "content": [{"type": "text", "text": "no otter"}], "metadata": {"exit": 2}}
    content = [{"type": "text", "text": ANSWER}, {"type": "tool", "name": "shell", "id": "t", "state": failed}]
    fields = OPENCODE_TREE["message/ses1/msg2.json"] | {"content": content, "model": {"id": "m"}}
    return [(prompt, "user", {"time": {"created": SECONDS}, "text": QUESTION}), (reply, "assistant", fields | changes)]


def test_version_2_is_read_once_its_reply_is_whole_and_a_fork_counts_once(memory, tmp_path):
    path = put_opencode_messages(tmp_path / "opencode.db", {("a", None): whole_messages(time={"created": SECONDS})})
    assert memory.import_history([path]).messages == 1
    put_opencode_messages(path, {("a", None): whole_messages(), ("b", "a"): whole_messages("copy_0", "copy_1")})
    imported = memory.import_history([path])
    assert (imported.messages, imported.problems, spoken(memory)) == (1, [], [QUESTION, ANSWER] * 2)
    assert [(row.model, row.input_tokens, row.output_tokens) for row in memory.usage().rows] == [("m", 10, 5)]
    assert texts(memory, "otter") == ["no otter"]


def test_what_version_2_copied_from_version_1_is_not_added_again(local_memory, tmp_path):
    copied = {("ses1", None): whole_messages()}
    local_memory.import_history([put_opencode_messages(write_opencode_database(tmp_path / "both.db"), copied)])
    local_memory.import_history([put_opencode_messages(tmp_path / "only.db", copied)])
    assert (spoken(local_memory), local_memory.usage().input_tokens) == ([QUESTION, ANSWER], 10)


def test_a_table_that_may_hold_history_is_reported(local_memory, tmp_path):
    with closing(sqlite3.connect(path := write_opencode_database(tmp_path / "opencode.db"))) as database:
        database.executescript("create table session_v3 as select 1; create table account as select 1;")
    (problem,) = local_memory.import_history([path]).problems
    assert "`session_v3` is not understood" in problem.reason


def test_a_prompt_of_opencode_run_loses_its_quotation_marks_and_a_failure_is_found(local_memory, tmp_path):
    failed = {"status": "completed", "output": "no otter", "metadata": {"exit": 1}}
    parts = {
        "part/msg1/prt1.json": {"id": "prt1", "type": "text", "text": '"Say \\"kelp\\" twice."'},
        "part/msg2/prt2.json": {"id": "prt2", "type": "tool", "tool": "bash", "state": failed},
    }
    local_memory.import_history([write_opencode_database(tmp_path / "opencode.db", OPENCODE_TREE | parts)])
    first, *_, last = local_memory.show_session("ses1").events
    assert (first.actor, first.text, last.failed) == ("agent", 'Say "kelp" twice.', True)


def test_a_question_to_reverie_from_a_script_is_known_as_one(local_memory, tmp_path):
    state = {"status": "completed", "input": {"code": 'return await tools.reverie.recall({query: "otter"})'}}
    messages = whole_messages(content=[{"type": "tool", "name": "execute", "state": state}])
    local_memory.import_history([put_opencode_messages(tmp_path / "opencode.db", {("a", None): messages})])
    assert (local_memory.show_session("a").events[1].tool, texts(local_memory, "otter")) == ("mcp__reverie__recall", [])
