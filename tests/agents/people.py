"""What a person does with each agent, and what Reverie then holds."""

from contextlib import contextmanager

import pytest

from reverie import Memory
from reverie.interfaces.hooks import error_log
from tests.support.lab.programs import PROGRAMS
from tests.support.lab.terminal import Terminal

RULE = "Never deploy on Fridays."

_READY = {
    "claude-code": "shift+tab",
    "codex": "Ask Codex",
    "gemini-cli": "Type your message",
    "opencode": "Ask anything",
    "opencode-2": "model scripted",
    "copilot-cli": "? help",
}


def for_each_agent(*in_short_set, but=()):
    slow = pytest.mark.every_agent_test
    names = ["claude-code", "codex", "gemini-cli", "opencode", "opencode-2", "copilot-cli"]
    cases = [pytest.param(name, marks=[] if name in in_short_set else [slow]) for name in names if name not in but]
    return pytest.mark.parametrize("name", cases)


def connect(lab, *names, config=""):
    """Install the agents, run set-up, and store one rule."""
    lab.install(*names)
    set_up(lab, *names, config=config)


def set_up(lab, *names, config=""):
    lab.reverie_home.mkdir(parents=True)
    (lab.reverie_home / "reverie.toml").write_text(f"[embedding]\nenabled = false\n{config}")
    lab.reverie("setup", "--yes")
    lab.reverie("remember", "--type", "Constraint", RULE)
    if "codex" in names:
        with Terminal(lab, ["codex"]) as terminal:
            terminal.wait_for("Trust all and continue")
            terminal.press("2")
            terminal.press("\r")
            terminal.wait_until(lambda: (lab.home / ".codex/config.toml").read_text().count("trusted_hash") >= 2)


@contextmanager
def interactive(lab, name):
    with Terminal(lab, [PROGRAMS[name].command]) as terminal:
        terminal.wait_for(_READY[name])
        yield terminal


def type_turn(lab, terminal, prompt, reply):
    """Type a prompt, and wait until the hooks have brought the reply in."""

    def is_stored():
        terminal.pause(0.5)
        return any(text.startswith(reply) for session in messages(lab) for _, text in session)

    terminal.enter(prompt)
    terminal.wait_until(is_stored)
    lab.wait_for_passes()


def turns(requests):
    """The requests of the agent's own work, without those for a title."""
    return [request for request in requests if request.tools]


def stored(lab, operation, **arguments):
    with Memory(lab.reverie_home) as memory:
        return memory.call(operation, arguments)


def messages(lab):
    """Each session's messages, as (actor, text), in the order of the sessions' last activity."""
    found = []
    for session in reversed(stored(lab, "list_sessions")["sessions"]):
        events = stored(lab, "show_session", session=session["id"], limit=500)["events"]
        found.append([(event["actor"], event["text"]) for event in events if event["type"] == "message"])
    return found


def tokens(lab):
    used = stored(lab, "usage")
    return [used[f"{kind}_tokens"] for kind in ("input", "output", "cache_read", "cache_write")]


def tokens_in(requests):
    return [sum(counts) for counts in zip(*(request.usage for request in requests), strict=True)]


def hook_errors(lab):
    return error_log.recorded_since(str(lab.reverie_home), 0)
