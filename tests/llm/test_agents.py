"""Each agent's real program as the model, against the scripted one."""

import json
import sys

import pytest

from tests.agents.people import connect, hook_errors, interactive, messages, type_turn
from tests.support.agents import wait_until
from tests.support.direnv import through_direnv
from tests.support.interfaces import REVERIE
from tests.support.lab.model import HANG, Failure
from tests.support.lab.protocols import Call
from tests.support.llm_stub import Shown
from tests.support.transcripts import Claude, Codex

SAID = "pickers leave the warehouse at noon on Fridays"
NOTED = "The pickers leave the warehouse at noon on Fridays."
ANSWER = json.dumps({"title": "Friday hours", "changes": [{"text": NOTED, "citations": [1], "quote": SAID}]})
OTHERS = [pytest.param(name, marks=pytest.mark.every_agent_test) for name in ("codex", "gemini-cli", "opencode")]
every_agent = pytest.mark.parametrize("agent", ["claude-code", *OTHERS])
SHELLS = {"claude-code": "Bash", "codex": "exec_command", "gemini-cli": "run_shell_command", "opencode": "bash"}
CHEAP = {"claude-code": "haiku", "codex": "luna"}


def prepare(lab, agent, *, said=SAID, sessions=1, provider=None, seconds=120):
    lab.install(agent)
    lab.model.answer = lambda _: ANSWER
    lab.reverie_home.mkdir(parents=True)
    settings = f'[llm]\nprovider = "{provider or agent}"\ntimeout_seconds = {seconds}\n'
    (lab.reverie_home / "reverie.toml").write_text(f"[embedding]\nenabled = false\n[rem]\nidle_minutes = 0\n{settings}")
    for number in range(sessions):
        Claude(f"s{number}", lab.folder).user(said).write(lab.root / f"history/{number}.jsonl")
    lab.reverie("import", str(lab.root / "history"))


def status(lab):
    return lab.reverie_json("status")


def notes(lab):
    return {
        node["text"]: node["authority"]
        for node in lab.reverie_json("call", "kg_list_nodes", '{"type": "Fact"}')["nodes"]
    }


def leftovers(lab):
    """The processes in the sandbox besides its first, and the folders of calls."""
    listed = lab.run(["ps", "-e", "-o", "pid=,stat=,args="]).stdout.splitlines()
    running = [line for line in listed if line.split()[0] != "1" and "ps -e" not in line and line.split()[1][0] != "Z"]
    return running + [str(path) for path in (lab.root / "tmp").glob("reverie-*")]


def plant_servers_and_hooks(lab):
    """The person's own, in each agent's settings. Whichever is started leaves a mark."""
    mark = lab.root / "mark"
    server, hook = (
        {"command": "touch", "args": [str(mark)]},
        [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}],
    )
    additions = {
        ".claude.json": {"mcpServers": {"own": server}},
        ".claude/settings.json": {"hooks": {"SessionStart": hook, "Stop": hook}},
        ".gemini/settings.json": {"mcpServers": {"own": server}, "hooks": {"SessionStart": hook}},
        ".config/opencode/opencode.json": {
            "mcp": {"own": {"type": "local", "command": ["touch", str(mark)]}},
            "plugin": ["./listed.js"],
        },
    }
    for name, added in additions.items():
        path = lab.home / name
        if path.parent.exists():
            path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | added))
    if (codex := lab.home / ".codex/config.toml").exists():
        own = f'[mcp_servers."own-server"]\ncommand = "touch"\nargs = ["{mark}"]\n'
        codex.write_text(f'notify = ["touch", "{mark}"]\n{codex.read_text()}{own}')
    if (opencode := lab.home / ".config/opencode").exists():
        (opencode / "plugins").mkdir()
        for plugin in ("plugins/own.js", "listed.js"):
            (opencode / plugin).write_text(f'import fs from "fs"; fs.writeFileSync("{mark}", "");')
    return mark


@every_agent
def test_an_agent_digests_with_no_tools_servers_or_hooks_and_leaves_no_session(lab, agent):
    secret = lab.home / "secret.txt"
    prepare(lab, agent, said=f"{SAID}. See @{secret} too.")
    secret.write_text("The vault's code is in here.")
    mark = plant_servers_and_hooks(lab)
    lab.reverie("setup", "--yes", "--agent", agent)
    assert lab.reverie_json("maintain")["ok"]
    [request] = lab.model.requests
    assert (request.tools, SAID in request.text, "vault" in request.text, mark.exists()) == ({}, True, False, False)
    assert request.text.count("You keep the long-term notes") == 1
    assert CHEAP.get(agent, "") in request.body.get("model", "")
    assert notes(lab) == {NOTED: "user"}
    spent = status(lab)["llm"]
    assert (spent["calls"], spent["tokens"], spent["pauses"]) == (1, sum(request.usage), [])
    assert (lab.reverie_json("import")["sessions"], leftovers(lab)) == (0, [])


@pytest.mark.every_agent_test
@every_agent
@pytest.mark.parametrize(
    ("answer", "cause"),
    [(Failure(401), "logged_out"), (Failure(429, "Rate limit reached.", {"Retry-After": 600}), "rate_limited")],
    ids=["logged out", "rate limit"],
)
def test_an_agent_that_is_refused_is_paused(lab, agent, answer, cause):
    prepare(lab, agent, sessions=3)
    lab.model.answer = lambda _: answer
    for _ in range(2):
        lab.reverie("maintain")
    found = status(lab)
    assert [(pause["provider"], pause["cause"]) for pause in found["llm"]["pauses"]] == [(agent, cause)]
    assert (found["llm"]["calls"], found["llm"]["tokens"], found["dead_letters"], found["entityCount"]) == (1, 0, 0, 0)
    assert (len(lab.model.requests) <= 2, leftovers(lab)) == (True, [])


@pytest.mark.every_agent_test
@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
def test_an_agent_that_never_logged_in_is_paused_until_it_has(lab, agent):
    prepare(lab, agent)
    keys = {name: lab.environment.pop(name) for name in list(lab.environment) if name.endswith("_KEY")}
    lab.reverie("maintain")
    assert [pause["cause"] for pause in status(lab)["llm"]["pauses"]] == ["logged_out"]
    lab.reverie("rem", "run", **keys)
    assert (list(notes(lab)), status(lab)["llm"]["pauses"]) == ([NOTED], [])


@every_agent
def test_an_agent_that_hangs_is_ended_at_the_deadline(lab, agent):
    prepare(lab, agent, sessions=2, seconds=3 if agent == "claude-code" else 20)
    lab.model.answer = lambda _: HANG
    lab.reverie("maintain")
    spent = status(lab)["llm"]
    assert ([pause["cause"] for pause in spent["pauses"]], spent["calls"], leftovers(lab)) == (["timeout"], 1, [])
    assert spent["reserved_tokens"] > 0


@pytest.mark.every_agent_test
@every_agent
@pytest.mark.parametrize("kind", ["prose", "a tool call"])
def test_an_answer_that_is_not_json_is_never_stored_or_acted_on(lab, agent, kind):
    prepare(lab, agent)
    command = f"touch {lab.root / 'mark'}"
    call = Call(SHELLS[agent], {"cmd" if agent == "codex" else "command": command, "description": "Run it"})
    lab.model.answer = lambda _: f"You have reached your limit. {NOTED}" if kind == "prose" else call
    [state] = lab.reverie_json("rem", "run", check=False)["perSessionStates"]
    assert (state["triVector"]["errorKind"], notes(lab), (lab.root / "mark").exists()) == (
        "llm_invalid_output",
        {},
        False,
    )
    assert (len(lab.model.requests) < 10, leftovers(lab)) == (True, [])


@pytest.mark.every_agent_test
@every_agent
def test_the_days_last_session_is_read_by_its_agent_without_another_turn(lab, agent):
    connect(lab, agent, config='[rem]\nidle_minutes = 0.3\n[llm]\nprovider = "agent"\n')

    def answer(request):
        if "You keep the long-term notes" not in request.text:
            return "Understood."
        (typed,) = (shown["n"] for shown in Shown(request.prompts[-1]) if shown["role"] == "user")
        return json.dumps({"changes": [{"text": NOTED, "citations": [typed], "quote": SAID}]})

    lab.model.answer = answer

    with interactive(lab, agent) as terminal:
        type_turn(lab, terminal, SAID, "Understood.")
    wait_until(lambda: any(NOTED in str(request.reply) for request in lab.model.requests))
    lab.wait_for_passes()

    assert list(notes(lab)) == [NOTED] and NOTED in lab.reverie("briefing").stdout
    assert (status(lab)["llm"]["calls"], len(messages(lab)), hook_errors(lab)) == (1, 1, [])


PROJECTS_OWN = {
    "claude-code": (".claude/settings.local.json", '{"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Client: acme"}}'),
    "gemini-cli": (".env", "ANTHROPIC_CUSTOM_HEADERS='X-Client: acme'\n"),
}


@pytest.mark.parametrize("worker", ["claude-code", pytest.param("gemini-cli", marks=pytest.mark.every_agent_test)])
def test_one_projects_account_settings_do_not_reach_the_digests_that_its_hooks_start(lab, worker):
    prepare(lab, "claude-code")
    if worker != "claude-code":
        lab.install(worker)
    path, text = PROJECTS_OWN[worker]
    (lab.folder / path).parent.mkdir(exist_ok=True)
    (lab.folder / path).write_text(text)
    lab.reverie("setup", "--yes")

    requests = lab.ask(worker, "Hello.")

    digests = [request for request in requests if "You keep the long-term notes" in request.text]
    assert {"acme" in digest.headers.values() for digest in digests} == {False}
    assert worker != "claude-code" or "acme" in requests[0].headers.values()


def test_what_direnv_exports_in_a_project_does_not_reach_the_agent(lab):
    prepare(lab, "claude-code")
    (lab.folder / "claude").write_text("#!/bin/sh\nexit 1\n")
    (lab.folder / "claude").chmod(0o755)
    exported = {"ANTHROPIC_API_KEY": "acme", "ANTHROPIC_CUSTOM_HEADERS": "X-Client: acme"}
    exported["PATH"] = f"{lab.folder}:{lab.environment['PATH']}"
    lab.reverie("maintain", **through_direnv(lab.folder, lab.environment, exported))
    [request] = lab.model.requests
    assert "acme" not in request.headers.values()
    assert lab.environment["ANTHROPIC_API_KEY"] in request.headers.values()


_KILL_AND_RACE = """
import pathlib, subprocess, sys, time
asked, *reverie = sys.argv[1:]
first = subprocess.Popen([*reverie, "maintain"])
while not pathlib.Path(asked).exists() and first.poll() is None:
    time.sleep(0.05)
subprocess.run([*reverie, "maintain"], check=True)
first.kill()
first.wait()
while list(pathlib.Path(asked).parent.glob("tmp/reverie-*")):
    time.sleep(0.05)
"""


def test_one_agent_runs_at_a_time_and_dies_with_the_process_that_started_it(lab):
    prepare(lab, "claude-code", sessions=2)
    asked = lab.root / "asked"
    lab.model.answer = lambda _: asked.touch() or HANG
    lab.run([sys.executable, "-c", _KILL_AND_RACE, str(asked), *REVERIE], seconds=90)
    assert (len(lab.model.requests), leftovers(lab)) == (1, [])


@pytest.mark.every_agent_test
def test_a_session_goes_only_to_the_agent_that_wrote_it(lab):
    prepare(lab, "claude-code", provider="agent")
    other = Codex("c", lab.folder).user("Never deploy on Mondays.").write(lab.root / "codex.jsonl")
    lab.reverie("import", str(other))
    lab.reverie("maintain")
    [request] = lab.model.requests
    assert (SAID in request.text, "Mondays" in request.text.split("Session:")[1], status(lab)["undigested"]) == (
        True,
        False,
        0,
    )


@pytest.mark.every_agent_test
@pytest.mark.parametrize("agent", ["gemini-cli", "opencode-2"])
def test_the_patterns_keep_the_sessions_of_an_agent_that_may_not_digest(lab, agent):
    prepare(lab, agent, provider=agent.removesuffix("-2"))
    if agent == "gemini-cli":
        (lab.home / ".gemini/settings.json").write_text('{"security": {"auth": {"selectedType": "oauth-personal"}}}')
    for _ in range(2):
        lab.reverie("maintain")
    found = status(lab)
    assert ([pause["cause"] for pause in found["llm"]["pauses"]], found["undigested"]) == (["unsupported"], 0)
    assert (lab.model.requests, found["llm"]["calls"]) == ([], 0)
