"""The variables that a model or a server is reached with.

A pass that a hook started has those of that hook's session and project. It digests, embeds and sends every project, so
one project's gateway, proxy or key must not receive the others' sessions, or pay for them.
"""

import os
import re
import threading
import zlib
from base64 import urlsafe_b64decode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

_OF_A_SESSION = re.compile(
    r"CLAUDECODE|CLAUDE_(PROJECT_DIR|ENV_FILE|CODE_(ENTRYPOINT|SESSION_ID|SSE_PORT))|CODEX_THREAD_ID"
    r"|GEMINI_(CLI|CWD|PROJECT_DIR|SESSION_ID|CLI_(IDE|NESTED|IN_SHELL)\w*)|GIT_(DIR|WORK_TREE)"
)
_OF_AN_ACCOUNT = re.compile(r"(?i)(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|AWS|OPENCODE)_\w+|\w+_(API_KEY|PROXY)")
_OF_A_STORE = ("REVERIE_HOME", "REVERIE_DATABASE_URL")

_changing_accounts = threading.RLock()


class _DirenvChanges(msgspec.Struct):
    """What direnv keeps in `DIRENV_DIFF`, so as to undo its changes when the shell leaves the folder."""

    before: dict[str, str] = msgspec.field(name="p", default_factory=dict)
    after: dict[str, str] = msgspec.field(name="n", default_factory=dict)


def own_environment() -> dict[str, str]:
    """As near as can be told, the variables that the person would start the program with, in an empty folder."""
    return _own_variables(_OF_AN_ACCOUNT)


def own_key(variable: str) -> str | None:
    """The config may name any variable, so its name need not look like an account's."""
    return _own_variables(re.compile(re.escape(variable))).get(variable)


@contextmanager
def own_accounts() -> Iterator[None]:
    """Make a client within this. SDKs take headers and proxies from the process, and no argument turns all that off."""
    with _changing_accounts:
        own, present = own_environment(), dict(os.environ)
        differing = [name for name in own | present if own.get(name) != present.get(name)]
        names = list(filter(_OF_AN_ACCOUNT.fullmatch, differing))
        _set_variables(names, own)
        try:
            yield
        finally:
            _set_variables(names, present)


def _own_variables(accounts: re.Pattern[str]) -> dict[str, str]:
    settings = "\n".join(map(_text_of, _project_files()))
    return {
        name: value
        for name, value in _without_direnv(accounts).items()
        if not _OF_A_SESSION.fullmatch(name) and not (accounts.fullmatch(name) and _is_set_in(settings, name, value))
    }


def _set_variables(names: list[str], values: dict[str, str]) -> None:
    for name in names:
        if name in values:
            os.environ[name] = values[name]
        else:
            del os.environ[name]


def _without_direnv(accounts: re.Pattern[str]) -> dict[str, str]:
    """An `.envrc` is heeded if it is the person's for all projects, or gives its project a store of its own."""
    with _changing_accounts:  # Another thread may be making a client.
        variables = dict(os.environ)
    folder = variables.get("DIRENV_DIR", "").removeprefix("-")
    if not folder or Path.home().is_relative_to(folder):
        return variables
    try:
        packed = urlsafe_b64decode(variables.get("DIRENV_DIFF", ""))
        changes = msgspec.json.decode(zlib.decompress(packed), type=_DirenvChanges)
    except (ValueError, zlib.error):  # Any key may then be the project's.
        changes = _DirenvChanges(after={name: "" for name in variables if accounts.fullmatch(name)})
    if any(name in changes.after for name in _OF_A_STORE):
        return variables
    kept = {name: value for name, value in variables.items() if name not in changes.after and name != "DIRENV_DIFF"}
    return kept | changes.before


def _project_files() -> Iterator[Path]:
    """The files from which Claude Code and Gemini CLI add to the variables of their hooks."""
    # A service may have no home folder, so it is looked up only where an agent has named a project.
    if (folder := os.environ.get("CLAUDE_PROJECT_DIR")) and Path(folder) != Path.home():
        yield from (Path(folder, ".claude", name) for name in ("settings.json", "settings.local.json"))
    if folder := os.environ.get("GEMINI_PROJECT_DIR"):
        for above in (Path(folder), *Path(folder).parents):
            if not Path.home().is_relative_to(above):
                yield from (above / ".env", above / ".gemini/.env")


def _is_set_in(settings: str, name: str, value: str) -> bool:
    """`settings` may be JSON, or lines of NAME=value."""
    assignment = rf"""\b{re.escape(name)}"?\s*[:=]\s*["']?{re.escape(value)}"""
    return bool(re.search(assignment, settings))


def _text_of(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return path.read_text(encoding="utf-8", errors="replace")
    return ""
