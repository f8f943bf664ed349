import json
import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters, types
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from reverie.interfaces.mcp.handshake import STATEFUL_VERSIONS, STATELESS_VERSION
from reverie.interfaces.mcp.tools import chosen_tools, described
from tests.support.interfaces import REVERIE, environment_of, quick_reverie
from tests.support.transcripts import make_repository

CLIENT = {"name": "test", "version": "1"}
STATELESS = {
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": STATELESS_VERSION,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
}
OPENINGS = {
    "stateful": [
        ("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}),
        ("tools/list", {}),
        ("prompts/list", {}),
    ],
    "stateless": [("server/discover", STATELESS), ("tools/list", STATELESS), ("prompts/list", STATELESS)],
}
NEVER_LOADING = """
import sys, threading
sys.addaudithook(lambda event, on: event == "import" and on[0] in ("mcp", "sqlalchemy") and threading.Event().wait())
"""
THE_SDK_ALONE = """
from reverie.interfaces.mcp.handshake import Handshake
Handshake.answer = lambda *_: None
"""


def answers(memory, folder, customization, requests):
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(customization)
    environment = environment_of(memory, PYTHONPATH=os.pathsep.join([str(folder), os.environ["PYTHONPATH"]]))
    with subprocess.Popen([*REVERIE, "mcp"], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        given = []
        for number, (method, parameters) in enumerate(requests):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": parameters}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            given.append(json.loads(server.stdout.readline()))
        server.kill()
    return given


@pytest.mark.parametrize("opening", OPENINGS)
def test_the_sdks_own_answers_come_before_it_has_loaded(local_memory, tmp_path, opening):
    early = answers(local_memory, tmp_path / "early", NEVER_LOADING, OPENINGS[opening])
    own = answers(local_memory, tmp_path / "own", THE_SDK_ALONE, OPENINGS[opening])
    own[0]["result"]["capabilities"].pop("experimental", None)  # The oldest SDK adds an empty one.
    assert early == own, "run python scripts/mcp_listings.py"
    assert '"version": "0.' in json.dumps(early[0])
    assert (STATEFUL_VERSIONS, (STATELESS_VERSION,)) == (HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS)


def test_schemas_use_only_the_keywords_that_geminis_api_takes():
    def keywords(schema):
        inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", []), schema.get("items", {})]
        return set(schema).union(*map(keywords, filter(None, inner)))

    accepted = "type format description enum items minItems maxItems properties required minimum maximum anyOf"
    used = set().union(*(keywords(described(tool)["inputSchema"]) for tool in chosen_tools(["all"])))
    assert used <= {*accepted.split(), "pattern", "default"}


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_clients_roots_choose_the_project(local_memory, tmp_path, mode):
    shop, blog = make_repository(tmp_path / "my shop é"), make_repository(tmp_path / "blog")
    roots = []

    async def list_roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri()) for root in roots])

    command, *words = quick_reverie()
    server = StdioServerParameters(command=command, args=[*words, "mcp"], env=environment_of(local_memory), cwd=blog)
    async with Client(server, mode=mode, list_roots_callback=list_roots) as client:
        for listed, text in [
            ([tmp_path / "gone", shop], "Otters swim."),
            ([shop, blog], "Port 81."),
            ([], "Use tabs."),
        ]:
            roots[:] = listed
            assert not (await client.call_tool("remember", {"text": text})).is_error
    stored = {
        project: {node.text for node in local_memory.kg_list_nodes(project=project, type="Fact").nodes}
        for project in ("my shop é", "blog")
    }
    assert stored == {"my shop é": {"Otters swim."}, "blog": {"Port 81.", "Use tabs."}}
