"""A store that the first release made gets the corrected messages and costs, and its files go on growing."""

from reverie import Memory
from tests.sources.formats import (
    ANSWER,
    OPENCODE_TREE,
    QUESTION,
    SECONDS,
    TIME,
    gemini,
    put_opencode_messages,
    write_opencode_database,
)
from tests.sources.test_claude_ai import EDIT, MESSAGES, export
from tests.sources.test_typed_words import RULE, item, queue
from tests.support.transcripts import Claude, Codex, write_lines

QUOTED = OPENCODE_TREE | {"part/msg1/prt1.json": {"id": "prt1", "type": "text", "text": f'"{QUESTION}"'}}


def said(memory, session):
    return [(event.actor, event.text) for event in memory.show_session(session).events if event.type == "message"]


def test_history_is_mended_and_nothing_doubles(in_first_release, tmp_path):
    home, files = tmp_path / "home", tmp_path / "files"
    claude = Claude().user("Go.").user(f"<teammate-message>{RULE}</teammate-message>")
    queue(queue(claude, "enqueue", content="And sweep."), "remove", reason="absorbed_mid_turn").write(
        files / "s1.jsonl"
    )
    codex = item(Codex(source="exec").user("Go."), "user", f"<goal_context>{RULE}</goal_context>").user(RULE)
    codex.tokens(input_tokens=100, cache_write_input_tokens=90).line(
        "event_msg", type="thread_rolled_back", num_turns=1
    )
    codex.write(files / "c1.jsonl")
    copies = [("user", f"<state_snapshot>{RULE}</state_snapshot>"), ("gemini", ANSWER)]
    log = gemini() + [{"id": text, "timestamp": TIME, "type": kind, "content": text} for kind, text in copies]
    write_lines(files / "j1.jsonl", log)
    newer = {("ses2", None): [("m", "user", {"time": {"created": SECONDS}, "text": "From version 2."})]}
    database = put_opencode_messages(write_opencode_database(files / "opencode.db", QUOTED), newer)
    export(files / "export", MESSAGES + EDIT)
    in_first_release(home, ("import_history", {"paths": [files]}))

    with Memory(home, "") as memory:
        assert ("user", RULE) in said(memory, "c1") and memory.usage(session="c1").input_tokens == 100
        assert memory.maintain().ok
        assert memory.import_history([files]).messages == 1
        assert said(memory, "ses2") == [("user", "From version 2.")]

        claude.user("More.").write(files / "s1.jsonl")
        codex.user("More.").write(files / "c1.jsonl")
        write_lines(files / "j1.jsonl", log)
        export(files / "export", MESSAGES + EDIT)
        put_opencode_messages(
            database, {("ses1", None): [("n", "user", {"time": {"created": SECONDS + 9}, "text": "More."})]}
        )
        imported = memory.import_history([files])

        assert (imported.messages, imported.problems) == (3, [])
        assert said(memory, "s1") == [("user", "Go."), ("agent", RULE), ("user", "And sweep."), ("user", "More.")]
        assert said(memory, "c1") == [("agent", "Go."), ("agent", "More.")]
        assert said(memory, "j1") == [("user", QUESTION), ("assistant", ANSWER)]
        assert said(memory, "ses1") == [("agent", QUESTION), ("assistant", ANSWER), ("user", "More.")]
        assert [text for _, text in said(memory, "a1")] == ["Hello.", "Hi.", "Use spaces.", "Spaces it is."]
        assert memory.usage(session="c1").input_tokens == 10 and memory.verify().ok
