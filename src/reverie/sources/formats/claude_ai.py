"""Claude.ai's export."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from reverie.sources.common.exports import Export, ExportParser, Heading
from reverie.sources.content import Block, block_events
from reverie.sources.entries import Entry
from reverie.sources.prompts import as_injected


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


class _Link(Struct, gc=False):
    uuid: str
    parent_message_uuid: str
    created_at: Any = None


class _LinkedRecord(Heading, kw_only=True):
    message: _Link


_decode = msgspec.json.Decoder(_Record).decode
_decode_link = msgspec.json.Decoder(_LinkedRecord).decode


class _Branches:
    """An edit or a retry gives a message a sibling. The branch with the latest message is the one that is shown."""

    def __init__(self) -> None:
        self._conversation: str | int | None = None
        self._links: dict[str, _Link] = {}
        self.abandoned: set[str] = set()
        self.siblings: set[str] = set()

    def foresee(self, records: Sequence[bytes]) -> None:
        for record in records:
            with suppress(ValueError, RecursionError):
                line = _decode_link(record)
                if line.conversation != self._conversation:
                    self._settle()
                    self._conversation, self._links = line.conversation, {}
                self._links[line.message.uuid] = line.message
        self._settle()

    def _settle(self) -> None:
        children: dict[str, list[str]] = {}
        for link in self._links.values():
            children.setdefault(link.parent_message_uuid, []).append(link.uuid)
        if len(children) == len(self._links):
            return
        shown: set[str] = set()
        name = max(reversed(self._links.values()), key=lambda link: str(link.created_at or "")).uuid
        while name in self._links and name not in shown:
            shown.add(name)
            name = self._links[name].parent_message_uuid
        self.abandoned -= self._links.keys()
        waiting = [other for name in shown for other in children[self._links[name].parent_message_uuid]]
        while waiting:
            if (name := waiting.pop()) not in shown and name not in self.abandoned:
                self.abandoned.add(name)
                waiting += children.get(name, ())
        self.siblings.update(name for names in children.values() for name in names[1:])


class ClaudeAiParser(ExportParser):
    @cached_property
    def _branches(self) -> _Branches:
        return _Branches()

    def foresee(self, records: Sequence[bytes]) -> None:
        self._branches.foresee(records)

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
        entry = self.message(ClaudeAi.name, line, message.uuid or f"#{line.number}", message.created_at, events)
        if message.uuid in self._branches.abandoned:
            entry.events = as_injected(events, "message/content" if has_text else "message/text")
        # An earlier export may have brought in the branch that this one leaves behind.
        entry.revises = message.uuid in self._branches.siblings
        return entry


class ClaudeAi(Export):
    name = "claude-ai"
    parser_type = ClaudeAiParser
    version = 1
    messages_field = "chat_messages"
    heading_fields = ("uuid", "id"), "name", "created_at"
    beside_conversations = re.compile(r"(?:users|memories|projects|login_history|(?:memories|projects)/[^/]+)\.json")

    def messages_of(self, conversation: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if not isinstance(conversation["chat_messages"], list):
            raise ValueError("its `chat_messages` is not an array")
        for number, message in enumerate(conversation["chat_messages"], start=1):
            if message:
                yield {"number": number, "message": message}
