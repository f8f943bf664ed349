import json
import os
import tomllib
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

from reverie import Memory, ReverieError
from reverie.interfaces.setup import agents
from tests.hooks.homes import THEIRS, as_json, invoke, settings, snapshot
from tests.support.agents import installed_command
from tests.support.transcripts import Claude


def test_twice_changes_nothing_and_removing_restores_every_byte(home):
    before = snapshot(home)
    assert as_json("setup", "--yes")["agents"] == ["claude-code", "codex", "gemini-cli", "opencode", "cursor"]
    connected = snapshot(home)
    for name in (".claude.json", ".gemini/settings.json", ".cursor/mcp.json"):
        assert settings(home / name)["mcpServers"]["reverie"]["args"][-1] == "mcp"
    assert settings(home / ".config/opencode/opencode.jsonc")["mcp"]["reverie"]["type"] == "local"
    assert list(tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]) == ["docs", "reverie"]
    assert settings(home / ".claude/settings.json")["hooks"]["Stop"][0]["hooks"][0]["command"] == "say done"
    assert settings(home / ".gemini/settings.json")["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"] == 10_000
    assert " hook codex SessionStart " in installed_command("codex", "SessionStart")
    assert " hook cursor stop " in installed_command("cursor", "stop")
    assert as_json("setup", "--yes")["changes"] == [] and snapshot(home) == connected
    assert as_json("doctor")["ok"]
    as_json("setup", "--remove", "--yes")
    assert snapshot(home) == before


def test_it_shows_the_changes_and_projects_and_asks(home, shop):
    Claude(cwd=shop).user("We dropped Redis.").write(home / ".claude/projects/shop/s1.jsonl")
    before = snapshot(home)
    for answer in ("n\n", ""):
        refused = invoke("setup", answer=answer)
        assert "shop" in refused.stdout and "settings.json: add the SessionStart hook" in refused.stdout
        assert isinstance(refused.exception, ReverieError) and snapshot(home) == before
    with Memory() as memory:
        assert memory.list_sessions().sessions == []
        assert invoke("setup", answer="y\n").exit_code == 0
        assert [session.project for session in memory.list_sessions().sessions] == ["shop"]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        (".claude/settings.json", b'{"a": 1,}'),
        (".claude/settings.json", b'{"hooks": {"Stop": "say done"}}'),
        (".claude.json", b"[]"),
        (".gemini/settings.json", "{}".encode("utf-16")),
        (".codex/config.toml", b"model = "),
        (".codex/config.toml", b'mcp_servers = { docs = { command = "docs" } }\n'),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone_and_named(home, name, data):
    (home / name).write_bytes(data)
    done = as_json("setup", "--yes")
    assert [problem["path"] for problem in done["problems"]] == [str(home / name)]
    assert (home / name).read_bytes() == data and len(done["changes"]) == len(THEIRS) + 3
    (fault,) = (check for check in as_json("doctor")["checks"] if not check["ok"])
    assert str(home / name) in fault["detail"]


def test_what_the_person_changed_since_is_kept(home, monkeypatch):
    own = {"mcpServers": {"reverie": {"url": "https://memory.example/mcp"}}}
    (home / ".cursor/mcp.json").write_text(json.dumps(own))
    as_json("setup", "--yes")
    state, hooks = settings(home / ".claude.json"), settings(home / ".codex/hooks.json")
    state["mcpServers"]["reverie"]["args"] += ["--tools", "all"]
    hooks["hooks"]["Stop"][0]["hooks"].insert(0, {"type": "command", "command": "lint"})
    (home / ".claude.json").write_text(json.dumps(state))
    (home / ".codex/hooks.json").write_text(json.dumps(hooks))
    python = agents.COMMAND[0]
    agents.COMMAND[0] = "/moved/python"
    try:
        assert not as_json("doctor")["ok"]
        as_json("setup", "--yes")
    finally:
        agents.COMMAND[0] = python
    server = settings(home / ".claude.json")["mcpServers"]["reverie"]
    assert (server["command"], server["args"][-1]) == ("/moved/python", "all")
    assert installed_command("codex", "Stop").startswith("/moved/python ")
    as_json("setup", "--remove", "--yes")
    assert settings(home / ".codex/hooks.json") == {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "lint"}]}]}
    }
    assert settings(home / ".cursor/mcp.json") == own


def test_the_first_briefing_knows_what_was_decided_before(home, shop):
    for session, words in [("old", "We decided to use Postgres instead of Mongo."), ("recent", "Rename the button.")]:
        Claude(session, cwd=str(shop)).user(words).write(home / ".claude/projects/shop" / f"{session}.jsonl")
    as_json("setup", "--yes")
    nodes = as_json("call", "kg_list_nodes", '{"type": "Decision"}')["nodes"]
    assert ["Postgres" in node["text"] for node in nodes] == [True]
    assert "Postgres" in as_json("briefing", "--project", "shop")["text"]


@pytest.mark.skipif(os.name == "nt", reason="links and modes")
def test_a_linked_file_stays_a_link_with_its_mode(home):
    link, target = home / ".claude/settings.json", home / "dotfiles.json"
    link.rename(target)
    link.symlink_to(target)
    target.chmod(0o640)
    as_json("setup", "--yes")
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640 and "SessionStart" in target.read_text()


def test_the_prompt_hook_comes_and_goes_with_its_option(home, tmp_path):
    for wanted in (True, False):
        (tmp_path / "reverie.toml").write_text(f"[hooks]\nrecall_on_prompt = {str(wanted).lower()}\n")
        as_json("setup", "--yes")
        assert ("UserPromptSubmit" in settings(home / ".claude/settings.json")["hooks"]) == wanted


def test_only_agents_that_are_there_are_touched(scratch_home, tmp_path, monkeypatch):
    monkeypatch.setenv("REVERIE_HOME", str(tmp_path / "reverie"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    assert as_json("setup", "--yes")["agents"] == ["codex"] and (tmp_path / "hooks.json").exists()
    assert snapshot(scratch_home) == {}
    assert len(as_json("setup", "--yes", "--agent", "gemini-cli")["changes"]) == 2
    as_json("setup", "--yes", "--remove")
    assert snapshot(scratch_home) == {}


def test_doctor_says_how_to_mend_each_fault(home, tmp_path):
    def faults():
        return {check["name"]: check["fix"] for check in as_json("doctor")["checks"] if not check["ok"]}

    assert "reverie setup" in faults()["store"] and "reverie setup" in faults()["codex"]
    as_json("setup", "--yes")
    (tmp_path / "reverie.toml").write_text(f"[embedding]\nmodel = {json.dumps(str(tmp_path / 'absent'))}\n")
    assert list(faults()) == ["model"] and invoke("doctor").exit_code == 1
    (tmp_path / "reverie.toml").write_text("[hooks]\nrecal_on_prompt = true\n")
    assert list(faults()) == ["config"]


@pytest.mark.parametrize(("agent", "lead"), [("claude-code", ""), ("codex", "& ")])
def test_a_windows_command_is_quoted_for_its_agents_shell(monkeypatch, agent, lead):
    monkeypatch.setattr(agents, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(agents, "COMMAND", [r"C:\Program Files\python.exe", "-m", "reverie"])

    command = agents._hook_command(agent, "Stop", PureWindowsPath(r"C:\Users\O'Neil"))

    assert command == f'''{lead}"C:/Program Files/python.exe" -m reverie hook {agent} Stop --home "C:/Users/O'Neil"'''
