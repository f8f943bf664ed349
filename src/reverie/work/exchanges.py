"""A session's last turns, each with its reply and with what its tool calls show of it."""

import re
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row

from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.reading.conversation import LINE_ORDER
from reverie.sessions.reading.queries import FullTexts
from reverie.store.schema.record import events, events_of
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.tools import as_arguments, command_in, purpose_of
from reverie.work.turns import is_outcome

_TAIL_EVENTS = 400
# Any other operation of Reverie's is taken to hand back what is stored.
_STORES = (
    r"(?:remember|retract|add_messages|close_session|(?:create|edit|link|unlink)_item|(?:archive|restore)_tree"
    r"|settle_conflict|kg_(?:add|commit|abort|undo)_\w+)\b"
)
_SECOND_HAND_TOOL = lazy_pattern(rf"reverie(?!.*{_STORES})|web|fetch|brows", re.IGNORECASE)
_SECOND_HAND_COMMAND = lazy_pattern(
    rf"(?:^|[\s;&|(/])(?:(?:curl|wget|lynx|w3m)\s|reverie +(?!(?:call +)?{_STORES})[a-z-])"
)


@dataclass
class Exchange:
    """One prompt, and what the agent did until the next."""

    replies: list[EventRow] = field(default_factory=list)  # None of these can retell a web page or Reverie itself.
    edits: int = 0
    is_second_hand: bool = False

    @property
    def reply(self) -> EventRow:
        return next(filter(is_outcome, reversed(self.replies[-3:])), self.replies[-1])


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
            exchanges.append(Exchange())
        elif event.type == "message" and not exchange.is_second_hand:
            exchange.replies.append(event)
    return exchanges[::-1]


def _note_call(exchange: Exchange, call: EventRow, texts: FullTexts) -> None:
    tool = call.tool or ""
    if purpose_of(tool) == "shell":
        exchange.is_second_hand |= bool(_SECOND_HAND_COMMAND.search(_script_of(call, texts)))
    else:
        exchange.is_second_hand |= bool(_SECOND_HAND_TOOL.search(tool))
        exchange.edits += purpose_of(tool) == "edit"


def _script_of(call: EventRow, texts: FullTexts) -> str:
    """A command that asks Reverie something is left out of its event's text, so the landed line has to tell."""
    return (call.text or "").removeprefix(call.tool or "").strip() or command_in(as_arguments(texts.of(call)))
