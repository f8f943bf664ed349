"""Codex's rollouts."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from reverie.hashing import key_of
from reverie.sources.content import dig, flattened, said, tool_call, tool_result, unread
from reverie.sources.entries import Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.files import InputFile
from reverie.sources.fingerprints import likenesses_in
from reverie.sources.injected import Injected
from reverie.sources.records import storable
from reverie.sources.source import Parser, Source, TimedParser

INJECTED = Injected(
    tags=["environment_context", "user_instructions", "turn_aborted", "skill", "subagent_notification"],
    openings=["# AGENTS.md"],
)
_LINE_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "world_state", "compacted")
_IDE_REQUEST = "## My request for Codex:"
_FAILED = re.compile(rb'(?:Exit code:|exited with code|exit_code\\?":) ?-?[1-9]')
_UNMIRRORED_KEPT = 8
_ANCESTORS_KEPT = 32


class _Tokens(Struct, frozen=True):
    input_tokens: TokenCount | None = 0
    cached_input_tokens: TokenCount | None = 0
    cache_write_input_tokens: TokenCount | None = 0
    output_tokens: TokenCount | None = 0


class _TokenInfo(Struct):
    total_token_usage: _Tokens | None = None
    last_token_usage: _Tokens | None = None


class _Payload(Struct, gc=False):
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
    info: _TokenInfo | None = None
    model: str | None = None
    turn_id: str | None = None
    thread_name: str | None = None
    cwd: str | None = None
    git: Any = None
    source: Any = None
    forked_from_id: str | None = None
    subagent_history_start_ordinal: int | None = None


class _Line(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    ordinal: int | None = None
    payload: _Payload | None = None


_decode = msgspec.json.Decoder(_Line, strict=False).decode


class CodexParser(TimedParser):
    conversation: Conversation
    family: str | None = None  # The oldest known ancestor. Its descendants repeat its history.
    ancestors: tuple[str, ...] = ()
    own_from: int = 0
    model: str = "unknown"
    turn: str | None = None
    total: _Tokens | None = None
    last_said: int = 0
    unmirrored: list[tuple[int, str]] = msgspec.field(default_factory=list)

    def parse(self, record: bytes) -> Entry:
        try:
            line = _decode(record)
        except msgspec.ValidationError as error:
            return unread(self.conversation, record, error)
        problem = self.follow_time(line.timestamp)
        payload = line.payload
        if payload is None:
            return Entry(self.conversation, problem="kept but not understood: the record has no `payload`")
        if line.type == "session_meta":
            self._describe(payload)
        elif line.type == "turn_context" or payload.type == "task_started":
            self.model, self.turn = payload.model or self.model, payload.turn_id or self.turn
        entry = Entry(self.conversation, self.at, message_id=payload.id, run_id=self.turn, title=payload.thread_name)
        entry.problem, entry.ancestors = problem, self.ancestors
        usage = self._usage(payload.info) if payload.info else None
        if line.ordinal is None or line.ordinal >= self.own_from:
            entry.usage = usage
            self._read(line.type, payload, entry)
        return entry

    def _describe(self, meta: _Payload) -> None:
        parent = dig(meta.source, "subagent", "thread_spawn", "parent_thread_id")
        named = filter(None, (*self.ancestors, meta.forked_from_id, parent))
        self.ancestors = tuple(dict.fromkeys(named))[:_ANCESTORS_KEPT]
        if self.family is None:
            own_id = meta.id or self.conversation.session
            self.conversation = Conversation(
                Codex.name,
                parent or own_id,
                folder=meta.cwd,
                remote=dig(meta.git, "repository_url"),
                branch=dig(meta.git, "branch"),
                stream=own_id if parent else None,
            )
            self.own_from = meta.subagent_history_start_ordinal or 0
            self.family = meta.forked_from_id or parent or own_id
        elif meta.id == self.family:  # The copied history of a fork's parent names the grandparent.
            self.family = meta.forked_from_id or parent or self.family

    def _usage(self, info: _TokenInfo) -> Usage | None:
        total, last = info.total_token_usage, info.last_token_usage
        if last is None or (total is not None and total == self.total):
            return None
        self.total = total
        counts = msgspec.structs.astuple(total) if total else self.at, msgspec.structs.astuple(last)
        prompt, cached, written, output = (count or 0 for count in msgspec.structs.astuple(last))
        response = f"{self.family or self.conversation.session} {counts}"
        is_subagent = self.conversation.stream is not None
        return Usage(response, self.model, max(prompt - cached, 0), output, cached, written, subagent=is_subagent)

    def _read(self, channel: str, payload: _Payload, entry: Entry) -> None:
        kind = payload.type
        if channel == "event_msg":
            if kind in ("user_message", "agent_message"):
                role = "user" if kind == "user_message" else "assistant"
                self._say(entry, channel, role, payload.message, "payload/message")
            elif kind == "item_completed" and dig(payload.item, "type") in ("UserMessage", "AgentMessage"):
                role = "user" if payload.item["type"] == "UserMessage" else "assistant"
                self._say(entry, channel, role, payload.item.get("content"), "payload/item/content")
        elif channel != "response_item":
            return
        elif kind == "message" and payload.role in ("user", "assistant"):
            self._say(entry, channel, payload.role, payload.content, "payload/content")
        elif kind == "message":
            entry.events = [Event("injected", "system", pointer="payload/content")]
        elif kind == "reasoning" and payload.summary:
            entry.events = [Event("thinking", "assistant", pointer="payload/summary")]
        elif kind.endswith(("_call", "_output")):
            entry.events = [_call(payload) if kind.endswith("_call") else _result(payload)]
            entry.origin = payload.call_id and f"{self.family} {self.turn} {kind} {payload.call_id}"

    def _say(self, entry: Entry, channel: str, role: str, content: object, pointer: str) -> None:
        blocks = content if isinstance(content, list) else [content]
        texts = (block if isinstance(block, str) else dig(block, "text") or "" for block in blocks)
        text = "\n\n".join(text for text in texts if text and not text.startswith(("<image", "</image")))
        if role == "user":
            text = text.partition(_IDE_REQUEST)[2] or text
        events = said("agent" if role == "user" and self.conversation.stream else role, text, pointer)
        if events and events[0].text:
            # Each message is written twice, in either order, once on each channel.
            words = key_of(f"{role} {''.join(events[0].text.split())}")
            mirror = (words, "event_msg" if channel == "response_item" else "response_item")
            if mirror in self.unmirrored:
                del self.unmirrored[: self.unmirrored.index(mirror) + 1]
                return
            self.unmirrored = [*self.unmirrored[-_UNMIRRORED_KEPT:], (words, channel)]
            # Some releases write a prompt just before its turn begins, so the turn alone cannot identify it.
            entry.origin = f"{self.family or self.conversation.session} {self.turn} {self.last_said} {words}"
            self.last_said = words
        entry.events = events


def _call(payload: _Payload) -> Event:
    field = next((name for name in ("arguments", "input", "action") if getattr(payload, name) is not None), "type")
    arguments = getattr(payload, field) if field != "type" else None
    if isinstance(arguments, str) and arguments.startswith("{"):
        with suppress(ValueError):
            arguments = msgspec.json.decode(storable(arguments.encode()))
    name = payload.name or payload.type.removesuffix("_call")
    if payload.namespace and payload.namespace.startswith("mcp__"):
        name = f"{payload.namespace.removesuffix('__')}__{name}"
    return tool_call(name, arguments, payload.call_id, f"payload/{field}")


def _result(payload: _Payload) -> Event:
    output = memoryview(payload.output)
    failed = _FAILED.search(output[:200]) or (bytes(output[:2]) == b'"{' and _FAILED.search(output[-120:]))
    error = flattened(msgspec.json.decode(output)) if failed else None
    return tool_result(payload.call_id, "payload/output", error)


class Codex(Source):
    name = "codex"
    parser_type = CodexParser
    copies_lack_origins = True  # A subagent's copy of its parent's history is not read.
    side_files = re.compile(r"/\.codex/(?:(?:history|session_index)\.jsonl|auth\.json|config\.toml|log/.*)$")

    def usual_paths(self) -> Iterator[Path]:
        home = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()
        yield home / "sessions"
        yield home / "archived_sessions"

    def recognises(self, file: InputFile) -> bool:
        return any(record.get("type") in _LINE_TYPES and "payload" in record for record in file.first_records)

    def parser(self, file: InputFile) -> Parser:
        return CodexParser(Conversation(self.name, file.stem[-36:]))

    def traces(self, session: str, records: Sequence[bytes], keys: Collection[int]) -> list[int]:
        return [mark for record in records for mark in likenesses_in([session], record)]
