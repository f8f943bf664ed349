"""The chats of GitHub Copilot in VS Code. They have no dependable counts of tokens."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from reverie.sources.common.editors import VS_CODES, path_of, user_folders, workspace_folder
from reverie.sources.common.live_files import one_session
from reverie.sources.content import dig, keyed, said, tool_call, tool_result
from reverie.sources.entries import Conversation, Entry, Event
from reverie.sources.files import InputFile
from reverie.sources.formats.vscode_log import replayed
from reverie.sources.prompts import prompt
from reverie.sources.records import Records
from reverie.sources.source import Parser, Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

_BASE_URI = lazy_pattern(rb'"baseUri":\s*\{[^{}]{0,2000}?"path":\s*"(/[^"\\]{1,1000}?)/?"')


class _Owner(Struct, gc=False):
    id: str = ""
    timestamp: Any = None


class _Record(Struct, gc=False):
    chat: dict[str, Any] | None = None
    of: _Owner = msgspec.field(default_factory=_Owner)
    place: int = 0
    prompt: str | None = None
    typed: bool = False
    reply: str | None = None
    part: dict[str, Any] | None = None
    arguments: Any = None


_decode = msgspec.json.Decoder(_Record).decode


class VsCodeParser(TimedParser):
    conversation: Conversation

    def parse(self, record: bytes) -> Entry:
        line = _decode(record)
        if line.chat is not None:
            problem, title = self.follow_time(line.chat.get("creationDate")), dig(line.chat, "customTitle")
            return Entry(self.conversation, self.at, key=f"title {title}", title=title, problem=problem)
        problem, events = self.follow_time(line.of.timestamp), _events(line)
        name = f"{line.of.id}/{line.place}" if line.place else line.of.id
        return Entry(
            self.conversation, self.at, events, keyed(name, events), None, name, line.of.id[-12:], problem=problem
        )


def _events(line: _Record) -> list[Event]:
    if line.prompt:
        injected = [Event("injected", "system", pointer="prompt")]
        return prompt("user", [line.prompt], "prompt", is_marked=True) if line.typed else injected
    if line.reply:
        return said("assistant", line.reply, "reply")
    part = line.part or {}
    kind, call_id = part.get("kind"), dig(part, "toolCallId") or f"{line.of.id}/{line.place}"
    if kind == "thinking":
        return [Event("thinking", "assistant", pointer="part/value")] if part.get("value") else []
    if kind == "textEditGroup":
        return [tool_call("edit", line.arguments, call_id, "arguments"), tool_result(call_id, "part/edits")]
    if kind == "toolInvocationSerialized":
        return [tool_call(dig(part, "toolId") or "tool", line.arguments, call_id, "arguments"), _result(part, call_id)]
    return []


def _result(part: dict[str, Any], call_id: str) -> Event:
    terminal, details = part.get("toolSpecificData"), part.get("resultDetails")
    if (output := dig(terminal, "terminalCommandOutput", "text")) is not None:
        state = part["toolSpecificData"].get("terminalCommandState")
        failed = isinstance(state, dict) and state.get("exitCode")
        return tool_result(call_id, "part/toolSpecificData/terminalCommandOutput/text", output if failed else None)
    failed = isinstance(details, dict) and details.get("isError")
    return tool_result(call_id, "part/resultDetails" if details else "part/pastTenseMessage", "" if failed else None)


class VsCode(Source):
    name = "vscode-copilot"
    parser_type = VsCodeParser
    precedence = 2
    side_files = re.compile(r"/workspaceStorage/[^/]+/(?!chatSessions/)")

    def usual_paths(self) -> Iterator[Path]:
        for folder in user_folders(*VS_CODES):
            yield from sorted(folder.glob("workspaceStorage/*/chatSessions"))
            yield folder / "globalStorage/emptyWindowChatSessions"

    def recognises(self, file: InputFile) -> bool:
        return _start_of(file) is not None

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return one_session(file.stamp, replayed(file))

    def parser(self, file: InputFile) -> Parser:
        folder = workspace_folder(file, Path(file.path).parent.parent) or _base_folder(file)
        session = dig(_start_of(file), "sessionId") or file.stem
        return VsCodeParser(Conversation(self.name, session, None if folder else self.name, folder))


def _base_folder(file: InputFile) -> str | None:
    """An exported chat has no workspace beside it, but its replies name the folder that their links start from."""
    found = _BASE_URI.search(file.start(1 << 20))
    return path_of(f"file://{quote(found[1])}") if found else None


def _start_of(file: InputFile) -> dict[str, Any] | None:
    for record in file.first_records[:1]:
        chat = record.get("v") if record.get("kind") == 0 else record
        if (
            isinstance(chat, dict)
            and "requests" in chat
            and chat.keys() & {"responderUsername", "creationDate", "sessionId"}
        ):
            return chat
    return None
