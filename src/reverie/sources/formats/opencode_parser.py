"""Understanding OpenCode's records: a session, then messages with their parts, or whole messages from version 2."""

from typing import Any

import msgspec
from msgspec import Struct, field

from reverie.sources.content import dig, flattened, keyed, said, tool_call, tool_result
from reverie.sources.entries import Conversation, Entry, Event, TokenCount, Usage
from reverie.sources.prompts import as_prompt
from reverie.sources.source import TimedParser
from reverie.text.lazy_patterns import lazy_pattern

NAME = "opencode"
# `opencode run` puts quotation marks around an argument that has a space, and adds its standard input on a new line.
_QUOTED_ARGUMENT = lazy_pattern(r'"((?:\\"|[^"])*+)"(?=\n|$)')


class _Time(Struct):
    created: Any = None


class _Session(Struct):
    id: str
    parent: str | None = field(name="parentID", default=None)
    directory: str | None = None
    title: str | None = None
    scripted: bool = False
    time: _Time = field(default_factory=_Time)


class _Cache(Struct):
    read: TokenCount | None = 0
    write: TokenCount | None = 0


class _Tokens(Struct):
    input: TokenCount | None = 0
    output: TokenCount | None = 0
    reasoning: TokenCount | None = 0
    cache: _Cache = field(default_factory=_Cache)


class _Message(Struct):
    id: str
    model: str | None = field(name="modelID", default=None)
    tokens: _Tokens | None = None


class _Owner(Struct):
    """What a part repeats of its message."""

    id: str
    role: str
    prompt: str | None
    created: Any
    summary: bool


class _State(Struct):
    status: str | None = None
    input: Any = None
    error: Any = None
    output: Any = None
    content: Any = None
    metadata: Any = None


class _Part(Struct):
    id: str = ""
    type: str = ""
    text: str | None = None
    synthetic: bool | None = None
    tool: str | None = None
    call: str | None = field(name="callID", default=None)
    state: _State | None = None


class _Content(Struct):
    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    state: _State | None = None


class _WholeMessage(Struct, rename="camel"):
    id: str
    type: str
    time: _Time = field(default_factory=_Time)
    text: str | None = None
    content: list[_Content] | str | None = None
    model: Any = None
    tokens: _Tokens | None = None
    copy_of: str | None = None


class _Record(Struct):
    session: _Session | None = None
    of: _Owner | None = None
    message: _Message | None = None
    part: _Part | None = None
    whole: _WholeMessage | None = None


_decode = msgspec.json.Decoder(_Record, strict=False).decode


class OpenCodeParser(TimedParser):
    conversation: Conversation | None = None
    is_scripted: bool = False
    run_id: str | None = None
    model: str | None = None

    def parse(self, record: bytes) -> Entry:
        if record.startswith(b'{"session"'):
            self.conversation = None  # If this one cannot be read, its messages must not join the one before.
        line = _decode(record)
        if line.session:
            return self._opening(line.session)
        if self.conversation and line.whole:
            return self._whole(self.conversation, line.whole)
        if self.conversation is None or line.of is None:
            raise ValueError("its session cannot be read")
        problem = self.follow_time(line.of.created)
        run_id = (line.of.prompt or line.of.id)[-12:]
        entry = Entry(self.conversation, self.at, message_id=line.of.id, run_id=run_id, problem=problem)
        if line.part:
            events = _events(line.part, line.of)
            # The key is taken before the events are refined, so that it stays what older releases stored.
            entry.key = keyed(f"{line.of.id} {line.part.id}", events)
            entry.events = self._refined(events, "part/text")
        elif line.message:
            entry.key = f"{line.of.id} {line.message.tokens}"
            entry.usage = _usage(line.message, bool(self.conversation.stream))
        return entry

    def _opening(self, session: _Session) -> Entry:
        stream = session.id if session.parent else None
        self.conversation = Conversation(NAME, session.parent or session.id, None, session.directory, stream=stream)
        self.is_scripted, self.run_id = bool(stream or session.scripted), None
        problem = self.follow_time(session.time.created)
        title = None if stream or (session.title or "").startswith("New session - ") else session.title
        return Entry(self.conversation, self.at, key=f"{session.id} {title}", title=title, problem=problem)

    def _whole(self, conversation: Conversation, message: _WholeMessage) -> Entry:
        problem = self.follow_time(message.time.created)
        self.model = dig(message.model, "id") or self.model
        events: list[Event] = []
        if message.type == "user":
            self.run_id = message.id[-12:]
            events = self._refined(said("user", message.text or "", "whole/text"), "whole/text")
        elif message.type == "assistant" and isinstance(message.content, list):
            for number, content in enumerate(message.content):
                events += _content_events(content, f"whole/content/{number}")
        elif message.text:
            events = [Event("injected", "system", pointer="whole/text")]
        original = message.copy_of or message.id
        usage = _usage(_Message(original, self.model, message.tokens), bool(conversation.stream))
        # This is the key that version 1 gave the same message, so one that was imported from there is not added again.
        key = f"{message.id} {message.tokens}"
        return Entry(conversation, self.at, events, key, original, message.id, self.run_id, usage, problem=problem)

    def _refined(self, events: list[Event], pointer: str) -> list[Event]:
        if not events or events[0].type != "message" or events[0].actor == "assistant":
            return events
        text = events[0].text or ""
        quoted = _QUOTED_ARGUMENT.match(text)
        if quoted and " " in quoted[1]:
            unquoted = quoted[1].replace('\\"', '"') + text[quoted.end() :]
            return as_prompt([Event("message", "agent", unquoted)], pointer)
        return as_prompt(events, pointer, "agent" if self.is_scripted else None)


def _usage(message: _Message, subagent: bool) -> Usage | None:
    tokens = message.tokens
    if tokens is None or tokens == _Tokens():
        return None
    output = (tokens.output or 0) + (tokens.reasoning or 0)
    counts = tokens.input or 0, output, tokens.cache.read or 0, tokens.cache.write or 0
    return Usage(message.id, message.model or "unknown", *counts, subagent=subagent)


def _events(part: _Part, owner: _Owner) -> list[Event]:
    if part.type == "tool" and part.state:
        return _tool_events(part.tool, part.call, part.state, "part/state", "output")
    if not part.text:
        return []
    if part.type == "reasoning":
        return [Event("thinking", "assistant", pointer="part/text")]
    if part.synthetic or owner.summary or part.type != "text":
        return [Event("injected", "system", pointer="part/text")]
    return said(owner.role, part.text, "part/text")


def _content_events(content: _Content, pointer: str) -> list[Event]:
    if content.type == "tool" and content.state:
        return _tool_events(content.name, content.id, content.state, f"{pointer}/state", "content")
    if content.type == "reasoning":
        return [Event("thinking", "assistant", pointer=f"{pointer}/text")]
    return said("assistant", content.text or "", f"{pointer}/text") if content.type == "text" else []


def _tool_events(name: str | None, call_id: str | None, state: _State, pointer: str, output: str) -> list[Event]:
    call = tool_call(name or "tool", state.input, call_id, f"{pointer}/input")
    if state.status == "error":
        return [call, tool_result(call_id, f"{pointer}/error", dig(state.error, "message") or flattened(state.error))]
    failed = isinstance(state.metadata, dict) and state.metadata.get("exit")
    return [call, tool_result(call_id, f"{pointer}/{output}", flattened(getattr(state, output)) if failed else None)]
