"""Reading the value that follows a setting's name, in whatever syntax the text has."""

import re
from typing import NamedTuple

from reverie.text.lazy_patterns import lazy_pattern

_LONGEST = 8192
_QUOTED = lazy_pattern(rb"""[br]?(\\*["'`])((?:[^\r\n\\]|\\.){1,%d}?)\1""" % _LONGEST)
_BARE = lazy_pattern(rb"""(?:[^\s"'`\\\x1b]|\\(?![nrt"'\\])){1,%d}""" % _LONGEST)
# Another setting follows, in a connection string, a query or a list.
_NEXT_SETTING = lazy_pattern(rb"[;&,][A-Za-z_][A-Za-z_.-]*(?:=|$)(?<![;&,].)|,[A-Za-z_]{3}\w*:|&&|</")
_NAME_START = lazy_pattern(rb"[\w.-]*\Z")
_NAME = lazy_pattern(rb"[\w.-]*")
_LINE_START = lazy_pattern(rb"(?:\A|\n|\xe2\x86\x92)[ \t+-]*\Z")
_LINE_END = lazy_pattern(rb"[ \t]*(?:\r?\n|\Z)")
_CLOSERS = {ord(")"): b"(", ord("]"): b"[", ord("}"): b"{"}


class Value(NamedTuple):
    start: int
    end: int
    text: str
    lead: str  # The text from the start of the name to the value.
    name: str
    quote: str
    is_variable: bool  # Whether it is set as in a shell: `NAME=value`.
    fills_line: bool  # Whether the setting has its line to itself.

    @property
    def is_quoted(self) -> bool:
        return bool(self.quote)


def read_value(text: bytes, lead_start: int, lead_end: int, exactly: str | None) -> Value | None:
    quote = b""
    if exactly:
        match = re.compile(exactly.encode()).match(text, lead_end, lead_end + _LONGEST)
        start, end = match.span() if match else (0, 0)
    elif quoted := _QUOTED.match(text, lead_end):
        (start, end), quote = quoted.span(2), quoted[1][-1:]
    else:
        start = lead_end + (text[lead_end : lead_end + 1] in (b'"', b"'"))  # The text may be cut before it closes.
        end = _bare_end(text, start)
    if start >= end:
        return None
    before = text[max(lead_start - 80, 0) : lead_start]
    name_start = lead_start - len(_matched(_NAME_START.search(before)))
    name = _matched(_NAME.match(text, name_start)).decode()
    lead = text[name_start:lead_end].decode(errors="replace")
    starts_line = _LINE_START.search(text[max(name_start - 80, 0) : name_start])
    return Value(
        start,
        end,
        text[start:end].decode(errors="replace"),
        lead,
        name,
        quote.decode(),
        is_variable=name.isupper() and lead == f"{name}=",
        fills_line=bool(starts_line and _LINE_END.match(text, end)),
    )


def _bare_end(text: bytes, start: int) -> int:
    value = _matched(_BARE.match(text, start))
    for following in _NEXT_SETTING.finditer(value):
        if following[0].endswith((b"=", b":", b"&&", b"</")) or text.startswith(b" ", start + len(value)):
            value = value[: following.start()]
            break
    while value and _is_punctuation(value):
        value = value[:-1]
    return start + len(value)


def _is_punctuation(value: bytes) -> bool:
    """Whether the last character belongs to the sentence or the code around the value."""
    last = value[-1]
    if value.endswith(b"..."):  # Somebody cut the value short.
        return False
    return last in b".,;:" or (last in _CLOSERS and _CLOSERS[last] not in value)


def _matched(match: re.Match[bytes] | None) -> bytes:
    return match[0] if match else b""
