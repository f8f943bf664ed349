"""ChatGPT's export."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from reverie.sources.common.exports import Export, ExportParser, Heading
from reverie.sources.content import said, tool_call, tool_result
from reverie.sources.entries import Entry, Event


class _Author(Struct, gc=False):
    role: str = "user"
    name: str | None = None


class _Content(Struct, gc=False):
    content_type: str = "text"
    parts: list[Any] | None = None
    text: str | None = None

    def words(self) -> str:
        """A part is text, or an object such as a picture or a voice transcript."""
        parts = (part.get("text") if isinstance(part, dict) else part for part in self.parts or [self.text])
        return "\n\n".join(part for part in parts if part and isinstance(part, str))


class _Metadata(Struct, gc=False):
    is_visually_hidden_from_conversation: bool | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    author: _Author = field(default_factory=_Author)
    create_time: Any = None
    content: _Content | None = None
    recipient: str | None = None
    metadata: _Metadata | None = None


class _Record(Heading):
    node: str = ""
    message: _Message | None = None
    abandoned: bool = False  # The message is on a branch that an edit or a retry left behind.


_decode = msgspec.json.Decoder(_Record).decode


class ChatGptParser(ExportParser):
    def parse(self, record: bytes) -> Entry:
        line = _decode(record)
        if line.message is None:
            return self.opening(ChatGpt.name, line)
        events = [] if line.abandoned else _events(line.message)
        return self.message(ChatGpt.name, line, line.message.id or line.node, line.message.create_time, events)


def _events(message: _Message) -> list[Event]:
    content, role = message.content or _Content(), message.author.role
    words = content.words()
    pointer = "message/content" + ("/parts" if content.parts else "/text" if content.text else "")
    hidden = message.metadata and message.metadata.is_visually_hidden_from_conversation
    if content.content_type in ("thoughts", "reasoning_recap"):
        return [Event("thinking", "assistant", pointer=pointer)]
    if content.content_type.endswith("editable_context") or (words and (hidden or role == "system")):
        return [Event("injected", "system", pointer=pointer)]
    if role == "tool":
        return [tool_result(None, pointer)]
    if role == "assistant" and message.recipient not in (None, "", "all"):
        return [tool_call(str(message.recipient), words, None, pointer)]
    return said(role, words, pointer)


class ChatGpt(Export):
    name = "chatgpt"
    parser_type = ChatGptParser
    messages_field = "mapping"
    heading_fields = ("id", "conversation_id"), "title", "create_time"
    beside_conversations = re.compile(
        r"chat\.html|(?:user|user_settings|message_feedback|model_comparisons|shared_conversations|export_manifest)\.json"
        r"|(?:.+/)?file[-_][^/]+\.(?:png|jpe?g|webp|gif|wav|mp4|dat)"
    )

    def messages_of(self, conversation: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if not isinstance(conversation["mapping"], dict):
            raise ValueError("its `mapping` is not an object")
        nodes = {name: node for name, node in conversation["mapping"].items() if isinstance(node, dict)}
        shown = _shown_branch(nodes, str(conversation.get("current_node")))
        for name in {**shown, **nodes}:
            if message := nodes[name].get("message"):
                aside = {} if name in shown else {"abandoned": True}
                yield {"node": name, "parent": nodes[name].get("parent"), "message": message, **aside}


def _shown_branch(nodes: dict[str, dict[str, Any]], current: str) -> dict[str, None]:
    """The nodes from the root to the current one. Without links, every node counts, in order of time."""
    parents = {name: str(node.get("parent")) for name, node in nodes.items()}
    inner = set(parents.values()) & nodes.keys()
    if not inner:
        return dict.fromkeys(sorted(nodes, key=lambda name: _time_of(nodes[name])))
    if current not in nodes:
        current = max(reversed(nodes), key=lambda name: (name not in inner, _time_of(nodes[name])))
    branch: dict[str, None] = {}
    while current in nodes and current not in branch:
        branch[current] = None
        current = parents[current]
    return dict.fromkeys(reversed(branch))


def _time_of(node: dict[str, Any]) -> float:
    written = node["message"].get("create_time") if isinstance(node.get("message"), dict) else None
    return written if isinstance(written, int | float) else 0
