"""The chats in the database of Cursor's editor. They have no dependable counts of tokens."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from reverie.hashing import key_of
from reverie.sources.common.databases import opened, tables_of
from reverie.sources.common.editors import path_of, user_folders, workspace_folder
from reverie.sources.common.live_files import ChangedSessions, Piece, is_live
from reverie.sources.content import dig, flattened, keyed, said, tool_call, tool_result, unpacked
from reverie.sources.entries import Conversation, Entry, Event
from reverie.sources.files import InputFile
from reverie.sources.formats.cursor import transcript_folders
from reverie.sources.prompts import prompt
from reverie.sources.records import Records, Skipped, decoded, one_line
from reverie.sources.source import Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

_USER = 1
_WITH_PREFIX = "select key, cast(value as blob) from cursorDiskKV where key > ?1 || ':' and key < ?1 || ';'"
_ROOT_FOLDER = lazy_pattern(rb'directoryTreeRoot\\":\{\\"absPath\\":\\"(.{1,1000}?)\\"')


class _Chat(Struct, gc=False):
    id: str
    parent: str | None = None
    folder: str | None = None
    title: str | None = None
    created: Any = None


class _Call(Struct, rename="camel", gc=False):
    name: str | None = None
    tool_call_id: str | None = None
    status: str | None = None
    raw_args: Any = None
    params: Any = None
    error: Any = None
    result: Any = None


class _Bubble(Struct, rename="camel", gc=False):
    bubble_id: str = ""
    type: int = 0
    text: str | None = None
    created_at: Any = None
    thinking: Any = None
    is_simulated_msg: bool | None = None
    tool_former_data: _Call | None = None


class _Record(Struct, gc=False):
    chat: _Chat | None = None
    bubble: _Bubble | None = None


_decode = msgspec.json.Decoder(_Record, strict=False).decode


class CursorEditorParser(TimedParser):
    conversation: Conversation | None = None
    run_id: str | None = None

    def parse(self, record: bytes) -> Entry:
        if record.startswith(b'{"chat"'):
            self.conversation = None  # If this one cannot be read, its messages must not join the one before.
        line = _decode(record)
        if chat := line.chat:
            session = chat.parent or chat.id
            stream = chat.id if chat.parent else None
            project = None if chat.folder else "cursor"
            self.conversation = Conversation(CursorEditor.name, session, project, chat.folder, stream=stream)
            problem = self.follow_time(chat.created)
            title = None if stream else chat.title
            return Entry(self.conversation, self.at, key=f"{chat.id} {title}", title=title, problem=problem)
        if self.conversation is None or (bubble := line.bubble) is None:
            raise ValueError("its chat cannot be read")
        problem, name = self.follow_time(bubble.created_at), bubble.bubble_id
        if bubble.type == _USER:
            self.run_id = name[-12:]
        events = _events(bubble, "agent" if self.conversation.stream or bubble.is_simulated_msg else "user")
        return Entry(self.conversation, self.at, events, keyed(name, events), None, name, self.run_id, problem=problem)


def _events(bubble: _Bubble, sender: str) -> list[Event]:
    if bubble.type == _USER:
        return prompt(sender, [bubble.text or ""], "bubble/text", is_marked=True)
    events = [Event("thinking", "assistant", pointer="bubble/thinking/text")] if dig(bubble.thinking, "text") else []
    events += said("assistant", bubble.text or "", "bubble/text")
    if (call := bubble.tool_former_data) and call.name:
        field, arguments = ("rawArgs", call.raw_args) if call.raw_args else ("params", call.params)
        events.append(tool_call(call.name, unpacked(arguments), call.tool_call_id, f"bubble/toolFormerData/{field}"))
        error = flattened(call.error or call.result) if call.status == "error" else None
        outcome = "error" if call.error else "result"
        events.append(tool_result(call.tool_call_id, f"bubble/toolFormerData/{outcome}", error))
    return events


class _Database:
    def __init__(self, file: InputFile) -> None:
        self._file = file

    def chats(self) -> Iterator[tuple[str, str, Iterator[Piece]] | Skipped]:
        with opened(self._file.path) as database:
            for key, value in database.execute(_WITH_PREFIX, ["composerData"]):
                if value:
                    name = str(key).partition(":")[2]
                    yield name, str(key_of(value)), self._pieces(database, name, value)

    def _pieces(self, database: sqlite3.Connection, name: str, value: bytes) -> Iterator[Piece]:
        if name in self._transcribed:
            return
        chat = decoded(value)
        if isinstance(chat, Skipped):
            yield Skipped(f"chat {name}: {chat.reason}")
            return
        listed = chat.get("fullConversationHeadersOnly") or chat.get("conversation")
        headers = [header for header in listed if isinstance(header, dict)] if isinstance(listed, list) else []
        if not headers:
            return
        parent, folder = dig(chat, "subagentInfo", "parentComposerId"), self._folder(database, name, chat)
        heading = {"id": name, "parent": parent, "folder": folder, "title": chat.get("name")}
        yield one_line({"chat": heading | {"created": chat.get("createdAt")}})
        if (chat.get("status") == "generating" or chat.get("generatingBubbleIds")) and is_live(self._file.modified):
            yield None
            while headers and headers[-1].get("type") != _USER:
                headers.pop()
        for header in headers:
            key = f"bubbleId:{name}:{header.get('bubbleId')}"
            row = database.execute("select cast(value as blob) from cursorDiskKV where key = ?", [key]).fetchone()
            bubble = decoded(row[0]) if row and row[0] else header  # Older chats hold their messages themselves.
            if isinstance(bubble, Skipped):
                yield Skipped(f"{key}: {bubble.reason}")
            elif row or "text" in bubble:
                yield one_line({"bubble": header | {field: held for field, held in bubble.items() if held}})
            elif is_live(self._file.modified) and header is headers[-1]:
                yield None

    def _folder(self, database: sqlite3.Connection, name: str, chat: dict[str, Any]) -> str | None:
        if known := dig(chat, "workspaceIdentifier", "uri", "fsPath") or self._workspaces.get(name):
            return known
        for _, context in database.execute(_WITH_PREFIX, [f"messageRequestContext:{name}"]):
            if root := _ROOT_FOLDER.search(context or b""):
                return path_of(root[1].decode(errors="replace").replace("\\" * 4, "/").replace(":", "%3A"))
        return None

    @cached_property
    def _workspaces(self) -> dict[str, str | None]:
        """The folder of each chat that a workspace's own database lists."""
        folders = {}
        for path in Path(self._file.path).parent.parent.glob("workspaceStorage/*/state.vscdb"):
            with suppress(OSError, LookupError, TypeError, ValueError), opened(str(path)) as database:
                query = "select cast(value as blob) from ItemTable where key = 'composer.composerData'"
                listed = msgspec.json.decode(database.execute(query).fetchone()[0])["allComposers"]
                folder = workspace_folder(self._file, path.parent)
                folders.update({chat["composerId"]: folder for chat in listed})
        return folders

    @cached_property
    def _transcribed(self) -> set[str]:
        """A chat that Cursor also wrote as a transcript is read from there, so that it is not stored twice."""
        return {path.stem for folder in transcript_folders() for path in folder.rglob("*.jsonl")}


class CursorEditor(Source):
    name = "cursor-editor"
    parser_type = CursorEditorParser
    precedence = 3
    side_files = re.compile(r"\.vscdb\.(?:backup|options\.json)$")

    def usual_paths(self) -> Iterator[Path]:
        yield from (folder / "globalStorage/state.vscdb" for folder in user_folders("Cursor"))

    def recognises(self, file: InputFile) -> bool:
        return "cursorDiskKV" in tables_of(file)

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return ChangedSessions(_Database(file).chats(), position)
