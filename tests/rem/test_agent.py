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
    say(memory, "new", ASIDE, id="m1", at="2020-01-01T00:00:00Z")
    prompt = await prompted(memory)
    arguments = json.loads(re.search("these arguments too: (.*)", prompt)[1])
    assert (arguments, ASIDE in prompt) == ({"session": "new", "project": "shop"}, True)
    found = [
        {"type": "Fact", "text": NOTED, "citations": [1]},
        {"type": "Fact", "text": "Deploys need no review.", "citations": [1]},
        {"type": "Fact", "text": ASIDE, "citations": [99]},
    ]
    assert memory.call("rem_submit", {**arguments, "nodes": found})["left_out"] == 2
    node = statements(memory)[NOTED]
    assert (node["authority"], node["citations"][0]["message"]) == ("agent", "m1")

    second = await prompted(memory)
    assert second.count(DECISION) == 2  # Once as stored already.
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
    say(memory, "long", *(f"Remark {number}. " + "word " * 1000 for number in range(8)))
    first, second, third = (memory.rem_next_session() for _ in range(3))
    assert ("Remark 0." in first.prompt, "Remark 7." in first.prompt) == (True, False)
    assert ("Remark 0." in second.prompt, "Remark 7." in second.prompt) == (False, True)
    assert third.session is None
