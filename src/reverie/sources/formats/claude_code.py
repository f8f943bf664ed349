"""Claude Code's transcripts."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from reverie.hashing import key_of
from reverie.sources.content import Block, dig, flattened, said, tool_call, tool_result, unread_or_ignored
from reverie.sources.entries import LONGEST_FOLDER, Conversation, Entry, Event
from reverie.sources.escapes import storable
from reverie.sources.files import READ_ERRORS, InputFile
from reverie.sources.fingerprints import likeness
from reverie.sources.formats.claude_lines import Line, NestedLine, Response, decode_line, usage_of
from reverie.sources.formats.claude_prompts import is_harness_text, is_marked_typed, sender_of, typed_into_result
from reverie.sources.formats.claude_queue import Queue
from reverie.sources.injected import Injected
from reverie.sources.prompts import is_from_front_end, prompt, words_key
from reverie.sources.records import decoded, salvaged_records, skipped_for
from reverie.sources.source import NoHistoryError, Parser, Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

INJECTED = Injected(
    tags=(
        "system-reminder command-name command-message local-command-stdout local-command-stderr local-command-caveat "
        "bash-input bash-stdout bash-stderr task-notification ide_opened_file ide_selection ide_diagnostics "
        "user-prompt-submit-hook session-start-hook system_instruction"
    ).split(),
    openings=["[Request interrupted", "Caveat: The messages below were generated", "<task-notification>"],
    transparent_tags=["command-args"],
)
_UUID = lazy_pattern(rb'"uuid": ?"([^"]*)')
_OPENING_TYPES = ("summary", "file-history-snapshot")
_SPEAKING_TYPES = ("user", "assistant", "human")
_REMEMBERED = 16
_TOOL_LOADED = "Tool loaded."  # The harness adds it, with no mark, to the result of a search for tools.


class ClaudeParser(TimedParser):
    conversation: Conversation
    run_id: str | None = None
    sender: str = "user"  # Who sent the last prompt. The records of the queue do not say.
    has_front_end: bool = False
    calls: list[tuple[str, str]] = msgspec.field(default_factory=list)  # The ids and names of the latest calls.
    absorbed: list[int] = msgspec.field(default_factory=list)  # The keys of prompts that were read from the queue.
    side_model: str | None = None

    @cached_property
    def _queue(self) -> Queue:
        return Queue()

    def foresee(self, records: Sequence[bytes]) -> None:
        self._queue.foresee(records)

    def parse(self, record: bytes) -> Entry:
        try:
            line = decode_line(record)
        except msgspec.ValidationError as error:
            return unread_or_ignored(self.conversation, record, error, _SPEAKING_TYPES)
        self._follow(line)
        problem = self.follow_time(line.timestamp)
        entry = Entry(self.conversation, self.at, key=line.uuid or None, title=line.custom_title or line.ai_title)
        entry.problem = problem
        if line.type in ("user", "assistant"):
            if line.message is None or line.message.content is None:
                return Entry(self.conversation, problem="kept but not understood: the message has no content")
            entry.events = self._events(record, line, line.message.content)
            entry.usage = usage_of(line.message, line.request_id or line.uuid, bool(line.is_sidechain))
        else:
            self._read_other(record, line, entry)
        if entry.events:
            if line.type == "user" and line.uuid and entry.events[0].type == "message":
                self.run_id = line.uuid[-12:]
            entry.message_id, entry.origin = line.uuid or None, line.uuid or entry.origin
            entry.run_id = self.run_id
        return entry

    def _follow(self, line: Line) -> None:
        if line.uuid is None and line.message is None:
            return
        current = self.conversation
        session = line.session_id if line.session_id and not line.session_id.startswith("agent-") else current.session
        stream = (line.agent_id or "sidechain") if line.is_sidechain else None
        if session != current.session or stream != current.stream:
            self.conversation = msgspec.structs.replace(current, session=session, stream=stream)

    def _read_other(self, record: bytes, line: Line, entry: Entry) -> None:
        attachment = line.attachment
        if line.data and isinstance(line.data.message, NestedLine) and line.data.message.message:
            entry.usage = usage_of(line.data.message.message, None, subagent=True)
        elif attachment and attachment.type == "model_call":
            self.side_model = dig(attachment.sent, "model") or self.side_model
            if came := attachment.came:
                response = Response(came.id, came.model or self.side_model, came.usage)
                entry.usage = usage_of(response, line.uuid, subagent=False)
        elif attachment and attachment.is_queued_prompt() and not line.is_sidechain:
            entry.events = self._queued_prompt(line)
        elif line.type == "queue-operation" and self._queue.is_only_record(record):
            text = dig(decoded(record), "content") or ""
            entry.events = prompt(self.sender, [text], "content")
            entry.origin = f"queued {line.timestamp} {text}"
            self.absorbed = [*self.absorbed[-_REMEMBERED:], words_key("", text)]
        elif line.type.lower() in _SPEAKING_TYPES:
            entry.problem = f"kept but not understood: a message of the type {line.type!r}"

    def _queued_prompt(self, line: Line) -> list[Event]:
        assert line.attachment
        text = flattened(line.attachment.prompt)
        if (key := words_key("", text)) in self.absorbed:  # An import ended between the queue's record and this.
            self.absorbed.remove(key)
            return []
        line.origin, line.is_meta = line.attachment.origin, line.attachment.is_meta
        if is_harness_text(line):
            return [Event("injected", "system", pointer="attachment/prompt")]
        sender = sender_of(line, self.has_front_end)
        return prompt(sender, [text], "attachment/prompt", is_marked=is_marked_typed(line))

    def _events(self, record: bytes, line: Line, content: str | list[Block | str]) -> list[Event]:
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
                self.calls.append((block.id or "", block.name or ""))
                del self.calls[:-_REMEMBERED]
            elif block.type.endswith("tool_result"):
                before.append(self._result(record, block, f"{pointer}/content", texts))
        if not any(texts):
            return before + after
        if is_harness_text(line) or (before and texts == [_TOOL_LOADED]):
            return [*before, Event("injected", "system", pointer="message/content"), *after]
        if line.type == "assistant":
            return [*before, *said("assistant", "\n\n".join(filter(None, texts)), "message/content"), *after]
        return [*before, *self._prompt(line, texts), *after]

    def _prompt(self, line: Line, texts: list[str]) -> list[Event]:
        self.has_front_end = self.has_front_end or any(map(is_from_front_end, texts))
        actor = sender_of(line, self.has_front_end)
        if line.origin is None and not line.is_sidechain:
            self.sender = actor
        if texts[0].startswith("Implement the following plan:"):  # The agent wrote the plan, and the harness sent it.
            actor = "agent"
        return prompt(actor, texts, "message/content", is_marked=is_marked_typed(line))

    def _result(self, record: bytes, block: Block, pointer: str, texts: list[str]) -> Event:
        """A tool's result. What the person typed into a rejection or a questionnaire joins `texts`."""
        opening = bytes(memoryview(block.content)[:19])
        if not block.is_error and opening not in (b'"User has answered ', b'"Your questions hav'):
            return tool_result(block.tool_use_id, pointer)
        output = flattened(msgspec.json.decode(block.content))
        typed, rest = typed_into_result(output, dict(self.calls).get(block.tool_use_id or ""), record)
        if typed:
            texts.append(typed)
        result = tool_result(block.tool_use_id, pointer, rest if typed or block.is_error else None)
        result.failed = bool(block.is_error)
        return result


def opening_of(file: InputFile) -> Conversation:
    """A transcript's session and first folder, which its first lines often do not name."""
    session, fault = None, None
    for record in salvaged_records(file):
        try:
            line = decode_line(storable(record)) if isinstance(record, bytes) else Line()
        except (ValueError, RecursionError) as error:
            fault = fault or skipped_for(error).reason
        else:
            if line.message or line.cwd:
                session = session or line.session_id or file.stem
            if session and line.cwd and len(line.cwd.encode()) <= LONGEST_FOLDER:
                stream = (line.agent_id or "sidechain") if line.is_sidechain else None
                return Conversation(ClaudeCode.name, session, folder=line.cwd, branch=line.git_branch, stream=stream)
    if session is not None:
        return Conversation(ClaudeCode.name, session)
    if fault:
        raise ValueError(f"no message can be read: {fault}")
    raise NoHistoryError("the transcript holds no messages")


def parent_opening(child: InputFile, folder: Path, session: str) -> Conversation | None:
    """The opening of a session's own transcript, if that is still in the folder."""
    if parent := child.neighbour(folder / f"{session}.jsonl"):
        with suppress(*READ_ERRORS, ValueError):
            return opening_of(parent)
    return None


class ClaudeCode(Source):
    name = "claude-code"
    parser_type = ClaudeParser
    version = 1
    precedence = 1
    side_files = re.compile(
        r"/projects/[^/]+/(?:[0-9a-f-]{36}/session-memory/.*\.md|sessions-index\.json|bridge-pointer\.json)$"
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
