"""The lone `<private>` tags of a record. They count only in what a person typed, and in the agent's copies of that."""

from copy import deepcopy
from typing import Literal, NamedTuple

from reverie.privacy.json_strings import strings_in
from reverie.privacy.private_spans import HIDDEN, Typed, has_tag, read_typed, up_to_opening_in_record
from reverie.sources.echoes import copies_prompt, is_queued_prompt
from reverie.sources.entries import Entry
from reverie.sources.escapes import storable
from reverie.sources.source import Parser

CUT_SHORT = "a lone `<private>` hid the rest of this message; to go off the record, start a message with it"

_NOT_PEOPLE = frozenset({"assistant", "agent", "tool", "system"})


class Tags(NamedTuple):
    typed: Typed
    place: Literal["message", "queue", "copy"]
    has_pair: bool

    @property
    def problem(self) -> str | None:
        return CUT_SHORT if self.place == "message" and self.typed.rest and not self.typed.opens else None


def cut_typed(parser: Parser, record: bytes) -> tuple[bytes, Tags | None]:
    """The record without what follows a typed opening tag. Its pairs are hidden already.

    Only a parser knows who spoke, and the real one must not see what is cut, so a copy of it reads the record first.
    """
    entry = deepcopy(parser).parse(storable(record))
    if (text := _typed_text(entry)) is not None:
        tags = Tags(read_typed(text), "message", HIDDEN in text)
    elif not entry.events and copies_prompt(record):
        tagged = (string.text.decode(errors="replace") for string in strings_in(record) if has_tag(string.literal))
        tags = Tags(read_typed("\n".join(tagged)), "queue" if is_queued_prompt(record) else "copy", False)
    else:
        return record, None
    if tags.typed.rest:
        record = up_to_opening_in_record(record, tags.typed.rest if tags.place == "message" else "")
    return record, tags


def _typed_text(entry: Entry) -> str | None:
    for event in entry.events:
        if event.type == "message" and event.text:
            # A prompt given on a command line counts as a script's, yet no script starts one with a tag by chance.
            starts_with_tag = event.text.lower().startswith(("<private>", "</private>"))
            if event.actor not in _NOT_PEOPLE or (event.actor == "agent" and starts_with_tag):
                return event.text
    return None
