"""Every whole record in a file lands, whatever lies around it."""

import json
import os
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reverie.ingest.writing.sinks import StoreSink
from reverie.sources.damaged_lines import whole_records_in
from tests.support.inspection import every_byte, texts
from tests.support.interfaces import REVERIE, environment_of
from tests.support.transcripts import Claude, Codex, write_lines

WORDS = ["otter", "heron", "walrus"]
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
TORN = b'{"type":"user","message":{"role":"user","content":"the torn pelic'
LAYOUTS = {
    "two on a line": b"%b\n%b%b\n",
    "two on the first line": b"%b%b\n{broken\n%b\n",
    "two on an unfinished line": b"%b\n%b %b",
    "a torn one after them, at the end": b"%b\n%b%b" + TORN,
    "NULs before one": b"%b\n\0\0\0\0%b\n%b\n",
    "NULs before each": b"\0%b\n\0%b\0\0\n\0%b\n",
    "torn in a string": b"%b\n" + TORN + b"%b\n%b\n",
    "torn where a value is due": b'%b\n{"type":"user","message":%b\n%b\n',
    "torn on both sides": b"%b\n" + TORN + b"%b" + TORN + b"\0\0%b" + TORN + b"\n",
}


def records_of(source):
    """The opening lines of a file, and a record for each word."""
    if source == "messages":
        opening, lines = [], [{"session": "s1", "text": word} for word in WORDS]
    elif source == "claude-code":
        opening, lines = [], Claude().user(WORDS[0]).assistant(WORDS[1]).user(WORDS[2]).lines
    else:
        talk = Codex("s1").assistant(WORDS[0]).assistant(WORDS[1]).assistant(WORDS[2])
        opening, lines = talk.lines[:1], talk.lines[2::2]
    return b"".join(json.dumps(line).encode() + b"\n" for line in opening), [
        json.dumps(line).encode() for line in lines
    ]


def said_in(memory, session="s1"):
    return [event.text for event in memory.show_session(session).events if event.type == "message"]


@pytest.mark.parametrize("source", ["claude-code", "codex", "messages"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_whole_record_lands_once(local_memory, tmp_path, source, layout):
    opening, records = records_of(source)
    for name, new in (("s1.jsonl", 3), ("copy.jsonl", 0)):
        (tmp_path / name).write_bytes(opening + LAYOUTS[layout] % tuple(records))
        assert local_memory.import_history([tmp_path / name]).messages == new
    assert said_in(local_memory) == WORDS


@pytest.mark.parametrize("source", ["claude-code", "codex", "messages"])
def test_the_rest_of_an_unfinished_line_lands_once_it_is_whole(local_memory, tmp_path, source):
    opening, records = records_of(source)
    whole = opening + b"%b\n%b%b\n" % tuple(records)
    for content, new in ((whole[:-2], 2), (whole[:-2], 0), (whole, 1)):
        (tmp_path / "s1.jsonl").write_bytes(content)
        assert local_memory.import_history([tmp_path / "s1.jsonl"]).messages == new
    assert said_in(local_memory) == WORDS


@given(st.data())
def test_a_record_is_found_wherever_the_one_before_it_was_torn(data):
    talk = Claude().tool("Bash", {"command": 'echo "{\\"a\\": 1}" é', "n": [1.5, None]}, "}{").lines
    torn, whole = (json.dumps(line).encode() for line in talk)
    cut = data.draw(st.integers(1, len(torn) - 1))
    assert whole in whole_records_in(torn[:cut] + whole)


def test_unreadable_bytes_are_kept_masked_and_reported(memory, tmp_path):
    _, (first, second, _) = records_of("claude-code")
    torn = TORN + b"\\n" + TOKEN.encode() + b" \xff <private>my diagnosis"
    (tmp_path / "s1.jsonl").write_bytes(first + b"\n" + torn + second + b"\n")
    assert [problem.line for problem in memory.import_history([tmp_path / "s1.jsonl"]).problems] == [2]
    kept = every_byte(memory)
    assert b"the torn pelic" in kept
    assert TOKEN.encode() not in kept
    assert b"diagnosis" not in kept
    assert memory.verify().ok


def diary(*days, text="Took my pill."):
    return [{"session": "s1", "text": text, "at": f"2026-03-{day:02}"} for day in days]


def test_equal_messages_at_other_times_are_two(memory, tmp_path):
    for day in (1, 2):
        assert memory.import_history([write_lines(tmp_path / f"{day}.jsonl", diary(day))]).messages == 1


@pytest.mark.parametrize("lines", [diary(2, 3, 3), [{"session": "s1", "text": text} for text in ("a", "ok", "ok")]])
def test_a_line_put_in_above_others_doubles_nothing(memory, tmp_path, lines):
    path = write_lines(tmp_path / "chat.jsonl", lines)
    assert memory.import_history([path]).messages == 3
    for place in (0, 2):
        lines = [*lines[:place], {"session": "s1", "text": f"new {place}"}, *lines[place:]]
        write_lines(path, lines)
        assert [memory.import_history([path], dry_run=dry_run).messages for dry_run in (True, False)] == [1, 1]
    assert memory.import_history([write_lines(path, lines[-1:], "a")]).messages == 1


def test_an_edited_copy_beside_a_file_doubles_nothing(local_memory, tmp_path):
    write_lines(tmp_path / "a.jsonl", diary(2, 3))
    write_lines(tmp_path / "b.jsonl", diary(1, 2, 3))
    assert local_memory.import_history([tmp_path]).messages == 3


def test_a_file_that_continues_a_session_keeps_its_ok(local_memory, tmp_path):
    for name, said in (("a", ["lunch?", "at noon", "ok"]), ("b", ["ok", "dinner?", "at eight"])):
        path = write_lines(tmp_path / f"{name}.jsonl", [{"session": "s1", "text": text} for text in said])
        assert local_memory.import_history([path]).messages == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_huge_message_lands_in_little_memory(local_memory, tmp_path):
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefgh", k=6)) for _ in range(1000)]
    huge = " ".join(chance.choices(words, k=43_000)) + " "
    for name, text in zip("abc", ("otter", huge * 100 + "heron", "walrus"), strict=True):
        Claude(name).user(text).write(tmp_path / f"{name}.jsonl")
    limited = ["sh", "-c", 'ulimit -v 786432; exec "$@"', "sh", *REVERIE, "import", tmp_path, "--json"]
    done = subprocess.run(limited, env=environment_of(local_memory), cwd=os.environ["HOME"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["messages"] == 3
    assert [hit.session for hit in local_memory.recall("heron", mode="fast").hits] == ["b"]


def test_a_record_that_memory_cannot_hold_costs_only_itself(memory, tmp_path, monkeypatch):
    Claude("a").user("otter").user("heron").user("walrus").write(tmp_path / "a.jsonl")
    Claude("b").user("pelican").write(tmp_path / "b.jsonl")
    take = StoreSink.take

    def short_of_memory(sink, records, *positions):
        if any(b"heron" in parsed.record for parsed in records):
            raise MemoryError
        take(sink, records, *positions)

    with monkeypatch.context() as patch:
        patch.setattr(StoreSink, "take", short_of_memory)
        imported = memory.import_history([tmp_path])
    assert (imported.messages, [problem.line for problem in imported.problems]) == (3, [2])
    assert memory.import_history([tmp_path]).messages == 1
    assert texts(memory, "heron", mode="fast") == ["heron"]
