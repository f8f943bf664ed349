"""A secret that was masked in one place, where it stands again with nothing around it to give it away."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from reverie.hashing import key_of
from reverie.privacy.json_strings import holds_json, rewritten, strings_in
from reverie.privacy.likelihood import is_random
from reverie.privacy.masking_key import masking_key
from reverie.privacy.secrets import placeholder
from reverie.text.lazy_patterns import lazy_pattern

_SHORTEST, _LONGEST = 6, 512
_MATCHES_INSIDE_WORDS = 12  # A value of this length is no accidental part of another.
_MARK_BITS = (1 << 40) - 1
_UNGUESSABLE = 24  # A random value of this length is beyond guessing.
_ID_FIELD = lazy_pattern(rb"(?i:(?:uu)?id)$|Id$|^(?:session|project|cwd|gitBranch|timestamp|at|type|role|model)$")
_ESCAPE = lazy_pattern(rb"\\+(?:u001b\[[\d;]*m|[nrt])")
_RUN = lazy_pattern(rb"""[^\s"'`\\]{%d,}""" % _SHORTEST)
_START = lazy_pattern(rb"(?<![A-Za-z0-9])|(?<=^-p)")
_PLAIN_PIECE = lazy_pattern(rb"[A-Za-z0-9_.-]+")


class Mark(NamedTuple):
    """What recognises a value later, in place of the value."""

    length: int
    digest: int  # It is negative if it was made with the masking key.


def mark_of(value: bytes) -> Mark:
    """A value that nobody could guess needs no key, and so is known again on any machine."""
    is_guessable = len(value) < _UNGUESSABLE or not is_random(value.decode(errors="replace"))
    return Mark(len(value), _digest(value, masking_key() if is_guessable else b""))


def _digest(value: bytes, key: bytes) -> int:
    digest = key_of(key + value) & _MARK_BITS
    return ~digest if key else digest


def distinctive(values: Iterable[bytes]) -> set[bytes]:
    """The values, and their other spellings, that are worth looking for. A password that is a word is not."""
    spellings = set()
    for value in values:
        cookies = (pair.partition(b"=")[2] for pair in value.split(b"; "))
        spellings |= {value, unquote_to_bytes(value), value.removeprefix(b"base64:")}
        spellings.update(cookie for cookie in cookies if len(cookie) >= 16)
    return {value for value in spellings if _SHORTEST <= len(value) <= _LONGEST and _is_distinctive(value)}


def with_pieces(values: set[bytes]) -> set[bytes]:
    """An older release may have taken a password's word, such as `Tr0ub4dor`, for the name of an entity."""
    words = {word for value in values for word in re.findall(rb"\w+", value)}
    return values | distinctive(word for word in words if word[:1].isupper())


def _is_distinctive(value: bytes) -> bool:
    if value.isdigit():
        return len(value) >= 8
    return bool(re.search(rb"[\d!@#$%^&*+]", value)) or len(value) >= 20


def marked_values(content: bytes, marks: Collection[Mark]) -> set[bytes]:
    """The values in much text or JSON that have one of the marks."""
    if not marks:
        return set()
    key = masking_key() if any(mark.digest < 0 for mark in marks) else b""
    kinds = sorted({(mark.length, key if mark.digest < 0 else b"") for mark in marks})
    shortest = kinds[0][0]
    found = set()
    for run in set(_RUN.findall(_ESCAPE.sub(b" ", content))):
        if shortest <= len(run) <= 4 * _LONGEST:
            for start in (match.start() for match in _START.finditer(run, 0, len(run) - shortest)):
                for length, its_key in kinds:
                    value = run[start : start + length]
                    if (length, _digest(value, its_key)) in marks:
                        found.add(value)
    return found


class Repeats:
    """It masks the values wherever they stand, except in ids."""

    def __init__(self, values: Collection[bytes]) -> None:
        self._pieces = {max(_PLAIN_PIECE.findall(value), key=len, default=b"") for value in values}
        patterns = [
            re.escape(value)
            if len(value) >= _MATCHES_INSIDE_WORDS
            else rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=-p))%b(?![A-Za-z0-9])" % re.escape(value)
            for value in sorted(values, key=len, reverse=True)
        ]
        self._pattern = re.compile(b"|".join(patterns))

    def suspects(self, content: bytes) -> bool:
        """JSON may escape a value's symbols, so this looks for a piece that has none."""
        return any(piece in content for piece in self._pieces)

    def text(self, text: str) -> str:
        return self._masked(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def record(self, record: bytes) -> bytes:
        if not self.suspects(record):
            return record
        strings = strings_in(record)
        for string in strings:
            is_id = string.is_member and _ID_FIELD.search(string.field)
            if self.suspects(string.literal) and not is_id and not string.is_opaque:
                string.text = self.record(string.text) if holds_json(string.text) else self._masked(string.text)
        return rewritten(record, strings)

    def _masked(self, text: bytes) -> bytes:
        return self._pattern.sub(placeholder("secret"), text) if self.suspects(text) else text
