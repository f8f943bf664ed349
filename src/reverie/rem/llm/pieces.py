"""A session as a model is shown it: what was typed and the replies that matter, in pieces of bounded size."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from reverie.rem.rules.turns import Message, turns_of
from reverie.sessions.events import EventRow
from reverie.text.pastes import typed_part

PIECE_BYTES = 20_000

LONGEST_NARRATION = 400  # A shorter step towards a tool call says only what is about to be tried.
_CONTEXT_MESSAGES = 2
# How many characters are shown of a message's opening. A fifth as many are shown of its end.
_TYPED_SHOWN, REPLY_SHOWN, _PASTED_SHOWN, _CONTEXT_SHOWN = 3_000, 1_500, 800, 300


class Piece(NamedTuple):
    lines: list[str]
    messages: dict[int, Message]  # By sequence number. They include the context.
    after: int
    through: int  # The piece stands for the events past `after`, up to this one.


def pieces_of(events: Sequence[EventRow], after: int, through: int, room: int = PIECE_BYTES) -> Iterator[Piece]:
    """The messages past `after`. Each piece opens with a little of what came before."""
    messages = sorted(_that_matter(events), key=lambda message: message.sequence)
    start = sum(message.sequence <= after for message in messages)
    while start < len(messages):
        shown = messages[max(start - _CONTEXT_MESSAGES, 0) : start]
        lines = [json_line(_fields(message, _CONTEXT_SHOWN) | {"already_read": True}) for message in shown]
        size, first = byte_size(lines), start
        for message in messages[start:]:
            line = json_line(_fields(message, room // 6))
            size += len(line.encode())
            if size > room and start > first:
                break
            shown.append(message)
            lines.append(line)
            start += 1
        end = shown[-1].sequence if start < len(messages) else through
        yield Piece(lines, {message.sequence: message for message in shown}, after, end)
        after = end


def json_line(fields: dict[str, Any]) -> str:
    return msgspec.json.encode(fields).decode()


def byte_size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) for line in lines)


def _that_matter(events: Sequence[EventRow]) -> Iterator[Message]:
    for turn in turns_of(events):
        for message in turn.messages:
            if message is turn.messages[-1] or message.from_user or len(message.text) > LONGEST_NARRATION:
                yield message


def _fields(message: Message, longest: int) -> dict[str, Any]:
    if not message.from_user:
        role, opening = "assistant", REPLY_SHOWN
    elif typed_part(message.text).strip():
        role, opening = "user", _TYPED_SHOWN
    else:
        role, opening = "pasted", _PASTED_SHOWN
    opening = min(opening, longest)
    text, ending = message.text, opening // 5
    if len(text) > opening + ending:
        text = f"{text[:opening]} […] {text[-ending:]}"
    return {"n": message.sequence, "role": role, "text": text}
