"""Real git repositories with invented contents."""

import os
import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str | Path) -> str:
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    environment = os.environ | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder: Path, message: str, files: dict[str, str] | None = None) -> str:
    """Commit the files, and return the commit's hash."""
    for name, text in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def repository(folder: Path, remote: str | None = None, *options: str) -> Path:
    """A repository on `main` whose one commit no other repository has."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--initial-branch", "main", *options)
    if remote:
        git(folder, "remote", "add", "origin", remote)
    commit(folder, f"Start {os.urandom(4).hex()}", {"README.md": f"# {folder.name}\n"})
    return folder
