"""What a private line is known by. No stored key may let somebody test guesses of its words."""

import re
from typing import NamedTuple

from reverie.hashing import key_of
from reverie.ingest.parsed_records import ParsedRecord
from reverie.privacy.masking_key import sealed

_PLACE_OF_MESSAGE = re.compile(r"(?:at -?\d+ )?position \d+")  # The keys of the `messages` format begin so.
_UUID = re.compile(r"[0-9a-f-]{36}")


class Marks(NamedTuple):
    """The keys that recognise a private line and its copies exactly, but only with the masking key."""

    line: int
    origin: str | None


def marks_of(parsed: ParsedRecord) -> Marks:
    origin = parsed.entry.origin
    if origin and not _is_id(origin, parsed):
        origin = f"sealed {sealed(key_of(origin))}"
    return Marks(parsed.key() if _is_named(parsed) else sealed(parsed.key()), origin)


def hidden_key(parsed: ParsedRecord) -> int:
    """Its key once it is hidden. It is made of what stays, so it is the same on every machine."""
    if _is_named(parsed):
        return parsed.key()
    entry, conversation = parsed.entry, parsed.entry.conversation
    events = [(event.type, event.actor, event.call_id) for event in entry.events]
    place = conversation.session, conversation.stream, _place_in(entry.key or ""), entry.at and entry.at.timestamp()
    return key_of(f"private {place} {entry.message_id} {events} {entry.usage} {parsed.closes_span}")


def _is_named(parsed: ParsedRecord) -> bool:
    """Whether its key is an id, or was settled elsewhere."""
    key = parsed.entry.key
    return parsed.given_key is not None or (key is not None and _is_id(key, parsed))


def _is_id(key: str, parsed: ParsedRecord) -> bool:
    message_id = parsed.entry.message_id
    return key in (message_id, f"id {message_id}") or bool(_UUID.fullmatch(key))


def _place_in(key: str) -> str:
    """The part of a key that comes before its words. See `sources.content.keyed`."""
    if place := _PLACE_OF_MESSAGE.match(key):
        return place[0]
    return key.partition("\0")[0] if "\0" in key else ""
