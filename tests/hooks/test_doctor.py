"""The doctor sees what an agent would."""

import json
import sys

import pytest
import tomlkit

from tests.support.interfaces import cli_json, run_cli


@pytest.fixture
def memory(open_memory):
    return open_memory("sqlite", "[embedding]\nenabled = false\n")


def check_of(memory, agent, **options):
    return next(
        check for check in cli_json(memory, "doctor", check=False, **options)["checks"] if check["name"] == agent
    )


def change(path, **settings):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def test_hooks_that_are_switched_off_are_a_fault_unless_a_project_switches_them_on(memory, scratch_home, shop):
    run_cli(memory, "setup", "--yes", "--agent", "claude-code")
    change(scratch_home / ".claude/settings.json", disableAllHooks=True)
    check = check_of(memory, "claude-code", cwd=shop)
    assert not check["ok"] and f"`disableAllHooks` in {scratch_home}" in check["detail"]
    change(shop / ".claude/settings.local.json", disableAllHooks=False)
    check = check_of(memory, "claude-code", cwd=shop)
    assert check["ok"] and "listed 6 tools" in check["detail"]


def test_the_server_is_started_with_only_the_variables_that_codex_passes_on(memory, scratch_home):
    serve = "import os, runpy; os.environ['NEEDED']; runpy.run_module('reverie', run_name='__main__')"
    entry = tomlkit.dumps({"mcp_servers": {"reverie": {"command": sys.executable, "args": ["-c", serve, "mcp"]}}})
    (config := scratch_home / ".codex/config.toml").parent.mkdir()
    config.write_text(entry)
    run_cli(memory, "setup", "--yes")
    check = check_of(memory, "codex", NEEDED="1")
    assert not check["ok"] and "KeyError: 'NEEDED'" in check["detail"]
    config.write_text(f'{entry}env_vars = ["NEEDED", "REVERIE_HOME", "PYTHONPATH"]\n')
    assert "server fails" not in check_of(memory, "codex", NEEDED="1")["detail"]
    config.write_text(f"{entry}enabled = false\n")
    assert "Turned off" in check_of(memory, "codex")["detail"]


def test_hooks_that_codex_has_not_been_told_to_trust_are_a_fault(memory, scratch_home):
    theirs = {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}
    change(hooks := scratch_home / ".codex/hooks.json", hooks=theirs)
    run_cli(memory, "setup", "--yes")

    def trust(*places):
        with (scratch_home / ".codex/config.toml").open("a") as config:
            config.writelines(f"[hooks.state.'{hooks}:{place}']\ntrusted_hash = 'sha256:0'\n" for place in places)

    trust("session_start:0:0", "stop:0:0")
    check = check_of(memory, "codex")
    assert not check["ok"] and check["detail"].endswith("trust them: SessionStart.")
    trust("session_start:1:0")
    assert check_of(memory, "codex")["ok"]
