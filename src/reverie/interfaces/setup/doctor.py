"""Checking what a working memory needs, and saying how to mend what is wrong."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from threading import Thread

from msgspec import Struct

from reverie.config import Config, load_config
from reverie.errors import ReverieError
from reverie.index.models.embedder import load_embedder, model_name
from reverie.interfaces.hooks import error_log
from reverie.interfaces.hooks.context import STORE_FILE, store_is_missing
from reverie.interfaces.setup.agents import Agent, known_agents
from reverie.interfaces.setup.changes import change_settings
from reverie.operations.facade import Memory
from reverie.store.integrity import require_sound_file

_DAY_SECONDS = 86_400
_READ_SECONDS = 10
_WRITE_SECONDS = 5
_MOST_FAULTS = 5
_MENDS = {
    "store_busy": "Let the process that holds the store finish, or end it.",
    "store_damaged": "Move the file aside, restore a backup or start afresh, and run `reverie import`.",
    "store_missing": "Restore a backup, or run `reverie setup` to import the agents' history.",
    "invalid_config": "Correct that setting.",
    "invalid_argument": "Run `reverie setup` to write the hooks again.",
    "invalid_input": "Send the agent's JSON on stdin. If the agent itself ran the hook, update Reverie.",
    "model_unavailable": "Connect to the network and run `reverie index`, or set `[embedding] enabled = false`.",
    "deadline": "See the store's check. On a slow machine, set REVERIE_HOOK_SECONDS to as much as 9.",
    "unexpected": "Check that the home is writable. If it is, report this as a fault in Reverie.",
}


class Check(Struct):
    name: str
    ok: bool
    detail: str
    fix: str | None = None


class Diagnosis(Struct):
    ok: bool
    checks: list[Check]


def diagnose(home: Path) -> Diagnosis:
    try:
        config = load_config(home)
        checks = [_checked("store", lambda: _store(home)), _checked("model", lambda: _model(config))]
    except ReverieError as error:
        config, checks = Config(), [_failed("config", error.code, error.message)]
    checks += [_wiring(home, agent) for agent in known_agents(home, config.hooks)]
    checks += _hook_faults(home)
    return Diagnosis(all(check.ok for check in checks), checks)


def _checked(name: str, examine: Callable[[], str]) -> Check:
    try:
        return Check(name, True, examine())
    except ReverieError as error:
        return _failed(name, error.code, error.message)


def _failed(name: str, code: str, detail: str) -> Check:
    return Check(name, False, detail, _MENDS.get(code, "Do as the message says, and run `reverie doctor` again."))


def _store(home: Path) -> str:
    if store_is_missing(home):
        raise ReverieError("store_missing", f"There is no store at {home / STORE_FILE}.")
    _within(_READ_SECONDS, home, Memory.list_projects)
    with Memory(home) as memory, memory.context.store.read() as connection:
        require_sound_file(connection)
    try:
        _within(_WRITE_SECONDS, home, lambda memory: memory.add_messages([]))
    except ReverieError as error:
        if error.code != "permission_denied":
            raise
        return "It can be read. This token may not write."
    return f"It can be read and written. The home is {home}."


def _within(seconds: float, home: Path, action: Callable[[Memory], object]) -> None:
    """A locked store keeps its callers waiting for a minute, and a pool's thread would keep this process alive."""
    outcome: Future[None] = Future()

    def act() -> None:
        try:
            with Memory(home) as memory:
                action(memory)
            outcome.set_result(None)
        except Exception as error:  # noqa: BLE001
            outcome.set_exception(error)

    Thread(target=act, daemon=True).start()
    try:
        outcome.result(seconds)
    except TimeoutError:
        raise ReverieError("store_busy", f"The store is locked or unreachable: no answer in {seconds} s.") from None


def _model(config: Config) -> str:
    if not config.embedding.enabled:
        return "Embedding is turned off, so recall matches words alone."
    load_embedder(config.embedding).embed(["a test"])
    return f"{model_name(config.embedding)} works."


def _wiring(home: Path, agent: Agent) -> Check:
    if not agent.is_installed():
        return Check(agent.name, True, "Not installed.")
    changes, problems = change_settings(home, [agent], dry_run=True)
    if problems:
        detail = " ".join(f"{problem.path} cannot be used: {problem.reason}." for problem in problems)
        return Check(agent.name, False, detail, "Correct the file, and run `reverie setup`.")
    if changes:
        needed = "; ".join(f"{', '.join(change.changes)} in {change.path}" for change in changes)
        return Check(
            agent.name, False, f"Not connected, or out of date. Set-up would {needed}.", "Run `reverie setup`."
        )
    return Check(agent.name, True, f"Connected. {agent.advice}".strip())


def _hook_faults(home: Path) -> Iterator[Check]:
    entries = error_log.recorded_since(str(home), time.time() - _DAY_SECONDS)
    if not entries:
        yield Check("hooks", True, "No errors in the last day.")
    latest = {entry["code"]: entry for entry in entries}
    for code, entry in list(latest.items())[-_MOST_FAULTS:]:
        times = sum(other["code"] == code for other in entries)
        check = _failed("hooks", code, f"{entry['message']} ({entry['where']}, {times}×, last at {entry['at']})")
        check.fix = f"{check.fix} Then delete {os.path.join(home, error_log.LOG_FILE)}."
        yield check
