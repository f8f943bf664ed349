"""The `messages` format: one JSON object a message, for any application's chats."""

from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from reverie.hashing import key_of
from reverie.moments import parse_moment, to_micros
from reverie.sources.content import said
from reverie.sources.entries import Conversation, Entry, Event
from reverie.sources.escapes import storable
from reverie.sources.files import InputFile
from reverie.sources.source import Parser, Source

Name = Annotated[str, Meta(min_length=1, max_length=500)]
_ROLE_SYNONYMS = {"human": "user", "ai": "assistant", "bot": "assistant", "model": "assistant", "developer": "system"}


class _Message(Struct):
    session: Name | int
    text: str
    id: str | int | None = None
    project: str | None = None
    at: str | float | None = None
    role: str | None = None
    speaker: str | None = None


_decode = msgspec.json.Decoder(_Message).decode


class MessagesParser(Parser):
    lengths: dict[int, int] = msgspec.field(default_factory=dict)

    def parse(self, record: bytes) -> Entry:
        message = _decode(record)
        conversation = Conversation(Messages.name, str(message.session), (message.project or "").strip() or None)
        session = key_of(f"{conversation.project}\0{conversation.session}")
        position = self.lengths[session] = self.lengths.get(session, 0) + 1
        message_id = None if message.id in (None, "") else str(message.id)
        role = (message.role or "").strip().lower() or "user"
        role = _ROLE_SYNONYMS.get(role, role)
        if role == "system":
            events = [Event("injected", role, pointer="text")]
        elif role == "tool":
            events = [Event("tool_result", role, pointer="text", tool=message.speaker)]
        else:
            events = said(role, message.text, "text", message.speaker or None)
        at = None if message.at is None or message.at == "" else parse_moment(message.at)
        if message_id is not None:
            return Entry(conversation, at, events, key=f"id {message_id}", message_id=message_id)
        # The text and time count too, or a second file that continues a session would lose its first lines.
        place = f"position {position}" if at is None else f"at {to_micros(at)} position {position}"
        return Entry(conversation, at, events, key=f"{place} {message.text}")


def content_key(record: bytes) -> int | None:
    """Equal for messages without ids that have the same time, speaker and text. None for any other line."""
    with suppress(ValueError, RecursionError):
        message = _decode(storable(record))
        if message.id in (None, ""):
            at = to_micros(parse_moment(message.at)) if message.at else None
            return key_of(f"{at}\0{message.speaker or ''}\0{message.text}")
    return None


class Messages(Source):
    name = "messages"
    parser_type = MessagesParser
    precedence = 2

    def recognises(self, file: InputFile) -> bool:
        return any("session" in record and "text" in record for record in file.first_records)
