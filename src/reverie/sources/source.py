"""The interface of a transcript format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import ClassVar

import msgspec
from msgspec import Struct

from reverie.moments import parse_moment
from reverie.sources.entries import Conversation, Entry
from reverie.sources.files import InputFile
from reverie.sources.fingerprints import fingerprint
from reverie.sources.records import Records, json_records


class NoHistoryError(ValueError):
    """A file with nothing in it to import, such as agents leave when a session ends before it begins."""


class Parser(Struct, dict=True):
    """Reads one file's records in order. Its fields are saved with the file's position, so they hold no text."""

    def foresee(self, records: Sequence[bytes]) -> None:
        """Look at the next records before they are parsed, for what a later one says of an earlier one.

        They may be unmasked or invalid. What is noted belongs in a `cached_property`, which is never saved.
        """

    def parse(self, record: bytes) -> Entry:
        """Understand one JSON record, whose secrets are already masked. Raises ValueError to skip it."""
        raise NotImplementedError


class OpaqueParser(Parser):
    """Puts each record into one conversation without reading it, so that it is kept and gives no event."""

    conversation: Conversation

    def parse(self, record: bytes) -> Entry:
        return Entry(self.conversation)


class TimedParser(Parser, kw_only=True):
    """For a program's own files, where a record without a readable time takes its neighbour's."""

    at: datetime | None = None

    def follow_time(self, written: object) -> str | None:
        """Move `at` to the time written. Returns the problem to report, if there is one."""
        if written:
            try:
                self.at = parse_moment(written if isinstance(written, int | float) else str(written))
            except ValueError as error:
                return f"kept without its own time: {error}"
        return None


class Source(ABC):
    name: ClassVar[str]
    parser_type: ClassVar[type[Parser]]
    # Raise it when the same records would give other entries, and `maintain` parses the stored ones again.
    version: ClassVar[int] = 0
    precedence: ClassVar[int] = 0  # Of the built-in sources that recognise a file, the highest reads it.
    copies_lack_origins: ClassVar[bool] = False  # Whether a copy of a record may have no origin though the record has.
    outside_agents_folders: ClassVar[bool] = False  # Whether its files are an agent's own when they lie in its folders.
    side_files: ClassVar[re.Pattern[str] | None] = None  # Paths of the agent's files that are not history.

    def usual_paths(self) -> Iterator[Path]:
        """Where this machine's agent keeps its history. The paths need not exist."""
        return iter(())

    def gather(self, files: list[InputFile]) -> list[InputFile]:
        """The files of an import, less this agent's side files. Files that are read together may be joined."""
        if self.side_files is None:
            return files
        return [file for file in files if file.named or not self.side_files.search(file.posix_path)]

    @abstractmethod
    def recognises(self, file: InputFile) -> bool: ...

    def records(self, file: InputFile, position: bytes | None) -> Records:
        """The file's JSON records, each of one line, from a saved position if that still holds."""
        return json_records(file, position)

    def parser(self, file: InputFile) -> Parser:
        """A parser for the file's first record. Raises ValueError to skip the file."""
        return self.parser_type()

    def saved_parser(self, file: InputFile, state: bytes) -> Parser:
        """The parser that was saved with the file's position, perhaps by an older release."""
        return msgspec.json.decode(state, type=self.parser_type)

    def stored_parser(self, conversation: Conversation) -> Parser:
        """A parser for the first stored record of a conversation, whose file may be long gone."""
        known = {"conversation": conversation} if "conversation" in self.parser_type.__struct_fields__ else {}
        return self.parser_type(**known)

    def traces(self, session: str, records: Sequence[bytes], keys: Collection[int]) -> list[int]:
        """What recognises copies of a session's records once the records have gone, besides their `keys`."""
        return [fingerprint(session, record) for record in records]
