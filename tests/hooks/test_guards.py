"""A hook never blocks its agent, and `doctor` shows what went wrong."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from reverie import ReverieError
from reverie.briefing.files import keep_briefing
from reverie.interfaces.doctor import store
from reverie.interfaces.doctor.diagnosis import diagnose
from reverie.interfaces.hooks import error_log
from tests.support.agents import wait_for_passes
from tests.support.interfaces import REVERIE, environment_of, run_cli


@pytest.fixture
def memory(open_memory):
    memory = open_memory("sqlite", "[embedding]\nenabled = false\n")
    memory.list_projects()
    memory.close()
    return memory


def hook(memory, *arguments, stdin=b"{}", **variables):
    done = subprocess.run(
        [*REVERIE, "hook", *arguments],
        input=stdin,
        env=environment_of(memory, **variables),
        cwd=os.environ["HOME"],
        capture_output=True,
        timeout=40,  # The store would keep it waiting for 60.
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def faults(memory):
    return " ".join(f"{check.name}: {check.detail}" for check in diagnose(memory.home).checks if not check.ok)


@pytest.mark.parametrize("arguments", [[], ["codex"], ["--bogus", "-x"], ["emacs", "Stop"], ["codex", "Nap", "--home"]])
def test_bad_arguments(memory, arguments):
    hook(memory, *arguments)
    assert "has no hook" in faults(memory)


@pytest.mark.parametrize(
    "stdin", [b"", b'{"prompt": "hunter', b"[]", b"\xff\xfe", b"[" * 99_999, b'{"cwd": 7}'], ids=lambda data: data[:9]
)
def test_malformed_input(memory, stdin):
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        hook(memory, "claude-code", event, stdin=stdin)
    assert "malformed" in faults(memory) and "3×" in faults(memory)
    assert b"hunter" not in (memory.home / error_log.LOG_FILE).read_bytes()


def test_input_that_never_ends(memory):
    environment = environment_of(memory, REVERIE_HOOK_SECONDS="0.2")
    with subprocess.Popen([*REVERIE, "hook", "codex", "Stop"], stdin=subprocess.PIPE, env=environment) as process:
        assert process.wait(timeout=40) == 0
    assert "No answer within 0.2 s" in faults(memory)


def test_a_damaged_store(memory):
    (memory.home / "reverie.db").write_bytes(b"not a database" * 1000)
    hook(memory, "codex", "SessionStart")
    hook(memory, "codex", "Stop")
    wait_for_passes(memory.home)
    logged = {entry["where"]: entry["code"] for entry in error_log.recorded_since(str(memory.home), 0)}
    assert logged["codex SessionStart"] == logged["pass: import"] == "store_damaged"
    assert faults(memory).startswith("store:") and "not a database" in faults(memory)


def test_a_locked_store(memory, monkeypatch):
    monkeypatch.setattr(store, "_READ_SECONDS", 0.2)
    with closing(sqlite3.connect(memory.home / "reverie.db", isolation_level=None)) as holder:
        holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        hook(memory, "codex", "SessionStart", REVERIE_HOOK_SECONDS="1")
        hook(memory, "codex", "Stop")
        found = faults(memory)
    wait_for_passes(memory.home)
    assert "store: The store is locked" in found and "hooks: No answer within 1 s" in found


def test_a_missing_store_or_home(memory, tmp_path):
    run_cli(memory, "setup", "--yes", "--agent", "opencode")
    (memory.home / "reverie.db").unlink()
    assert "There is no store" in faults(memory)
    hook(memory, "codex", "Stop")
    wait_for_passes(memory.home)
    assert "was missing" in faults(memory)
    (tmp_path / "file").touch()
    for event in ("SessionStart", "Stop"):
        hook(memory, "codex", event, "--home", str(tmp_path / "file" / "home"))


def test_the_log_is_capped_and_keeps_the_latest(tmp_path):
    for number in range(1000):
        error_log.record(str(tmp_path), "test", ReverieError("fault", f"{number} " * 500))
        assert (tmp_path / error_log.LOG_FILE).stat().st_size <= error_log.LARGEST_LOG
    assert error_log.recorded_since(str(tmp_path), 0)[-1]["message"].startswith("999 ")
    assert error_log.recorded_since(str(tmp_path), time.time() + 5) == []


def test_a_ready_briefing_loads_no_heavy_module(tmp_path, shop):
    keep_briefing(tmp_path, str(shop), [], lambda: "ready")
    spy = (
        "import os, sys; from reverie.__main__ import main; out = os.dup(2); leave = os._exit;"
        "os._exit = lambda code: (os.write(out, ' '.join(sys.modules).encode()), leave(code)); main()"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", spy, "hook", "codex", "SessionStart", "--home", tmp_path],
        input=json.dumps({"cwd": str(shop)}),
        capture_output=True,
        text=True,
    )
    assert json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] == "ready"
    assert "json" in (loaded := set(done.stderr.split()))
    assert not loaded & {"typing", "pathlib", "subprocess", "shutil", "threading", "dataclasses"}
