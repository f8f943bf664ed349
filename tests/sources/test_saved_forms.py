"""Files as people save them, and the limits past which they are refused."""

import io
import json
import zipfile
from datetime import UTC, datetime

import pytest
import zstandard

from reverie.moments import parse_moment
from reverie.sources.json_splitter import Skipped, json_values
from tests.sources.formats import ANSWER, OPENCODE_TREE, QUESTION, RECORDS, spoken, write_files
from tests.support.transcripts import Claude, Codex, write_lines

FORMS = {
    "mark, CRLF, blank lines": lambda records: "\ufeff\r\n" + "\r\n \r\n".join(map(json.dumps, records)),
    "CR": lambda records: "\r".join(map(json.dumps, records)),
    "array": lambda records: json.dumps(records, ensure_ascii=False),
    "indented array": lambda records: "\ufeff" + json.dumps(records, indent="\t").replace("\n", "\r\n"),
    "indented": lambda records: "\n".join(json.dumps(record, indent=2, sort_keys=True) for record in records),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_reads_alike_however_it_was_saved(local_memory, tmp_path, form):
    for source, records in RECORDS.items():
        (tmp_path / f"{source}.json").write_bytes(FORMS[form](records).encode())
    assert local_memory.import_history([tmp_path]).problems == []
    assert sorted(session.source for session in local_memory.list_sessions().sessions) == sorted(RECORDS)
    assert spoken(local_memory) == [QUESTION, ANSWER] * len(RECORDS)
    assert local_memory.show_session("s1").events[-1].text == "no"


@pytest.mark.parametrize("form", ["indented array", "indented"])
@pytest.mark.parametrize("damage", ['"two', '"two" "', "two"])
def test_a_syntax_error_in_an_indented_file_costs_only_its_record(local_memory, tmp_path, form, damage):
    texts = ["one", "two", "three " * 300_000, "four"]
    nested = [{"session": "x", "text": "y"}] * 3
    records = [{"session": "s", "text": text, "metadata": {"tags": nested}} for text in texts]
    (tmp_path / "chat.json").write_bytes(FORMS[form](records).replace('"two"', damage).encode())
    imported = local_memory.import_history([tmp_path / "chat.json"])
    assert [problem.reason[:14] for problem in imported.problems] == ["not valid JSON"]
    assert (imported.sessions, imported.messages) == (1, 3)


@pytest.mark.parametrize("stray", ['"', '"a"', "\0", "\\d", "x"])
@pytest.mark.parametrize("wrapping", ["[%s]", '{"data": [%s], "users": [{"a": 1}, {"b": 2}]}'])
def test_stray_text_in_a_one_line_array_invents_no_record_and_loses_none_in_silence(wrapping, stray):
    nested = [{"id": "x", "parts": [{"a": 1}, {"a": "},{"}]}] * 2
    first, second, *later = (json.dumps({"id": number, "messages": nested, "end": True}) for number in range(4))
    for place in range(1, len(second)):
        damaged = second[:place] + stray + second[place:]
        content = wrapping % ", ".join([first, damaged, *later])
        before, own, *after = (record for _, record in json_values(io.BytesIO(content.encode())))
        assert before == first.encode() and (isinstance(own, Skipped) or own == damaged.encode())
        if after != [record.encode() for record in later]:
            assert stray == '"' and all(isinstance(record, Skipped) for record in after), content
            assert "the rest of the file was not read" in [own, *after][-1].reason


def test_every_second_record_of_a_long_line_may_be_bad():
    pair = '{"text": "C:\\dir %s"}, {"text": "good"}' % ("word " * 190)
    found = [record for _, record in json_values(io.BytesIO(f"[{', '.join([pair] * 3000)}]".encode()))]
    assert (len(found), found[1::2]) == (6000, [b'{"text": "good"}'] * 3000)


def test_a_record_past_the_limit_in_a_one_line_array_costs_no_other(monkeypatch):
    monkeypatch.setattr("reverie.sources.json_splitter.LONGEST_RECORD", 4 << 20)
    huge = {"messages": [{"text": "word " * 2000}] * 500}
    found = [record for _, record in json_values(io.BytesIO(json.dumps([{"id": 1}, huge, {"id": 3}]).encode()))]
    assert found == [b'{"id": 1}', Skipped("the record is longer than 4 MiB"), b'{"id": 3}']


@pytest.mark.parametrize(
    "written",
    [
        "2026/03/14 09:00",
        "14.03.2026 09:00",
        "3/14/2026 9:00 AM",
        "March 14th, 2026 at 9am",
        "Sat, 14 Mar 2026 10:00:00 +0100",
        "Sat Mar 14 2026 10:00:00 GMT+0100 (Central European Standard Time)",
        "2026-03-14 09:00:00 UTC",
        "2026-03-14t09:00:00z",
        "1773478800",
        1773478800 * 10**6,
    ],
)
def test_a_time_with_one_meaning_is_read(written):
    assert parse_moment(written) == datetime(2026, 3, 14, 9, tzinfo=UTC)


@pytest.mark.parametrize("written", ["01/02/2024", "1.2.2024", "14/03/26", "March 2026", "2026-03-14 09:00 IST", 1e40])
def test_any_other_time_is_refused(written):
    with pytest.raises(ValueError, match="write it like"):
        parse_moment(written)


def test_an_odd_field_costs_only_its_line(memory, tmp_path):
    long = "".join(map(chr, range(0x4E00, 0x6E00)))
    odd = [{name: long} for name in ("session", "id", "project", "role", "speaker", "at")]
    odd += [{"at": "01/02/2024"}, {"at": "0001-01-01"}, {"at": -1e18}, {"session": " "}, {}]
    write_lines(tmp_path / "a.jsonl", [{"session": "s", "text": "ok"} | fields for fields in odd])
    Codex("c", cwd=long).write(tmp_path / "b.jsonl")
    Claude(cwd=long).user("Odd.", timestamp="01/02/2024").write(tmp_path / "c.jsonl")
    call = Codex("d").line("response_item", type="function_call", arguments='{"cmd": "a\\u0000"}')
    call.write(tmp_path / "d.jsonl")
    imported = memory.import_history([tmp_path])
    assert [problem.line for problem in imported.problems] == [*range(1, len(odd)), 1, 1]
    assert "ambiguous" in imported.problems[6].reason and "ambiguous" in imported.problems[-1].reason
    assert spoken(memory) == ["ok", "Odd."]


def test_each_limit_is_named(local_memory, tmp_path):
    good, huge = b'{"session":"s","text":"ok"}', b'{"session":"s","text":"' + b"a" * (65 << 20) + b'"}'
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([good, huge, good]))
    (tmp_path / "b.json").write_bytes(b"[" + good + b"," + huge + b"]")
    (tmp_path / "c.json").write_bytes(b"[" + good + b"," + b"[" * 10**6)
    (tmp_path / "d.jsonl.zst").write_bytes(zstandard.compress(huge))
    (tmp_path / "e.json").write_bytes(b"[" + good + b",\n" + good[:-5])
    with zipfile.ZipFile(tmp_path / "f.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jsonl", huge)
    imported = local_memory.import_history([tmp_path])
    causes = ["64 MiB", "64 MiB", "nested too deeply", "200 times", "line 2: it ends too soon", "200 times"]
    for problem, cause in zip(sorted(imported.problems, key=lambda problem: problem.path), causes, strict=True):
        assert cause in problem.reason
    assert imported.messages == 2


def test_an_agents_side_files_and_unused_transcripts_are_no_problem(local_memory, scratch_home):
    files = {"sessions-index.json": {}, "a.jsonl": "", "b.jsonl": {"type": "summary"}}
    write_files(scratch_home / ".claude/projects/-work-shop", files | {"notes.txt": "x"})
    assert [problem.path[-9:] for problem in local_memory.import_history().problems] == ["notes.txt"]
    Claude().user("Begun after all.").write(scratch_home / ".claude/projects/-work-shop/a.jsonl")
    assert local_memory.import_history().messages == 1


@pytest.mark.parametrize("count", ["12", 12.0])
def test_a_count_may_be_text_or_have_a_point(local_memory, tmp_path, count):
    path = Claude().assistant("Hi.", input_tokens=count).write(tmp_path / "s1.jsonl")
    assert (local_memory.import_history([path]).problems, local_memory.usage().input_tokens) == ([], 12)


def test_a_count_of_null_costs_no_other_count(local_memory, tmp_path):
    counts = {"input_tokens": None, "output_tokens": 5}
    Claude().assistant("Hi.", **counts).write(tmp_path / "a.jsonl")
    Codex().line("event_msg", type="token_count", info={"last_token_usage": counts}).write(tmp_path / "b.jsonl")
    reply = OPENCODE_TREE["message/ses1/msg2.json"] | {"tokens": {"input": None, "output": 5, "reasoning": None}}
    write_files(tmp_path / "storage", OPENCODE_TREE | {"message/ses1/msg2.json": reply})
    assert (local_memory.import_history([tmp_path]).problems, local_memory.usage().output_tokens) == ([], 15)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"session": "s", "text": "a", "speaker": float("nan")}) + "\n", "no NaN"),
        (json.dumps([RECORDS["chatgpt"][0] | {"weight": float("inf")}]), "no Infinity"),
        (f"```json\n{json.dumps(RECORDS['chatgpt'])}\n```", "Markdown fence"),
        (json.dumps(Claude().line("User", message={"content": "a"}).lines[0]), "the type 'User'"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_not_read_is_reported_by_its_cause(local_memory, tmp_path, content, cause):
    (problem,) = local_memory.import_history([write_files(tmp_path, {"a.json": content})]).problems
    assert cause in problem.reason


def test_two_hundred_levels_of_nesting_are_read(local_memory, tmp_path):
    nested = json.loads("[" * 195 + '"deep"' + "]" * 195)
    (tmp_path / "s1.json").write_text(json.dumps(Claude().tool("Bash", {}, nested).lines))
    assert local_memory.import_history([tmp_path]).problems == []
    assert local_memory.show_session("s1").events[-1].text == "deep"
