"""What the chat applications' exports have in common: an array of whole conversations."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec import Struct

from reverie.sources.content import keyed
from reverie.sources.entries import Conversation, Entry, Event
from reverie.sources.files import InputFile
from reverie.sources.records import NumberedRecord, Pieces, Records, Skipped, decoded_records, one_line
from reverie.sources.source import Source, TimedParser
from reverie.text.lazy_patterns import lazy_pattern

_CONVERSATIONS = lazy_pattern(r"(.*/)conversations(?:-\d+)?\.json")


class Heading(Struct):
    """What each record repeats of its conversation, so that it can be read alone."""

    conversation: str | int
    title: str | None = None
    created: Any = None
    details: Any = None  # The rest of the conversation's own fields, in its first record.


class ExportParser(TimedParser):
    def opening(self, source: str, heading: Heading) -> Entry:
        self.at = None
        problem = self.follow_time(heading.created)
        conversation = Conversation(source, str(heading.conversation), project=source)
        return Entry(conversation, self.at, key=f"title {heading.title}", title=heading.title, problem=problem)

    def message(self, source: str, heading: Heading, identifier: str, written: object, events: list[Event]) -> Entry:
        problem = self.follow_time(written)
        conversation = Conversation(source, str(heading.conversation), project=source)
        key = keyed(identifier, events)
        return Entry(conversation, self.at, events, key=key, message_id=identifier, problem=problem)


class Export(Source):
    messages_field: ClassVar[str]
    # These fields hold the id (any of them may), the title and the time.
    heading_fields: ClassVar[tuple[tuple[str, ...], str, str]]
    beside_conversations: ClassVar[re.Pattern[str]]  # The export's other files, by their path within it.

    @abstractmethod
    def messages_of(self, conversation: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The fields of each message's record, in order. Raises ValueError to skip the conversation."""

    def gather(self, files: list[InputFile]) -> list[InputFile]:
        for folder in {match[1] for file in files if (match := _CONVERSATIONS.fullmatch(file.posix_path))}:
            files = [file for file in files if file.named or not self._is_beside(file.posix_path, folder)]
        return files

    def recognises(self, file: InputFile) -> bool:
        found = (item for record in file.first_records for item in _unwrapped(record))
        return any(isinstance(item, dict) and self.messages_field in item for item in found)

    def records(self, file: InputFile, position: bytes | None) -> Records:
        return Pieces(self._pieces(file))

    def _is_beside(self, path: str, folder: str) -> bool:
        return path.startswith(folder) and bool(self.beside_conversations.fullmatch(path, len(folder)))

    def _pieces(self, file: InputFile) -> Iterator[NumberedRecord]:
        number = 0
        for line, value in decoded_records(file):
            if isinstance(value, Skipped):
                yield line, value
                continue
            for conversation in _unwrapped(value):
                number += 1
                try:
                    for piece in self._split(conversation):
                        yield line, one_line(piece)
                except ValueError as error:
                    yield line, Skipped(f"conversation {number}: {error}")

    def _split(self, conversation: object) -> Iterator[dict[str, Any]]:
        id_fields, title, created = self.heading_fields
        if not isinstance(conversation, dict) or not any(map(conversation.get, id_fields)):
            raise ValueError(f"it has no `{id_fields[0]}`")
        if not conversation.get(self.messages_field):
            return
        identifier = next(filter(None, map(conversation.get, id_fields)))
        messages = list(self.messages_of(conversation))
        details = {name: value for name, value in conversation.items() if name != self.messages_field}
        heading = {"title": details.pop(title, None), "created": details.pop(created, None), "details": details}
        yield {"conversation": identifier, **heading}
        for message in messages:
            yield {"conversation": identifier, **message}


def _unwrapped(value: dict[str, Any]) -> list[object]:
    inner = value.get("conversations")
    return inner if isinstance(inner, list) else [value]
