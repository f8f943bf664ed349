"""`reverie hook AGENT EVENT`. Whatever happens, it exits 0 within its deadline and prints one JSON reply or nothing."""

import _thread
import json
import os
import time

from reverie.briefing.files import read_briefing
from reverie.errors import ReverieError
from reverie.home import default_home
from reverie.interfaces.hooks import error_log, requests

AGENTS = ("claude-code", "codex", "gemini-cli", "cursor", "opencode")
DEADLINE_SECONDS = 4.5

_SHORT_NAMES = {"claude": "claude-code", "gemini": "gemini-cli"}
_START_EVENTS = {"sessionstart"}
_PROMPT_EVENTS = {"userpromptsubmit", "beforeagent"}
_END_EVENTS = {"stop", "afteragent", "sessionend", "subagentstop", "precompact", "postcompact", "precompress"}
_SHARE_FOR_WAITING = 2 / 3  # The rest is for composing the briefing, if the pass has not.
_LARGEST_INPUT = 32 << 20


def run_hook(arguments: list[str]) -> None:
    """Answer the agent and end the process."""
    home, label = "", " ".join(arguments[:2])[:60] or "hook"
    try:
        reply_to = _silence_output()
        home = arguments[arguments.index("--home") + 1] if "--home" in arguments[:-1] else default_home()
        home = os.path.abspath(home)
        seconds = float(os.environ.get("REVERIE_HOOK_SECONDS") or DEADLINE_SECONDS)
        _thread.start_new_thread(_give_up_after, (seconds, home, label))
        if reply := _answer(home, arguments, seconds):
            with open(reply_to, "wb") as output:
                output.write(json.dumps(reply).encode("ascii") + b"\n")  # ASCII reads alike in every code page.
    except BaseException as error:  # noqa: BLE001
        error_log.record(home, label, error)
    finally:
        os._exit(0)


def _silence_output() -> int:
    """Agents read stray output as context or as a refusal. Returns the descriptor for the reply."""
    reply_to, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    return reply_to


def _give_up_after(seconds: float, home: str, label: str) -> None:
    try:
        time.sleep(seconds)
        late = f"No answer within {seconds:g} s: the store is locked or slow, or the input never ended."
        error_log.record(home, label, ReverieError("deadline", late))
    finally:
        os._exit(0)


def _answer(home: str, arguments: list[str], seconds: float) -> dict[str, object] | None:
    agent, event = [*arguments, "", ""][:2]
    if (
        _SHORT_NAMES.get(agent, agent) not in AGENTS
        or event.lower() not in _START_EVENTS | _PROMPT_EVENTS | _END_EVENTS
    ):
        raise ReverieError("invalid_argument", "This agent or event has no hook. Run `reverie setup` again.")
    given = _read_input()
    folder = os.path.realpath(given.get("cwd") or os.getcwd())
    if event.lower() in _END_EVENTS:
        session = given.get("session_id") or given.get("conversation_id")
        requests.submit(home, folder, session, given.get("transcript_path"), given.get("turn_id"))
        return None
    if event.lower() in _PROMPT_EVENTS:
        from reverie.interfaces.hooks.context import recall_for_prompt

        text = recall_for_prompt(home, folder, given.get("prompt", ""), given.get("session_id"))
    else:
        requests.wait_for_recent(home, seconds * _SHARE_FOR_WAITING)
        text = _briefing(home, folder)
    if not text:
        return None
    if agent == "cursor":
        return {"additional_context": text}
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def _briefing(home: str, folder: str) -> str:
    if (text := read_briefing(home, folder)) is not None:
        return text
    from reverie.interfaces.hooks.context import fresh_briefing, open_memory

    with open_memory(home) as memory:
        return fresh_briefing(memory, folder)


def _read_input() -> dict[str, str]:
    """The text fields of the agent's JSON. It is read as bytes, because it is UTF-8 whatever the code page."""
    with open(0, "rb", closefd=False) as stdin:
        data = stdin.read(_LARGEST_INPUT)
    try:
        given = json.loads(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise ReverieError("invalid_input", "The input on stdin is malformed: it must be one JSON object under 32 MB.")
    if not given.get("cwd") and isinstance(roots := given.get("workspace_roots"), list) and roots:
        is_drive = isinstance(roots[0], str) and roots[0][:3:2] == "/:"  # Cursor writes C:\shop as /c:/shop.
        given["cwd"] = roots[0][1:] if is_drive else roots[0]
    if not isinstance(given.get("cwd") or "", str):
        raise ReverieError("invalid_input", "The input on stdin is malformed: `cwd` must be a path.")
    return {name: value for name, value in given.items() if isinstance(value, str)}
