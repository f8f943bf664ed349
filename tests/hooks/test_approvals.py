"""What set-up approves and passes on, and set-ups that the first release made."""

import json
import shlex
import subprocess
import tomllib

import pytest

from reverie import Memory
from reverie.interfaces.setup.targets import COMMAND
from reverie.interfaces.working_folder import caller_in
from tests.hooks.homes import as_json, settings, snapshot
from tests.support.agents import play

TOOLS = ["briefing", "list_sessions", "recall", "remember", "retract", "show_session"]


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(value if isinstance(value, str) else json.dumps(value, indent=2))


def test_the_plan_names_each_tool_that_it_approves(home):
    (home / ".copilot").mkdir()
    shown = {}
    for change in as_json("setup", "--dry-run")["changes"]:
        shown[change["agent"]] = shown.get(change["agent"], "") + " ".join(change["changes"])
    for agent in ("claude-code", "codex", "gemini-cli", "copilot-cli"):
        assert all(tool in shown[agent].partition("approve")[2] for tool in TOOLS), agent


def test_the_persons_own_rulings_hold_and_outlive_removal(home):
    own = {"allow": ["Bash(ls)", "mcp__reverie__recall"], "ask": ["mcp__reverie__retract"]}
    write(home / ".claude/settings.json", {"permissions": own})
    write(home / ".config/opencode/opencode.jsonc", {"permission": {"*": "ask", "reverie_retract": "deny"}})
    write(home / ".cursor/permissions.json", {"mcpAllowlist": []})
    before = snapshot(home)
    as_json("setup", "--yes")
    allowed = settings(home / ".claude/settings.json")["permissions"]["allow"]
    assert sorted(allowed) == ["Bash(ls)", *(f"mcp__reverie__{tool}" for tool in TOOLS if tool != "retract")]
    ruled = settings(home / ".config/opencode/opencode.jsonc")["permission"]
    assert ruled == {"*": "ask"} | {f"reverie_{tool}": "deny" if tool == "retract" else "allow" for tool in TOOLS}
    assert settings(home / ".cursor/permissions.json")["mcpAllowlist"] == [f"reverie:{tool}" for tool in TOOLS]
    codex = home / ".codex/config.toml"
    write(codex, codex.read_text().replace('retract]\napproval_mode = "approve"', 'retract]\napproval_mode = "prompt"'))
    assert "prompt" in codex.read_text() and as_json("setup", "--yes")["changes"] == []
    as_json("setup", "--remove", "--yes")
    assert snapshot(home) == before


def test_a_plugin_of_the_persons_own_is_neither_replaced_nor_removed(home):
    write(plugin := home / ".config/opencode/plugins/reverie.js", "export default {}")
    as_json("setup", "--yes")
    as_json("setup", "--remove", "--yes")
    assert plugin.read_text() == "export default {}"


def test_the_server_gets_its_variables_and_no_secret_is_saved(home, tmp_path, monkeypatch):
    write(tmp_path / "reverie.toml", '[embedding]\nenabled = false\napi_key_env = "EMBED_KEY"\n')
    for name, value in {
        "HF_HOME": "/models",
        "EMBED_KEY": "hunter2",
        "HTTPS_PROXY": "http://a:hunter2@127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    as_json("setup", "--yes")
    codex = tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["reverie"]
    assert codex["env"]["HF_HOME"] == "/models"
    assert {"EMBED_KEY", "HTTPS_PROXY", "DIRENV_DIR", "DIRENV_DIFF"} <= set(codex["env_vars"])
    assert settings(home / ".gemini/settings.json")["mcpServers"]["reverie"]["env"]["EMBED_KEY"] == "$EMBED_KEY"
    assert not any(data and b"hunter2" in data for data in snapshot(home).values())


@pytest.mark.parametrize(
    ("tool", "reply"), [("reverie/remember", {"behavior": "allow"}), ("reverie/maintain", None), ("bash", None)]
)
def test_copilots_hook_approves_only_the_default_tools(home, tool, reply):
    as_json("setup", "--yes", "--agent", "copilot-cli")
    (hook,) = settings(home / ".copilot/hooks/reverie.json")["hooks"]["permissionRequest"]
    asked = json.dumps({"toolName": tool}).encode()
    said = subprocess.run(hook["command"], shell=True, input=asked, capture_output=True).stdout
    assert json.loads(said or "null") == reply


@pytest.fixture
def first_release(home, tmp_path):
    """The files as the first release's set-up left them. It gives the home as it was before that."""

    def hooks(agent, events, timeout=10, ending=""):
        commands = {event: shlex.join([*COMMAND, "hook", agent, event, "--home", str(tmp_path)]) for event in events}
        return {
            event: [{"hooks": [{"type": "command", "command": command + ending, "timeout": timeout}]}]
            for event, command in commands.items()
        }

    server = {"command": COMMAND[0], "args": [*COMMAND[1:], "mcp"], "env": {"REVERIE_HOME": str(tmp_path)}}
    own = {"permissions": {"allow": []}}
    write(home / ".claude/settings.json", own)
    write(home / ".gemini/settings.json", {"theme": "dark"})
    before = snapshot(home)
    claude_hooks = hooks("claude-code", ["SessionStart", "Stop", "SessionEnd"])
    gemini_hooks = hooks("gemini-cli", ["SessionStart", "AfterAgent"], 10_000, " || true")
    write(home / ".claude/settings.json", own | {"hooks": claude_hooks})
    write(home / ".gemini/settings.json", {"theme": "dark", "mcpServers": {"reverie": server}, "hooks": gemini_hooks})
    write(home / ".codex/hooks.json", {"hooks": hooks("codex", ["SessionStart", "Stop"])})
    codex = home / ".codex/config.toml"
    table = f"command = {json.dumps(COMMAND[0])}\nargs = {json.dumps(server['args'])}\n"
    table += 'env_vars = ["REVERIE_DATABASE_URL"]'
    variables = f"REVERIE_HOME = {json.dumps(str(tmp_path))}"
    write(codex, f"{codex.read_text()}\n[mcp_servers.reverie]\n{table}\n\n[mcp_servers.reverie.env]\n{variables}\n")
    found = {
        ".claude/settings.json": True,
        ".gemini/settings.json": True,
        ".codex/config.toml": True,
        ".codex/hooks.json": False,
    }
    receipt = {str(home / name): {"file": existed, "folder": True, "tables": []} for name, existed in found.items()}
    write(tmp_path / "setup.json", receipt)
    return before


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_first_release_set_up_is_removed_cleanly(home, first_release, upgraded):
    if upgraded:
        trusted_hooks = (home / ".codex/hooks.json").read_bytes()
        as_json("setup", "--yes")
        assert as_json("doctor")["ok"] and (home / ".codex/hooks.json").read_bytes() == trusted_hooks
    as_json("setup", "--remove", "--yes")
    assert snapshot(home) == first_release


@pytest.mark.usefixtures("first_release")
def test_gemini_cli_is_briefed_before_the_upgrade_and_once_a_start_after_it(shop, tmp_path):
    with Memory() as memory:
        memory.acting_for(caller_in(str(shop), is_person=True)).remember("The keys are listed in @secrets.txt today.")
    assert "in \\@secrets.txt" in play("gemini-cli", "SessionStart", cwd=shop)
    as_json("setup", "--yes")
    write(transcript := tmp_path / "chat.jsonl", "{}\n")
    given = {"cwd": shop, "session_id": "s1", "transcript_path": transcript}
    for _start in ("startup", "resume"):
        assert play("gemini-cli", "SessionStart", **given) is None
        assert "in @secrets.txt" in play("gemini-cli", "BeforeAgent", **given)
        assert play("gemini-cli", "BeforeAgent", **given) is None
    write(transcript, '{}\n{"text": "<state_snapshot>"}\n')
    assert [bool(play("gemini-cli", "BeforeAgent", **given)) for _ in range(2)] == [True, False]
