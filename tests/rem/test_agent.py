import json
import re

import pytest
from mcp import Client, MCPError
from mcp.server import Server

from reverie.interfaces.mcp.prompts import prompt_handlers
from tests.rem.talk import DECISION, digest, say, statements
from tests.support.interfaces import mcp_client
from tests.support.transcripts import Claude

ASIDE = "Our warehouse closes early on Fridays, by the way; pickers leave at noon."
NOTED = "The warehouse closes early on Fridays, and pickers leave at noon."


async def prompted(memory, **arguments):
    async with Client(Server("reverie", **prompt_handlers(lambda _context: memory))) as client:
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == ["digest_session"]
        with pytest.raises(MCPError, match="no session 'missing'"):
            await client.get_prompt("digest_session", {"session": "missing"})
        [message] = (await client.get_prompt("digest_session", arguments)).messages
    return message.content.text


@pytest.mark.anyio
async def test_the_agent_is_handed_each_session_and_its_answer_is_checked(memory, tmp_path):
    say(memory, "done", DECISION)
    digest(memory)
    say(memory, "new", ASIDE, id="m1")
    prompt = await prompted(memory)
    arguments = json.loads(re.search("these arguments too: (.*)", prompt)[1])
    assert (arguments, ASIDE in prompt) == ({"session": "new", "project": "shop"}, True)
    found = [
        {"type": "Fact", "text": NOTED, "citations": [1], "quote": "closes early on Fridays"},
        {"type": "Fact", "text": "Deploys need no review.", "citations": [1]},
        {"type": "Fact", "text": ASIDE, "citations": [99]},
    ]
    assert memory.call("rem_submit", {**arguments, "nodes": found})["left_out"] == 2
    node = statements(memory)[NOTED]
    assert (node["authority"], node["citations"][0]["message"]) == ("user", "m1")

    second = await prompted(memory)
    assert (second.count(DECISION), NOTED in second) == (1, True)
    assert "no session left" in await prompted(memory)
    assert ASIDE in await prompted(memory, session="new")

    before = statements(memory)
    memory.import_history([Claude("digesting").user(second).write(tmp_path / "s.jsonl")])
    digest(memory)
    assert statements(memory)[DECISION] == before[DECISION]
    assert all(node["citations"][0]["session"] != "digesting" for node in statements(memory).values())


@pytest.mark.anyio
async def test_the_default_tools_are_enough_to_answer_the_prompt(local_memory):
    say(local_memory, "new", ASIDE)
    async with mcp_client(local_memory) as client:
        [message] = (await client.get_prompt("digest_session", {"project": "shop"})).messages
        arguments = json.loads(re.search("these arguments too: (.*)", message.content.text)[1])
        piece = {"text": NOTED, "type": "Fact", "sequence": 1}
        assert not (await client.call_tool("remember", piece | arguments)).is_error
    node = statements(local_memory)[NOTED]
    [cited] = node["citations"]
    assert (node["authority"], cited["session"], cited["sequence"]) == ("agent", "new", 1)


def test_a_long_session_is_handed_over_in_parts(memory):
    say(memory, "long", *(f"Remark {number}. " + "word " * 600 for number in range(10)))
    first, second, third = (memory.rem_next_session() for _ in range(3))
    assert ("Remark 0." in first.prompt, "Remark 9." in first.prompt) == (True, False)
    assert ("Remark 0." in second.prompt, "Remark 9." in second.prompt) == (False, True)
    assert third.session is None


def test_an_answer_that_names_its_part_replaces_what_the_patterns_drew(memory):
    say(memory, "s", DECISION)
    digest(memory)
    part = json.loads(re.search(r"`part` (\[.*?\])", memory.rem_next_session().prompt)[1])
    noted = {"type": "Decision", "text": "The orders are in PostgreSQL, for its transactions.", "citations": [1]}
    memory.call("rem_submit", {"session": "s", "nodes": [noted], "part": part, "summary": "PostgreSQL was chosen."})
    assert list(statements(memory, status="active")) == [noted["text"]]
    assert memory.list_sessions().sessions[0].summary == "PostgreSQL was chosen."
