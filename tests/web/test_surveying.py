"""The reads that the views need, on both databases."""

import json
from datetime import timedelta

import pytest

from tests.support.ageing import bring_in
from tests.support.transcripts import START, Claude


def test_daily_usage_adds_up_to_usage_across_price_tiers(open_memory, database):
    memory = open_memory(database)
    for day, project in enumerate(["shop", "shop", "mobile"]):
        session = Claude(f"s{day}", start=START + timedelta(days=day)).user("Go")
        session.assistant("Small").assistant("Large", input_tokens=300_000).assistant("Odd", model="home-made")
        bring_in(memory, session, project=project)
    rows = memory.daily_usage().rows
    assert len(rows) == 6
    assert {row.model for row in rows if row.cost_usd is None} == {"home-made"}
    for by in ("day", "project", "model"):
        for total in memory.usage(by=by).rows:
            own = [row for row in rows if getattr(row, by) == getattr(total, by)]
            assert sum(row.cost_usd or 0 for row in own) == pytest.approx(total.known_cost_usd)
            assert sum(row.input_tokens for row in own) == total.input_tokens
            assert sum(row.responses for row in own) == total.responses
    assert {row.day for row in memory.daily_usage(project="shop", since="2026-03-03").rows} == {"2026-03-03"}


def test_browsing_pages_through_projects_together_and_leaves_out_bare_names(open_memory, database, clock):
    memory = open_memory(database)
    texts = [f"Shelf {number} is {number}% full." for number in range(7)]
    for number, text in enumerate(texts):
        memory.remember(text, project=f"p{number % 3}")
        clock.advance(minutes=1)
    memory.remember("Quince", type="Entity", project="p0")
    first = memory.kg_browse_nodes(limit=4)
    second = memory.kg_browse_nodes(limit=4, cursor=first.next)
    assert ([node.text for node in first.nodes + second.nodes], second.next) == (texts[::-1], None)
    assert [node.text for node in memory.kg_browse_nodes("IS 3%").nodes] == [texts[3]]
    assert [node.text for node in memory.kg_browse_nodes(type="Entity").nodes] == ["Quince"]


def test_a_filter_ignores_case_in_any_alphabet_and_erased_statements_are_not_listed(open_memory, database):
    memory = open_memory(database)
    texts = ["Über alles (50%).", "U\u0308bermorgen kommt.", "Привет, мир.", "Uber is a firm."]
    ids = [memory.remember(text).id for text in texts]
    for typed, found in {"über": texts[:2], "ÜBER ALLES (50%": texts[:1], "ПРИВЕТ": texts[2:3], "ü.": []}.items():
        assert {node.text for node in memory.kg_browse_nodes(typed).nodes} == set(found)
    memory.erase(node=ids[0])
    assert {node.id for node in memory.kg_browse_nodes().nodes} == set(ids[1:])


def test_finding_reads_whole_outputs_and_arguments_and_a_cut_call_keeps_its_path(open_memory, database):
    memory = open_memory(database)
    written = {"content": "line\n" * 3000 + 'print("Größe")', "file_path": "/work/shop/sizes.py"}
    session = Claude().user("Go").tool("Write", written).tool("Bash", {"command": "ls"}, "x " * 9000 + "GRÖSSE")
    bring_in(memory, session)
    found = memory.find_in_session("s1", "größe", limit=1)
    assert ([event.type for event in found.events], found.total) == (["tool_call"], 2)
    assert memory.find_in_session("s1", '("größe")').total == 1
    assert memory.find_in_session("s1", "file_path").total == 0
    [call] = memory.show_session("s1", around=found.events[0].sequence, limit=1, max_chars=500).events
    assert call.truncated and len(call.text) <= 500
    assert json.loads(call.text)["file_path"] == written["file_path"]
