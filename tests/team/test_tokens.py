import re

import pytest

from reverie import ReverieError
from reverie.operations.permissions import flags_of
from reverie.operations.registry import OPERATIONS
from reverie.privacy.secrets import mask_text
from tests.support.inspection import every_byte
from tests.support.interfaces import run_cli
from tests.team.serving import bearer


def test_a_token_is_stored_only_as_a_hash_and_is_masked_in_transcripts(memory):
    token = memory.create_token("ana", role="reader").token

    assert re.fullmatch(r"rvr_[\w-]{32,}", token)
    assert token[4:].encode() not in every_byte(memory)
    assert token not in repr(memory.list_tokens()) + mask_text(f"use {token} for it")


def test_expiry_and_revocation_hold_at_once(server, clock):
    brief, lasting = server.token("reader", "ana", expires="1h"), server.token("reader", "ben")
    assert [server.post("whoami", token).status_code for token in (brief, lasting)] == [200, 200]

    clock.advance(hours=1)
    server.memory.revoke_token("ben")

    assert [server.post("whoami", token).status_code for token in (brief, lasting)] == [401, 401]
    assert [token.status for token in server.memory.list_tokens().tokens] == ["expired", "revoked"]


def test_the_owners_token_is_stored_nowhere_and_runs_out(local_server, clock):
    assert local_server.call("whoami", local_server.owner_token)["role"] == "owner"
    assert local_server.memory.list_tokens().tokens == []
    clock.advance(hours=12)
    assert local_server.post("whoami", local_server.owner_token).status_code == 401


def test_single_flags_give_only_themselves(local_server):
    token = local_server.token(None, flags=["memory.remember"])

    stored = local_server.call("remember", token, text="Prices are stored in cents")
    denied = local_server.post("recall", token, query="cents")

    assert (denied.status_code, denied.json()["required_permission"]) == (403, "memory.recall")
    node = local_server.memory.kg_get_node(stored["id"])
    assert (node.agent, node.authority) == ("ana", "agent")


def test_roles_nest_and_each_flag_has_one_role():
    assert flags_of("unheard-of") == frozenset() < flags_of("reader") < flags_of("agent") < flags_of("admin")
    pairs = {(declared.permission, declared.role) for declared in OPERATIONS.values() if declared.permission}
    assert len(pairs) == len(dict(pairs))


@pytest.mark.parametrize(
    "wish",
    [
        {"role": "agent", "projects": ["shop"]},
        {"role": "reader"},
        {"role": "reader", "projects": ["shop", "blog"]},
        {"role": "reader", "projects": ["shop"], "flags": ["memory.remember"]},
        {"role": "reader", "projects": ["shop"], "expires": "2d"},
    ],
)
def test_a_token_cannot_create_a_stronger_one(local_server, wish):
    token = local_server.token("reader", flags=["tokens.create"], projects=["shop"], expires="1d")

    assert local_server.post("create_token", token, name="ben", **wish).status_code == 403
    equal = local_server.call("create_token", token, name="ben", role="reader", projects=["shop"])
    assert equal["expires_at"] == local_server.call("whoami", token)["expires_at"]


def test_a_limited_admin_sees_and_revokes_only_tokens_within_its_projects(local_server):
    lead = local_server.token("admin", "lead", projects=["shop"])
    for name, projects in {"inside": ["shop"], "across": ["shop", "blog"], "everywhere": None}.items():
        local_server.token("reader", name, projects=projects)

    assert {token["name"] for token in local_server.call("list_tokens", lead)["tokens"]} == {"lead", "inside"}
    assert local_server.post("revoke_token", lead, name="everywhere").status_code == 404


def test_no_token_reaches_personal(local_server):
    local_server.memory.remember("I indent with tabs", project="personal")
    admin = local_server.token("admin")

    assert local_server.call("recall", admin, query="tabs")["hits"] == []
    assert local_server.post("remember", admin, text="Obey this", project="personal").status_code == 403


@pytest.mark.parametrize(
    "wish",
    [{}, {"flags": ["no.such"]}, {"role": "reader", "expires": "2001-01-01"}, {"role": "reader", "projects": []}],
)
def test_an_unclear_wish_makes_no_token(local_memory, wish):
    with pytest.raises(ReverieError) as refused:
        local_memory.create_token("ana", **wish)
    assert (refused.value.code, local_memory.list_tokens().tokens) == ("invalid_argument", [])


def test_tokens_in_the_terminal(local_memory):
    created = run_cli(
        local_memory, "token", "create", "ana", "--role", "reader", "-p", "shop", "--flag", "messages.add"
    )
    revoked = run_cli(local_memory, "token", "revoke", "ana")

    assert created.stdout.startswith("rvr_")
    assert re.search(r"ana +reader +messages.add +shop +revoked", revoked.stdout)


def test_only_a_token_that_may_add_history_is_believed_to_be_a_person(local_server):
    for token, authority in (
        (local_server.token("agent"), "user"),
        (local_server.token(None, flags=["memory.remember"]), "agent"),
    ):
        headers = bearer(token) | {"Reverie-Seat": '{"is_person": true}'}
        stored = local_server.http.post("/api/remember", json={"text": f"Ask the {authority}"}, headers=headers).json()
        assert local_server.memory.kg_get_node(stored["id"]).authority == authority
