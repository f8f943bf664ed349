"""Claude.ai's export."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from reverie.sources.content import Block, block_events
from reverie.sources.entries import Entry
from reverie.sources.exports import Export, ExportParser, Heading


class _Attachment(Struct, gc=False):
    extracted_content: str | None = None


class _Message(Struct, gc=False):
    uuid: str | None = None
    sender: str = "human"
    created_at: Any = None
    text: str | None = None
    content: list[Block | str] | str | None = None
    attachments: list[_Attachment] | None = None


class _Record(Heading):
    number: int = 0
    message: _Message | None = None


_decode = msgspec.json.Decoder(_Record).decode


class ClaudeAiParser(ExportParser):
    def parse(self, record: bytes) -> Entry:
        line = _decode(record)
        message = line.message
        if message is None:
            return self.opening(ClaudeAi.name, line)
        blocks = [message.content] if isinstance(message.content, str) else message.content or []
        # `text` repeats the blocks. A long paste is in neither.
        has_text = any(block if isinstance(block, str) else block.type == "text" and block.text for block in blocks)
        pasted = [attachment.extracted_content or "" for attachment in message.attachments or ()]
        actor = "assistant" if message.sender == "assistant" else "user"
        events = block_events(actor, [*blocks, "" if has_text else message.text or "", *pasted], "message/content")
        return self.message(ClaudeAi.name, line, message.uuid or f"#{line.number}", message.created_at, events)


class ClaudeAi(Export):
    name = "claude-ai"
    parser_type = ClaudeAiParser
    messages_field = "chat_messages"
    heading_fields = ("uuid", "id"), "name", "created_at"
    beside_conversations = re.compile(r"users\.json")

    def messages_of(self, conversation: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if not isinstance(conversation["chat_messages"], list):
            raise ValueError("its `chat_messages` is not an array")
        for number, message in enumerate(conversation["chat_messages"], start=1):
            if message:
                yield {"number": number, "message": message}
