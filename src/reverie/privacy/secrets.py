"""Masking secrets, and pairs of `<private>` tags, before anything is written.

Masking alters what may become the only copy, so each pattern asks for positive evidence of a secret.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from reverie.privacy.clues import Clues, clues_in, may_hold_secret
from reverie.privacy.json_strings import JsonString, holds_json, rewritten, strings_in
from reverie.privacy.named_secrets import find_named
from reverie.privacy.nearby_secrets import find_nearby
from reverie.privacy.patterns import Found
from reverie.privacy.private_spans import up_to_opening, without_pairs, without_pairs_in_record
from reverie.privacy.tokens import KEY_BEGINS, KEY_ENDS, find_tokens
from reverie.text.lazy_patterns import lazy_pattern

MASKING_VERSION = 1  # Raise it when the patterns find more, and `maintain` looks through stored history again.

_KEY_BEGINS, _KEY_ENDS = lazy_pattern(KEY_BEGINS.encode()), lazy_pattern(KEY_ENDS.encode())
_KEY_LINE = lazy_pattern(rb"""[ \t+"'-]*?([A-Za-z0-9+/=]+)(?:\\n)?[\s"'+,\\]*""")
_AROUND = 250  # No rule looks at more bytes than this on either side of its clue.
_ESCAPE = lazy_pattern(rb'\\+([nrt"/])')
_UNESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_NAMING_FIELDS = (b"name", b"key", b"Name", b"Key", b"ParameterKey")


def mask_text(text: str) -> str:
    encoded = text.encode(errors="surrogatepass")
    if not may_hold_secret(encoded):
        return text
    return Masker().text(without_pairs(encoded)).decode(errors="surrogatepass")


def mask_typed(text: str) -> str:
    """For what a person wrote, in which a lone `<private>` hides the rest."""
    return up_to_opening(mask_text(text))


def mask_record(record: bytes) -> bytes:
    """Mask a JSON record. Only strings that hold a secret change, so valid JSON stays valid."""
    return Masker().record(without_pairs_in_record(record))


def placeholder(kind: str) -> bytes:
    return f"[masked {kind}]".encode()


class Masker:
    """It masks secrets and nothing else, and remembers the values that only their surroundings gave away."""

    def __init__(self, *, unmistakable_only: bool = False) -> None:
        self._unmistakable_only = unmistakable_only
        self.values: set[bytes] = set()

    def text(self, text: bytes, lead: bytes = b"") -> bytes:
        """`lead` is what names the text as a setting."""
        quote = next((quote for quote in (b'"', b"'") if quote not in text), b"`") if lead else b""
        lead += quote
        whole = lead + text + quote
        found = list(find_tokens(whole))
        if not self._unmistakable_only:
            named = [secret for secret in find_named(whole) if not _lies_in(secret, found)]
            named += list(find_nearby(whole, found + named, len(lead)))
            self.values.update(whole[secret.start : secret.end] for secret in named)
            found = sorted(found + named, key=lambda secret: (secret.start, -secret.end))
        return _with_placeholders(whole, found, len(lead), len(lead) + len(text))

    def record(self, record: bytes, known: Clues | None = None) -> bytes:
        shapes, names, neighbours = known or clues_in(record)
        clues = [span for span in shapes + names if _is_promising(record, *span)]
        if not self._unmistakable_only:
            spans = shapes + neighbours
            clues += [(start, end) for start, end in spans if _shows_neighbour(record[max(start - 80, 0) : end + 120])]
        if not clues:
            return record
        strings = strings_in(record)
        starts = [string.start for string in strings]
        # A clue lies in a string, or in the name before one.
        near = {
            place
            for start, end in clues
            for place in range(max(bisect_right(starts, start) - 1, 0), min(bisect_right(starts, end) + 1, len(starts)))
        }
        for place in sorted(near):
            self._mask_string(strings[place], _lead_of(strings[place], strings[place - 1] if place else None))
        if b"PRIVATE KEY" in record:
            _mask_split_keys(strings)
        return rewritten(record, strings)

    def _mask_string(self, string: JsonString, lead: bytes) -> None:
        if len(string.literal) < 6 or string.is_opaque:
            return
        text = string.text
        is_setting = len(text) <= 8192 and b"\n" not in text
        if not holds_json(text):
            string.text = self.text(text, lead if is_setting else b"")
            return
        string.text = text = self.record(text)
        # A name and its value may lie in different strings, as in {"password": {"value": "…"}}.
        if not self._unmistakable_only and (found := sorted(find_nearby(text))):
            masked = _with_placeholders(text, found, 0, len(text))
            if holds_json(masked):
                self.values.update(text[secret.start : secret.end] for secret in found)
                string.text = masked


def _with_placeholders(text: bytes, found: Iterable[Found], first: int, last: int) -> bytes:
    """The text between two places. The secrets are in order, and may overlap."""
    pieces, copied = [], first
    for start, end, kind in found:
        if start >= copied:
            pieces += [text[copied:start], placeholder(kind)]
        copied = max(copied, end)
    return b"".join([*pieces, text[copied:last]])


def _is_promising(record: bytes, start: int, end: int) -> bool:
    """Most clues are code. Judging a clue by what is around it spares taking a large record apart."""
    if end - start > _AROUND:
        return True
    return _shows_secret(record[max(start - _AROUND, 0) : end + _AROUND])


def _unescaped(surroundings: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: _UNESCAPED.get(escape[1], escape[1]), surroundings)


@lru_cache(maxsize=1024)
def _shows_neighbour(surroundings: bytes) -> bool:
    return any(find_nearby(_unescaped(surroundings)))


@lru_cache(maxsize=1024)  # A transcript shows the same code many times.
def _shows_secret(surroundings: bytes) -> bool:
    text = _unescaped(surroundings)
    return b"PRIVATE KEY" in text or b"\\u00" in text or any(chain(find_named(text), find_tokens(text)))


def _lead_of(string: JsonString, previous: JsonString | None) -> bytes:
    """A member's name is a setting too: {"password": "…"}, or {"name": "PASSWORD", "value": "…"}. So is a flag."""
    if string.field.lower() in (b"value", b"parametervalue") and previous and previous.field in _NAMING_FIELDS:
        return previous.literal[1:-1][-64:] + b'":'
    if string.is_member:
        return string.field + b'":'
    if previous and previous.literal.startswith(b'"--'):
        return previous.literal[1:-1][-64:] + b" "
    return b""


def _lies_in(secret: Found, tokens: Iterable[Found]) -> bool:
    return any(token.start <= secret.start and secret.end <= token.end for token in tokens)


def _mask_split_keys(strings: Sequence[JsonString]) -> None:
    """A patch or a notebook holds a file as a list of its lines."""
    in_key = False
    for string in strings:
        text = string.text
        if in_key and not string.is_member and not _KEY_ENDS.search(text):
            if line := _KEY_LINE.fullmatch(text):
                start = line.start(1) + line[1].startswith(b"+")
                string.text = text[:start] + placeholder("private-key") + text[line.end(1) :]
            else:
                in_key = b":" in text or len(text.strip()) <= 1  # An encrypted key has headers and a blank line.
        else:
            in_key = _KEY_BEGINS.search(text) is not None and not _KEY_ENDS.search(text)
