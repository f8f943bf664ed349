"""A store that the first release made from real transcripts opens whole, and a later parser mends it."""

import json
import os
import shutil
import subprocess
import sys

from reverie import Memory
from tests.faults.test_formats import holds
from tests.upgrade.releases import newer_parser

PROGRAM = """
import json, sys
from datetime import UTC, datetime, timedelta
from reverie import Memory
home, url, transcripts = sys.argv[1:]
with Memory(home, url, lambda: datetime.now(UTC) - timedelta(days=1)) as memory:
    memory.import_history([transcripts], project="work")
with Memory(home, url) as memory:
    memory.maintain()
    found = memory.call("list_sessions", {"limit": 1000})["sessions"]
    asked = [("usage", {}), ("kg_list_nodes", {"limit": 1000})]
    asked += [("show_session", {"session": one["id"], "limit": 10000}) for one in found]
    print(json.dumps([(name, arguments, memory.call(name, arguments)) for name, arguments in asked]))
"""


def test_its_store_opens_whole_and_is_mended(first_release, shared_data, database, request, tmp_path, monkeypatch):
    url, chosen = "", sorted((shared_data / "recall/work/chkit/labelled").iterdir())
    if database == "postgres":
        chosen = chosen[:10]  # The others try the parser further, which is the same on both databases.
        server = request.getfixturevalue("postgres")
        url = server.url(server.create_database())
    home, transcripts = tmp_path / "home", tmp_path / "in"
    transcripts.mkdir()
    for path in chosen:
        shutil.copy2(path, transcripts)
    home.mkdir()
    (home / "reverie.toml").write_text("[embedding]\nenabled = false")
    command = [sys.executable, "-c", PROGRAM, home, url, transcripts]
    made = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(first_release)}, capture_output=True, check=True)
    shutil.rmtree(transcripts)

    def mark_replies(entry):
        for event in entry.events:
            if event.type == "message" and event.actor == "assistant":
                event.text += " Quokka."

    with Memory(home, url) as memory:
        for operation, arguments, answer in json.loads(made.stdout):
            assert holds(memory.call(operation, arguments), answer), operation
        assert memory.verify().ok and memory.recall("quokka").hits == []
        cited = {node.id: node.citations for node in memory.kg_list_nodes(limit=1000).nodes if node.type != "Entity"}
        tokens = memory.usage().output_tokens

        newer_parser(monkeypatch, mark_replies)
        assert memory.status().outdated == len(memory.list_sessions(limit=1000).sessions)
        assert memory.maintain().ok

        assert memory.status().outdated == 0 and memory.verify().ok
        assert len(memory.recall("quokka", kinds=["message"]).hits) == 10
        assert memory.usage().output_tokens == tokens
        for node_id, citations in cited.items():
            now_cited = {(one.session, one.message) for one in memory.kg_get_node(node_id).citations}
            assert {(one.session, one.message) for one in citations} <= now_cited
