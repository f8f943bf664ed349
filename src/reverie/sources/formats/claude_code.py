"""Claude Code's transcripts."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reverie.hashing import key_of
from reverie.sources.content import Block, flattened, said, tool_call, tool_result, unread
from reverie.sources.entries import LONGEST_FOLDER, Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.files import READ_ERRORS, InputFile
from reverie.sources.fingerprints import likeness
from reverie.sources.injected import Injected
from reverie.sources.records import json_records, skipped_for, storable
from reverie.sources.source import NoHistoryError, Parser, Source, TimedParser

INJECTED = Injected(
    tags=(
        "system-reminder command-name command-message local-command-stdout local-command-stderr local-command-caveat "
        "bash-input bash-stdout bash-stderr task-notification ide_opened_file ide_selection ide_diagnostics "
        "user-prompt-submit-hook session-start-hook"
    ).split(),
    openings=["[Request interrupted", "Caveat: The messages below were generated"],
    transparent_tags=["command-args"],
)
_REJECTION_REASON = re.compile(r"The user doesn't want to proceed.{0,300}?the user said:\s*(.+)", re.DOTALL)
_ANSWERS = re.compile(r"User has answered your questions: (.+?)(?:\. You can now continue.*)?$", re.DOTALL)
_UUID = re.compile(rb'"uuid": ?"([^"]*)')
_OPENING_TYPES = ("summary", "file-history-snapshot")


class _CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: TokenCount | None = None


class _Tokens(Struct, gc=False):
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None
    cache_read_input_tokens: TokenCount | None = None
    cache_creation_input_tokens: TokenCount | None = None
    cache_creation: _CacheCreation | None = None


class _Response(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: _Tokens | None = None


class _Message(_Response, gc=False):
    content: str | list[Block | str] | None = None


class _NestedLine(Struct, gc=False):
    message: _Response | None = None


class _Progress(Struct, gc=False):
    message: _NestedLine | str | None = None


class _Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: Any = None
    command_mode: str | None = None

    def is_typed_prompt(self) -> bool:
        return self.type == "queued_command" and self.command_mode in (None, "prompt")


class _Line(Struct, rename="camel", gc=False):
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
    message: _Message | None = None
    data: _Progress | None = None
    attachment: _Attachment | None = None
    ai_title: str | None = None
    custom_title: str | None = None


_decode = msgspec.json.Decoder(_Line, strict=False).decode


class ClaudeParser(TimedParser):
    conversation: Conversation
    run_id: str | None = None

    def parse(self, record: bytes) -> Entry:
        try:
            line = _decode(record)
        except msgspec.ValidationError as error:
            return unread(self.conversation, record, error)
        self._follow(line)
        problem = self.follow_time(line.timestamp)
        entry = Entry(self.conversation, self.at, key=line.uuid or None, title=line.custom_title or line.ai_title)
        entry.problem = problem
        if line.type in ("user", "assistant"):
            if line.message is None or line.message.content is None:
                return Entry(self.conversation, problem="kept but not understood: the message has no content")
            entry.events = _events(line, line.message.content)
            entry.usage = _usage(line.message, line.request_id or line.uuid, bool(line.is_sidechain))
        elif line.data and isinstance(line.data.message, _NestedLine) and line.data.message.message:
            entry.usage = _usage(line.data.message.message, None, subagent=True)
        elif line.attachment and line.attachment.is_typed_prompt() and not line.is_sidechain:
            entry.events = said("user", flattened(line.attachment.prompt), "attachment/prompt")
        elif line.message and line.message.content and line.type != "system":
            entry.problem = f"kept but not understood: a message of the type {line.type!r}"
        if entry.events:
            if line.type == "user" and line.uuid and entry.events[0].type == "message":
                self.run_id = line.uuid[-12:]
            entry.message_id = entry.origin = line.uuid or None
            entry.run_id = self.run_id
        return entry

    def _follow(self, line: _Line) -> None:
        if line.uuid is None and line.message is None:
            return
        current = self.conversation
        session = line.session_id if line.session_id and not line.session_id.startswith("agent-") else current.session
        stream = (line.agent_id or "sidechain") if line.is_sidechain else None
        if session != current.session or stream != current.stream:
            self.conversation = msgspec.structs.replace(current, session=session, stream=stream)


def _events(line: _Line, content: str | list[Block | str]) -> list[Event]:
    blocks = [content] if isinstance(content, str) else content
    texts: list[str] = []
    before: list[Event] = []
    after: list[Event] = []
    for number, block in enumerate(blocks):
        pointer = f"message/content/{number}"
        if isinstance(block, str):
            texts.append(block)
        elif block.type == "text":
            texts.append(block.text or "")
        elif block.type == "thinking":
            before.append(Event("thinking", "assistant", pointer=f"{pointer}/thinking"))
        elif block.type.endswith("tool_use"):
            if block.name == "ExitPlanMode" and isinstance(block.input, dict):
                texts.append(flattened(block.input.get("plan")))
            after.append(tool_call(block.name or "tool", block.input, block.id, f"{pointer}/input"))
        elif block.type.endswith("tool_result"):
            before.append(_result(block, f"{pointer}/content", texts))
    if not any(texts):
        return before + after
    if _is_injected(line):
        return [*before, Event("injected", "system", pointer="message/content"), *after]
    actor = "agent" if line.type == "user" and line.is_sidechain else line.type
    spoken = [text for text in texts if text and not text.startswith("[Request interrupted")] or filter(None, texts)
    return [*before, *said(actor, "\n\n".join(spoken), "message/content"), *after]


def _result(block: Block, pointer: str, texts: list[str]) -> Event:
    """A tool's result. What the person typed into a rejection or a questionnaire joins `texts`."""
    if not block.is_error and bytes(memoryview(block.content)[:19]) != b'"User has answered ':
        return tool_result(block.tool_use_id, pointer)
    output = flattened(msgspec.json.decode(block.content))
    if typed := _REJECTION_REASON.match(output) or _ANSWERS.match(output):
        texts.append(typed[1])
        output = ""
    return tool_result(block.tool_use_id, pointer, output if block.is_error else None)


def _is_injected(line: _Line) -> bool:
    return bool(
        line.is_meta
        or line.is_compact_summary
        or line.is_api_error_message
        or (line.message and line.message.model == "<synthetic>")
        or (isinstance(line.origin, dict) and line.origin.get("kind") == "task-notification")
    )


def _usage(response: _Response, fallback_id: str | None, subagent: bool) -> Usage | None:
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


def opening_of(file: InputFile) -> Conversation:
    """A transcript's session and first folder, which its first lines often do not name."""
    session, fault = None, None
    for record in json_records(file, None):
        try:
            line = _decode(storable(record)) if isinstance(record, bytes) else _Line()
        except (ValueError, RecursionError) as error:
            fault = fault or skipped_for(error).reason
        else:
            if line.message or line.cwd:
                session = session or line.session_id or file.stem
            if session and line.cwd and len(line.cwd.encode()) <= LONGEST_FOLDER:
                stream = (line.agent_id or "sidechain") if line.is_sidechain else None
                return Conversation(ClaudeCode.name, session, folder=line.cwd, branch=line.git_branch, stream=stream)
    if session is None:
        raise (
            ValueError(f"no message can be read: {fault}")
            if fault
            else NoHistoryError("the transcript holds no messages")
        )
    return Conversation(ClaudeCode.name, session)


def parent_opening(child: InputFile, folder: Path, session: str) -> Conversation | None:
    """The opening of a session's own transcript, if that is still in the folder."""
    if parent := child.neighbour(folder / f"{session}.jsonl"):
        with suppress(*READ_ERRORS, ValueError):
            return opening_of(parent)
    return None


class ClaudeCode(Source):
    name = "claude-code"
    parser_type = ClaudeParser
    precedence = 1
    side_files = re.compile(
        r"/projects/[^/]+/(?:(?:[0-9a-f-]{36}/session-)?memory/.*\.md|sessions-index\.json|bridge-pointer\.json)$"
    )

    def usual_paths(self) -> Iterator[Path]:
        yield Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser() / "projects"

    def recognises(self, file: InputFile) -> bool:
        return any(
            (record.get("type") in _OPENING_TYPES and "session" not in record)
            or ("type" in record and ("sessionId" in record or "parentUuid" in record))
            for record in file.first_records
        )

    def parser(self, file: InputFile) -> Parser:
        opening = opening_of(file)
        if opening.stream is None:
            return ClaudeParser(opening)
        # A subagent may start in a subfolder; its parent decides the project.
        folder, session = Path(file.path).parent, opening.session
        if nest := next((parent for parent in Path(file.path).parents if parent.name == "subagents"), None):
            folder = nest.parent.parent
            session = nest.parent.name if session.startswith("agent-") else session
        parent = parent_opening(file, folder, session) or opening
        return ClaudeParser(msgspec.structs.replace(parent, session=session, stream=opening.stream))

    def traces(self, session: str, records: Sequence[bytes], keys: Collection[int]) -> list[int]:
        return [likeness(record) for record in records if _last_uuid(record) not in keys]


def _last_uuid(record: bytes) -> int | None:
    """The key of what is probably a line's origin. Parsing every line would slow retention."""
    found = _UUID.match(record, max(record.rfind(b'"uuid":'), 0))
    return key_of(found[1]) if found else None
