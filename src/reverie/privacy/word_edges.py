"""The letters that a match is joined to, in text that may be escaped, percent-encoded or coloured."""

import unicodedata
from itertools import takewhile
from urllib.parse import unquote

from reverie.text.lazy_patterns import lazy_pattern

_LOOKED_AT = 48
_SEPARATOR = lazy_pattern(r"(?:\x1b|\\+u001b|\\+x1b)\[[\d;]*[A-Za-z]|\\+[nrt]")
_UNICODE_ESCAPE = lazy_pattern(r"\\+u([0-9a-fA-F]{4})")
# These scripts put no space between words, or none between a name and its particle.
_UNSPACED = (
    "CJK",
    "IDEOGRAPHIC",
    "HIRAGANA",
    "KATAKANA",
    "HALFWIDTH",
    "HANGUL",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
    "TIBETAN",
)


def letters_before(text: bytes, start: int, first: str) -> str:
    """`first` is the match's own first character."""
    before = _readable(text[max(start - _LOOKED_AT, 0) : start])
    return "" if _is_unspaced(first) else "".join(takewhile(_joins, reversed(before)))[::-1]


def letters_after(text: bytes, end: int, last: str) -> str:
    return "" if _is_unspaced(last) else "".join(takewhile(_joins, _readable(text[end : end + _LOOKED_AT])))


def _readable(piece: bytes) -> str:
    text = _SEPARATOR.sub(" ", piece.decode(errors="ignore"))
    return unquote(_UNICODE_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text))


def _joins(character: str) -> bool:
    is_accent = unicodedata.category(character).startswith("M") and "VARIATION" not in unicodedata.name(character, "")
    return (character.isalpha() or is_accent) and not _is_unspaced(character)


def _is_unspaced(character: str) -> bool:
    return unicodedata.name(character, "").startswith(_UNSPACED)
