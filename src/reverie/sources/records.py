"""Cutting a file into JSON records, and going on from where an earlier import stopped."""

import codecs
from collections.abc import Iterable, Iterator
from typing import IO, Any, Protocol

import msgspec
from xxhash import xxh3_128

from reverie.sources.damaged_lines import finished_part, whole_records_in
from reverie.sources.escapes import storable
from reverie.sources.files import InputFile
from reverie.sources.json_splitter import LONGEST_RECORD, TOO_DEEP, json_values
from reverie.sources.json_splitter import NumberedRecord as NumberedRecord
from reverie.sources.json_splitter import Skipped as Skipped
from reverie.text.lazy_patterns import lazy_pattern

_BAD_BYTE = lazy_pattern(r"\(byte (\d+)\)$")
_NOT_FINITE = lazy_pattern(rb"NaN|-?Infinity")  # Python writes these numbers, and pandas does for an empty cell.

NOT_UTF8 = Skipped("not UTF-8; save the file as UTF-8")


class Records(Protocol):
    resumed: bool  # Whether the saved position held, so that the saved parser holds too.
    waiting: bool  # Whether something was held back, so that the file must be read again even if it stays the same.

    @property
    def line(self) -> int | None:
        """The line of the record last yielded."""

    def __iter__(self) -> Iterator[bytes | Skipped]: ...

    def position(self) -> bytes:
        """What to save so as to go on after the record last yielded."""


class JsonLines:
    """A file that grows by lines. A change to what was already read starts it again from the top."""

    waiting = False

    def __init__(self, file: InputFile, position: bytes | None) -> None:
        self._file = file
        self._offset, self._newlines, self._digest = 0, 0, xxh3_128()
        self.resumed = bool(position) and self._resume(*msgspec.msgpack.decode(position or b""))
        self.line = 0

    def __iter__(self) -> Iterator[bytes | Skipped]:
        with self._file.open() as stream:
            if stream.seekable():
                stream.seek(self._offset, 1)
            else:
                for _ in _blocks(stream, self._offset):  # A compressed stream can only be read up to the offset.
                    pass
            while line := stream.readline(LONGEST_RECORD):
                self.line = self._newlines + 1
                record: bytes | Skipped = line.rstrip(b"\r\n").removeprefix(codecs.BOM_UTF8)
                if len(line) == LONGEST_RECORD:
                    record = Skipped(f"the line is longer than {LONGEST_RECORD >> 20} MiB")
                    while line and not line.endswith(b"\n"):
                        self._advance(line)
                        line = stream.readline(1 << 20)
                elif not line.endswith(b"\n") and not line.isspace() and not is_json(line):
                    yield from self._unfinished(line)
                    return
                self._advance(line)
                if isinstance(record, Skipped) or not line.isspace():
                    yield record

    def position(self) -> bytes:
        return msgspec.msgpack.encode((self._offset, self._newlines, self._digest.digest()))

    def _unfinished(self, line: bytes) -> Iterator[bytes | Skipped]:
        if finished := finished_part(line):
            self._advance(finished)
            yield finished.removeprefix(codecs.BOM_UTF8)
        if finished != line:
            yield Skipped("the last line is unfinished; it will be read once it is whole")

    def _advance(self, line: bytes) -> None:
        self._offset += len(line)
        self._newlines += line.endswith(b"\n")
        self._digest.update(line)

    def _resume(self, offset: int, newlines: int, expected: bytes) -> bool:
        digest = xxh3_128()
        with self._file.open() as stream:
            for block in _blocks(stream, offset):
                digest.update(block)
        if digest.digest() != expected:
            return False
        self._offset, self._newlines, self._digest = offset, newlines, digest
        return True


class Pieces:
    """Records of a file that changes in place, and so is read from its start each time."""

    resumed = waiting = False

    def __init__(self, records: Iterable[NumberedRecord]) -> None:
        self._records = records
        self.line: int | None = None

    def __iter__(self) -> Iterator[bytes | Skipped]:
        for line, record in self._records:
            self.line = line
            yield record

    def position(self) -> bytes:
        return b""


def json_records(file: InputFile, position: bytes | None) -> Records:
    """The file's records, whether they are lines, the items of an array, or indented."""
    return JsonLines(file, position) if file.in_lines else Pieces(_values(file))


def decoded_records(file: InputFile) -> Iterator[tuple[int | None, dict[str, Any] | Skipped]]:
    """Each record as an object, with its line, for a source that cuts records up. They are not masked."""
    records = json_records(file, None)
    for record in records:
        if isinstance(record, Skipped):
            yield records.line, record
            continue
        value = decoded(record)
        yield records.line, value
        if isinstance(value, Skipped) and not is_json(record):
            yield from ((records.line, decoded(whole)) for whole in whole_records_in(record) if whole != record)


def salvaged_records(file: InputFile) -> Iterator[bytes | Skipped]:
    """The file's records, with each damaged line followed by the whole records in it. It is for looking ahead."""
    for record in json_records(file, None):
        yield record
        if isinstance(record, bytes) and not is_json(record):
            yield from whole_records_in(record)


def has_damaged_line(file: InputFile) -> bool:
    return file.in_lines and any(isinstance(line, bytes) and not is_json(line) for line in JsonLines(file, None))


def decoded(record: bytes) -> dict[str, Any] | Skipped:
    try:
        return msgspec.json.decode(storable(record), type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        return skipped_for(error, record)


def one_line(value: object) -> bytes | Skipped:
    try:
        return msgspec.json.encode(value)
    except RecursionError:
        return TOO_DEEP


def skipped_for(error: ValueError | RecursionError, record: bytes = b"") -> Skipped:
    if isinstance(error, UnicodeDecodeError):
        return NOT_UTF8
    if (place := _BAD_BYTE.search(str(error))) and (number := _NOT_FINITE.match(record, int(place[1]))):
        return Skipped(f"JSON has no {number[0].decode()} (byte {place[1]}); write null")
    return TOO_DEEP if isinstance(error, RecursionError) else Skipped(str(error).replace("`$.", "`"))


def _values(file: InputFile) -> Iterator[NumberedRecord]:
    with file.open() as stream:
        yield from json_values(stream)


def is_json(record: bytes) -> bool:
    try:
        msgspec.json.decode(storable(record), type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _blocks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size and (block := stream.read(min(size, 1 << 20))):
        size -= len(block)
        yield block
