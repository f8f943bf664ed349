"""Qwen Code's sessions."""

import os
import re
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

_REFERENCED_FILES = "--- Content from referenced files ---"


class _Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: Any = None
    function_call: dict[str, Any] | None = None
    function_response: dict[str, Any] | None = None


class _Message(Struct, gc=False):
    parts: list[_Part] = []


class _Tokens(Struct, rename="camel", gc=False):
    prompt_token_count: TokenCount | None = 0
    candidates_token_count: TokenCount | None = 0
    cached_content_token_count: TokenCount | None = 0
    thoughts_token_count: TokenCount | None = 0
    total_token_count: TokenCount | None = 0


class _Telemetry(Struct, gc=False):
    name: str = msgspec.field(name="event.name", default="")
    model: str | None = None
    subagent_name: Any = None
    input_token_count: TokenCount | None = 0
    output_token_count: TokenCount | None = 0
    cached_content_token_count: TokenCount | None = 0
    thoughts_token_count: TokenCount | None = 0
    total_token_count: TokenCount | None = 0


class _SystemPayload(Struct, rename="camel", gc=False):
    custom_title: str | None = None
    ui_event: _Telemetry | None = None


class _Line(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    provenance: str | None = None
    uuid: str | None = None
    timestamp: Any = None
    model: str | None = None
    message: _Message | None = None
    usage_metadata: _Tokens | None = None
    system_payload: _SystemPayload | None = None


_decode = msgspec.json.Decoder(_Line, strict=False).decode


class QwenParser(TimedParser):
    conversation: Conversation
    run_id: str | None = None
    has_telemetry: bool = False

    def parse(self, record: bytes) -> Entry:
        try:
            line = _decode(record)
        except msgspec.ValidationError as error:
            return unread_or_ignored(self.conversation, record, error, ["user", "assistant", "tool_result"])
        problem = self.follow_time(line.timestamp)
        entry = Entry(self.conversation, self.at, key=line.uuid, usage=self._usage(line), problem=problem)
        entry.title = line.system_payload.custom_title if line.system_payload else None
        if line.message:
            entry.events = self._events(line, line.message.parts)
            if line.type == "user" and line.uuid:
                self.run_id = line.uuid[-12:]
            entry.message_id, entry.origin, entry.run_id = line.uuid, line.uuid, self.run_id
        return entry

    def _events(self, line: _Line, parts: list[_Part]) -> list[Event]:
        thoughts, tools, texts = [], [], []
        for number, part in enumerate(parts):
            pointer = f"message/parts/{number}"
            if call := part.function_call:
                name, arguments = dig(call, "name") or "tool", f"{pointer}/functionCall/args"
                tools.append(tool_call(name, call.get("args"), dig(call, "id"), arguments))
            elif part.function_response:
                tools.append(_result(part.function_response, f"{pointer}/functionResponse/response"))
            elif part.thought:
                thoughts.append(Event("thinking", "assistant", pointer=f"{pointer}/text"))
            elif part.text:
                texts.append(part.text)
        if line.type == "assistant":
            return [*thoughts, *said("assistant", "".join(texts), "message/parts"), *tools]
        is_sent = line.provenance == "real_user" if line.provenance else line.subtype in (None, "mid_turn_user_message")
        if line.type == "user" and is_sent:
            text = "\n".join(texts).partition(_REFERENCED_FILES)[0]
            return [*tools, *prompt("agent" if self.conversation.stream else "user", [text], "message/parts")]
        return [*tools, Event("injected", "system", pointer="message/parts")] if texts else tools

    def _usage(self, line: _Line) -> Usage | None:
        """The session's telemetry has every request, a subagent's and a compaction's too. Replies repeat some."""
        event = line.system_payload.ui_event if line.system_payload else None
        if event and event.name.endswith("api_response"):
            self.has_telemetry = True
            model, counts = event.model, msgspec.structs.astuple(event)[3:]
        elif line.usage_metadata and not (self.has_telemetry or self.conversation.stream):
            model, counts = line.model, msgspec.structs.astuple(line.usage_metadata)
        else:
            return None
        sent, output, cached, thoughts, total = (count or 0 for count in counts)
        if total == sent + output + thoughts:  # Gemini counts thoughts beside the output, and other providers in it.
            output += thoughts
        response = line.uuid or f"{self.conversation.session} {self.at}"
        is_subagent = bool(event and event.subagent_name)
        return Usage(response, model or "unknown", max(sent - cached, 0), output, cached, subagent=is_subagent)


def _result(answer: dict[str, Any], pointer: str) -> Event:
    response = answer.get("response")
    fields = response if isinstance(response, dict) else {}
    if "error" in fields:
        return tool_result(dig(answer, "id"), f"{pointer}/error", flattened(fields["error"]))
    return tool_result(dig(answer, "id"), f"{pointer}/output" if "output" in fields else pointer)


class QwenCode(Source):
    name = "qwen-code"
    parser_type = QwenParser
    precedence = 2  # Its records have the fields by which Claude Code's are recognised.
    side_files = re.compile(r"/\.qwen/(?!projects/[^/]+/(?:chats|subagents)/.*\.jsonl$)")

    def usual_paths(self) -> Iterator[Path]:
        home = Path(os.environ.get("QWEN_RUNTIME_DIR") or os.environ.get("QWEN_HOME") or "~/.qwen").expanduser()
        for pattern in ("projects/*/chats/**/*.jsonl", "projects/*/subagents/*/*.jsonl"):
            yield from sorted(home.glob(pattern))

    def recognises(self, file: InputFile) -> bool:
        return any(
            "sessionId" in record
            and "uuid" in record
            and (
                "systemPayload" in record or (isinstance(record.get("message"), dict) and "parts" in record["message"])
            )
            for record in file.first_records
        )

    def parser(self, file: InputFile) -> Parser:
        first = next(record for record in file.first_records if "sessionId" in record)
        stream = (dig(first, "agentId") or file.stem) if first.get("isSidechain") else None
        session = dig(first, "sessionId") or file.stem
        folder, branch = dig(first, "cwd"), dig(first, "gitBranch")
        return QwenParser(Conversation(self.name, session, folder=folder, branch=branch, stream=stream))
