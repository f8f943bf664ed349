"""GitHub Copilot CLI's sessions."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reverie.sources.content import dig, flattened, said, tool_call, tool_result, unpacked, unread_or_ignored
from reverie.sources.entries import Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.files import InputFile
from reverie.sources.prompts import prompt
from reverie.sources.records import Records, Skipped, decoded, json_records, one_line
from reverie.sources.source import Parser, Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

_READ_TYPES = ("user.message", "assistant.message", "tool.execution_complete", "session.usage_record")
_UNATTENDED = b"You are running in non-interactive mode"  # Only the system prompt shows that `-p` was given.
_OPENS_TURN = lazy_pattern(rb'"type": ?"(user\.message|system\.message|assistant\.turn_start)"')
_EXIT_CODE = lazy_pattern(r"with exit code -?[1-9]\d*>\s*$")


class _Tokens(Struct, rename="camel", gc=False):
    input_tokens: TokenCount | None = 0  # The cache's reads and writes are part of it.
    output_tokens: TokenCount | None = 0
    cache_read_tokens: TokenCount | None = 0
    cache_write_tokens: TokenCount | None = 0
    model: str | None = None

    def counts(self) -> list[int]:
        sent, output, read, written = (count or 0 for count in msgspec.structs.astuple(self)[:4])
        return [max(sent - read - written, 0), output, read, written]


class _ModelMetrics(Struct, gc=False):
    usage: _Tokens | None = None


class _Request(Struct, rename="camel", gc=False):
    tool_call_id: str | None = None
    name: str | None = None
    arguments: Any = None


class _Data(Struct, rename="camel", gc=False):
    content: Any = None
    source: Any = None
    model: str | None = None
    new_model: str | None = None
    title: Any = None
    reasoning_text: Any = None
    tool_requests: list[_Request] | None = None
    tool_call_id: str | None = None
    parent_tool_call_id: str | None = None
    success: bool | None = None
    result: Any = None
    error: Any = None
    output_tokens: TokenCount | None = None
    usage: _Tokens | None = None
    model_metrics: dict[str, _ModelMetrics] | None = None


class _Line(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: Any = None
    agent_id: str | None = None
    data: _Data = msgspec.field(default_factory=_Data)


_decode = msgspec.json.Decoder(_Line, strict=False).decode


class _Modes:
    """Whether each prompt was a script's. The system prompt that tells may be written just after it."""

    def __init__(self) -> None:
        self.is_scripted: dict[str | None, bool] = {}
        self._prompt: str | None = None

    def foresee(self, records: Sequence[bytes]) -> None:
        for record in records:
            kind = _OPENS_TURN.search(record, 0, 40) or _OPENS_TURN.search(record, max(len(record) - 40, 0))
            if kind and kind[1] == b"system.message" and self._prompt:
                self.is_scripted[self._prompt] = _UNATTENDED in record
            if kind:
                self._prompt = dig(decoded(record), "id") if kind[1] == b"user.message" else None


class CopilotParser(TimedParser):
    conversation: Conversation
    run_id: str | None = None
    model: str = "unknown"
    is_scripted: bool = False
    has_usage_records: bool = False
    counted: dict[str, list[int]] = msgspec.field(default_factory=dict)  # The tokens so far, by model.

    @cached_property
    def _modes(self) -> _Modes:
        return _Modes()

    def foresee(self, records: Sequence[bytes]) -> None:
        self._modes.foresee(records)

    def parse(self, record: bytes) -> Entry:
        try:
            line = _decode(record)
        except msgspec.ValidationError as error:
            return unread_or_ignored(self.conversation, record, error, _READ_TYPES)
        problem, data = self.follow_time(line.timestamp), line.data
        if (stream := line.agent_id or data.parent_tool_call_id) != self.conversation.stream:
            self.conversation = msgspec.structs.replace(self.conversation, stream=stream)
        if stream is None:
            self.model = data.new_model or data.model or self.model
            if line.type == "system.message":
                self.is_scripted = _UNATTENDED in record
        entry = Entry(self.conversation, self.at, self._events(line), line.id, usage=self._usage(line), problem=problem)
        entry.title = flattened(data.title) if line.type == "session.title_changed" else None
        if entry.events:
            entry.message_id, entry.run_id = line.id, self.run_id
            entry.origin = line.id and f"{line.id} {line.timestamp}"
        return entry

    def _events(self, line: _Line) -> list[Event]:
        data = line.data
        if line.type == "user.message":
            return self._prompt(line)
        if line.type == "assistant.message":
            events = [Event("thinking", "assistant", pointer="data/reasoningText")] if data.reasoning_text else []
            events += said("assistant", flattened(data.content), "data/content")
            for number, call in enumerate(data.tool_requests or ()):
                pointer = f"data/toolRequests/{number}/arguments"
                events.append(tool_call(call.name or "tool", unpacked(call.arguments), call.tool_call_id, pointer))
            return events
        if line.type == "tool.execution_complete":
            output = dig(data.result, "content")
            if data.error:
                error = dig(data.error, "message") or flattened(data.error)
                return [tool_result(data.tool_call_id, "data/error", error)]
            failed = data.success is False or _EXIT_CODE.search((output or "")[-60:])
            pointer = "data/result" if output is None else "data/result/content"
            return [tool_result(data.tool_call_id, pointer, (output or "") if failed else None)]
        return [Event("injected", "system", pointer="data/content")] if line.type.startswith("system.") else []

    def _prompt(self, line: _Line) -> list[Event]:
        source = flattened(line.data.source) or "user"
        if source != "user" and not source.startswith("agent"):
            return [Event("injected", "system", pointer="data/content")]
        if self.conversation.stream is None:
            self.run_id = line.id and line.id[-12:]
        is_scripted = self._modes.is_scripted.get(line.id, self.is_scripted)
        actor = "agent" if is_scripted or source != "user" or self.conversation.stream else "user"
        return prompt(actor, [flattened(line.data.content)], "data/content")

    def _usage(self, line: _Line) -> Usage | None:
        """Older releases give only each reply's output, and the session's totals when it shuts down."""
        data, is_subagent = line.data, self.conversation.stream is not None
        if line.type == "session.usage_record" and data.usage:
            self.has_usage_records = True
            model, counts = data.usage.model or self.model, data.usage.counts()
        elif self.has_usage_records or is_subagent:
            return None
        elif line.type == "assistant.message" and data.output_tokens:
            model, counts = self.model, [0, data.output_tokens, 0, 0]
        elif data.model_metrics:
            model = min(data.model_metrics)
            totals = (data.model_metrics[model].usage or _Tokens()).counts()
            counts = [max(total - known, 0) for total, known in zip(totals, self._counted(model), strict=True)]
        else:
            return None
        self.counted[model] = [known + count for known, count in zip(self._counted(model), counts, strict=True)]
        if not any(counts):
            return None
        sent, output, read, written = counts
        return Usage(f"{line.id} {line.timestamp}", model, sent, output, read, written, subagent=is_subagent)

    def _counted(self, model: str) -> list[int]:
        return self.counted.get(model, [0, 0, 0, 0])


class _WithEachModel:
    """A record has one usage, so a shutdown's totals for its other models follow it as records of their own."""

    waiting = False

    def __init__(self, records: Records) -> None:
        self._records = records
        self.resumed = records.resumed
        self.position = records.position

    @property
    def line(self) -> int | None:
        return self._records.line

    def __iter__(self) -> Iterator[bytes | Skipped]:
        for record in self._records:
            yield record
            if isinstance(record, Skipped) or b'"session.shutdown"' not in record:
                continue
            fields = decoded(record)
            metrics = fields["data"].get("modelMetrics") if isinstance(fields, dict) and _is_event(fields) else None
            if not isinstance(metrics, dict):
                continue
            for model, totals in sorted(metrics.items())[1:]:
                own = {"id": f"{dig(fields, 'id')} {model}", "data": {"modelMetrics": {model: totals}}}
                yield one_line({"type": "session.model_totals", "timestamp": dig(fields, "timestamp"), **own})


def _is_event(record: dict[str, Any]) -> bool:
    return "." in (dig(record, "type") or "") and isinstance(record.get("data"), dict)


class CopilotCli(Source):
    name = "copilot-cli"
    parser_type = CopilotParser
    side_files = re.compile(r"/session-state/[^/]+/(?!events\.jsonl$)|/\.copilot/(?!session-state/)")

    def usual_paths(self) -> Iterator[Path]:
        yield Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser() / "session-state"

    def recognises(self, file: InputFile) -> bool:
        return any(_is_event(one) and one["type"] in ("session.start", *_READ_TYPES) for one in file.first_records)

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return _WithEachModel(json_records(file, position))

    def parser(self, file: InputFile) -> Parser:
        start = next(
            (record.get("data") for record in file.first_records if record.get("type") == "session.start"), None
        )
        session = dig(start, "sessionId") or (Path(file.path).parent.name if file.stem == "events" else file.stem)
        folder, branch = dig(start, "context", "cwd"), dig(start, "context", "branch")
        return CopilotParser(Conversation(self.name, session, folder=folder, branch=branch))
