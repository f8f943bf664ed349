"""Cutting JSON that is not one record a line (an array, or indented records) into records of one line.

A streaming parser such as ijson gives objects. A record needs its own bytes, its line number and a limit on its size.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import IO, Any, NamedTuple

from reverie.sources.damaged_lines import find_end, whole_records_in
from reverie.sources.escapes import storable
from reverie.text.lazy_patterns import lazy_pattern

LONGEST_RECORD = 64 << 20
_BLOCK = 1 << 20
_ENOUGH_SNIFFED = 16 << 10
_LONGEST_TOKEN = 16  # An error this near the end of what was read may only mean that there is more to read.
_DEEPEST_INDENT = 100
_WRAPPER = lazy_pattern(r'\s*\{\s*"(?:conversations|data|items|records|results)"\s*:\s*(?=\[)')
_ARRAY_OF_OBJECTS = lazy_pattern(rb"\[\s*[{\]]")
_GAP = lazy_pattern(r"[ \t\r\n,]*")
_STRING_OR_BRACKET = lazy_pattern(r'(?s)"(?:[^"\\]++|\\.)*+(?P<closing>"?)|(?P<openings>[{\[]+)|[}\]]')
_AFTER_RECORD = lazy_pattern(r'[\s,]*(?:\{\s*"|\]|\Z)')
_LINE_BREAK = lazy_pattern(rb"[\r\n]\s*")


class Skipped(NamedTuple):
    reason: str


NumberedRecord = tuple[int | None, bytes | Skipped]  # A record comes with the line on which it starts.
TOO_DEEP = Skipped("nested too deeply")


def json_values(stream: IO[bytes]) -> Iterator[NumberedRecord]:
    """Each item of an array, or each of a run of values, holding only one in memory."""
    window = _Window(stream)
    wrapper = _WRAPPER.match(window.text)
    window.advance(wrapper.end() if wrapper else 0)
    in_array = False
    while mark := window.next_mark():
        if mark == ("]" if in_array else "["):
            if in_array and wrapper:
                return
            in_array = not in_array
            window.advance(window.start + 1)
            continue
        line, opening = window.line, window.opening()
        value = window.take_value()
        if isinstance(value, Skipped) and not (window.skip_to(opening) if opening else window.skip_value()):
            yield line, Skipped(f"{value.reason}; the rest of the file was not read")
            return
        yield line, value
    if in_array:
        yield window.line, Skipped("the array is not closed; the file may have been cut short")


def is_in_lines(opened: Callable[[], AbstractContextManager[IO[bytes]]]) -> bool:
    with opened() as stream:
        start = stream.read(1 << 16).lstrip()
    if _ARRAY_OF_OBJECTS.match(start) or _WRAPPER.match(start.decode("latin-1")):
        return False
    if not start.startswith(b"{"):
        return True
    with opened() as stream:
        window = _Window(stream, 1 << 16)
        window.next_mark()
        line = window.line
        if isinstance(window.take_value(), Skipped):
            return True  # If the file is read as lines, a bad first record costs only itself.
        if window.line != line:
            return False
        if window.next_mark() != "{" or window.line != line:
            return True
    with opened() as stream:  # Several records on the only line may be of any size, which a line may not.
        return stream.readline(LONGEST_RECORD).endswith(b"\n")


def objects_among(records: Iterable[bytes | Skipped]) -> list[dict[str, Any]]:
    """The first few records that are JSON objects."""
    found, read = [], 0
    for record in records:
        if isinstance(record, bytes):
            found += _object_in(record) or _objects_in_damaged(record)
            read += len(record)
        if read >= LONGEST_RECORD or (found and read > _BLOCK) or (len(found) > 2 and read > _ENOUGH_SNIFFED):
            break
    return found


def _object_in(record: bytes) -> list[dict[str, Any]]:
    with suppress(ValueError, RecursionError):
        if record.lstrip().startswith(b"{"):
            return [json.loads(storable(record).decode(errors="replace"))]
    return []


def _objects_in_damaged(line: bytes) -> list[dict[str, Any]]:
    """A line of a log or of code may quote a record, and must not pass for a transcript's."""
    if not line.lstrip().startswith((b"{", b"\0")):
        return []
    return [found for record in whole_records_in(line) for found in _object_in(record)]


class _Window:
    """The unread part of a stream. Latin-1 keeps each byte as it is, so a bad one spoils only its own record."""

    def __init__(self, stream: IO[bytes], block: int = _BLOCK) -> None:
        self._stream, self._block = stream, block
        self.text, self.start, self.line = "", 0, 1
        self._gap: str | None = None  # What came before the last mark. The first mark begins a line.
        self._extend()

    def advance(self, end: int) -> None:
        self.line += self.text.count("\n", self.start, end)
        self.start = end

    def next_mark(self) -> str:
        """The first character after spaces and commas; none at the end of the stream."""
        self._gap = "\n" if self._gap is None else ""
        while gap := _GAP.match(self.text, self.start):
            self._gap = (self._gap + gap[0])[-_DEEPEST_INDENT:]
            self.advance(gap.end())
            if self.start < len(self.text) or not self._extend():
                break
        return self.text[self.start : self.start + 1]

    def opening(self) -> str | None:
        """How the next object will begin, if this one begins a line. What is nested in it is indented further."""
        _, line_break, indent = (self._gap or "").rpartition("\n")
        return f"\n{indent}{{" if line_break and self.text.startswith("{", self.start) else None

    def skip_to(self, opening: str) -> bool:
        while (found := self.text.find(opening, self.start)) < 0:
            self.advance(max(self.start, len(self.text) - len(opening)))
            if not self._extend():
                return False
        self.advance(found)
        return True

    def skip_value(self) -> bool:
        """Go past a bad object by its brackets, where no indent shows the next. An unpaired quote defeats this."""
        depth = 0
        while True:
            mark = _STRING_OR_BRACKET.search(self.text, self.start)
            if mark is None or mark["closing"] == "":
                self.advance(mark.start() if mark else len(self.text))
                if not self._extend():
                    return False
                continue
            self.advance(mark.end())
            if mark["openings"]:
                depth += len(mark["openings"])
            elif not mark["closing"]:
                depth -= 1
            if depth <= 0:
                if len(self.text) - self.start < _DEEPEST_INDENT:
                    self._extend()
                return mark[0] == "}" and _AFTER_RECORD.match(self.text, self.start) is not None

    def take_value(self) -> bytes | Skipped:
        while True:
            try:
                end = find_end(self.text, self.start)[1]
            except RecursionError:
                return TOO_DEEP
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or error.pos > len(self.text) - _LONGEST_TOKEN
                if cut_short and len(self.text) - self.start >= LONGEST_RECORD:
                    return Skipped(f"the record is longer than {LONGEST_RECORD >> 20} MiB")
                if cut_short and self._extend():
                    continue
                line = self.line + self.text.count("\n", self.start, error.pos)
                fault = "it ends too soon" if cut_short else error.msg.removesuffix(" at").lower()
                return Skipped(f"not valid JSON at line {line}: {fault}")
            value = self.text[self.start : end].encode("latin-1")
            self.advance(end)
            return _LINE_BREAK.sub(b"", value) if b"\n" in value else value

    def _extend(self) -> bool:
        held = len(self.text) - self.start
        block = self._stream.read(min(max(held, self._block), LONGEST_RECORD - held))
        if block:
            self.text, self.start = self.text[self.start :] + block.decode("latin-1"), 0
        return bool(block)
