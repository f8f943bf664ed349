"""Codex's rollouts."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from reverie.sources.content import dig, flattened, said, tool_call, tool_result, unpacked, unread_or_ignored
from reverie.sources.entries import Conversation, Entry, Event, Usage
from reverie.sources.files import InputFile
from reverie.sources.fingerprints import likenesses_in
from reverie.sources.formats.codex_lines import Line, Payload, Speech, TokenInfo, Tokens, decode_line, speech_of
from reverie.sources.formats.codex_outlook import Outlook
from reverie.sources.injected import Injected
from reverie.sources.prompts import Link, as_injected, is_from_front_end, prompt, words_key
from reverie.sources.source import Parser, Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

INJECTED = Injected(
    tags=[
        "environment_context",
        "user_instructions",
        "turn_aborted",
        "skill",
        "subagent_notification",
        "codex_internal_context",
        "goal_context",
        "user_shell_command",
        "recommended_plugins",
        "user_action",
    ],
    openings=["# AGENTS.md"],
)
_READ_TYPES = ("session_meta", "turn_context", "response_item", "event_msg")
_LINE_TYPES = (*_READ_TYPES, "world_state", "compacted")
_TRIGGERS = {"exec": "agent", "automation": "agent", "user": "user", "composer": "user"}
_REVIEWER = "reviewer"  # A thread that judges another's request for approval, and is told that thread again.
_FAILED = lazy_pattern(rb'(?:Exit code:|exited with code|exit_code\\?":) ?-?[1-9]')
_UNMIRRORED_KEPT = 8
_ANCESTORS_KEPT = 32


class CodexParser(TimedParser):
    conversation: Conversation
    family: str | None = None  # The oldest known ancestor. Its descendants repeat its history.
    ancestors: tuple[str, ...] = ()
    own_from: int = 0
    model: str = "unknown"
    turn: str | None = None
    total: Tokens | None = None
    last_said: int = 0
    unmirrored: list[tuple[int, str]] = msgspec.field(default_factory=list)
    sender: str | None = None
    has_front_end: bool = False
    taken_back: bool = False

    @cached_property
    def _outlook(self) -> Outlook:
        return Outlook()

    def foresee(self, records: Sequence[bytes]) -> None:
        self._outlook.foresee(records)

    def parse(self, record: bytes) -> Entry:
        try:
            line = decode_line(record)
        except msgspec.ValidationError as error:
            return unread_or_ignored(self.conversation, record, error, _READ_TYPES)
        problem = self.follow_time(line.timestamp)
        payload = line.payload
        if payload is None and line.type and line.type not in _READ_TYPES:
            return Entry(self.conversation, self.at)
        if payload is None:
            return Entry(self.conversation, problem="kept but not understood: the record has no `payload`")
        if line.type == "session_meta":
            self._describe(payload)
        elif line.type == "turn_context" or payload.type == "task_started":
            self.model, self.turn = payload.model or self.model, payload.turn_id or self.turn
            if self.sender != _REVIEWER:  # A thread may be begun by a script and resumed by a person, or the reverse.
                self.sender = _TRIGGERS.get(dig(payload.turn_attribution, "turn_trigger") or "", self.sender)
        entry = Entry(self.conversation, self.at, message_id=payload.id, run_id=self.turn, title=payload.thread_name)
        entry.problem, entry.ancestors = problem, self.ancestors
        usage = self._usage(payload.info) if payload.info else None
        if line.ordinal is None or line.ordinal >= self.own_from:
            entry.usage = usage
            self._read(record, line, payload, entry)
        return entry

    def _describe(self, meta: Payload) -> None:
        parent = dig(meta.source, "subagent", "thread_spawn", "parent_thread_id")
        named = filter(None, (*self.ancestors, meta.forked_from_id, parent))
        self.ancestors = tuple(dict.fromkeys(named))[:_ANCESTORS_KEPT]
        if self.family is None:
            own_id = meta.id or self.conversation.session
            self.sender = _sender_of(meta)
            is_helper = isinstance(meta.source, dict) and isinstance(meta.parent_thread_id, str)
            owner = parent or (meta.parent_thread_id if is_helper else None)
            self.conversation = Conversation(
                Codex.name,
                owner or own_id,
                folder=meta.cwd,
                remote=dig(meta.git, "repository_url"),
                branch=dig(meta.git, "branch"),
                stream=own_id if owner else None,
            )
            self.own_from = meta.subagent_history_start_ordinal or 0
            self.family = meta.forked_from_id or parent or own_id
        elif meta.id == self.family:  # The copied history of a fork's parent names the grandparent.
            self.family = meta.forked_from_id or parent or self.family

    def _usage(self, info: TokenInfo) -> Usage | None:
        total, last = info.total_token_usage, info.last_token_usage
        if last is None or (total is not None and total == self.total):
            return None
        self.total = total
        counts = msgspec.structs.astuple(last)
        place = msgspec.structs.astuple(total) if total else self.at
        response = f"{self.family or self.conversation.session} {(place, counts)}"
        sent, cached, written, output = (count or 0 for count in counts)
        uncached = max(sent - cached - written, 0)
        is_subagent = self.conversation.stream is not None
        return Usage(response, self.model, uncached, output, cached, written, subagent=is_subagent)

    def _read(self, record: bytes, line: Line, payload: Payload, entry: Entry) -> None:
        kind = payload.type
        if speech := speech_of(line.type, payload):
            entry.events = self._said(record, line, speech)
            self._drop_mirror(entry, line.type, speech.role)
            self.taken_back = self.taken_back or self._outlook.is_rolled_back(record)
        elif kind == "thread_rolled_back":
            self.taken_back, entry.revises = False, True
        elif line.type != "response_item":
            return
        elif kind == "message":
            entry.events = [Event("injected", "system", pointer="payload/content")]
        elif kind == "reasoning" and payload.summary:
            entry.events = [Event("thinking", "assistant", pointer="payload/summary")]
        elif kind.endswith(("_call", "_output")):
            entry.events = [_call(payload) if kind.endswith("_call") else _result(payload)]
            entry.origin = payload.call_id and f"{self.family} {self.turn} {kind} {payload.call_id}"
        if self.taken_back or self.sender == _REVIEWER:
            entry.events, entry.origin = as_injected(entry.events, speech.pointer if speech else "payload"), None

    def _said(self, record: bytes, line: Line, speech: Speech) -> list[Event]:
        is_summary = line.metadata and line.metadata.compaction_output
        if is_summary or self._outlook.is_harness_text(record) or not (speech.texts or speech.role == "assistant"):
            return [Event("injected", "system", pointer=speech.pointer)]
        if speech.role == "assistant":
            return said("assistant", "\n\n".join(speech.texts), speech.pointer)
        if any(map(is_from_front_end, speech.texts)):
            self.has_front_end = True
        is_person = not self.conversation.stream and (self.has_front_end or self.sender in (None, "user"))
        is_marked = line.type == "event_msg" or self._outlook.is_typed(record)
        return prompt("user" if is_person else "agent", speech.texts, speech.pointer, is_marked=is_marked)

    def _drop_mirror(self, entry: Entry, channel: str, role: str) -> None:
        """Each message is written twice, in either order, once on each channel. The first counts."""
        if not (entry.events and entry.events[0].text):
            return
        words = words_key(role, entry.events[0].text)
        mirror = (words, "event_msg" if channel == "response_item" else "response_item")
        if mirror in self.unmirrored:
            del self.unmirrored[: self.unmirrored.index(mirror) + 1]
            entry.events = ()
            return
        self.unmirrored = [*self.unmirrored[-_UNMIRRORED_KEPT:], (words, channel)]
        # Some releases write a prompt just before its turn begins, so the turn alone cannot identify it.
        entry.origin = Link.of(f"{self.family or self.conversation.session} {self.turn}", self.last_said, words)
        self.last_said = words


def _sender_of(meta: Payload) -> str:
    """Who sends a thread's prompts. Editors and the desktop app go through a server, and a person types there too."""
    if dig(meta.source, "subagent", "other") == "guardian":
        return _REVIEWER
    is_program = isinstance(meta.source, dict) and "custom" not in meta.source
    is_script = meta.source in ("exec", "mcp") or meta.originator == "codex_exec"
    return "agent" if is_program or is_script or meta.thread_source not in (None, "user") else "user"


def _call(payload: Payload) -> Event:
    field = next((name for name in ("arguments", "input", "action") if getattr(payload, name) is not None), "type")
    arguments = unpacked(getattr(payload, field)) if field != "type" else None
    name = payload.name or payload.type.removesuffix("_call")
    if payload.namespace and payload.namespace.startswith("mcp__"):
        name = f"{payload.namespace.removesuffix('__')}__{name}"
    return tool_call(name, arguments, payload.call_id, f"payload/{field}")


def _result(payload: Payload) -> Event:
    output = memoryview(payload.output)
    # A script's output is a list of blocks, and the command's own follows a heading.
    failed = _FAILED.search(output[: 320 if bytes(output[:1]) == b"[" else 200]) or (
        bytes(output[:2]) == b'"{' and _FAILED.search(output[-120:])
    )
    error = flattened(msgspec.json.decode(output)) if failed else None
    return tool_result(payload.call_id, "payload/output", error)


class Codex(Source):
    name = "codex"
    parser_type = CodexParser
    version = 1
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

    def saved_parser(self, file: InputFile, state: bytes) -> Parser:
        parser = msgspec.json.decode(state, type=CodexParser)
        if parser.sender is None and file.first_records:  # The first release did not note it.
            with suppress(ValueError):
                parser.sender = _sender_of(decode_line(msgspec.json.encode(file.first_records[0])).payload or Payload())
        return parser

    def traces(self, session: str, records: Sequence[bytes], keys: Collection[int]) -> list[int]:
        return [mark for record in records for mark in likenesses_in([session], record)]
