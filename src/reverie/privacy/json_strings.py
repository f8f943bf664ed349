"""Changing some strings of a JSON record, and leaving every other byte as it was."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from reverie.text.lazy_patterns import lazy_pattern

_STRING = lazy_pattern(rb'"(?:[^"\\]++|\\.)*+"?(\s*:)?')
_OPAQUE_FIELDS = frozenset({b"signature", b"encrypted_content", b"thoughtSignature"})
_BASE64 = lazy_pattern(rb'"[A-Za-z0-9+/=]{256,}"')


@dataclass(slots=True)
class JsonString:
    """A string that is a value in a record, as opposed to a member's name."""

    start: int
    literal: bytes
    field: bytes  # The name of the member that it is, or of the last one before it in a list.
    is_member: bool
    replacement: bytes | None = None

    @property
    def text(self) -> bytes:
        """Unescaped. A string that is not valid JSON reads as it is written."""
        if self.replacement is not None:
            return self.replacement
        if b"\\" not in self.literal:
            return self.literal[1:].removesuffix(b'"')
        try:
            text: bytes = json.loads(self.literal).encode(errors="surrogatepass")
        except ValueError:
            return self.literal[1:].removesuffix(b'"')
        return text

    @text.setter
    def text(self, text: bytes) -> None:
        if text != self.text:
            self.replacement = text

    @property
    def is_opaque(self) -> bool:
        return (self.is_member and self.field in _OPAQUE_FIELDS) or _BASE64.fullmatch(self.literal) is not None


def strings_in(record: bytes) -> list[JsonString]:
    strings, field, name_end = [], b"", -1
    for match in _STRING.finditer(record):
        if match[1]:
            field, name_end = record[match.start() + 1 : match.start(1) - 1][-64:], match.end()
        else:
            is_member = 0 <= match.start() - name_end <= 2 and b"[" not in record[name_end : match.start()]
            strings.append(JsonString(match.start(), match[0], field, is_member))
    return strings


def rewritten(record: bytes, strings: Iterable[JsonString]) -> bytes:
    pieces, copied = [], 0
    for string in strings:
        if string.replacement is not None:
            pieces += [record[copied : string.start], _literal(string.replacement)]
            copied = string.start + len(string.literal)
    return b"".join([*pieces, record[copied:]]) if pieces else record


def holds_json(text: bytes) -> bool:
    """Whether a string is itself a JSON object or array, as a tool call's arguments are."""
    if not text.startswith((b"{", b"[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _literal(text: bytes) -> bytes:
    try:
        decoded = text.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        decoded = text.decode(errors="replace")
    return json.dumps(decoded, ensure_ascii=False).encode(errors="backslashreplace")
