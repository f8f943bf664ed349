"""The variables that an agent's program gets.

A pass that a hook started has those of that hook's session and project. It digests every project, so one project's
gateway or key must not receive the others' sessions, or pay for them.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_OF_A_SESSION = re.compile(
    r"CLAUDECODE|CLAUDE_(PROJECT_DIR|ENV_FILE|CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT))|CODEX_THREAD_ID"
    r"|GEMINI_(CLI|CWD|PROJECT_DIR|SESSION_ID|CLI_(IDE|NESTED|IN_SHELL)\w*)|GIT_(DIR|WORK_TREE)"
)
_OF_AN_ACCOUNT = re.compile(r"(?i)(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|AWS|OPENCODE)_\w+|\w+_(API_KEY|PROXY)")


def own_environment() -> dict[str, str]:
    """As near as can be told, the variables that the person would start the program with, in an empty folder."""
    settings = "\n".join(map(_text_of, _project_files()))
    return {
        name: value
        for name, value in os.environ.items()
        if not _OF_A_SESSION.fullmatch(name) and not _is_set_in(settings, name, value)
    }


def _project_files() -> Iterator[Path]:
    """The files from which Claude Code and Gemini CLI add to the variables of their hooks."""
    home = Path.home()
    if (folder := os.environ.get("CLAUDE_PROJECT_DIR")) and Path(folder) != home:
        yield from (Path(folder, ".claude", name) for name in ("settings.json", "settings.local.json"))
    if folder := os.environ.get("GEMINI_PROJECT_DIR"):
        for above in (Path(folder), *Path(folder).parents):
            if not home.is_relative_to(above):
                yield from (above / ".env", above / ".gemini/.env")


def _is_set_in(settings: str, name: str, value: str) -> bool:
    """`settings` may be JSON, or lines of NAME=value."""
    assignment = rf"""\b{name}"?\s*[:=]\s*["']?{re.escape(value)}"""
    return bool(_OF_AN_ACCOUNT.fullmatch(name) and re.search(assignment, settings))


def _text_of(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return path.read_text(encoding="utf-8", errors="replace")
    return ""
