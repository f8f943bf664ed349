"""Keys that recognise a record when it arrives again, in a rewritten file or in a fork."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec

from reverie.hashing import key_of


def fingerprint(session: str, record: bytes) -> int:
    """Equal for a session's line wherever it stands in a file, and however its JSON is spaced, ordered or escaped."""
    return key_of(b"%b\0%b" % (session.encode(errors="replace"), _canonical(record)))


def likeness(record: bytes) -> int:
    """Stands in for the origin of a line that has none and is no message. A fork gives those new times and numbers."""
    return key_of(b"likeness %b" % _canonical(record, without=("timestamp", "ordinal")))


def likenesses_in(names: Iterable[str], record: bytes) -> list[int]:
    """A line's likeness as a line of each of these sessions. Unrelated sessions have much of their preamble alike."""
    alike = likeness(record)
    return [key_of(b"%d in %b" % (alike, name.encode(errors="replace"))) for name in names]


def _canonical(record: bytes, without: Sequence[str] = ()) -> bytes:
    with suppress(ValueError, RecursionError):
        value = msgspec.json.decode(record)
        if isinstance(value, dict):
            for name in without:
                value.pop(name, None)
        return msgspec.json.encode(value, order="sorted")
    return record
