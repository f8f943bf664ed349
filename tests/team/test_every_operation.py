"""Walks the registry, so an operation is covered from the moment that it is declared."""

import json
import re
from itertools import pairwise

import msgspec
import pytest
from mcp import MCPError
from sqlalchemy import select
from starlette.routing import compile_path

from reverie.interfaces.http.rest import endpoints
from reverie.interfaces.mcp.tools import chosen_tools
from reverie.operations.permissions import ROLES, all_flags
from reverie.projects.catalog import find_project
from reverie.store.schema import all_tables
from tests.team.serving import bearer
from tests.team.walking import furnish, remote_operations, variants

NO_MODEL = "[embedding]\nenabled = false"
OPEN_TO_ANY_TOKEN = {"whoami", "list_flags"}
MCP_HEADERS = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
# Random ids, hashes and durations, which differ between two stores however alike they are.
INCIDENTAL = re.compile(r'rvr_[\w-]+|[0-9a-f]{8,}|(?<=[mM]s": )[\d.e-]+|(?<=econds": )[\d.e-]+')


def knock(server, token, operation, arguments):
    """(interface, status, answer) from each remote interface that has the operation."""
    for method, path, offered in endpoints():
        if offered is operation:
            _, template, in_path = compile_path(path)
            rest = {name: value for name, value in arguments.items() if name not in in_path}
            carried = {"params" if method == "GET" else "json": rest}
            response = server.http.request(method, template.format_map(arguments), headers=bearer(token), **carried)
            yield path, response.status_code, response.json()
    if operation in chosen_tools(["all"]):
        request = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": operation.name, "arguments": arguments},
        }
        response = server.http.post("/mcp", json=request, headers=bearer(token) | MCP_HEADERS)
        answer = response.json()
        yield "/mcp", response.status_code, answer["result"]["structuredContent"] if response.is_success else answer


def rows_of(memory, project):
    with memory.context.store.read() as connection:
        project_id = find_project(connection, project).id
        tables = [table for table in all_tables().tables.values() if "project_id" in table.c]
        return {
            table.name: sorted(map(repr, connection.execute(select(table).where(table.c.project_id == project_id))))
            for table in tables
        }


def test_no_token_a_revoked_one_and_a_weak_role_are_refused(serve, open_memory):
    server = serve(open_memory("sqlite", NO_MODEL))
    aim = furnish(server.memory, "shop", "zanzibar")
    revoked = server.token("admin", "gone")
    server.memory.revoke_token("gone")
    weaker = {"reader": server.token(None, flags=["metrics.read"])}
    weaker |= {role: server.token(below) for below, role in pairwise(ROLES)}
    before = rows_of(server.memory, "shop")

    for operation in remote_operations():
        arguments = variants(operation, aim)[0]
        for token in (None, revoked):
            for interface, status, answer in knock(server, token, operation, arguments):
                assert (status, answer["code"]) == (401, "unauthenticated"), (operation.name, interface)
        if operation.name not in OPEN_TO_ANY_TOKEN:
            for interface, _, answer in knock(server, weaker[operation.role], operation, arguments):
                assert answer.get("code") == "permission_denied", (operation.name, interface)
                flag = answer["required_permission"]
                assert all_flags()[flag] == operation.role and flag in answer["message"]

    assert rows_of(server.memory, "shop") == before


@pytest.mark.slow
def test_another_projects_token_cannot_tell_that_the_project_exists(serve, open_memory, database):
    """Every answer equals that of a twin server which lacks the project, counts and error messages included."""
    server, twin = (serve(open_memory(database, NO_MODEL)) for _ in range(2))
    own = {one: furnish(one.memory, "shop", "redis") for one in (server, twin)}
    tokens = {one: one.token("admin", projects=["shop"]) for one in (server, twin)}
    theirs = furnish(server.memory, "vault", "zanzibar")
    server.token("reader", "keeper", projects=["vault"])
    for one in (server, twin):
        one.memory.rem_run(again=True)  # One run that spans both projects.
    before, differences = rows_of(server.memory, "vault"), {}

    def answers(one, operation, aim):
        found = [list(knock(one, tokens[one], operation, arguments)) for arguments in variants(operation, aim)]
        assert not [status for interfaces in found for _, status, _ in interfaces if status in (401, 500)], (
            operation.name
        )
        return INCIDENTAL.sub("*", json.dumps(found))

    for operation in sorted(remote_operations(), key=lambda operation: ROLES.index(operation.role)):
        aims = [dict.fromkeys(own, theirs | {"name": "vault"}), *([own] if operation.role == "reader" else [])]
        for aim in aims:
            seen, expected = (answers(one, operation, aim[one]) for one in (server, twin))
            if seen != expected or "zanzibar" in seen:
                differences[operation.name] = (seen, expected)

    assert differences == {}
    assert rows_of(server.memory, "vault") == before
    assert server.post("rename_project", tokens[server], project="shop", name="vault").status_code == 403


def test_a_laptop_can_decode_every_result():
    for operation in remote_operations():
        assert msgspec.json.Decoder(operation.result_type).type is operation.result_type


@pytest.mark.anyio
async def test_an_mcp_client_works_over_http_as_its_token(local_server):
    async with local_server.mcp(local_server.token("admin")) as client:
        tools = {tool.name for tool in (await client.list_tools()).tools}
        stored = await client.call_tool("remember", {"text": "Prices are stored in cents", "project": "shop"})

    node = local_server.memory.kg_get_node(stored.structured_content["id"])
    assert (node.agent, node.authority) == ("ana", "agent")
    assert "recall" in tools and not tools & {"import_history", "create_token", "erase"}


def test_the_board_routes_record_who_archived(server):
    item = furnish(server.memory, "acme/shop", "redis")["item"]
    headers = bearer(server.token("agent"))

    archived = server.http.post(f"/boards/acme/shop/archive/spec/{item}", json={"reason": "Done"}, headers=headers)
    restored = server.http.post(f"/boards/acme/shop/restore/spec/{item}", headers=headers)

    assert (archived.json()["archived_by"], restored.json()["restored_by"]) == ("ana", "ana")


def test_a_session_has_a_document_and_files(local_server):
    session = furnish(local_server.memory, "shop", "redis")["session"]
    for view in ("document", "files"):
        fetched = local_server.http.get(
            f"/sessions/{session}/{view}?project=shop", headers=bearer(local_server.token("reader"))
        )
        assert fetched.json() == local_server.memory.call(f"session_{view}", {"session": session})


@pytest.mark.anyio
async def test_the_digestion_prompt_keeps_to_the_tokens_projects(local_server):
    for project, word in (("shop", "redis"), ("vault", "zanzibar")):
        furnish(local_server.memory, project, word)

    async with local_server.mcp(local_server.token("agent", projects=["shop"])) as client:
        own = await client.get_prompt("digest_session", {"session": "shop-chat"})
        with pytest.raises(MCPError, match="no session"):
            await client.get_prompt("digest_session", {"session": "vault-chat"})

    assert "redis" in own.messages[0].content.text
