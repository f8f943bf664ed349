import json

import pytest

from reverie.briefing.files import keep_briefing
from reverie.lifecycle.erasure import eraser
from reverie.lifecycle.features import table_policies
from reverie.operations.caller import Caller
from reverie.operations.upkeep import erasure
from reverie.store.schema import all_tables
from tests.erasure.stores import NO_MODEL, WORD, assert_sound, digest, holds, message, nodes, said
from tests.support.interfaces import run_cli
from tests.support.receiver import Receiver
from tests.team.serving import Served


def test_every_table_is_declared_once():
    assert sorted(policy.table.name for policy in table_policies()) == sorted(all_tables().tables)


def test_the_preview_says_when_the_ledger_keeps_the_text_as_an_id(memory):
    memory.add_messages([message("We decided to use Redis because it is fast.", id=f"{WORD}-1")])
    digest(memory)
    memory.acting_for(Caller("timbuktu", is_owner=True)).retract(nodes(memory, type="Decision")[0].id)
    for text, is_kept in ((WORD, True), ("Timbuktu", True), ("Redis", False)):
        assert ("The ledger keeps" in str(memory.erase(text=text, dry_run=True).notices)) == is_kept


def test_the_preview_says_that_a_copy_was_pushed(open_memory, database):
    with Receiver() as receiver:
        memory = open_memory(database, f"{NO_MODEL}\n{receiver.config()}")
        memory.add_messages([message(f"Call {WORD}")])
        assert not memory.erase(text=WORD, dry_run=True).pushed
        memory.push()
        memory.add_messages([message("Ask Timbuktu", id="m2")])

        for target in ({"text": WORD}, {"session": "s1"}, {"project": "shop"}):
            preview = memory.erase(**target, dry_run=True)
            assert preview.pushed_to == [memory.context.config.export.otlp.endpoint] and "pushed" in preview.notices[0]
        assert not memory.erase(text="Timbuktu").pushed
        memory.push()
        assert [json.loads(body)["text"] for _, body in receiver.logs("lines")][1:] == ["Ask [erased]"]
        memory.erase(session="s1")
        assert memory.erase(session="s1", dry_run=True).pushed


def test_an_interrupted_erase_is_undone_or_finished(memory, monkeypatch):
    memory.add_messages([message(f"Call {WORD}"), message(f"Call {WORD}", project="blog")])

    def killed(*_arguments, **_options):
        raise KeyboardInterrupt

    with monkeypatch.context() as before_commit, pytest.raises(KeyboardInterrupt):
        before_commit.setattr(eraser, "request_compaction", killed)
        memory.erase(text=WORD)
    assert said(memory, "s1") == said(memory, "s1", "blog") == [f"Call {WORD}"]
    assert_sound(memory)

    with monkeypatch.context() as before_compaction:
        before_compaction.setattr(erasure, "compact", lambda _store: None)
        memory.erase(text=WORD)
    memory.maintain()
    assert not holds(memory)


def test_a_laptop_erases_its_own_copy_and_the_servers(local_memory, open_memory):
    laptop = open_memory("sqlite", NO_MODEL)
    laptop.add_messages([message(f"Call {WORD}"), message("Ask Timbuktu", session="s2")])
    with Served(local_memory) as server:
        laptop.erase(session="s2")
        laptop.join_team(server.url, token=server.token("admin"), projects=["shop"])
        assert holds(local_memory) and not holds(local_memory, "Timbuktu")
        laptop.erase(text=WORD)
    assert not holds(laptop) and not holds(local_memory)


def test_a_limited_token_erases_and_blocks_nothing_in_other_projects(local_memory):
    unplaced = {"session": "s1", "id": "m1", "at": "2026-03-01", "text": f"Call {WORD}"}
    for project in ("shop", "blog"):
        local_memory.add_messages([unplaced], project=project)
    with Served(local_memory) as server:
        assert server.post("erase", server.token("agent", "bot"), text=WORD).status_code == 403
        assert server.post("erase", server.token("admin", projects=["shop"]), text=WORD).json()["projects"] == ["shop"]
    assert said(local_memory, "s1", "blog") == [f"Call {WORD}"]
    assert local_memory.add_messages([unplaced], project="wiki").messages == 1


def test_the_command_asks_first(local_memory):
    local_memory.add_messages([message(f"Call {WORD}"), message("Other", session="s2")])

    refused = run_cli(local_memory, "erase", "--text", WORD, check=False)
    assert refused.returncode == 1 and "Would take the text out of 1 session, 1 message" in refused.stderr
    assert f"Call «{WORD}»" in refused.stderr and holds(local_memory)

    keep_briefing(local_memory.home, "/work/shop", [], lambda: WORD)
    assert json.loads(run_cli(local_memory, "erase", "--text", "-", "--yes", "--json", stdin=WORD).stdout)["messages"]
    assert not holds(local_memory)
    assert "Erased 1 session" in run_cli(local_memory, "erase", "--session", "s2", stdin="y\n").stdout
