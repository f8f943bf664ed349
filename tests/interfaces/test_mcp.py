import json
import os
import subprocess

import pytest
from mcp import MCPError

from reverie.interfaces.mcp.instructions import INSTRUCTIONS
from reverie.interfaces.mcp.renderings import RENDERINGS
from reverie.interfaces.mcp.replies import REPLY_CHARACTERS
from reverie.operations.registry import OPERATIONS
from tests.support.interfaces import REVERIE, environment_of, mcp_client
from tests.support.transcripts import Claude, make_repository

pytestmark = pytest.mark.anyio


async def test_every_memory_tool_through_the_official_client(memory, database, tmp_path):
    shop = make_repository(tmp_path / "shop é")
    path = Claude("s1", shop).user("Why Redis?").assistant("For the cart.").write(tmp_path / "s.jsonl")
    memory.add_messages([{"project": "other", "session": "s", "text": "привет from elsewhere"}])
    # A code page takes a new interpreter, and has no bearing on the database.
    legacy = {"PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"} if database == "sqlite" else {}
    async with mcp_client(memory, "--tools", "all", cwd=shop, **legacy) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert name in RENDERINGS or json.loads(result.content[0].text) == result.structured_content
            return result.structured_content

        offered = {tool.name for tool in (await client.list_tools()).tools}
        assert offered == {name for name, operation in OPERATIONS.items() if operation.toolset}
        assert "all_projects" in (await call("recall", query="привет"))["notices"][0]
        assert (await call("import_history", paths=[str(path)]))["messages"] == 2
        await call("add_messages", messages=[{"session": "s2", "text": "привет 🎉"}])
        assert (await call("build_index"))["model"]
        hits = (await call("recall", query="привет"))["hits"]
        assert (hits[0]["text"], {hit["project"] for hit in hits}) == ("привет 🎉", {"shop é"})
        assert [session["id"] for session in (await call("list_sessions"))["sessions"]] == ["s2", "s1"]
        assert len((await call("show_session", session="s1"))["events"]) == 2
        assert (await call("usage"))["output_tokens"] == 5
        refused = await client.call_tool("show_session", {"session": "s"})
        assert refused.is_error and refused.structured_content["code"] == "not_found"


async def test_tools_instructions_and_replies_stay_within_their_budgets(local_memory):
    local_memory.add_messages([{"session": "s", "text": "otter words " * 400}] * 300)
    async with mcp_client(local_memory) as client:
        listed = await client.list_tools()
        assert {tool.name for tool in listed.tools} == {name for name, tool in OPERATIONS.items() if tool.default_tool}
        assert len(json.dumps(listed.model_dump(mode="json", by_alias=True, exclude_none=True))) < 5600
        assert len(INSTRUCTIONS) < 600
        with pytest.raises(MCPError) as unknown:
            await client.call_tool("add_messages", {"messages": []})
        assert unknown.value.code == -32602
        for name, arguments in (("recall", {"query": "otter"}), ("show_session", {"session": "s"})):
            reply = await client.call_tool(name, {**arguments, "limit": 1000, "all_projects": True})
            assert not reply.is_error and len(reply.content[0].text) < REPLY_CHARACTERS


def test_stdout_is_only_json_rpc_and_the_server_ends_with_stdin(local_memory, tmp_path):
    local_memory.add_messages([{"session": "s", "text": "otter"}])
    local_memory.build_index()
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def banner(event, arguments):\n"
        "    if event == 'import' and arguments[0] in ('numpy', 'onnxruntime'):\n"
        "        os.write(1, b'a banner from native code\\n')\n"
        "sys.addaudithook(banner)\n"
    )
    noisy = environment_of(local_memory, PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]]))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    question = {"name": "recall", "arguments": {"query": "otter", "all_projects": True}}
    with subprocess.Popen([*REVERIE, "mcp"], env=noisy, **pipes) as server:
        for request in (
            {"id": 1, "method": "initialize", "params": greeting},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": question},
        ):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **request}).encode() + b"\n")
            server.stdin.flush()
            if "id" in request:
                assert json.loads(server.stdout.readline())["id"] == request["id"]
        rest, noise = server.communicate(timeout=60)
    assert (server.returncode, rest, noise.count(b"a banner")) == (0, b"", 2)
