import io
import os
import tomllib

import pytest

from reverie.config import load_config
from reverie.interfaces.setup.digestion import set_up_digestion
from tests.support.interfaces import run_cli
from tests.support.transcripts import Claude

OWN_SETTINGS = "# My own note.\n[embedding]\nenabled = false\n"


@pytest.fixture
def set_up(open_memory, tmp_path, scratch_home):
    """Runs set-up where there are three sessions, and agents' programs that must never be started."""
    memory = open_memory("sqlite", OWN_SETTINGS)
    for number in range(3):
        talk = Claude(f"s{number}").user("How are invoices numbered? " * 20).assistant("Per year. " * 100)
        talk.write(scratch_home / f".claude/projects/shop/{number}.jsonl")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/claude").touch(0o755)
    (tmp_path / "bin/gemini").touch(0o755)

    def run(*arguments, stdin=None, check=True):
        path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
        done = run_cli(memory, "setup", *arguments, stdin=stdin, check=check, PATH=path)
        written = (memory.home / "reverie.toml").read_text()
        assert written.startswith(OWN_SETTINGS)
        return " ".join((done.stdout + done.stderr).split()), tomllib.loads(written).get("llm", {})

    return run


def test_yes_alone_never_turns_it_on_and_the_option_does(set_up):
    said, saved = set_up("--yes")
    assert (saved, "reverie setup --digest-with agent" in said) == ({}, True)
    assert set_up("--digest-with", "claude-code", "--dry-run")[1] == {}
    said, saved = set_up("--yes", "--digest-with", "agent")
    assert (saved, "plan and terms apply" in said) == ({"provider": "agent"}, True)
    assert set_up("--yes")[1] == {"provider": "agent"}
    assert set_up("--digest-with", "none")[1] == {}


def test_the_question_says_who_pays_and_how_much(set_up):
    said, saved = set_up(stdin="y\n")
    assert saved == {}
    assert "Claude Code is paid for by the account that it is logged in to" in said
    assert "The backlog of 3 sessions would take about 12,000 tokens, and a usual day about 12,000." in said
    assert "The daily budget is 200,000 tokens in 100 calls." in said
    assert set_up(stdin="y\n")[1] == {"provider": "agent"}


def test_a_local_model_can_be_chosen_instead(set_up):
    saved = set_up(stdin="y\nlocal\n\nqwen3\n")[1]
    assert saved == {"provider": "openai-compatible", "base_url": "http://127.0.0.1:11434/v1", "model": "qwen3"}


def test_an_agent_that_is_not_there_is_refused(set_up):
    said, saved = set_up("--yes", "--digest-with", "codex", check=False)
    assert (saved, "`codex` is not on the PATH" in said) == ({}, True)


@pytest.mark.parametrize("login", ["oauth-personal", "compute-default-credentials"])
def test_an_agent_whose_terms_forbid_it_is_left_out_of_the_offer(set_up, scratch_home, login):
    (scratch_home / ".gemini").mkdir()
    (scratch_home / ".gemini/settings.json").write_text(f'{{"security": {{"auth": {{"selectedType": "{login}"}}}}}}')
    said, _ = set_up("--digest-with", "agent", "--dry-run")
    assert "Gemini CLI is left out" in said and "Gemini CLI is paid for" not in said


def test_no_agent_is_offered_where_none_is_installed(local_memory, tmp_path, monkeypatch, capsys):
    home = local_memory.home
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    told = [line for may_ask in (False, True) for line in set_up_digestion(home, None, may_ask=may_ask, dry_run=False)]
    asked = capsys.readouterr().err
    assert "agent" not in " ".join([*told, asked]) and "a local model (local)" in asked
    assert not load_config(home).llm.is_on
    set_up_digestion(home, "agent", may_ask=False, dry_run=False)
    assert load_config(home).llm.provider == "agent"
