"""Finding the whole records in a line that is not one: a crash or two writers at once leave such lines."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from reverie.text.lazy_patterns import lazy_pattern

_MOST_TEARS = 200  # Each costs a pass over the line. After them, the rest counts as unreadable.
_LOOK_BACK = 8  # A parser notices a tear within this many bytes after the next record's start.
_GAP = lazy_pattern(rf"(?:[\0\s,]|{codecs.BOM_UTF8.decode('latin-1')})*+", re.ASCII)
_OPENING = lazy_pattern(r'\{\s*"')
_CLOSING = lazy_pattern(r"[ \t]*(?:[}\]]|,(?!\s*\{))")
_STRING_OR_BRACE = lazy_pattern(r'"(?:[^"\\]++|\\.)*+"|[{}]')
# Only a value's end is wanted, so objects and numbers are not built.
find_end = json.JSONDecoder(object_pairs_hook=len, parse_int=len, parse_float=len).raw_decode


class Piece(NamedTuple):
    content: bytes
    is_whole: bool


def pieces_of(line: bytes) -> Iterator[Piece]:
    """The line's whole records and the bytes between them, in order. NULs and spaces between records are dropped."""
    text = line.decode("latin-1")  # Each byte is one character, so places in the two agree.
    done = 0
    for start, end in _whole_records(text):
        yield from _unreadable(text[done:start])
        yield Piece(line[start:end], is_whole=True)
        done = end
    yield from _unreadable(text[done:])


def whole_records_in(line: bytes) -> list[bytes]:
    return [piece.content for piece in pieces_of(line) if piece.is_whole]


def finished_part(line: bytes) -> bytes:
    """The whole records that start a line without its line break. What follows them may still be being written."""
    text, end = line.decode("latin-1"), 0
    with suppress(ValueError, RecursionError):
        while text.startswith("{", start := _after_gap(text, end)):
            end = _after_gap(text, find_end(text, start)[1])
    return line[:end]


def _whole_records(text: str) -> Iterator[tuple[int, int]]:
    place, tears, follows_tear = _after_gap(text, 0), 0, False
    while tears < _MOST_TEARS and (opening := _OPENING.search(text, place)):
        start = opening.start()
        follows_tear |= start != place
        try:
            end = find_end(text, start)[1]
        except RecursionError:
            return
        except json.JSONDecodeError as error:
            tears, follows_tear = tears + 1, True
            place = max(start + 1, error.pos - _LOOK_BACK)
            if swallowed := _swallowed(text, start, error.pos):
                yield swallowed
                place = swallowed[1]
            continue
        # After a tear, an object that something goes on to close was a part of the damaged record.
        if not (follows_tear and _CLOSING.match(text, end)):
            yield start, end
        place = _after_gap(text, end)


def _swallowed(text: str, start: int, stop: int) -> tuple[int, int] | None:
    """A record that is torn where a value was due takes the next record for that value.

    A part of the torn record can look the same. It is offered too, and its parser makes nothing of it.
    """
    if not text[start:stop].rstrip().endswith("}"):
        return None
    openings, last = [], None
    for mark in _STRING_OR_BRACE.finditer(text, start, stop):
        if mark[0] == "{":
            openings.append(mark.start())
        elif mark[0] == "}" and openings:
            last = openings.pop(), mark.end()
    return last if last and _OPENING.match(text, last[0]) and not text[last[1] : stop].strip() else None


def _unreadable(text: str) -> Iterator[Piece]:
    if _after_gap(text, 0) < len(text):
        yield Piece(text.strip("\0").encode("latin-1"), is_whole=False)


def _after_gap(text: str, place: int) -> int:
    gap = _GAP.match(text, place)
    return gap.end() if gap else place
