"""Cline's sessions, as its CLI and its newer editors keep them: one file of messages, beside a manifest."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reverie.sources.content import Block, block_events, dig, keyed, said, tool_result
from reverie.sources.entries import Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.files import LONGEST_RECORD, InputFile
from reverie.sources.prompts import as_injected, prompt
from reverie.sources.records import NumberedRecord, Pieces, Records, Skipped, decoded, decoded_records, one_line
from reverie.sources.source import Parser, Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

_ENDING = ".messages.json"
_TYPED = lazy_pattern(r"<(user_input|user_command)(?:\s[^<>]{0,300})?>(.*)</\1>", re.DOTALL)


class _Tokens(Struct, rename="camel", gc=False):
    input_tokens: TokenCount | None = 0  # The cache's reads and writes are part of it.
    output_tokens: TokenCount | None = 0
    cache_read_tokens: TokenCount | None = 0
    cache_write_tokens: TokenCount | None = 0


class _Message(Struct, rename="camel", gc=False):
    id: str | None = None
    role: str = ""
    ts: Any = None
    content: list[Block | str] | str = ""
    metadata: Any = None
    model_info: Any = None
    metrics: _Tokens | None = None


class _Record(Struct, gc=False):
    manifest: dict[str, Any] | None = None
    number: int = 0
    message: _Message | None = None


_decode = msgspec.json.Decoder(_Record, strict=False).decode


class ClineParser(TimedParser):
    conversation: Conversation
    is_scripted: bool = False
    run_id: str | None = None

    def parse(self, record: bytes) -> Entry:
        line = _decode(record)
        if (message := line.message) is None:
            manifest = line.manifest or {}
            self.is_scripted = manifest.get("interactive") is False and manifest.get("source") == "cli"
            problem, title = self.follow_time(manifest.get("started_at")), dig(manifest, "title")
            return Entry(self.conversation, self.at, key=f"title {title}", title=title, problem=problem)
        problem = self.follow_time(message.ts)
        name, events = message.id or f"#{line.number}", self._events(message)
        if events and events[0].type == "message" and message.role == "user":
            self.run_id = name[-12:]
        key = keyed(f"{self.conversation.stream} {name}", events)
        origin = f"cline {name} {message.ts} {key}" if message.id and message.ts else None
        entry = Entry(self.conversation, self.at, events, key, origin, name, self.run_id, problem=problem)
        if message.metrics:
            sent, output, read, written = (count or 0 for count in msgspec.structs.astuple(message.metrics))
            counts = max(sent - read - written, 0), output, read, written
            model = dig(message.model_info, "id") or "unknown"
            response = f"cline {name} {message.ts or self.conversation.session}"
            entry.usage = Usage(response, model, *counts, subagent=bool(self.conversation.stream))
        return entry

    def _events(self, message: _Message) -> list[Event]:
        blocks = [message.content] if isinstance(message.content, str) else message.content
        events = []
        for event in block_events(message.role, blocks, "message/content"):
            if event.type == "message" and message.role != "assistant":
                events += self._prompt(event, is_plain=not message.metadata)
            else:
                events.append(_with_failure(event, blocks) if event.type == "tool_result" else event)
        for block in blocks:
            if isinstance(block, Block) and block.name == "submit_and_exit":  # Its summary is the final reply.
                events += said("assistant", dig(block.input, "summary") or "", "message/content")
        return events

    def _prompt(self, event: Event, *, is_plain: bool) -> list[Event]:
        text = event.text or ""
        actor = "agent" if self.is_scripted or self.conversation.stream else "user"
        if typed := _TYPED.match(text):
            return prompt(actor, [typed[2]], "message/content")
        if is_plain and not text.startswith("[SYSTEM]"):
            return prompt(actor, [text], "message/content")
        return as_injected([event], "message/content")


def _with_failure(result: Event, blocks: list[Block | str] | list[str]) -> Event:
    """A tool that does several things reports on each, and is not marked as an error."""
    for block in blocks:
        if (
            isinstance(block, Block)
            and block.tool_use_id == result.call_id
            and b'"success":false' in bytes(block.content)
        ):
            outcomes = msgspec.json.decode(block.content)
            failed = [one for one in outcomes if isinstance(one, dict) and one.get("success") is False]
            if failed:
                error = "\n".join(dig(one, "result") or dig(one, "error") or "" for one in failed)
                return tool_result(result.call_id, result.pointer or "message/content", error)
    return result


def data_folder() -> Path:
    home = Path(os.environ.get("CLINE_DIR") or "~/.cline")
    return Path(os.environ.get("CLINE_DATA_DIR") or home / "data").expanduser()


class Cline(Source):
    name = "cline"
    parser_type = ClineParser
    side_files = re.compile(r"/\.cline/(?!data/(?:tasks/|sessions/.*\.messages\.json$))")

    def usual_paths(self) -> Iterator[Path]:
        yield Path(os.environ.get("CLINE_SESSION_DATA_DIR") or data_folder() / "sessions").expanduser()

    def gather(self, files: list[InputFile]) -> list[InputFile]:
        """A manifest is read with its messages."""
        manifests = {file.path.removesuffix(_ENDING) + ".json" for file in files if file.path.endswith(_ENDING)}
        return [file for file in super().gather(files) if file.path not in manifests]

    def recognises(self, file: InputFile) -> bool:
        return any({"sessionId", "messages", "updated_at"} <= record.keys() for record in file.first_records)

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return Pieces(_pieces(file))

    def parser(self, file: InputFile) -> Parser:
        first, manifest = file.first_records[0], _manifest(file)
        is_helper = first.get("agent") not in (None, "lead")
        session = Path(file.path).parent.name if is_helper else dig(first, "sessionId") or file.stem
        folder = dig(manifest, "cwd") or dig(manifest, "workspace_root")
        project = None if folder else self.name
        branch = dig(manifest, "metadata", "git", "branch")
        stream = file.stem if is_helper else None
        return ClineParser(Conversation(self.name, session, project, folder, branch=branch, stream=stream))


def _manifest(file: InputFile) -> dict[str, Any]:
    folder = Path(file.path).parent
    found = file.neighbour(folder / f"{file.stem}.json") or file.neighbour(folder / f"{folder.name}.json")
    fields = decoded(found.start(LONGEST_RECORD)) if found and found.path != file.path else None
    return fields if isinstance(fields, dict) else {}


def _pieces(file: InputFile) -> Iterator[NumberedRecord]:
    manifest = _manifest(file)
    kept = {name: manifest.get(name) for name in ("source", "interactive", "started_at")}
    yield None, one_line({"manifest": kept | {"title": dig(manifest, "metadata", "title")}})
    for line, record in decoded_records(file):
        if isinstance(record, Skipped):
            yield line, record
        elif isinstance(record.get("messages"), list):
            for number, message in enumerate(record["messages"], start=1):
                yield None, one_line({"number": number, "message": message})
        else:
            yield line, Skipped("its `messages` is not an array")
