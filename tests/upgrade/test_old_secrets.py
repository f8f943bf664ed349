"""Secrets that the first release stored in clear reach no agent, and `mask` takes them all."""

import json
import re

import pytest

from reverie import Memory
from tests.support.inspection import every_byte
from tests.support.transcripts import Claude

TOKEN = "glrt-Zq8Xk2Lm9Vb4Nc7Rt1Yp"
SECRET = re.compile(f"qu0kka|zebr4wood|{TOKEN}", re.IGNORECASE)
READS = [
    ("recall", {"query": "staging"}),
    ("briefing", {"project": "shop"}),
    ("handoff", {"session": "old"}),
    ("timeline", {}),
    ("list_sessions", {}),
    ("show_session", {"session": "old"}),
    ("kg_list_nodes", {}),
    ("kg_query_cypher", {"cypher": "MATCH (n) RETURN n.text"}),
]


@pytest.mark.parametrize("searched", [False, True])
def test_no_read_or_markdown_export_shows_one(in_first_release, tmp_path, searched):
    talk = Claude("old").user("Remember that the staging password is Qu0kka!77x.")
    talk.user("Always log in to staging with Qu0kka!77x as the admin.")
    talk.tool("Bash", {"command": "redis-cli -a Zebr4Wood99 ping"}, "Error: denied for Zebr4Wood99", failed=True)
    talk.assistant(f"Staging works with Zebr4Wood99 and {TOKEN}.")
    calls = [("import_history", {"paths": [talk.write(tmp_path / "old.jsonl")]}), ("rem_run", {})]
    in_first_release(tmp_path / "home", *calls, ("remember", {"text": "Staging takes Zebr4Wood99", "project": "shop"}))

    with Memory(tmp_path / "home") as memory:
        assert not searched or memory.maintain().ok
        served = {name: json.dumps(memory.call(name, arguments)) for name, arguments in READS}
        for name, chosen in (("session.md", {"session": "old"}), ("notes.md", {"project": "shop"})):
            memory.export(tmp_path / name, **chosen)
            served[name] = (tmp_path / name).read_text()
        assert [name for name, text in served.items() if SECRET.search(text) or "[masked" not in text] == []
        memory.mask_history()
        assert not SECRET.search(every_byte(memory).decode(errors="replace"))


def test_one_that_only_a_note_holds_is_masked_or_counted(in_first_release, tmp_path):
    notes = [f"The runner registers with {TOKEN}.", "The staging password is Qu0kka!77x.", "Prices are cents."]
    in_first_release(tmp_path / "home", *(("remember", {"text": text, "project": "shop"}) for text in notes))
    with Memory(tmp_path / "home") as memory:
        assert memory.maintain().ok and TOKEN.encode() not in every_byte(memory)
        assert memory.status().unmasked == memory.mask_history().nodes == 1
        assert memory.status().unmasked == 0
