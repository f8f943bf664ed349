"""The notes that an agent stored off the record. It can do so in a span that no import has seen yet."""

from reverie.hashing import key_of
from reverie.text.lazy_patterns import lazy_pattern

# These are the answers of `remember` as a command and as JSON, which a transcript may have escaped and indented.
_ANSWER = lazy_pattern(
    rb"Remembered as ([a-z]{3}_[0-9a-f]{14}) in |([a-z]{3}_[0-9a-f]{14})[^{}]{0,300}?outcome\W{1,20}added"
)


def note_key(name: str) -> int:
    """A note's key, which is kept among the keys of the session's hidden lines."""
    return key_of(f"note {name}")


def notes_added_in(record: bytes) -> list[int]:
    if b"Remembered as " not in record and b"outcome" not in record:
        return []
    return [note_key((found[1] or found[2]).decode()) for found in _ANSWER.finditer(record)]
