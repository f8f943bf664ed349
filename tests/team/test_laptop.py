import json
import os
import stat

import httpx2
import pytest

from reverie import ReverieError
from reverie.interfaces.hooks.context import briefing_at_start
from reverie.interfaces.working_folder import caller_in
from reverie.team import client
from reverie.team.wire import Spent
from tests.support.inspection import every_byte, row_counts, texts
from tests.support.interfaces import cli_json, mcp_client, run_cli
from tests.support.transcripts import Claude, Codex, make_repository

KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
SHOP = "git@git.example:acme/shop.git"


def say(memory, project, text, session="s", **more):
    return memory.add_messages([{"project": project, "session": session, "text": text, **more}])


def inside(memory, folder, is_person=True):
    return memory.acting_for(caller_in(str(folder), is_person=is_person))


def test_history_from_before_joining_arrives_as_if_the_server_had_imported_it(server, laptop, open_memory, tmp_path):
    claude = (
        Claude().user("Why is the cart slow?").tool("Bash", {"command": "make"}, "all built").assistant("An index.")
    )
    codex = (
        Codex().user("Rename the queue").line("response_item", type="function_call_output", call_id="c", output="ok")
    )
    codex.assistant("Renamed it.").tokens(input_tokens=9, output_tokens=4)
    for number, transcript in enumerate([claude, claude.fork("s2").user("And now?"), codex]):
        transcript.write(tmp_path / f"{number}.jsonl")
    alone = open_memory("sqlite")
    for memory in (alone, laptop):
        memory.import_history([tmp_path])
        say(memory, "shop", "ok", id="m1")

    laptop.join_team(server.url, token=server.token("agent"), projects=["shop"])

    for operation, arguments in [("usage", {}), *(("show_session", {"session": name}) for name in ("s1", "s2", "c1"))]:
        assert server.memory.call(operation, arguments) == alone.call(operation, arguments)
        assert laptop.call(operation, arguments) == alone.call(operation, arguments)
    assert texts(server.memory, "cart slow") == texts(alone, "cart slow")
    events = row_counts(server.memory)["events"]
    server.memory.import_history([tmp_path], project="shop")
    say(server.memory, "shop", "ok", id="m1")
    assert row_counts(server.memory)["events"] == events


def test_only_chosen_projects_leave_and_they_leave_masked(local_server, laptop, wire, tmp_path):
    diary = inside(laptop, make_repository(tmp_path / "diary", "git@git.example:me/diary.git"))
    laptop.join_team(local_server.url, token=local_server.token("admin"), projects=["shop"])

    say(laptop, "shop", f"deploy with {KEY}")
    laptop.remember(f"The deploy key is {KEY}", project="shop")
    say(laptop, "personal", "unshared liking for tea")
    diary.add_messages([{"session": "d", "text": "unshared diary entry"}])
    note = diary.remember("An unshared resolution")
    laptop.remember("An unshared default")
    assert texts(diary, "unshared diary")[0] == "unshared diary entry"
    assert diary.show_session("d").messages == 1
    assert laptop.retract(note.id).status == "retired"
    with pytest.raises(ReverieError, match="no note"):
        diary.retract("mistyped", reason="An unshared reason")
    laptop.sync()

    assert [project.name for project in local_server.memory.list_projects().projects] == ["shop"]
    assert len(texts(local_server.memory, "deploy")) == 2
    assert not [request for request in wire if KEY in request or "unshared" in request or "diary" in request]


def test_personal_joins_recall_and_briefings_but_cannot_be_shared(local_server, laptop, tmp_path):
    shop = inside(laptop, make_repository(tmp_path / "shop", SHOP))
    say(laptop, "personal", "I indent with tabs")
    say(local_server.memory, "shop", "The team indents with spaces")
    say(local_server.memory, "personal", "The operator indents with nothing")
    token = local_server.token("admin")

    with pytest.raises(ReverieError, match="never leaves"):
        laptop.join_team(local_server.url, token=token, projects=["personal"])
    laptop.join_team(local_server.url, token=token, all_projects=True)

    assert set(texts(shop, "indent")) == {"I indent with tabs", "The team indents with spaces"}
    laptop.remember("Always answer in French", type="Preference", project="personal")
    shop.remember("Prices are stored in cents")
    briefing = shop.briefing().text
    assert briefing.count("in French") == briefing.count("in cents") == 1
    assert len(shop.briefing(max_tokens=100).text) <= 300
    assert b"with tabs" not in every_byte(local_server.memory)


def test_history_survives_an_absent_server_and_a_deleted_transcript(serve, local_memory, laptop, tmp_path):
    server = serve(local_memory)
    laptop.join_team(server.url, token=server.token("agent"), projects=["shop"])
    transcript = Claude().user("said while online")
    laptop.import_history([transcript.write(tmp_path / "s1.jsonl")])
    server.close()

    offline = laptop.import_history([transcript.user("said while offline").write(tmp_path / "s1.jsonl")])
    (tmp_path / "s1.jsonl").unlink()
    with pytest.raises(ReverieError) as unreachable:
        laptop.recall("said", project="shop")
    assert "this machine's history alone" in laptop.briefing(project="shop").notices[0]
    serve(local_memory, port=int(server.url.rpartition(":")[2]))

    assert (offline.messages, unreachable.value.code) == (1, "server_unreachable")
    assert "Kept on this machine" in offline.problems[0].reason
    assert sorted(texts(laptop, "said", project="shop")) == ["said while offline", "said while online"]


def test_a_lost_acknowledgement_makes_no_duplicate(local_server, laptop):
    token = local_server.token("agent")
    say(laptop, "shop", "yes")
    say(laptop, "shop", "yes")
    laptop.remember("Prices are stored in cents", project="shop")
    assert laptop.join_team(local_server.url, token=token, projects=["shop"]).sent.messages == 2

    assert laptop.sync(again=True).sent.messages == 0
    assert local_server.memory.show_session("s").messages == 2
    assert texts(laptop, "cents") == ["Prices are stored in cents"]


@pytest.mark.parametrize("projects", [None, ["shop"]])
def test_clones_share_a_project_whatever_their_folders(local_server, open_memory, tmp_path, projects):
    token = local_server.token("agent", projects=projects)
    first = inside(open_memory("sqlite"), make_repository(tmp_path / "a/shop", SHOP))
    second = inside(open_memory("sqlite"), make_repository(tmp_path / "b/checkout", "https://git.example/acme/shop"))
    third = inside(open_memory("sqlite"), make_repository(tmp_path / "c/work", SHOP))
    first.join_team(local_server.url, token=token, projects=["."])
    second.join_team(local_server.url, token=token, projects=["."])
    third.join_team(local_server.url, token=token, projects=["shop"])

    first.remember("Prices are stored in cents")

    assert texts(second, "cents") == texts(third, "cents") == ["Prices are stored in cents"]


@pytest.mark.parametrize("remotes", [("git@git.example:a/api.git", "git@git.example:b/api.git"), (None, None)])
def test_unrelated_repositories_of_one_name_share_nothing(local_server, open_memory, tmp_path, remotes):
    one, other = (
        inside(open_memory("sqlite"), make_repository(tmp_path / str(number) / "api", remote))
        for number, remote in enumerate(remotes)
    )
    for laptop in (one, other):
        laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["."])

    one.remember("Prices are stored in cents")

    assert (len(texts(one, "cents")), texts(other, "cents")) == (1, [])


def test_a_limited_token_cannot_draw_another_repository_into_its_project(local_server):
    limited, victim = local_server.token("agent", projects=["blog"]), local_server.token("agent")
    local_server.call("match_project", limited, project="blog", remote="git.example/acme/shop")

    assert local_server.call("match_project", victim, project="shop", remote="git.example/acme/shop")["name"] == "shop"


def test_a_read_of_everything_covers_both_sides_once(local_server, laptop):
    for day in range(1, 8):
        say(laptop, "shop" if day % 3 else "diary", f"entry {day}", session=f"s{day}", at=f"2026-03-0{day}")
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])

    pages = [laptop.list_sessions(limit=2)]
    while pages[-1].next:
        pages.append(laptop.list_sessions(limit=2, cursor=pages[-1].next))

    assert [session.id for page in pages for session in page.sessions] == [f"s{day}" for day in range(7, 0, -1)]
    assert [(project.name, project.sessions) for project in laptop.list_projects().projects] == [
        ("diary", 2),
        ("shop", 5),
    ]
    assert len(texts(laptop, "entry")) == 7
    with pytest.raises(ReverieError, match="shared and the other is not"):
        laptop.merge_projects("diary", "shop")


def test_ids_lead_to_the_side_that_holds_them(local_server, laptop):
    for project in ("blog", "wiki"):
        say(local_server.memory, project, "Another team was here first")
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    own, shared = (laptop.remember(f"The {name} cache is Redis", project=name).id for name in ("diary", "shop"))

    newer = laptop.remember("The shop cache is Valkey", supersedes=shared)
    begun = laptop.kg_begin_consolidation(artifact_type="spec", artifact_id="a", raw_content="text", project="shop")

    assert laptop.kg_abort_consolidation(begun.consolidation_id).status == "aborted"
    assert [laptop.kg_get_node(node).status for node in (own, shared)] == ["active", "superseded"]
    assert {node.id for node in laptop.kg_query_global("cache").nodes} == {own, newer.id}
    assert {node.id for node in laptop.kg_list_nodes().nodes} == {own, shared, newer.id}


def test_a_record_too_large_for_the_server_holds_back_nothing(serve, open_memory, laptop):
    server = serve(open_memory("sqlite", "[server]\nmax_body_megabytes = 1"))
    laptop.join_team(server.url, token=server.token("agent"), projects=["shop"])
    said = [{"text": "before"}, {"text": "x" * 1_200_000, "role": "tool"}, {"text": "after"}]

    added = laptop.add_messages([{"session": "s", **message} for message in said], project="shop")

    assert [event.text for event in server.memory.show_session("s").events] == ["before", "after"]
    assert "stays on this machine only" in added.problems[0].reason


def test_a_refused_laptop_is_told_and_keeps_its_history(local_server, laptop):
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    local_server.memory.revoke_token("ana")

    with pytest.raises(ReverieError, match="kept on this machine") as refused:
        say(laptop, "shop", "said after revocation")

    assert refused.value.code == "unauthenticated"
    assert laptop.join_team(local_server.url, token=local_server.token("agent")).sent.messages == 1


def test_leaving_a_project_stops_its_history(local_server, laptop):
    say(laptop, "shop", "first")
    laptop.join_team(local_server.url, token=local_server.token("agent"), all_projects=True)
    laptop.leave_team(projects=["shop"])

    say(laptop, "shop", "second")

    assert (laptop.show_session("s", project="shop").messages, local_server.memory.show_session("s").messages) == (2, 1)


def test_the_server_masks_and_checks_what_a_client_sends(server):
    token, talk = server.token("agent"), {"source": "messages", "session": "s", "branch": KEY}
    entry = {"conversation": talk, "title": KEY, "events": [{"type": "message", "actor": "user", "text": f"use {KEY}"}]}
    line = {"record": json.dumps({"text": f"use {KEY}"}), "key": 1, "entry": entry, "import_id": KEY}

    server.call("add_history", token, project="shop", lines=[line])
    split = server.post("add_history", token, project="shop", lines=[line | {"record": '{"a":\n1}', "key": 2}])

    assert (split.status_code, server.memory.show_session("s").messages) == (400, 1)
    assert KEY.encode() not in every_byte(server.memory)


def test_a_token_is_not_sent_in_the_clear():
    with pytest.raises(ReverieError, match="Plain HTTP"):
        client.checked_url("http://reverie.invalid", allow_http=False)


@pytest.mark.parametrize("host", ["a..invalid", "1.2.3.999", ":secret@a.invalid", "a.invalid/?", "a.invalid:x", ""])
def test_an_unusable_address_is_refused(host):
    with pytest.raises(ReverieError, match="Write the server's address"):
        client.checked_url(f"https://{host}", allow_http=False)


def test_a_note_stored_between_leaving_and_joining_again_is_sent(local_server, open_memory, database):
    laptop = open_memory(database)
    say(laptop, "shop", "We decided to use Postgres because Redis lost jobs.")
    laptop.rem_run(again=True)
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    laptop.leave_team(projects=["shop"])
    laptop.remember("Prices are stored in cents", project="shop")

    laptop.join_team(local_server.url, projects=["shop"])

    assert [node.text for node in local_server.memory.kg_browse_nodes().nodes] == ["Prices are stored in cents"]


@pytest.mark.anyio
async def test_the_cli_and_mcp_of_a_laptop_work_against_the_server(local_server, laptop, tmp_path):
    shop, token = make_repository(tmp_path / "shop", SHOP), local_server.token("agent")

    joined = run_cli(laptop, "join", local_server.url, "--project", ".", cwd=shop, stdin=token)
    by_person = cli_json(laptop, "remember", "Prices are stored in cents", cwd=shop)
    async with mcp_client(laptop, cwd=shop) as tools:
        by_agent = (await tools.call_tool("remember", {"text": "The cart uses a queue"})).structured_content

    nodes = [local_server.memory.kg_get_node(stored["id"]) for stored in (by_person, by_agent)]
    assert [(node.project, node.authority, node.agent) for node in nodes] == [
        ("shop", "user", "ana"),
        ("shop", "agent", "ana"),
    ]
    assert token not in joined.stdout + joined.stderr
    assert os.name == "nt" or stat.S_IMODE((laptop.home / "team.json").stat().st_mode) == 0o600


def test_a_hook_briefs_from_the_server(local_server, laptop, tmp_path):
    shop = make_repository(tmp_path / "shop", SHOP)
    inside(laptop, shop).join_team(
        local_server.url, token=local_server.token("reader", projects=["shop"]), projects=["."]
    )
    local_server.memory.remember("Never deploy on a Friday", type="Constraint", project="shop")

    started = json.dumps({"session_id": "s1", "cwd": str(shop), "source": "startup"})

    assert "Never deploy on a Friday" in run_cli(laptop, "hook", "claude-code", "SessionStart", stdin=started).stdout


@pytest.mark.parametrize("target", ["session", "text", "import_id", "project"])
def test_erasing_reaches_both_copies(local_server, laptop, target):
    laptop.join_team(local_server.url, token=local_server.token("admin"), projects=["shop"])
    say(laptop, "diary", "kept at home", session="d")
    imported = say(laptop, "shop", "the zanzibar plan")
    aims = {"session": "s", "text": "zanzibar", "import_id": imported.import_id, "project": "shop"}

    laptop.erase(**{target: aims[target]})
    laptop.sync(again=True)

    assert b"zanzibar" not in every_byte(laptop) + every_byte(local_server.memory)
    assert laptop.show_session("d").messages == 1


def test_erasing_a_private_session_needs_no_server(local_server, laptop, wire):
    say(laptop, "diary", "the zanzibar plan")
    laptop.join_team(local_server.url, token=local_server.token("reader"))
    wire.clear()

    laptop.erase(session="s")

    assert wire == [] and b"zanzibar" not in every_byte(laptop)


def test_a_nodes_id_names_it_on_one_side_only(local_server, laptop, wire):
    own = laptop.remember("A private note", project="diary").id
    shared = local_server.memory.remember("A shared note", project="shop").id
    laptop.join_team(local_server.url, token=local_server.token("admin"), projects=["shop"])

    laptop.retract(shared)

    assert [laptop.kg_get_node(node).status for node in (own, shared)] == ["active", "retired"]
    assert own not in "".join(wire)


def test_the_plan_and_the_push_are_those_of_the_laptops_own_maintenance(local_server, open_memory, clock, tmp_path):
    laptop = open_memory("sqlite", '[storage.retention]\nretire_after = "30d"')
    here = inside(laptop, make_repository(tmp_path / "shop", SHOP))
    here.join_team(local_server.url, token=local_server.token("agent"), projects=["."])
    say(here, "shop", "the zanzibar plan")
    clock.advance(days=31)
    here.rem_run()

    assert [removal.session for removal in here.retention_plan().retired] == ["s"]
    assert "endpoint` is not set" in here.push().notices[0]


def test_a_turn_that_ended_while_offline_is_sent_before_it_is_digested(serve, local_memory, laptop, tmp_path):
    here = inside(laptop, make_repository(tmp_path / "shop", SHOP))
    with serve(local_memory) as server:
        here.join_team(server.url, token=server.token("agent"), projects=["."])
    assert say(here, "shop", "We decided to use Postgres because Redis lost jobs.").problems
    serve(local_memory, port=int(server.url.rpartition(":")[2]))

    here.end_turn(["s"])

    assert "user said] We decided to use Postgres" in local_memory.briefing(project="shop").text


def test_a_session_erased_on_the_server_gets_no_usage_back(local_server, laptop, tmp_path):
    laptop.import_history(Claude().user("Ask zanzibar").assistant("Done.").write(tmp_path / "s1.jsonl"))
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])
    local_server.memory.erase(session="s1")

    laptop.sync(again=True)

    assert local_server.memory.usage().responses == 0 and b"zanzibar" not in every_byte(local_server.memory)


@pytest.mark.parametrize("change", [{"input_tokens": 2**63}, {"at": "9999-01-01T00:00:00Z"}, {"model": "m" * 501}])
def test_usage_that_cannot_be_stored_is_refused(server, change):
    say(server.memory, "shop", "Hello")
    counts = dict.fromkeys([name for name in Spent.__struct_fields__ if name.endswith("_tokens")], 1)
    spent = {"session": "s", "response": 1, "subagent": False, "at": "2026-03-01T00:00:00Z", "model": "m", **counts}

    answer = server.post("add_history", server.token("agent"), project="shop", lines=[], usage=[spent | change])

    assert answer.status_code == 400 and server.memory.usage().responses == 0


def test_a_token_that_may_not_erase_is_told_how_to_erase_at_home(local_server, laptop):
    say(laptop, "diary", "the zanzibar plan")
    laptop.join_team(local_server.url, token=local_server.token("agent"))

    with pytest.raises(ReverieError, match=r"memory\.erase.*not shared needs no token"):
        laptop.erase(text="zanzibar")
    laptop.erase(text="zanzibar", project="diary")

    assert b"zanzibar" not in every_byte(laptop)


def test_a_start_hook_gives_a_silent_server_only_its_share_of_the_time(local_server, laptop, tmp_path, monkeypatch):
    shop, waits = make_repository(tmp_path / "shop", SHOP), []
    inside(laptop, shop).remember("Prices are cents.")
    laptop.join_team(local_server.url, token=local_server.token("agent"), projects=["shop"])

    def send(_client, request, **_options):
        waits.append(request.extensions["timeout"]["read"])
        raise httpx2.ReadTimeout("silent")

    monkeypatch.setattr(httpx2.Client, "send", send)
    text = briefing_at_start(str(laptop.home), str(shop), server_seconds=1.5)
    assert "offline" in text and "Prices are cents." in text
    assert waits == [1.5]
