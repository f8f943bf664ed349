import json
import shutil
from datetime import timedelta

import pytest

from reverie import ReverieError
from tests.support.inspection import every_byte, row_counts, texts
from tests.support.transcripts import START, Claude, write_lines


def said(memory, session="s1"):
    return [event.text for event in memory.show_session(session).events]


def test_fifty_imports_add_no_rows(memory, tmp_path):
    path = Claude().user("One.").assistant("Two.").line("progress").write(tmp_path / "s1.jsonl")
    memory.import_history([path])
    before = row_counts(memory)
    for _ in range(50):
        path.write_bytes(path.read_bytes())
        assert memory.import_history([path]).messages == 0
    assert row_counts(memory) == before


def test_size_grows_in_proportion_to_input(local_memory):
    def size_after(batch):
        for number in range(batch * 100, batch * 100 + 100):
            local_memory.add_messages([{"session": "s", "text": f"word{number} {n} " * 20} for n in range(10)])
        local_memory.close()
        return (local_memory.home / "reverie.db").stat().st_size

    first, second, third = map(size_after, range(3))
    assert third - second < 1.5 * (second - first) < 2_000_000


def test_growing_half_written_rewritten_and_moved(memory, tmp_path):
    talk = Claude().user("One.").assistant("Two.")
    path = talk.write(tmp_path / "s1.jsonl")
    memory.import_history([tmp_path])
    whole = talk.user("Three.").write(path).read_bytes()
    path.write_bytes(whole[:-25])
    torn = memory.import_history([tmp_path])
    assert (torn.messages, torn.problems[0].line, "unfinished" in torn.problems[0].reason) == (0, 3, True)
    path.write_bytes(whole[:-1])
    assert memory.import_history([tmp_path]).messages == 1
    path.write_bytes(whole + b"oops\n")
    assert [problem.line for problem in memory.import_history([tmp_path]).problems] == [4]
    talk.assistant("Four.")
    write_lines(path, talk.lines[2:])
    assert memory.import_history([tmp_path]).messages == 1
    shutil.move(path, tmp_path / "renamed.jsonl")
    assert memory.import_history([tmp_path]).messages == 0
    assert said(memory) == ["One.", "Two.", "Three.", "Four."]


def test_a_fork_is_whole_but_its_copies_are_found_and_counted_once(memory, tmp_path):
    talk = Claude().user("Plan the pelican feed.").assistant("Planned.")
    memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    added = memory.import_history([talk.fork("s2").user("Go on.").write(tmp_path / "s2.jsonl")])
    assert (added.sessions, added.messages) == (1, 1)
    assert said(memory, "s2") == ["Plan the pelican feed.", "Planned.", "Go on."]
    assert [hit.session for hit in memory.recall("pelican").hits] == ["s1"]
    assert memory.usage().responses == 1


def test_a_file_of_several_batches_imports_whole(memory, tmp_path):
    talk = Claude()
    for number in range(30):
        talk.user(f"step{number}").tool("Read", {"file_path": "big"}, f"{number} line of output\n" * 60_000)
    assert talk.write(tmp_path / "s1.jsonl").stat().st_size > 30_000_000
    reports = []
    watched = memory.acting_for(memory.context.caller, lambda done, total: reports.append(done / total))
    assert watched.import_history([tmp_path]).messages == 30
    assert len(reports) > 1 and reports == sorted(reports) and reports[-1] == 1
    assert memory.show_session("s1", cursor="89").events[0].text == "29 line of output\n" * 60_000


def test_each_skip_is_reported_and_the_rest_comes_in(memory, tmp_path):
    good = [json.dumps(line).encode() for line in Claude().user("One.").user("Two.").lines]
    bad = [b"{not json", b"[1]", b'{"type":"user","x":"\xff"}', b'{"x":' + b"[" * 100_000]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([good[0], *bad, good[1], b""]))
    (tmp_path / "b.txt").write_text("shopping list")
    (tmp_path / "c.jsonl.zst").write_text("not zstd")
    (tmp_path / "d.zip").write_text("not a zip")
    (tmp_path / "e.jsonl").write_text('{"session":"s","text":"x"}\n', encoding="utf-16")
    imported = memory.import_history([tmp_path])
    assert imported.messages == 2
    places = sorted((problem.path[len(str(tmp_path)) + 1], problem.line or 0) for problem in imported.problems)
    assert places == [("a", 2), ("a", 3), ("a", 4), ("a", 5), ("b", 0), ("c", 0), ("d", 0), ("e", 0)]
    assert "UTF-16" in imported.problems[-1].reason


def test_a_missing_path_is_an_error(local_memory, tmp_path):
    with pytest.raises(ReverieError, match="no file or folder"):
        local_memory.import_history([tmp_path / "absent"])


def test_a_dry_run_counts_what_an_import_adds_and_writes_nothing(memory, tmp_path):
    talk = Claude().user("One.")
    memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    talk.assistant("Two.").write(tmp_path / "s1.jsonl")
    talk.fork("s2").user("Three.").write(tmp_path / "s2.jsonl")
    for name in "ab":
        Claude(name, f"/{name}/api").user("Hello.").write(tmp_path / f"{name}.jsonl")
    before = row_counts(memory)
    preview = memory.call("import_history", {"paths": [str(tmp_path)], "dry_run": True})
    assert row_counts(memory) == before
    assert [tuple(row.values()) for row in preview["projects"]] == [("api", 1, 1), ("b/api", 1, 1), ("shop", 1, 2)]
    assert memory.call("import_history", {"paths": [str(tmp_path)]})["projects"] == preview["projects"]


def test_exclusions_keep_history_out_until_they_are_lifted(open_memory, database, tmp_path):
    Claude("a", "/work/client-x").user("walrus").write(tmp_path / "a.jsonl")
    Claude("b", "/secret/diary/2026").user("walrus").write(tmp_path / "b.jsonl")
    Claude("c").user("walrus").write(tmp_path / "drafts/c.jsonl")
    Claude("d").user("otter").write(tmp_path / "d.jsonl")
    memory = open_memory(database, '[import]\nexclude_projects = ["client-*"]\nexclude_paths = ["/secret", "drafts"]')
    imported = memory.import_history([tmp_path])
    assert (imported.sessions, ["excluded" in problem.reason for problem in imported.problems]) == (1, [True] * 3)
    assert memory.add_messages([{"project": "client-y", "session": "s", "text": "walrus"}]).messages == 0
    assert b"walrus" not in every_byte(memory)
    lifted = open_memory(memory, "")
    assert lifted.import_history([tmp_path]).sessions == 3
    assert len(texts(lifted, "walrus")) == 3


def test_sessions_are_listed_by_real_activity_and_paged(memory, tmp_path):
    for name, day in (("a", 2), ("b", 0), ("c", 1)):
        Claude(name, start=START + timedelta(day)).user("Hello.").assistant("Hi.").write(tmp_path / f"{name}.jsonl")
    memory.import_history([tmp_path])
    first = memory.list_sessions(limit=2)
    second = memory.list_sessions(limit=2, cursor=first.next)
    assert ([session.id for session in first.sessions + second.sessions], second.next) == (["a", "c", "b"], None)
    assert (second.sessions[0].created_at, second.sessions[0].updated_at) == (START, START + timedelta(seconds=1))
    page = memory.show_session("a", limit=1)
    assert [event.text for event in memory.show_session("a", cursor=page.next).events] == ["Hi."]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("pelican\n" * 20, " ".join(["pelican"] * 12)),
        ("a" * 60 + " " + "b" * 39 + " c", None),
        ("鵜" * 200, "鵜" * 100),
    ],
)
def test_a_title_ends_with_a_whole_word(local_memory, tmp_path, text, title):
    local_memory.add_messages([{"session": "said", "text": text}])
    local_memory.import_history([Claude().user("Hi.").line("ai-title", aiTitle=text).write(tmp_path / "s1.jsonl")])
    assert [session.title for session in local_memory.list_sessions().sessions] == [title or text[:100]] * 2


def test_erased_words_may_be_appended_again(local_memory):
    message = {"session": "s", "text": "Pelicans.", "at": "2026-03-01T09:00:00Z"}
    local_memory.add_messages([message, message | {"id": "a" * 64}])
    local_memory.erase(session="s")
    assert local_memory.add_messages([message, message | {"id": "a" * 64}]).messages == 1
