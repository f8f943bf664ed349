"""Gemini CLI's sessions."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reverie.sources.common.folders import mentioned_folders
from reverie.sources.content import dig, flattened, keyed, said, tool_call, tool_result, unread
from reverie.sources.entries import Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.files import InputFile
from reverie.sources.formats.gemini_log import replayed
from reverie.sources.injected import Injected
from reverie.sources.prompts import as_injected, as_prompt, words_key
from reverie.sources.records import Pieces, Records
from reverie.sources.source import NoHistoryError, Parser, Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

INJECTED = Injected(tags=["session_context", "hook_context"])
_REFERENCED_FILES = "--- Content from referenced files ---"
_COMMAND = lazy_pattern(r"/[a-z][\w:-]*(?:\s|$)|\?$")
_HARNESS_PROMPT = lazy_pattern(
    r"Here is (?:a summary of changes in )?the user's editor context|(?:System: )?Please continue\.$"
    r"|This is the Gemini CLI\. We are setting up"
)
_SNAPSHOT = lazy_pattern(r"</state_snapshot>\s*(?:```|</\w+>)?$|^<state_snapshot>")
_SET_REPLY = "Got it. Thanks for the additional context!"
_FAILED = lazy_pattern(r"^Exit Code: -?[1-9]", re.MULTILINE)
_OUTPUT_WRAPPER = lazy_pattern(r"</?untrusted_context>")
_MOST_COPIES = 2000
_ACTORS = {"user": "user", "gemini": "assistant", "model": "assistant"}


class _Tokens(Struct):
    input: TokenCount | None = None
    output: TokenCount | None = None
    cached: TokenCount | None = None
    thoughts: TokenCount | None = None
    tool: TokenCount | None = None


class _Call(Struct):
    id: str | None = None
    name: str | None = None
    args: Any = None
    status: str | None = None
    result: Any = None


class _Piece(Struct, rename="camel"):
    header: dict[str, Any] | None = None
    id: str = ""
    timestamp: Any = None
    ts: Any = None
    type: str | None = None
    role: str | None = None
    content: Any = None
    parts: Any = None
    thoughts: Any = None
    model: str | None = None
    tokens: _Tokens | None = None
    number: int = 0
    tool_call: _Call | None = None
    tool_result: _Call | None = None
    rewound: bool = False


_decode = msgspec.json.Decoder(_Piece, strict=False).decode


class GeminiParser(TimedParser):
    conversation: Conversation
    run_id: str | None = None
    spoken: list[int] = msgspec.field(default_factory=list)  # The keys of the messages since the last compaction.
    compacted: list[int] = msgspec.field(default_factory=list)  # Those before it, of which copies may still follow.

    def parse(self, record: bytes) -> Entry:
        try:
            piece = _decode(record)
        except msgspec.ValidationError as error:
            return unread(self.conversation, record, error)
        if piece.header is not None:
            problem = self.follow_time(piece.header.get("startTime") or piece.header.get("start_time"))
            title = dig(piece.header, "summary") or dig(piece.header, "$set", "summary")
            return Entry(self.conversation, self.at, title=None if self.conversation.stream else title, problem=problem)
        problem = self.follow_time(piece.timestamp or piece.ts)
        events, usage = self._events(piece), self._usage(piece)
        # The key is taken before the events are refined, so that it stays what older releases stored.
        key = keyed(f"{self.conversation.stream} {piece.id} {piece.number} {piece.tokens}", events)
        is_copy = self._is_from_compaction(piece, events)
        events = as_prompt(_without_editor_context(events), "content")
        if piece.rewound or is_copy:
            events = as_injected(events, "content")
        elif events and events[0].type == "message" and events[0].actor != "assistant":
            self.run_id = piece.id[-12:]
        return Entry(self.conversation, self.at, events, key, None, piece.id, self.run_id, usage, problem=problem)

    def _is_from_compaction(self, piece: _Piece, events: list[Event]) -> bool:
        """Compaction writes a summary, a set reply, and then the latest messages again under new ids."""
        if piece.tokens:
            self.compacted = []
        if not events or events[0].type != "message" or not (text := events[0].text):
            return False
        if text == _SET_REPLY or (events[0].actor != "assistant" and _SNAPSHOT.search(text)):
            if self.spoken:
                self.compacted, self.spoken = self.spoken, []
            return True
        key = words_key(events[0].actor, text)
        self.spoken.append(key)
        del self.spoken[:-_MOST_COPIES]
        if key not in self.compacted:
            return False
        del self.compacted[: self.compacted.index(key) + 1]
        return True

    def _events(self, piece: _Piece) -> list[Event]:
        if piece.thoughts:
            return [Event("thinking", "assistant", pointer="thoughts")]
        if call := piece.tool_call:
            return [tool_call(call.name or "tool", call.args, call.id, "toolCall/args")]
        if call := piece.tool_result:
            return [_result(call)]
        content = piece.content or piece.parts
        parts = content if isinstance(content, list) else [content]
        texts = (part if isinstance(part, str) else dig(part, "text") for part in parts if not _is_thought(part))
        text, actor = "\n".join(filter(None, texts)), _ACTORS.get(piece.type or piece.role or "")
        if actor == "user":
            text = text.partition(_REFERENCED_FILES)[0]
            if self.conversation.stream:
                actor = "agent"
        if actor is None or (actor == "user" and _COMMAND.match(text)):
            return [Event("injected", "system", pointer="content")] if text else []
        return said(actor, text, "content")

    def _usage(self, piece: _Piece) -> Usage | None:
        if piece.tokens is None:
            return None
        sent, output, cached, thoughts, tool = (count or 0 for count in msgspec.structs.astuple(piece.tokens))
        return Usage(
            f"{self.conversation.session} {self.conversation.stream} {piece.id}",
            piece.model or "unknown",
            max(sent - cached, 0) + tool,
            output + thoughts,
            cached,
            subagent=self.conversation.stream is not None,
        )


def _without_editor_context(events: list[Event]) -> list[Event]:
    is_context = events and events[0].type == "message" and _HARNESS_PROMPT.match(events[0].text or "")
    return as_injected(events, "content") if is_context else events


def _is_thought(part: object) -> bool:
    return isinstance(part, dict) and bool(part.get("thought"))


def _result(call: _Call) -> Event:
    first = call.result[0] if call.result and isinstance(call.result, list) else None
    error, output = (dig(first, "functionResponse", "response", name) for name in ("error", "output"))
    pointer = "toolResult/result"
    if error or output:
        pointer += f"/0/functionResponse/response/{'error' if error else 'output'}"
    if output and not error and _FAILED.search(output, max(len(output) - 200, 0)):
        error = _OUTPUT_WRAPPER.sub("", output)
    return tool_result(call.id, pointer, error or (flattened(call.result) if call.status == "error" else None))


class Gemini(Source):
    name = "gemini-cli"
    parser_type = GeminiParser
    version = 1
    precedence = -1
    side_files = re.compile(
        r"/\.project_root$|/chats/.*\.(?:tmp|unreadable)-[^/]*$|/\.gemini/tmp/[^/]+/(?!chats/)|/tmp/[^/]+/logs\.json$"
    )

    def usual_paths(self) -> Iterator[Path]:
        yield from sorted(Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser().glob(".gemini/tmp/*/chats"))

    def recognises(self, file: InputFile) -> bool:
        return any(
            ("sessionId" in record and ("projectHash" in record or "startTime" in record))
            or ("history" in record and "lastUpdated" in record)
            or (record.get("type") in ("user", "gemini") and {"id", "timestamp", "content"} <= record.keys())
            for record in file.first_records
        )

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return Pieces(replayed(file))

    def parser(self, file: InputFile) -> Parser:
        header = next((record for record in file.first_records if "sessionId" in record), {})
        if file.first_records == [header] and file.size < len(file.head) + 4 and not header.get("messages"):
            raise NoHistoryError("the session holds no messages")
        path, own_id = Path(file.path), (dig(header, "sessionId") or file.stem).encode(errors="replace").decode()
        session, stream = (path.parent.name, own_id) if path.parent.parent.name == "chats" else (own_id, None)
        chats = next((folder for folder in path.parents[:2] if folder.name == "chats"), None)
        folder = _working_folder(file, chats and chats.parent, dig(header, "projectHash"))
        return GeminiParser(Conversation(self.name, session, folder=folder, stream=stream))


def _working_folder(file: InputFile, project: Path | None, digest: str | None) -> str | None:
    listed: dict[str, str] = {}
    if project:
        marker = file.neighbour(project / ".project_root")
        if marker and marker.head.strip():
            return marker.head.decode(errors="replace").strip()
        if registry := file.neighbour(project.parent.parent / "projects.json"):
            with suppress(ValueError, KeyError):
                listed = msgspec.json.decode(registry.start(1 << 24), type=dict[str, dict[str, str]])["projects"]
    for folder in chain(listed, mentioned_folders(file)):
        if hashlib.sha256(folder.encode()).hexdigest() == digest or (project and listed.get(folder) == project.name):
            return folder
    if project is None:
        return None
    return f"{Gemini.name}/gemini-{project.name[:8]}" if project.name == digest else f"{Gemini.name}/{project.name}"
