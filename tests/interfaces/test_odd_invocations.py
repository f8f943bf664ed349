import json
import os
import signal
import subprocess
import sys

import pytest

from reverie import ReverieError
from tests.support.interfaces import cli_json, run_cli
from tests.support.transcripts import Claude

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals and descriptors")


def started(memory, *arguments, **options):
    environment = os.environ | {"REVERIE_HOME": str(memory.home)}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, *arguments], env=environment, text=True, **pipes, **options)


@pytest.mark.parametrize("text", ["--force is banned on main", "- use tabs", "-p makes parent folders"])
def test_a_phrase_that_starts_with_a_dash_is_text(local_memory, text):
    stored = cli_json(local_memory, "remember", text, "--project=my shop")
    assert (stored["project"], local_memory.kg_get_node(stored["id"]).text) == ("my shop", text)
    assert [hit["id"] for hit in cli_json(local_memory, "recall", text)["hits"]] == [stored["id"]]


def test_an_unknown_option_among_words_says_how_to_make_it_text(local_memory):
    assert "put `--` before" in run_cli(local_memory, "remember", "never", "push", "-f", check=False).stderr
    run_cli(local_memory, "remember", "--", "never", "push", "-f")
    assert [node.text for node in local_memory.kg_list_nodes().nodes] == ["never push -f"]


def test_no_value_is_dropped_for_a_later_one(local_memory):
    local_memory.add_messages([{"session": name, "text": "otter"} for name in "ab"])
    for words in ("erase --session a --session b --yes", "recall otter -p other --project default"):
        assert "only once" in run_cli(local_memory, *words.split(), check=False).stderr
    assert len(cli_json(local_memory, "recall", "otter", "--kinds", "message", "--kinds", "node")["hits"]) == 2


def test_json_may_come_before_a_subcommand(local_memory):
    local_memory.add_messages([{"project": "old", "session": "s", "text": "otter"}])
    assert json.loads(run_cli(local_memory, "projects", "--json", "rename", "old", "new").stdout)["name"] == "new"


@pytest.mark.parametrize("arguments", [{"paths": [""]}, {"paths": ""}, {"project": ""}, {"paths": ["~no one/x"]}])
def test_an_empty_or_impossible_name_imports_nothing(local_memory, tmp_path, monkeypatch, arguments):
    Claude().user("otter").write(tmp_path / "s.jsonl")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ReverieError):
        local_memory.call("import_history", {"paths": ["."]} | arguments)
    assert local_memory.list_sessions().sessions == []


@posix_only
def test_a_command_runs_without_its_streams(local_memory):
    process = started(local_memory, "-m", "reverie", "remember", "Use tabs.", preexec_fn=lambda: os.closerange(0, 3))
    process.communicate()
    assert (process.returncode, len(local_memory.kg_list_nodes().nodes)) == (0, 1)


@posix_only
def test_ctrl_c_while_libraries_load_is_quiet(local_memory):
    script = """if True:
        import signal, sys
        from reverie.__main__ import main
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(lambda event, of: event == "import" and of[0] == "click" and signal.raise_signal(2))
        main()"""
    process = started(local_memory, "-c", script, "status")
    assert (process.communicate(), process.returncode) == (("", ""), 130)


@posix_only
def test_ctrl_c_ends_the_mcp_server_while_stdin_is_open(local_memory):
    with started(local_memory, "-m", "reverie", "mcp") as process:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT


@pytest.mark.parametrize(
    "operation", ["maintain", "rem_run", "status", "list_conflicts", "verify", "kg_tick_run_now", "retention_plan"]
)
def test_an_empty_name_does_not_stand_for_every_project(open_memory, operation):
    memory = open_memory("sqlite", "[embedding]\nenabled = false")
    memory.remember("Prices are in cents.", project="shop")
    with pytest.raises(ReverieError, match="There is no project ''"):
        memory.call(operation, {"project": ""})
