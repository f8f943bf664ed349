"""Cursor's agent transcripts. They have no ids, times or usage."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from reverie.sources.common.folders import folder_with_slug, mentioned_folders, slug_of
from reverie.sources.content import Block, block_events, keyed, unread
from reverie.sources.entries import Conversation, Entry
from reverie.sources.files import InputFile
from reverie.sources.prompts import as_prompt
from reverie.sources.records import Records, json_records
from reverie.sources.source import Parser, Source
from reverie.text.lazy_patterns import lazy_pattern

_PROJECT = lazy_pattern(r"/([^/]+)/agent-transcripts/")
_HIDDEN_REASONING = "[REDACTED]"


class _Message(Struct, gc=False):
    content: list[Block | str] | str = ""


class _Line(Struct, gc=False):
    role: str = ""
    message: _Message | None = None


_decode = msgspec.json.Decoder(_Line).decode


class CursorParser(Parser):
    conversation: Conversation
    at: datetime | None = None
    position: int = 0

    def parse(self, record: bytes) -> Entry:
        self.position += 1
        try:
            line = _decode(record)
        except msgspec.ValidationError as error:
            return unread(self.conversation, record, error)
        if line.message is None or not line.role:
            return Entry(self.conversation, self.at)
        content = line.message.content
        blocks = [_typed(block, line.role) for block in ([content] if isinstance(content, str) else content)]
        actor = "agent" if line.role == "user" and self.conversation.stream else line.role
        events = block_events(actor, blocks, "message/content")
        key = keyed(f"{self.conversation.stream} {self.position}", events)
        is_marked = b"<user_query>" in record
        if is_marked:
            for event in events:
                if event.type == "message":
                    event.actor = actor
        return Entry(self.conversation, self.at, events if is_marked else as_prompt(events, "message/content"), key=key)


def _typed(block: Block | str, role: str) -> Block | str:
    """The block without the context that Cursor puts around a prompt, or its mark for hidden reasoning."""
    if isinstance(block, str):
        text = block
    elif block.type == "text" and block.text is not None:
        text = block.text
    else:
        return block
    if role != "user":
        return text.removesuffix(_HIDDEN_REASONING)
    _, opened, query = text.partition("<user_query>")
    return (query.rpartition("</user_query>")[0] or query) if opened else text


class Cursor(Source):
    name = "cursor"
    parser_type = CursorParser
    version = 1
    precedence = -2
    side_files = re.compile(r"/\.cursor/projects/[^/]+/(?!agent-transcripts/)")

    def usual_paths(self) -> Iterator[Path]:
        yield from transcript_folders()

    def recognises(self, file: InputFile) -> bool:
        return any(
            "role" in record and isinstance(record.get("message"), dict) and "content" in record["message"]
            for record in file.first_records
        )

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return json_records(file, None)  # From the top, so that a new parser dates what is new by the file.

    def parser(self, file: InputFile) -> Parser:
        folder = Path(file.path).parent
        session, stream = (folder.parent.name, file.stem) if folder.name == "subagents" else (file.stem, None)
        return CursorParser(
            Conversation(self.name, session, folder=_working_folder(file), stream=stream), file.modified
        )


def transcript_folders() -> list[Path]:
    home = Path(os.environ.get("CURSOR_CONFIG_DIR") or "~/.cursor").expanduser()
    return sorted(home.glob("projects/*/agent-transcripts"))


def _working_folder(file: InputFile) -> str | None:
    project = _PROJECT.search(file.posix_path)
    if project is None:
        return None
    slug = slug_of(project[1])
    mentioned = (folder for folder in mentioned_folders(file) if slug_of(folder) == slug)
    return folder_with_slug(slug) or next(mentioned, f"{Cursor.name}/{project[1]}")
