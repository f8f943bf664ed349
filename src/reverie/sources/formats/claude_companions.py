"""The files beside a Claude Code transcript: large tool outputs, and notes on subagents.

They are deleted with the transcript, so each is kept, unindexed, as one record of its session.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from reverie.sources.entries import Conversation
from reverie.sources.files import LONGEST_RECORD, InputFile
from reverie.sources.formats.claude_code import ClaudeCode, parent_opening
from reverie.sources.records import Pieces, Records, Skipped
from reverie.sources.source import OpaqueParser, Parser, Source
from reverie.text.lazy_patterns import lazy_pattern

_COMPANION = lazy_pattern(
    r"(?P<folder>.*)/(?P<session>[0-9a-f-]{36})/"
    r"(?P<name>tool-results/.+|subagents/(?:.+/)?(?:[^/]+\.meta\.json|journal\.jsonl))"
)


class ClaudeCompanions(Source):
    name = ClaudeCode.name
    parser_type = OpaqueParser
    precedence = 4

    def recognises(self, file: InputFile) -> bool:
        return _parts(file) is not None

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return Pieces((None, record) for record in _wrapped(file))

    def parser(self, file: InputFile) -> Parser:
        parts = _parts(file)
        assert parts
        session = parts["session"]
        parent = parent_opening(file, Path(parts["folder"]), session) or Conversation(self.name, session)
        return OpaqueParser(msgspec.structs.replace(parent, session=session, stream="files"))


def _parts(file: InputFile) -> re.Match[str] | None:
    return _COMPANION.fullmatch(file.posix_path)


def _wrapped(file: InputFile) -> Iterator[bytes | Skipped]:
    parts = _parts(file)
    assert parts
    if file.size > LONGEST_RECORD:
        yield Skipped(f"the file is larger than {LONGEST_RECORD >> 20} MiB")
    elif b"\0" in file.head:
        yield Skipped("the tool's output is not text")
    else:
        with file.open() as stream:
            content = stream.read(LONGEST_RECORD).decode(errors="replace")
        yield msgspec.json.encode({"type": "companion-file", "name": parts["name"], "content": content})
