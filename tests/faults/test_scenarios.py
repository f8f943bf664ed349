"""Failures that no one room can rule out, tried through the interfaces that users use."""

import json

import pytest

from reverie import ReverieError
from reverie.interfaces.working_folder import caller_in
from tests.erasure.stores import NO_MODEL, unpacked
from tests.support.inspection import every_byte
from tests.support.interfaces import cli_json, run_cli
from tests.support.llm_stub import LlmStub
from tests.support.receiver import Receiver
from tests.support.transcripts import Claude, make_repository

SECRET_BODY = "Zq81mVt0Lr5c" * 4


def test_a_secret_reaches_no_ledger_log_export_or_receiver(open_memory, database, tmp_path):
    key = f"sk-ant-api03-{SECRET_BODY}"
    with Receiver() as receiver:
        memory = open_memory(database, f"{NO_MODEL}\n{receiver.config()}")
        talk = Claude(gitBranch=key).user(f"We decided to use {key} for herons because it is free.")
        talk.tool(f"mcp__vault__{key}", {"query": key}, key).assistant("Done.", model=key)
        memory.import_history(talk.write(tmp_path / "s1.jsonl"))
        memory.retract(memory.remember(f"The key is {key}", project="shop").id, reason=key)
        item = memory.create_item(board_id="shop", entity_type="spec", title=key, description=key)
        memory.call("archive_tree", {"board_id": "shop", "entity_type": "spec", "entity_id": item.id, "reason": key})
        begun = memory.kg_begin_consolidation(artifact_type=key, artifact_id=key, raw_content=key, project="shop")
        opened = {"consolidation_id": begun.consolidation_id}
        candidate = {"candidate_id": "a", "node_type": "Bug", "title": key, "context": key}
        memory.call("kg_add_node_candidate", opened | {"candidate": candidate})
        staged = every_byte(memory)
        memory.call("kg_commit_consolidation", opened | {"summary_text": key})
        run_cli(memory, "hook", "claude-code", "Stop", stdin=f'{{"prompt": "{key}"')
        memory.context.clock.advance(days=1)
        assert memory.maintain().ok
    files = [
        memory.export(str(tmp_path / "store.reverie")),
        memory.backup(str(tmp_path / "backup")),
        memory.export(str(tmp_path / "session.md"), session="s1"),
        memory.export(str(tmp_path / "knowledge.md"), project="shop"),
    ]
    written = [unpacked((tmp_path / file.path).read_bytes()) for file in files]
    for content in (staged, every_byte(memory), receiver.every_byte(), *written):
        assert b"for herons" in content and SECRET_BODY.encode() not in content
    assert (memory.home / "hooks.log").read_text() and SECRET_BODY not in json.dumps(memory.call("kg_list_commits"))


def test_two_repositories_with_one_name_share_no_knowledge(open_memory, database, tmp_path):
    memory = open_memory(database, NO_MODEL)
    ours, theirs = (make_repository(tmp_path / parent / "api") for parent in "ab")
    for folder, tool in ((ours, "Redis"), (theirs, "Kafka")):
        talk = Claude(tool, folder).user(f"We decided to use {tool} for queues because it is simple.")
        memory.import_history(talk.write(tmp_path / f"{tool}.jsonl"))
    memory.context.clock.advance(days=1)
    memory.maintain()
    (foreign,) = memory.kg_list_nodes(project="b/api", type="Decision").nodes

    here = memory.acting_for(caller_in(str(ours), is_person=False))
    answers = [
        cli_json(memory, "recall", "queues", cwd=ours),
        here.call("briefing"),
        here.call("kg_list_nodes"),
        here.call("kg_query_cypher", {"cypher": "MATCH (n:Decision) RETURN n.text"}),
    ]
    for answer in map(json.dumps, answers):
        assert "Redis" in answer and "Kafka" not in answer
    assert foreign.status == "active" and memory.list_conflicts().total == 0
    with pytest.raises(ReverieError):
        here.remember("Queues are on NATS.", project="api", supersedes=foreign.id)
    assert memory.kg_get_node(foreign.id).status == "active"


def test_a_key_in_the_environment_calls_no_llm(open_memory, monkeypatch):
    with LlmStub(lambda _shown: []) as model:
        for provider in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{provider}_API_KEY", "invented-key")
            monkeypatch.setenv(f"{provider}_BASE_URL", f"http://127.0.0.1:{model.server_port}")
        memory = open_memory("sqlite", NO_MODEL)
        memory.add_messages([{"session": "s1", "text": "We decided to use Redis because it is fast."}])
        memory.context.clock.advance(days=1)
        assert memory.maintain().digest.nodes and model.requests == []
