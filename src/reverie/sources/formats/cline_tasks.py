"""The tasks of Cline's editor extension. `ui_messages.json` has what was shown, and marks what was typed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reverie.sources.common.editors import VS_CODES, user_folders
from reverie.sources.common.live_files import Piece, is_live, one_session
from reverie.sources.content import dig, keyed, said, tool_call, tool_result, unpacked
from reverie.sources.entries import Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.files import LONGEST_RECORD, InputFile
from reverie.sources.formats.cline import data_folder
from reverie.sources.prompts import prompt
from reverie.sources.records import Records, Skipped, decoded_records, one_line
from reverie.sources.source import Parser, Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

_FOLDER = lazy_pattern(rb"# Current (?:Working|Workspace) Directory \(([^\n\"]{1,1000}?)\) Files")
_REPLIES = ("text", "completion_result", "plan_mode_respond", "followup")
_CALLS = ("tool", "command", "use_mcp_server")
_RESULTS = ("command_output", "mcp_server_response")


class _Request(Struct, rename="camel", gc=False):
    tokens_in: TokenCount | None = 0
    tokens_out: TokenCount | None = 0
    cache_reads: TokenCount | None = 0
    cache_writes: TokenCount | None = 0


class _Line(Struct, rename="camel", gc=False):
    ts: int | float
    say: str | None = None
    ask: str | None = None
    text: str | None = None
    model_info: Any = None


_decode = msgspec.json.Decoder(_Line, strict=False).decode


class ClineTaskParser(TimedParser):
    conversation: Conversation
    run_id: str | None = None
    call_id: str | None = None

    def parse(self, record: bytes) -> Entry:
        line = _decode(record)
        kind, name = line.say or line.ask or "", str(line.ts)
        if self.at is None and kind == "text":  # Older releases write the task as they write a reply.
            kind = "task"
        problem = self.follow_time(line.ts)
        events = self._events(kind, name, line.text) if line.text else []
        usage = self._usage(line) if kind == "api_req_started" else None
        key = keyed(f"{name} {kind} {usage is not None}", events)
        return Entry(self.conversation, self.at, events, key, None, name, self.run_id, usage, problem=problem)

    def _events(self, kind: str, name: str, text: str) -> list[Event]:
        if kind in ("task", "user_feedback"):
            self.run_id = name
            return prompt("user", [text], "text", is_marked=True)
        if kind in _REPLIES:
            fields = unpacked(text)
            words = (dig(fields, "response") or dig(fields, "question") or "") if isinstance(fields, dict) else text
            return said("assistant", words.removesuffix("HAS_CHANGES"), "text")
        if kind in _CALLS:
            self.call_id, fields = name, unpacked(text.removesuffix("REQ_APP"))
            if kind == "use_mcp_server":
                tool = f"mcp__{dig(fields, 'serverName')}__{dig(fields, 'toolName')}"
            else:
                tool = dig(fields, "tool") or "execute_command"
            return [tool_call(tool, fields, name, "text")]
        if kind in _RESULTS or kind == "diff_error":
            return [tool_result(self.call_id, "text", text if kind == "diff_error" else None)]
        return [Event("thinking", "assistant", pointer="text")] if kind == "reasoning" else []

    def _usage(self, line: _Line) -> Usage | None:
        fields = unpacked(line.text)
        request = msgspec.convert(fields, _Request, strict=False) if isinstance(fields, dict) else _Request()
        sent, output, read, written = (count or 0 for count in msgspec.structs.astuple(request))
        model = dig(line.model_info, "modelId") or "unknown"
        return Usage(f"{self.conversation.session} {line.ts}", model, sent, output, read, written) if output else None


class ClineExtension(Source):
    name = "cline-extension"
    parser_type = ClineTaskParser
    side_files = re.compile(r"/(?:saoudrizwan\.claude-dev|\.cline/data)/tasks/[^/]+/(?!ui_messages\.json$)")

    def usual_paths(self) -> Iterator[Path]:
        yield data_folder() / "tasks"
        for folder in user_folders(*VS_CODES, "Cursor", "Windsurf"):
            yield folder / "globalStorage/saoudrizwan.claude-dev/tasks"

    def gather(self, files: list[InputFile]) -> list[InputFile]:
        tasks = {Path(file.path).parent for file in files if file.name == "ui_messages.json"}
        beside = ("api_conversation_history.json", "task_metadata.json", "context_history.json")
        return [one for one in super().gather(files) if not (one.name in beside and Path(one.path).parent in tasks)]

    def recognises(self, file: InputFile) -> bool:
        return any(record.get("type") == "say" and {"ts", "say"} <= record.keys() for record in file.first_records)

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return one_session(file.stamp, _pieces(file))

    def parser(self, file: InputFile) -> Parser:
        found = _FOLDER.search(file.start(LONGEST_RECORD))
        folder = found[1].decode(errors="replace") if found else None
        session = Path(file.path).parent.name if file.stem == "ui_messages" else file.stem
        return ClineTaskParser(Conversation(self.name, session, None if folder else "cline", folder))


def _pieces(file: InputFile) -> Iterator[Piece]:
    """A message stays marked as partial if its stream was cut, so only the last one can still be growing."""
    last: dict[str, Any] | None = None
    for _, record in decoded_records(file):
        if isinstance(record, Skipped):
            yield record
            continue
        if last:
            yield one_line(last)
        last = record
    if last:
        yield None if last.get("partial") and is_live(file.modified) else one_line(last)
