"""pi's sessions."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reverie.sources.content import dig, flattened, said, tool_call, tool_result, unread_or_ignored
from reverie.sources.entries import Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.files import InputFile
from reverie.sources.prompts import prompt
from reverie.sources.source import Parser, Source, TimedParser


class _Tokens(Struct, rename="camel", gc=False):
    input: TokenCount | None = 0
    output: TokenCount | None = 0
    cache_read: TokenCount | None = 0
    cache_write: TokenCount | None = 0


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None


class _Message(Struct, rename="camel", gc=False):
    role: str = ""
    content: list[_Block] | str | None = None
    model: str | None = None
    usage: _Tokens | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None

    def blocks(self) -> list[_Block]:
        return [_Block("text", self.content)] if isinstance(self.content, str) else self.content or []


class _Line(Struct, gc=False):
    type: str = ""
    id: str | None = None
    timestamp: Any = None
    message: _Message | None = None
    name: Any = None
    model: str | None = None
    usage: _Tokens | None = None  # A compaction, for one, has its own.


_decode = msgspec.json.Decoder(_Line, strict=False).decode


class PiParser(TimedParser):
    conversation: Conversation
    run_id: str | None = None
    model: str = "unknown"

    def parse(self, record: bytes) -> Entry:
        try:
            line = _decode(record)
        except msgspec.ValidationError as error:
            return unread_or_ignored(self.conversation, record, error, ["message"])
        problem = self.follow_time(line.timestamp)
        entry = Entry(self.conversation, self.at, message_id=line.id, problem=problem)
        # A fork keeps the ids and times of what it copies. An id alone is too short to be unique in a project.
        identity = f"pi {line.id} {line.timestamp}"
        if line.type == "session_info":
            entry.title = flattened(line.name)
        if message := line.message:
            entry.events = _events(message)
            if message.role == "user":
                self.run_id = line.id
            entry.run_id = self.run_id
            entry.origin = identity if line.id else None
        spender = message or line
        self.model = spender.model or self.model
        if spender.usage and any(counts := [count or 0 for count in msgspec.structs.astuple(spender.usage)]):
            entry.usage = Usage(identity, self.model, counts[0], counts[1], counts[2], counts[3])
        return entry


def _events(message: _Message) -> list[Event]:
    blocks = message.blocks()
    texts = [block.text for block in blocks if block.type == "text" and block.text]
    if message.role == "user":
        return prompt("user", texts, "message/content")
    if message.role == "toolResult":
        return [tool_result(message.tool_call_id, "message/content", "\n".join(texts) if message.is_error else None)]
    if message.role != "assistant":
        return [Event("injected", "system", pointer="message/content")] if texts else []
    places = [(f"message/content/{number}", block) for number, block in enumerate(blocks)]
    return [
        *(Event("thinking", "assistant", pointer=f"{at}/thinking") for at, one in places if one.type == "thinking"),
        *said("assistant", "\n\n".join(texts), "message/content"),
        *(
            tool_call(one.name or "tool", one.arguments, one.id, f"{at}/arguments")
            for at, one in places
            if one.type == "toolCall"
        ),
    ]


class Pi(Source):
    name = "pi"
    parser_type = PiParser

    def usual_paths(self) -> Iterator[Path]:
        home = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
        yield Path(os.environ.get("PI_CODING_AGENT_SESSION_DIR") or home / "sessions").expanduser()

    def recognises(self, file: InputFile) -> bool:
        return _header(file) is not None

    def parser(self, file: InputFile) -> Parser:
        header = _header(file)
        return PiParser(Conversation(self.name, dig(header, "id") or file.stem, folder=dig(header, "cwd")))


def _header(file: InputFile) -> dict[str, Any] | None:
    return next(
        (one for one in file.first_records if one.get("type") == "session" and {"id", "cwd"} <= one.keys()), None
    )
