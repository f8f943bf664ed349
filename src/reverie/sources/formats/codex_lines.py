"""The shapes of Codex's records."""

from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct

from reverie.sources.content import dig
from reverie.sources.entries import TokenCount

_IDE_REQUEST = "## My request for Codex:"


class Speech(NamedTuple):
    role: str
    texts: list[str]
    pointer: str


class Tokens(Struct, frozen=True):
    input_tokens: TokenCount | None = 0
    cached_input_tokens: TokenCount | None = 0
    cache_write_input_tokens: TokenCount | None = 0
    output_tokens: TokenCount | None = 0


class TokenInfo(Struct):
    total_token_usage: Tokens | None = None
    last_token_usage: Tokens | None = None


class Payload(Struct, gc=False):
    type: str = ""
    id: str | None = None
    role: str | None = None
    content: Any = None
    message: Any = None
    item: Any = None
    summary: Any = None
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Raw = Raw(b"null")
    info: TokenInfo | None = None
    model: str | None = None
    turn_id: str | None = None
    thread_name: str | None = None
    cwd: str | None = None
    git: Any = None
    source: Any = None
    originator: Any = None
    thread_source: Any = None
    parent_thread_id: Any = None
    turn_attribution: Any = None
    num_turns: int | None = None
    passthrough: Raw = msgspec.field(name="internal_chat_message_metadata_passthrough", default=Raw(b"null"))
    forked_from_id: str | None = None
    subagent_history_start_ordinal: int | None = None


class _Metadata(Struct, gc=False):
    compaction_output: Any = None


class Line(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    ordinal: int | None = None
    payload: Payload | None = None
    metadata: _Metadata | None = None


decode_line = msgspec.json.Decoder(Line, strict=False).decode


def speech_of(channel: str, payload: Payload) -> Speech | None:
    """What a record says. Each message is written twice: as an event for the screen, and as an item for the model."""
    kind, item_kind = payload.type, dig(payload.item, "type")
    if channel == "response_item" and kind == "message" and payload.role in ("user", "assistant"):
        return _speech(payload.role, _own_blocks(payload), "payload/content")
    if channel == "event_msg" and kind in ("user_message", "agent_message"):
        return _speech("user" if kind == "user_message" else "assistant", payload.message, "payload/message")
    if channel == "event_msg" and kind == "item_completed" and item_kind in ("UserMessage", "AgentMessage"):
        role = "user" if item_kind == "UserMessage" else "assistant"
        return _speech(role, payload.item.get("content"), "payload/item/content")
    return None


def _own_blocks(payload: Payload) -> Any:
    """Newer releases name the kind of each block, and those of a prompt start with `user.`."""
    notes = msgspec.json.decode(payload.passthrough) if payload.role == "user" else None
    kinds = notes.get("content_item_kinds") if isinstance(notes, dict) else None
    if not (isinstance(kinds, list) and isinstance(payload.content, list) and len(kinds) == len(payload.content)):
        return payload.content
    pairs = zip(payload.content, kinds, strict=True)
    return [block for block, kind in pairs if str(kind).startswith(("user.", "unknown"))]


def _speech(role: str, content: object, pointer: str) -> Speech:
    blocks = content if isinstance(content, list) else [content]
    given = (block if isinstance(block, str) else dig(block, "text") or "" for block in blocks)
    texts = [text for text in given if text and not text.startswith(("<image", "</image"))]
    request = role == "user" and "\n\n".join(texts).partition(_IDE_REQUEST)[2]
    return Speech(role, [request] if request else texts, pointer)
