import os
import time
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from reverie import ReverieError
from reverie.interfaces.hooks import requests
from reverie.interfaces.hooks.context import fresh_briefing
from reverie.interfaces.working_folder import caller_in
from tests.hooks.test_sessions import NO_MODEL, connect, turn
from tests.sources.test_codex import spawned_by
from tests.support.agents import play, wait_for_passes
from tests.support.inspection import every_byte
from tests.support.interfaces import mcp_client, run_cli
from tests.support.transcripts import Claude, Codex, make_repository
from tests.team.serving import Served


@pytest.fixture
def here(open_memory, shop):
    memory = open_memory("sqlite", NO_MODEL).acting_for(caller_in(str(shop), is_person=True))
    memory.remember("Invoices are kept for ten years.")
    connect(memory, "claude-code")
    fresh_briefing(memory, str(shop))  # Each start hook would otherwise load all of Reverie to compose it.
    return memory


@pytest.mark.parametrize("event", ["SessionStart", "Stop"])
def test_a_session_that_is_switched_off_gets_no_briefing_and_no_pass_imports_it(here, shop, event):
    secret = turn(shop, "secret", "We are buying Initech.")
    assert play("claude-code", event, os.environ | {"REVERIE_OFF": "1"}, **secret) is None
    assert requests.waiting(str(here.home)) == []
    play("claude-code", "Stop", **secret)  # It is resumed without the variable.
    play("claude-code", "Stop", os.environ | {"REVERIE_OFF": "0"}, **turn(shop, "open", "Rename the button."))
    wait_for_passes(here.home)
    here.import_history(project="other")
    assert {session.id for session in here.list_sessions(all_projects=True).sessions} == {"open"}


def test_codexs_forks_and_nested_subagents_of_such_a_session_stay_out(here, shop, tmp_path):
    play("claude-code", "SessionStart", os.environ | {"REVERIE_OFF": "1"}, cwd=shop, session_id="secret")
    threads = {
        "secret": {},
        "child": {"source": spawned_by("secret")},
        "grandchild": {"source": spawned_by("child")},
        "fork": {"forked_from_id": "secret"},
        "open": {},
    }
    for number, (name, meta) in enumerate(threads.items()):
        Codex(name, shop, **meta).user("We are buying Initech.").write(tmp_path / f"rollouts/{number}.jsonl")
    here.import_history([tmp_path / "rollouts"])
    assert [session.id for session in here.list_sessions(all_projects=True).sessions] == ["open"]


def test_claude_codes_fork_of_such_a_session_stays_out_but_not_the_session_it_came_from(here, shop, tmp_path):
    off = os.environ | {"REVERIE_OFF": "1"}
    earlier = Claude("earlier", shop).user("Rename the button.", parentUuid=None)
    secret = Claude("secret", shop, datetime.now(UTC) + timedelta(minutes=1)).user("Buy Initech.", parentUuid=None)
    for name, talk in {"secret": secret, "secret-branch": earlier.fork("secret-branch")}.items():
        play("claude-code", "Stop", off, session_id=name, transcript_path=talk.write(tmp_path / f"all/{name}.jsonl"))
    earlier.write(tmp_path / "all/earlier.jsonl")
    secret.fork("fork").user("And its price?").write(tmp_path / "all/fork.jsonl")
    here.import_history([tmp_path / "all"])
    assert [session.id for session in here.list_sessions(all_projects=True).sessions] == ["earlier"]


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("settings", "variables", "reason"),
    [
        ("", {"REVERIE_OFF": "1"}, "REVERIE_OFF"),
        ('exclude_projects = ["sh*"]', {}, "exclude_projects"),
        ('exclude_paths = ["shop"]', {}, "exclude_paths"),
    ],
)
async def test_an_agent_that_is_kept_out_reads_but_stores_nothing(here, shop, settings, variables, reason):
    (here.home / "reverie.toml").write_text(f"{NO_MODEL}\n[import]\n{settings}", encoding="utf-8")
    async with mcp_client(here, cwd=shop, **variables) as tools:
        refused = await tools.call_tool("remember", {"text": "We are buying Initech.", "project": "personal"})
        assert refused.is_error and reason in refused.content[0].text
        assert "ten years" in (await tools.call_tool("recall", {"query": "invoices"})).content[0].text
    in_shell = run_cli(here, "remember", "We are buying Initech.", cwd=shop, check=False, CLAUDECODE="1", **variables)
    assert reason in in_shell.stderr
    run_cli(here, "remember", "Refunds take five days.", cwd=shop, **variables)
    notes = {node.text for node in here.kg_list_nodes(all_projects=True).nodes}
    assert notes == {"Invoices are kept for ten years.", "Refunds take five days."}


def test_the_hooks_do_nothing_for_an_agent_that_runs_as_reveries_model(here, shop):
    for event in ("SessionStart", "Stop"):
        assert play("claude-code", event, os.environ | {"REVERIE_DIGESTING": "1"}, **turn(shop, "s1", "Hi.")) is None
    assert not (here.home / "turns").exists()


def test_a_switched_off_session_stores_nothing_when_it_is_resumed_without_the_variable(here, shop, tmp_path):
    secret = turn(shop, "secret", "We are buying Initech.")
    play("claude-code", "SessionStart", os.environ | {"REVERIE_OFF": "1"}, **secret)
    play("claude-code", "SessionStart", **secret)
    with pytest.raises(ReverieError, match="REVERIE_OFF"):
        agent_in(here, shop).remember("We are buying Initech.")

    agent_in(here, make_repository(tmp_path / "blog")).remember("Posts are in Markdown.")
    play("claude-code", "SessionEnd", **secret)
    wait_for_passes(here.home)
    agent_in(here, shop).remember("Refunds take five days.")
    assert b"Initech" not in every_byte(here)


def test_a_note_from_a_spans_first_turn_never_reaches_the_teams_server(here, shop, open_memory):
    talk = Claude("s1", shop, start=datetime.now(UTC)).user("<private> We are buying Initech.")
    path = talk.write(Path.home() / ".claude/projects/shop/s1.jsonl")
    with Served(open_memory("sqlite", NO_MODEL)) as server:
        here.join_team(server.url, token=server.token("agent"), projects=["shop"])
        play("claude-code", "SessionStart", cwd=shop, session_id="s1", transcript_path=path)
        with pytest.raises(ReverieError, match="off the record"):
            agent_in(here, shop).remember("We are buying Initech.")

        talk.assistant("Noted.").user("</private> Refunds take five days.").write(path)
        agent_in(here, shop).remember("Refunds take five days.")
        stored = every_byte(server.memory)
    assert b"Refunds" in stored and b"Initech" not in stored + every_byte(here)


def test_a_fork_of_a_switched_off_session_stores_nothing(here, shop, tmp_path):
    secret = Claude("secret", shop, datetime.now(UTC) + timedelta(minutes=1)).user("Buy Initech.", parentUuid=None)
    off = os.environ | {"REVERIE_OFF": "1"}
    play("claude-code", "Stop", off, session_id="secret", transcript_path=secret.write(tmp_path / "secret.jsonl"))
    fork = secret.fork("fork").user("And its price?").write(tmp_path / "fork.jsonl")
    play("claude-code", "SessionStart", cwd=shop, session_id="fork", transcript_path=fork)
    with pytest.raises(ReverieError, match="REVERIE_OFF"):
        agent_in(here, shop).remember("We are buying Initech.")


def test_a_session_that_is_kept_out_stops_its_neighbour_only_while_either_may_be_calling(here, shop):
    secret, other = turn(shop, "secret", "We are buying Initech."), turn(shop, "other", "Rename the button.")
    play("claude-code", "SessionStart", os.environ | {"REVERIE_OFF": "1"}, **secret)
    for session in (secret, other):
        play("claude-code", "SessionStart", **session)
    agent = agent_in(here, shop)
    with pytest.raises(ReverieError, match="REVERIE_OFF"):
        agent.remember("The button is blue.")
    with pytest.raises(ReverieError, match="REVERIE_OFF"):
        agent.remember("The button is blue.", session="other")  # That says where it was said, and not who calls.
    play("claude-code", "Stop", **secret)
    wait_for_passes(here.home)
    assert agent.remember("The till is green.").outcome == "added"


@pytest.fixture
def begin(shop, tmp_path):
    def begun(talk, event="SessionStart"):
        name = talk.shared["sessionId"]
        path = talk.write(tmp_path / f"{name}.jsonl")
        play("claude-code", event, cwd=shop, session_id=name, transcript_path=path)
        return path

    return begun


def opened_with(prompt, name, shop):
    return Claude(name, shop, datetime.now(UTC)).user(prompt)


@pytest.mark.parametrize("is_waiting", [True, False])
def test_a_private_session_that_is_idle_for_hours_counts_if_a_call_of_its_waits(here, shop, begin, is_waiting):
    private = opened_with("<private> Hush.", "private", shop)
    if is_waiting:
        private.tool("Bash", {"command": 'reverie remember "$(cat deal.txt)"'})
    for file in (begin(private), *(here.home / "running").iterdir()):
        os.utime(file, (time.time() - 5 * 3600,) * 2)
    begin(opened_with("Rename the button.", "busy", shop))
    with pytest.raises(ReverieError, match="off the record") if is_waiting else nullcontext():
        assert agent_in(here, shop).remember("We are buying Initech.", project="personal").outcome == "added"


def test_the_transcript_that_holds_a_call_tells_whose_it_is(here, shop, begin):
    secret, plain = 'We are buying "Initech".\nIt is cheap.', "The user's button is in $HOME."
    busy = opened_with("Rename the button.", "busy", shop).tool("Read", {"file_path": "news.txt"}, secret)
    begin(opened_with("<private> Hush.", "private", shop))
    begin(busy.tool("Bash", {"command": 'reverie remember "The user\'s button is in \\$HOME."'}))
    with pytest.raises(ReverieError, match="'private' is off the record"):
        agent_in(here, shop).remember(secret, project="personal")
    assert agent_in(here, shop).remember(plain).outcome == "added"


def test_a_private_sessions_subagent_stores_nothing_after_the_turn_has_ended(here, shop, begin, tmp_path):
    begin(opened_with("<private> Hush.", "private", shop), "Stop")
    wait_for_passes(here.home)
    helper = Claude("private", shop, datetime.now(UTC), isSidechain=True, agentId="a1").user("Look into the deal.")
    path = helper.write(tmp_path / "private/subagents/agent-a1.jsonl")
    os.utime(path, (time.time() + 2,) * 2)
    with pytest.raises(ReverieError, match="off the record"):
        agent_in(here, shop).remember("We are buying Initech.", project="personal")


def test_an_opencode_session_may_be_calling_only_during_a_turn(here, shop):
    def hook(event, **variables):
        run_cli(here, "hook", "opencode", event, cwd=shop, stdin='{"session_id": "secret"}', **variables)

    hook("SessionStart", REVERIE_OFF="1")
    for number in range(2):
        hook("TurnStart")
        with pytest.raises(ReverieError, match="REVERIE_OFF"):
            agent_in(here, shop).remember("We are buying Initech.")
        hook("Stop")
        wait_for_passes(here.home)
        assert agent_in(here, shop).remember(f"Till {number} is green.").outcome == "added"


def agent_in(memory, folder):
    return memory.acting_for(caller_in(str(folder), is_person=False))
