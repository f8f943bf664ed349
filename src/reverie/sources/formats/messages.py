"""The `messages` format: one JSON object a message, for any application's chats."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from reverie.hashing import key_of
from reverie.moments import parse_moment
from reverie.sources.content import said
from reverie.sources.entries import Conversation, Entry, Event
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
        return Entry(
            conversation,
            None if message.at is None or message.at == "" else parse_moment(message.at),
            events,
            # The text counts too, or a second file that continues a session would lose its first lines.
            key=f"position {position} {message.text}" if message_id is None else f"id {message_id}",
            message_id=message_id,
        )


class Messages(Source):
    name = "messages"
    parser_type = MessagesParser
    precedence = 2

    def recognises(self, file: InputFile) -> bool:
        return any("session" in record and "text" in record for record in file.first_records)
