"""The shapes of Claude Code's records."""

from typing import Any

import msgspec
from msgspec import Struct

from reverie.sources.content import Block
from reverie.sources.entries import TokenCount, Usage


class _CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: TokenCount | None = None


class _Tokens(Struct, gc=False):
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None
    cache_creation: _CacheCreation | None = None


class Response(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: _Tokens | None = None


class _Message(Response, gc=False):
    content: str | list[Block | str] | None = None


class NestedLine(Struct, gc=False):
    message: Response | None = None


class _Progress(Struct, gc=False):
    message: NestedLine | str | None = None


class _Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: Any = None
    command_mode: str | None = None
    origin: Any = None
    is_meta: bool | None = None
    sent: Any = None  # A call to a model outside the conversation, such as for compaction, is a `sent` and a `came`.
    came: Response | None = None

    def is_queued_prompt(self) -> bool:
        return self.type == "queued_command" and self.command_mode in (None, "prompt")


class Line(Struct, rename="camel", gc=False):
    type: str = ""
    uuid: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    git_branch: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Any = None
    turn_origin: Any = None
    prompt_source: Any = None
    entrypoint: Any = None
    message: _Message | None = None
    data: _Progress | None = None
    attachment: _Attachment | None = None
    ai_title: str | None = None
    custom_title: str | None = None


decode_line = msgspec.json.Decoder(Line, strict=False).decode


def usage_of(response: Response, fallback_id: str | None, subagent: bool) -> Usage | None:
    tokens, identifier = response.usage, response.id or fallback_id
    if tokens is None or identifier is None or response.model == "<synthetic>":
        return None
    return Usage(
        identifier,
        response.model or "unknown",
        tokens.input_tokens or 0,
        tokens.output_tokens or 0,
        tokens.cache_read_input_tokens or 0,
        tokens.cache_creation_input_tokens or 0,
        (tokens.cache_creation and tokens.cache_creation.ephemeral_1h_input_tokens) or 0,
        subagent,
    )
