"""An invented shop: a small repository, and what was said while it was built."""

import json
import os
import shutil
import subprocess
from itertools import groupby
from pathlib import Path
from string import Template

HISTORY = Path(__file__).with_name("demo.jsonl")
SOURCE_FILE = "payments.py"

_SESSIONS = Path(__file__).with_name("demo-sessions.jsonl")
_COMMITTED_AT = "2026-03-09T10:03:02Z"


def has_git() -> bool:
    return shutil.which("git") is not None


def make_shop(scratch: Path) -> tuple[Path, Path]:
    """Write the repository and an agent's transcripts, and return their folders."""
    repository, transcripts = scratch / "shop", scratch / "transcripts"
    repository.mkdir()
    transcripts.mkdir()
    (repository / SOURCE_FILE).write_text("BANK_TIMEOUT_SECONDS = 45\n", encoding="utf-8")
    commit = _commit(repository) if has_git() else ""
    text = Template(_SESSIONS.read_text("utf-8")).substitute(folder=json.dumps(str(repository))[1:-1], commit=commit)
    for session, lines in groupby(text.splitlines(keepends=True), lambda line: json.loads(line)["sessionId"]):
        (transcripts / f"{session}.jsonl").write_text("".join(lines), encoding="utf-8")
    return repository, transcripts


def _commit(repository: Path) -> str:
    # The person's own settings could sign the commit or run hooks, and their variables could name another repository.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    variables |= {"GIT_AUTHOR_DATE": _COMMITTED_AT, "GIT_COMMITTER_DATE": _COMMITTED_AT}

    def git(*arguments: str) -> str:
        command = ["git", "-c", "user.name=Demo", "-c", "user.email=demo@example.com", *arguments]
        return subprocess.run(command, cwd=repository, env=variables, capture_output=True, text=True, check=True).stdout

    git("init")
    git("symbolic-ref", "HEAD", "refs/heads/main")
    git("add", SOURCE_FILE)
    git("commit", "-m", "Wait longer for the bank")
    return git("rev-parse", "--short", "HEAD").strip()
