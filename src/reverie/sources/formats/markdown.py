"""Markdown notes, and the memory files that Claude Code keeps for itself.

A file is a session, and each version of it is one record. Only the latest version gives events. Their actor is `agent`,
since nothing shows who wrote a file, so they never speak for the user.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from reverie.hashing import key_of
from reverie.sources.entries import Conversation, Entry, Event
from reverie.sources.files import READ_ERRORS, InputFile
from reverie.sources.formats.claude_code import opening_of
from reverie.sources.records import Records, Skipped
from reverie.sources.source import Parser, Source
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.markdown import Line, read_lines
from reverie.text.rules_block import without_block

_LARGEST_NOTE = 2 << 20
_LONGEST_PASSAGE = 1200
_MEMORY_FILE = lazy_pattern(r"(?P<folder>.*/projects/[^/]+)/memory/.+\.md")
_FOREIGN_FOLDER = lazy_pattern(r"/(?:node_modules|site-packages|\.venv|\.trash|\.obsidian)/")
_FRONT_MATTER = lazy_pattern(r"\A--- *\n(.*?)\n--- *\n", re.DOTALL)


class _Version(Struct, tag="note"):
    name: str
    at: datetime | None
    text: str


_decode = msgspec.json.Decoder(_Version).decode


class MarkdownParser(Parser):
    conversation: Conversation

    @cached_property
    def _ahead(self) -> list[_Version]:
        """The versions that are yet to be parsed. Only the last is read."""
        return []

    def foresee(self, records: Sequence[bytes]) -> None:
        for record in records:
            with suppress(ValueError):
                self._ahead.append(_decode(record))

    def parse(self, record: bytes) -> Entry:
        note = _decode(record)
        entry = Entry(self.conversation, note.at, revises=True)
        del self._ahead[:1]
        if not self._ahead:
            front = _FRONT_MATTER.match(note.text)
            body = note.text[front.end() :] if front else note.text
            fields = dict(re.findall(r"^(\w+): *[\"']?(.*?)[\"']? *$", front[1], re.MULTILINE)) if front else {}
            lines = read_lines(f"{fields.get('description', '')}\n\n{body}")
            headings = (line.text for line in lines if line.kind == "heading" and line.written.startswith("# "))
            entry.title = fields.get("title") or next(headings, None) or fields.get("name") or note.name
            entry.events = [Event("message", "agent", passage) for passage in _passages(lines)]
        return entry


def _passages(lines: Sequence[Line]) -> Iterator[str]:
    """A section is a passage, and a long one is cut between paragraphs or items."""
    passage: list[str] = []
    size, has_content = 0, False
    for line in lines:
        is_blank = not line.written.strip()
        is_break = size > _LONGEST_PASSAGE and line.kind != "code" and (is_blank or line.opens_item)
        if has_content and (line.kind == "heading" or is_break):
            yield "\n".join(passage).strip()
            passage, size, has_content = [], 0, False
        passage.append(line.written)
        size += len(line.written)
        has_content |= not is_blank and line.kind != "heading"
    if last := "\n".join(passage).strip():
        yield last


class _Note:
    """The file as one record, unless its text is what was read last time."""

    resumed = waiting = False
    line = None

    def __init__(self, file: InputFile, position: bytes | None) -> None:
        self._file = file
        self._position = position or b""

    def __iter__(self) -> Iterator[bytes | Skipped]:
        file = self._file
        content = file.start(_LARGEST_NOTE + 1)
        if len(content) > _LARGEST_NOTE or b"\0" in content:
            yield Skipped(f"a note must be UTF-8 text of at most {_LARGEST_NOTE >> 20} MiB")
            return
        text = without_block("\n".join(content.decode(errors="replace").splitlines()))
        digest = f"{key_of(text):x}".encode()
        if digest != self._position and (text.strip() or self._position):
            self._position = digest
            # The time tells a return to an earlier text from that text itself.
            yield msgspec.json.encode(_Version(file.stem, file.modified, text))

    def position(self) -> bytes:
        return self._position


class MarkdownNotes(Source):
    name = "markdown"
    parser_type = MarkdownParser
    precedence = -5
    outside_agents_folders = True

    def gather(self, files: list[InputFile]) -> list[InputFile]:
        return [it for it in files if it.named or not (self.recognises(it) and _FOREIGN_FOLDER.search(it.posix_path))]

    def recognises(self, file: InputFile) -> bool:
        return file.name.lower().endswith((".md", ".markdown"))

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return _Note(file, position)

    def parser(self, file: InputFile) -> Parser:
        session = f"{file.stem[:80]}-{key_of(file.posix_path.encode(errors='replace')) % 16**8:08x}"
        return MarkdownParser(Conversation(self.name, session, folder=self.folder_of(file)))

    def folder_of(self, file: InputFile) -> str | None:
        """Without a folder, a note goes to the project that the import names, or else the working folder's."""
        return None


class ClaudeMemory(MarkdownNotes):
    precedence = 3
    outside_agents_folders = False

    def recognises(self, file: InputFile) -> bool:
        return bool(_MEMORY_FILE.fullmatch(file.posix_path))

    def folder_of(self, file: InputFile) -> str | None:
        """A transcript beside it names the working folder. Once those are deleted, only the folder's name does."""
        kept_in = Path(_MEMORY_FILE.sub(r"\g<folder>", file.posix_path))
        for path in sorted(kept_in.glob("*.jsonl")):
            with suppress(*READ_ERRORS, ValueError):
                if folder := opening_of(InputFile.at(str(path))).folder:
                    return folder
        return _folder_named(Path(kept_in.anchor), kept_in.name) or kept_in.name.replace("-", "/")


def _folder_named(parent: Path, name: str) -> str | None:
    """The folder on this machine whose path gives a name once all but its letters and digits are dashes."""
    with suppress(OSError):
        for child in parent.iterdir():
            dashed = re.sub(r"[^A-Za-z0-9]", "-", str(child))
            if f"{name}-".startswith(f"{dashed}-") and child.is_dir():
                found = str(child) if dashed == name else _folder_named(child, name)
                if found:
                    return found
    return None
