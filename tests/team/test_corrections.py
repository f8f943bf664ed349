"""What people did to the graph travels with history, and a teammate's change reaches the next briefing."""

import json

import pytest

from tests.support.interfaces import run_cli
from tests.support.transcripts import make_repository
from tests.team.test_laptop import SHOP, inside, say

TABS, LINT, NPM = "Always use tabs for indentation.", "Always run the linter before committing.", "Never use yarn here."


def digested(memory, *texts, session="s"):
    for text in texts:
        say(memory, "shop", text, session=session)
    memory.end_turn([session], project="shop")
    return nodes_of(memory)


def nodes_of(memory):
    return {node.text: node for node in memory.kg_list_nodes(project="shop").nodes if node.type != "Entity"}


def briefed(memory):
    return memory.briefing(project="shop").text


def test_corrections_travel_with_history(server, laptop):
    nodes = digested(laptop, TABS, LINT, NPM, "Never push to the main branch.")
    laptop.retract(nodes[TABS].id, reason="A slip")
    laptop.kg_confirm_node(nodes[LINT].id)
    laptop.remember("Use whichever package manager you like.", supersedes=nodes[NPM].id)
    laptop.erase(node=nodes["Never push to the main branch."].id)

    laptop.join_team(server.url, token=server.token("agent"), projects=["shop"])
    for _ in range(2):
        there = digested(server.memory)
        assert (there[TABS].status, there[TABS].reason, there[NPM].status) == ("retired", "A slip", "superseded")
        assert sorted((line.text, line.confirmed) for line in laptop.briefing(project="shop").lines if line.node) == [
            (LINT, True),
            ("Use whichever package manager you like.", True),
        ]
        laptop.sync(again=True)
    assert server.memory.verify().ok


def test_an_old_retraction_does_not_take_a_teammates_rule(local_server, laptop, open_memory):
    ben = open_memory("sqlite")
    ben.join_team(local_server.url, token=local_server.token("agent", "ben"), all_projects=True)
    digested(ben, TABS, session="b")
    laptop.retract(digested(laptop, TABS)[TABS].id)
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    assert TABS in briefed(ben)


def test_a_rule_says_whose_it_is(server, laptop, open_memory):
    ben = open_memory("sqlite")
    for name, memory in (("ana", laptop), ("ben", ben)):
        memory.join_team(server.url, token=server.token("agent", name), all_projects=True)
    digested(laptop, TABS)
    ben.remember(LINT, project="shop")
    assert {text: node.author for text, node in nodes_of(ben).items()} == {TABS: "ana", LINT: "ben"}
    assert f"from ana, user said] {TABS}" in briefed(ben)


@pytest.mark.parametrize("trouble", ["down", "revoked"])
def test_offline_the_briefing_says_so_and_leaves_out_what_was_withdrawn(local_server, laptop, tmp_path, trouble):
    folder = make_repository(tmp_path / "shop", SHOP)
    inside(laptop, folder).remember("Prices are cents.")
    digested(laptop, TABS, LINT, NPM)
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    nodes = digested(local_server.memory)

    def at_start():
        event = json.dumps({"session_id": "next", "cwd": str(folder), "source": "startup"})
        return run_cli(laptop, "hook", "claude-code", "SessionStart", stdin=event, REVERIE_HOOK_SECONDS="9").stdout

    local_server.memory.remember("Use whichever package manager you like.", supersedes=nodes[NPM].id)
    online = at_start()
    assert ("whichever" in online, "yarn here.\\n" in online, "offline" in online) == (True, False, False)
    laptop.retract(nodes[TABS].id)
    local_server.close() if trouble == "down" else local_server.memory.revoke_token("ana")
    offline = laptop.briefing(project="shop")
    assert "offline" in offline.text
    assert sorted(line.text for line in offline.lines if line.node) == [LINT, "Prices are cents."]
