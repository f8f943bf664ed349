"""How the first release hid private text. It must never change: see `masking`."""

import re

OPENING, CLOSING, HIDDEN = b"<private>", b"</private>", b"[private]"
ENCODED_TAG = r"(?i:(?:<|\\u003c)(?:\\?/)?private(?:>|\\u003e))"  # As JSON may spell either tag.

_ENCODED_TAG = re.compile(ENCODED_TAG.encode())
_TAG = re.compile(rb"`</?private>`|<(/?)private>", re.IGNORECASE)
_CALLED_A_TAG = re.compile(rb" (?:tag|span|block|marker)", re.IGNORECASE)
_JOINED = re.compile(rb"""(?<=[\w`"'])(?<!\\[nrt])""")  # As in Vec<private>.
_QUOTED = re.compile(rb"""(["'])</private>\1""", re.IGNORECASE)


def without_private(text: bytes) -> bytes:
    """A tag without its partner reaches to that end of the text."""
    paired, unopened, unclosed = _spans(text)
    spans = [*paired, *((0, end) for end in unopened), *((start, len(text)) for start in unclosed)]
    pieces, copied = [], 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= copied:
            pieces += [text[copied:start], HIDDEN]
        copied = max(copied, end)
    return b"".join([*pieces, text[copied:]])


def has_paired_tags(encoded: bytes) -> bool:
    return _ENCODED_TAG.search(encoded) is not None and left_open(encoded) == 0


def left_open(encoded: bytes) -> int:
    """How many more spans a piece of JSON opens than it closes."""
    return sum(-1 if b"/" in tag else 1 for tag in _ENCODED_TAG.findall(encoded))


def _spans(text: bytes) -> tuple[list[tuple[int, int]], list[int], list[int]]:
    """The whole spans, the ends of those not opened, and the starts of those not closed. Talk about a tag is none."""
    paired, unopened, openings, last_closing = [], [], [], -1
    for tag in _TAG.finditer(text):
        if tag[1] == b"":
            openings.append(tag)
        elif tag[1] and openings:
            paired.append((openings.pop().start(), last_closing := tag.end()))
        elif tag[1] and not (_CALLED_A_TAG.match(text, tag.end()) or _QUOTED.match(text, max(tag.start() - 1, 0))):
            unopened.append(tag.end())
    unclosed = []
    for tag in openings:
        is_code = tag.start() > last_closing and _JOINED.match(text, tag.start())
        if not (is_code or _CALLED_A_TAG.match(text, tag.end())):
            unclosed.append(tag.start())
    return paired, unopened, unclosed
