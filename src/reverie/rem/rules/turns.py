"""A session as turns: what the user asked, and what the assistant said and did about it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from reverie.sessions.events import EventRow
from reverie.store.schema.record import split_event_id

_SHELL = re.compile("bash|shell|exec", re.IGNORECASE)
_EDITOR = re.compile("edit|^write|patch|replace", re.IGNORECASE)
_OUTSIDE = re.compile("web|fetch|brows|http|curl|wget", re.IGNORECASE)


@dataclass
class Message:
    sequence: int
    text: str
    from_user: bool
    event: EventRow
    narrates: bool = False  # A tool call follows it.
    after_outside_text: bool = False  # Its turn has read from the web.
    follows_failure: bool = False  # It comes straight after a failed tool call, as it does when the user refuses one.
    among_people: bool = False  # A second person has spoken, so the session is no one user's talk with an agent.


@dataclass
class Turn:
    prompt: Message | None = None
    replies: list[Message] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)  # The commands that made them, which hold their messages.
    edited: bool = False  # The assistant changed a file.
    in_workspace: bool = False  # It has called a tool in this session. Before that, it knows only what everyone does.

    @property
    def messages(self) -> list[Message]:
        return [self.prompt, *self.replies] if self.prompt else self.replies


def reads_memory(event: EventRow) -> bool:
    """Whether it is a call to Reverie. The record keeps no details of a shell command that is one."""
    tool = event.tool or ""
    return "reverie" in tool.lower() or (event.text == tool and bool(_SHELL.search(tool)))


def turns_of(events: Iterable[EventRow]) -> list[Turn]:
    """The main conversation, without subagents, repeats, and replies that can only be retelling Reverie's memory."""
    turns = [Turn()]
    people: set[str | None] = set()
    has_recalled = has_own_findings = has_read_outside = has_failed = False
    for event in events:
        if event.stream or event.repeated:
            continue
        turn = turns[-1]
        if event.type == "tool_call":
            if turn.replies:
                turn.replies[-1].narrates = True
            turn.in_workspace = True
            turn.edited = turn.edited or bool(_EDITOR.search(event.tool or ""))
            if "git commit" in (event.text or ""):
                turn.commits.append(event.text or "")
            has_own_findings = not reads_memory(event)
            has_recalled = has_recalled or not has_own_findings
            has_read_outside = has_read_outside or bool(_OUTSIDE.search((event.text or event.tool or "")[:40]))
        elif event.type == "message" and event.text:
            message = Message(split_event_id(event.id)[1], event.text, event.actor == "user", event)
            if message.from_user:
                message.follows_failure = has_failed
                people.add(event.speaker)
                message.among_people = len(people - {None}) > 1
                turns.append(Turn(message, in_workspace=turn.in_workspace))
                has_own_findings = has_read_outside = False
            elif event.actor == "agent":  # A script's prompt, or a plan, opens a turn that nobody typed.
                turns.append(Turn(in_workspace=turn.in_workspace))
                has_own_findings = has_read_outside = False
            elif event.actor == "assistant" and (has_own_findings or not has_recalled):
                message.after_outside_text = has_read_outside
                turn.replies.append(message)
        has_failed = bool(event.failed)
    return [turn for turn in turns if turn.messages]
