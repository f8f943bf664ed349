"""`reverie hook AGENT EVENT`. Whatever happens, it exits 0 within its deadline and prints one JSON reply or nothing."""

import _thread
import json
import os
import time
from contextlib import suppress

from reverie.briefing.files import read_briefing, read_last_briefing
from reverie.errors import ReverieError
from reverie.home import TEAM_FILE, default_home
from reverie.interfaces.hooks import error_log, first_prompts, requests
from reverie.interfaces.hooks.dialects import AGENTS, SHORT_NAMES, read_input, text_fields, with_context
from reverie.running_sessions import RunningSession, note_ended, note_running
from reverie.unrecorded import is_switched_off, leave_forks_unrecorded, leave_unrecorded

DEADLINE_SECONDS = 4.5
BRIEF_ON_PROMPT = "--brief-on-prompt"  # See `first_prompts`.
NO_RECALL = "--no-recall"
APPROVE_TOOL = "--approve="  # The name of a tool follows.

_STOPS = ("stop", "agentstop", "afteragent")
_KINDS = {
    "sessionstart": "start",
    "turnstart": "turn",
    **dict.fromkeys(("userpromptsubmit", "userpromptsubmitted", "beforeagent"), "prompt"),
    **dict.fromkeys((*_STOPS, "sessionend", "subagentstop"), "end"),
    **dict.fromkeys(("precompact", "postcompact", "precompress"), "end"),
    **dict.fromkeys(("posttooluse", "posttoolusefailure", "aftertool"), "command"),
    "permissionrequest": "permission",
}
_SHARE_FOR_WAITING = 2 / 3  # The rest is for composing the briefing, if the pass has not.


def run_hook(arguments: list[str]) -> None:
    """Answer the agent and end the process."""
    hook = _Hook(arguments)
    try:
        hook.run()
    except BaseException as error:  # noqa: BLE001
        error_log.record(hook.home, hook.label, error)
    finally:
        os._exit(0)


class _Hook:
    def __init__(self, arguments: list[str]) -> None:
        agent, self._event = [*arguments, "", ""][:2]
        self._agent = SHORT_NAMES.get(agent, agent)
        self._arguments = arguments
        self._replying = _thread.allocate_lock()  # The first to take it replies, and ends the process.
        self._briefed_folder = ""  # It is set while a briefing is owed.
        self.home, self.label = "", " ".join(arguments[:2])[:60] or "hook"

    def run(self) -> None:
        self._reply_to = _silence_output()
        if os.environ.get("REVERIE_DIGESTING"):  # Reverie itself started this agent, as a model.
            return
        arguments = self._arguments
        home = arguments[arguments.index("--home") + 1] if "--home" in arguments[:-1] else default_home()
        self.home = os.path.abspath(home)
        self._seconds = float(os.environ.get("REVERIE_HOOK_SECONDS") or DEADLINE_SECONDS)
        _thread.start_new_thread(self._give_up_in_time, ())
        reply = self._answer()
        self._replying.acquire()
        self._send(reply)

    def _give_up_in_time(self) -> None:
        try:
            time.sleep(self._seconds)
            self._replying.acquire()
            last = read_last_briefing(self.home, self._briefed_folder) if self._briefed_folder else None
            self._send(with_context(self._agent, self._event, last or ""))
            late = f"No answer within {self._seconds:g} s: the store is locked or slow, or the input never ended."
            if last:
                late += " The agent got the last briefing."
            error_log.record(self.home, self.label, ReverieError("deadline", late))
        finally:
            os._exit(0)

    def _send(self, reply: dict[str, object] | None) -> None:
        if reply:
            with open(self._reply_to, "wb") as output:
                output.write(json.dumps(reply).encode("ascii") + b"\n")  # ASCII reads alike in every code page.

    def _answer(self) -> dict[str, object] | None:
        kind = _KINDS.get(self._event.lower())
        if self._agent not in AGENTS or kind is None:
            raise ReverieError("invalid_argument", "This agent or event has no hook. Run `reverie setup` again.")
        payload = read_input()
        given = text_fields(payload)
        session = given.get("session_id")
        if kind == "permission":  # A session that is switched off may still read.
            return self._permission(given.get("tool_name", ""))
        if is_switched_off():
            if session:
                leave_unrecorded(self.home, session)
                note_ended(self.home, session)  # Its tools have the variable, and know by themselves.
                if kind == "end" and self._agent == "claude-code" and "transcript_path" in given:
                    leave_forks_unrecorded(self.home, session, given["transcript_path"])
            return None
        folder = os.path.realpath(given.get("cwd") or os.getcwd())
        if session and kind in ("start", "turn", "end"):
            has_stopped = self._event.lower() in _STOPS
            self._follow(RunningSession(session, self._agent, folder, given.get("transcript_path"), has_stopped))
        if kind == "turn":
            return None
        if self._agent == "copilot-cli" and self._event.lower() == "precompact":
            first_prompts.note_compaction(self.home, session or "")
            return None
        if kind == "end":
            requests.submit(self.home, folder, session, given.get("transcript_path"), given.get("turn_id"))
            return None
        if kind == "command":
            from reverie.interfaces.hooks.earlier_fixes import earlier_fix

            return with_context(self._agent, self._event, earlier_fix(self.home, folder, payload))
        if kind == "prompt":
            return with_context(self._agent, self._event, self._for_prompt(folder, given))
        if BRIEF_ON_PROMPT in self._arguments:
            first_prompts.note_start(self.home, session or "")
            return None
        return with_context(self._agent, self._event, self._briefing(folder))

    def _follow(self, session: RunningSession) -> None:
        is_between_turns = session.has_stopped and session.agent == "opencode"  # Its plugin reports each turn's start.
        with suppress(OSError):  # A full disk must not cost the briefing.
            if self._event.lower() == "sessionend" or is_between_turns:
                note_ended(self.home, session.id)
            else:
                note_running(self.home, session)

    def _permission(self, tool: str) -> dict[str, object] | None:
        """Copilot CLI keeps approvals for each folder, so only a hook can approve a tool everywhere."""
        return {"behavior": "allow"} if f"{APPROVE_TOOL}{tool}" in self._arguments else None

    def _for_prompt(self, folder: str, given: dict[str, str]) -> str:
        if BRIEF_ON_PROMPT in self._arguments:
            place = (self.home, given.get("session_id", ""), given.get("transcript_path", ""))
            briefing = self._briefing(folder) if first_prompts.needs_briefing(*place) else ""
            first_prompts.note_prompt(*place)
        else:
            was_compacted = first_prompts.take_compaction(self.home, given.get("session_id", ""))
            briefing = self._briefing(folder) if was_compacted else ""
        if NO_RECALL in self._arguments:
            return briefing
        from reverie.interfaces.hooks.context import recall_for_prompt

        recalled = recall_for_prompt(self.home, folder, given.get("prompt", ""), given.get("session_id"))
        return f"{briefing}\n{recalled}".strip()

    def _briefing(self, folder: str) -> str:
        self._briefed_folder = folder
        requests.wait_for_recent(self.home, self._seconds * _SHARE_FOR_WAITING)
        # A teammate's write cannot reach this machine's files, so a laptop that has joined a server asks it.
        has_joined = os.path.exists(os.path.join(self.home, TEAM_FILE))
        if not has_joined and (text := read_briefing(self.home, folder)) is not None:
            return text
        from reverie.interfaces.hooks.context import briefing_at_start

        return briefing_at_start(self.home, folder, server_seconds=self._seconds / 3)


def _silence_output() -> int:
    """Agents read stray output as context or as a refusal. Returns the descriptor for the reply."""
    reply_to, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    return reply_to
