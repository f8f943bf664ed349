"""A session's last turns, each with its reply and with what its tool calls show of it."""

import re
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row

from reverie.errors import ReverieError
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.reading.conversation import LINE_ORDER
from reverie.sessions.reading.queries import FullTexts
from reverie.store.schema.record import events, events_of
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.shell import commands_of
from reverie.work.calls.tools import as_arguments, command_in, purpose_of
from reverie.work.turns import is_outcome

_TAIL_EVENTS = 400
_LONGEST_TALK = 300  # Bytes, which say about as much in any script. A longer reply is an answer or a plan.
# Any other operation of Reverie's is taken to hand back what is stored.
_STORES = (
    r"(?:remember|retract|add_messages|close_session|(?:create|edit|link|unlink)_item|(?:archive|restore)_tree"
    r"|settle_conflict|kg_(?:add|commit|abort|undo)_\w+)\b"
)
_SECOND_HAND_TOOL = lazy_pattern(rf"reverie(?!.*{_STORES})|web|fetch|brows", re.IGNORECASE)
_SECOND_HAND_COMMAND = lazy_pattern(
    rf"(?:^|[\s;&|(/])(?:(?:curl|wget|lynx|w3m)\s|reverie +(?!(?:call +)?{_STORES})[a-z-])"
)
_IDLE_TOOL = lazy_pattern(r"reverie|^tool_?search", re.IGNORECASE)  # Using memory, or loading a tool, is not work.


@dataclass
class Exchange:
    """One prompt, and what the agent did until the next."""

    prompt: EventRow | None = None  # The first exchange may have begun before the events that were read.
    last_words: EventRow | None = None
    replies: list[EventRow] = field(default_factory=list)  # None of these can retell a web page or Reverie itself.
    edits: int = 0
    used_tools: bool = False
    is_second_hand: bool = False
    is_talk: bool = False  # Whether it was answered briefly and without tools, as thanks and instructions are.

    @property
    def reply(self) -> EventRow:
        return next(filter(is_outcome, reversed(self.replies[-3:])), self.replies[-1])

    @property
    def is_work(self) -> bool:
        return self.used_tools or bool(self.last_words and len((self.last_words.text or "").encode()) > _LONGEST_TALK)


def last_exchanges(connection: Connection, session: Row[Any]) -> list[Exchange]:
    """The latest is first."""
    tail = EVENT_ROWS.where(events_of(session.project_id, session.id, max(session.last_sequence - _TAIL_EVENTS, 0)))
    tail = tail.where(events.c.stream.is_(None), events.c.text.is_not(None)).order_by(*LINE_ORDER)
    texts, exchanges = FullTexts(connection, session), [Exchange()]
    for event in map(EventRow._make, connection.execute(tail).all()):
        exchange = exchanges[-1]
        if event.type == "tool_call":
            _note_call(exchange, event, texts)
        elif event.type == "message" and event.actor != "assistant":
            exchanges.append(Exchange(event))
        elif event.type == "message":
            exchange.last_words = event
            if not exchange.is_second_hand:
                exchange.replies.append(event)
    # Where no turn used a tool, the replies are all the work there is, and a shorter one counts.
    is_chat = not any(exchange.used_tools for exchange in exchanges)
    for exchange in exchanges:
        is_report = bool(exchange.prompt and exchange.prompt.actor != "user")  # Another agent did the work.
        if (said := exchange.last_words) and not is_report:
            exchange.is_talk = not (is_outcome(said) if is_chat else exchange.is_work)
    return exchanges[::-1]


def _note_call(exchange: Exchange, call: EventRow, texts: FullTexts) -> None:
    tool = call.tool or ""
    if purpose_of(tool) == "shell":
        try:
            script = _script_of(call, texts)
        except ReverieError:  # The line is damaged, which `verify` reports. Its command asked Reverie something.
            exchange.is_second_hand = True
            return
        exchange.is_second_hand |= bool(_SECOND_HAND_COMMAND.search(script))
        exchange.used_tools |= "reverie" not in script or any(it.program != "reverie" for it in commands_of(script))
    else:
        exchange.is_second_hand |= bool(_SECOND_HAND_TOOL.search(tool))
        exchange.used_tools |= not _IDLE_TOOL.search(tool)
        exchange.edits += purpose_of(tool) == "edit"


def _script_of(call: EventRow, texts: FullTexts) -> str:
    """A command that asks Reverie something is left out of its event's text, so the landed line has to tell."""
    return (call.text or "").removeprefix(call.tool or "").strip() or command_in(as_arguments(texts.of(call)))
