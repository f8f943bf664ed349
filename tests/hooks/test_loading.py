"""A short process spends most of its time on imports, so it must load only what it uses."""

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from reverie.briefing.files import read_briefing
from reverie.interfaces.hooks import requests
from tests.support.interfaces import environment_of
from tests.support.repositories import repository
from tests.support.transcripts import Claude

SLOW_TO_LOAD = {"alembic", "filelock", "httpx", "mcp", "numpy.ma", "onnxruntime", "pydantic", "rich.console"}


def loaded_by(memory, *arguments):
    """What a run of Python prints, and the modules that it loads."""
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, env=environment_of(memory), capture_output=True, encoding="utf-8", check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_turns_pass_and_a_fast_recall_load_no_slow_library(open_memory, tmp_path, monkeypatch):
    memory, shop = open_memory("sqlite"), repository(tmp_path / "shop")
    home, path = str(memory.home), Path.home() / ".claude/projects/shop/s1.jsonl"
    talk = Claude("s1", shop, start=datetime.now(UTC)).user("From now on, always round prices down.")
    for number in range(25):
        talk.assistant("Done.").user(f"Look at shelf {number}.")
    memory.import_history([talk.write(path)])
    memory.maintain()
    assert requests.take_turn_to_maintain(home)
    talk.user("From now on, never call the bank directly.").assistant("Understood.").write(path)
    monkeypatch.setattr(requests, "_start_pass", lambda _home: None)
    requests.submit(home, str(shop), "s1", str(path))
    _, with_numpy = loaded_by(memory, "-c", "import numpy")  # Before version 2, it always loads `numpy.ma`.

    _, by_pass = loaded_by(memory, "-m", "reverie.interfaces.hooks.background", home)
    shown, by_recall = loaded_by(memory, "-m", "reverie", "recall", "--all", "--mode", "fast", "round prices")

    assert "call the bank" in read_briefing(home, str(shop)) and "round prices down" in shown
    assert "sqlalchemy" in by_pass & by_recall
    assert not (by_pass - with_numpy) & SLOW_TO_LOAD
    assert not (by_recall - with_numpy) & SLOW_TO_LOAD
