"""Public transcripts, where they are available."""

import json

import pytest
from sqlalchemy import select

from reverie.sessions.chunks import content_of
from reverie.store.schema.record import chunks

TOKEN_KEYS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def test_every_expected_result_holds(shared_data, open_memory, database):
    cases = {path.parent: json.loads(path.read_text()) for path in shared_data.glob("transcripts/**/expected.json")}
    assert len(cases) >= 15
    for folder, expected in cases.items():
        memory = open_memory(database)
        imported = memory.import_history([folder])
        assert imported.sessions == expected["sessions"], folder
        faults = [problem.path for problem in imported.problems if "holds no messages" not in problem.reason]
        assert faults == [str(folder / "expected.json")]
        sources = [session.source for session in memory.list_sessions().sessions]
        assert sources == [expected["source"]] * expected["sessions"], folder
        usage = memory.call("usage")
        totals = {key: expected[key] for key in TOKEN_KEYS if key in expected}
        assert {key: usage[key] for key in totals} == totals, folder
        for word in expected.get("finds", ()):
            assert word in memory.recall(word).hits[0].text.lower(), (folder, word)
        assert memory.import_history([folder]).messages == 0
        memory.close()


@pytest.mark.parametrize(
    ("source", "sessions"), [("chatgpt", 3), ("claude-ai", 1), ("cursor", 6), ("gemini-cli", 6), ("opencode", 4)]
)
def test_every_sample_imports(shared_data, memory, source, sessions):
    imported = memory.import_history([shared_data / "transcripts/samples" / source])
    assert imported.problems == []
    listed = memory.list_sessions().sessions
    assert [session.source.removesuffix("-editor") for session in listed] == [source] * sessions
    for session in listed:
        events = memory.show_session(session.id, project=session.project).events
        assert any(event.type == "message" and event.actor == "assistant" for event in events), session.id


def test_samples_import_with_nothing_masked(shared_data, memory):
    for name in ("claude-code", "codex"):
        assert memory.import_history([shared_data / "transcripts/samples" / name]).messages > 0
    memory.import_history([shared_data / "recall/coding/projects"])
    with memory.context.store.read() as connection:
        stored = connection.execute(select(chunks.c.data, chunks.c.digest)).all()
    lines = [line for data, digest in stored for line in content_of(data, digest).split(b"\n")]
    assert len(lines) > 12_000
    assert [line[:200] for line in lines if b"[masked " in line or b"[private]" in line] == []
    for session in memory.list_sessions(limit=1000).sessions:
        assert memory.show_session(session.id, project=session.project).id == session.id
