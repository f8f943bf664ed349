"""The archive: every table as JSON Lines in one Zstandard frame. docs/reference/storage.md specifies it."""

import hashlib
import io
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import IO, Annotated, Any

import msgspec
import zstandard
from msgspec import Meta, Struct

from reverie.errors import ReverieError
from reverie.store.backup.bulk import Contents, Rows, plain_type
from reverie.store.migrations import REVISIONS
from reverie.store.schema import all_tables

FORMAT = "reverie-archive"
VERSION = 1
# A skippable frame, which other Zstandard readers pass over. It tells an archive even when the rest is damaged.
SIGNATURE = struct.pack("<II", 0x184D2A50, len(FORMAT)) + FORMAT.encode()

MOST_EXPANSION = 200
LEAST_ALLOWANCE = 256 << 20
LONGEST_LINE = 512 << 20
_PIECE = 2048  # It unpacks to 64 MiB at most, which bounds what is held before the allowance is checked.
_BATCH_BYTES = 2 << 20

_Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class _Header(Struct):
    format: str
    version: int
    schema: str | None = None
    created_at: datetime | None = None


class _Opening(Struct, tag="table"):
    table: str
    columns: list[str]
    last_id: _Int64


class _Closing(Struct, tag="digest"):
    rows: int
    sha256: str  # The digest covers every line before this one.


class _End(Struct, tag="end"):
    sha256: str


def write_archive(file: IO[bytes], tables: Iterable[Contents], now: datetime) -> None:
    digest, encoder = hashlib.sha256(), msgspec.json.Encoder()
    file.write(SIGNATURE)
    packer = zstandard.ZstdCompressor(1, write_checksum=True).compressobj()

    def write(lines: Rows | Sequence[Struct]) -> None:
        data = encoder.encode_lines(lines)
        digest.update(data)
        file.write(packer.compress(data))

    write([_Header(FORMAT, VERSION, REVISIONS[-1], now)])
    for table, columns, last_id, batches in tables:
        write([_Opening(str(table.name), list(map(str, columns)), last_id)])
        count = 0
        for rows in batches:
            write(rows)
            count += len(rows)
        write([_Closing(count, digest.hexdigest())])
    write([_End(digest.hexdigest())])
    file.write(packer.flush())


def damaged(reason: object) -> ReverieError:
    return ReverieError("archive_damaged", f"Nothing was changed: the file is damaged or incomplete ({reason}).")


class ArchiveReader:
    """Rows come before the digest that vouches for them, so commit nothing until `tables` has ended."""

    def __init__(self, file: IO[bytes], max_bytes: int | None, progress: Callable[[int, int], None]) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        self._allowance = max_bytes or max(LEAST_ALLOWANCE, self._size * MOST_EXPANSION)
        self._progress = progress
        self._digest = hashlib.sha256()
        self._lines = self._whole_lines()

    def tables(self) -> Iterator[Contents]:
        """Read each table's batches before asking for the next."""
        header = self._decoded(self._line(), msgspec.json.Decoder(_Header))
        if header.version > VERSION or header.schema not in REVISIONS:
            raise _too_new(f"format {header.version}, schema {header.schema}")
        known = all_tables().tables
        while isinstance(mark := self._decoded(self._line(), msgspec.json.Decoder(_Opening | _End)), _Opening):
            if mark.table not in known or not set(mark.columns) <= set(known[mark.table].c.keys()):
                raise _too_new(f"its table {mark.table[:60]!r} is not one of this release")
            yield Contents(known[mark.table], mark.columns, mark.last_id, self._batches(mark))
        if next(self._lines, None) is not None:
            raise damaged("something follows its end")

    def _batches(self, opening: _Opening) -> Iterator[Rows]:
        decoder = msgspec.json.Decoder(_row_type(opening))
        rows, size, count = [], 0, 0
        while (line := self._line()).startswith(b"["):
            rows.append(self._decoded(line, decoder))
            size += len(line)
            count += 1
            if size >= _BATCH_BYTES:
                yield rows
                rows, size = [], 0
                self._progress(self._file.tell(), self._size)
        if self._decoded(line, msgspec.json.Decoder(_Closing)).rows != count:
            raise damaged(f"rows of `{opening.table}` are missing")
        yield rows

    def _decoded(self, line: bytes, decoder: msgspec.json.Decoder[Any]) -> Any:
        try:
            value = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise damaged(error) from None
        if isinstance(value, _Closing | _End) and value.sha256 != self._digest.hexdigest():
            raise damaged("a digest does not match")
        self._digest.update(line)
        return value

    def _line(self) -> bytes:
        if (line := next(self._lines, None)) is None:
            raise damaged("it ends early")
        return line

    def _whole_lines(self) -> Iterator[bytes]:
        started = bytearray()
        for block in self._blocks():
            for piece in io.BytesIO(block):
                if len(started) + len(piece) > LONGEST_LINE:
                    raise ReverieError("too_large", f"Nothing was changed: a row is over {LONGEST_LINE >> 20} MiB.")
                if not piece.endswith(b"\n"):
                    started += piece
                elif started:
                    yield bytes(started + piece)
                    started.clear()
                else:
                    yield piece
        if started:
            raise damaged("it ends within a line")

    def _blocks(self) -> Iterator[bytes]:
        if self._file.read(len(SIGNATURE)) != SIGNATURE:
            raise damaged("it does not start as an archive does")
        unpacker, unpacked = zstandard.ZstdDecompressor().decompressobj(), 0
        while not unpacker.eof:
            if not (piece := self._file.read(_PIECE)):
                raise damaged("it ends early")
            try:
                block = unpacker.decompress(piece)
            except zstandard.ZstdError as error:
                raise damaged(error) from None
            unpacked += len(block)
            if unpacked > self._allowance:
                raise ReverieError(
                    "too_large",
                    f"Nothing was changed: the archive expands past {self._allowance >> 20:,} MiB. "
                    "If you trust it, raise the limit with `reverie restore --max-mib`.",
                )
            yield block
        if unpacker.unused_data or self._file.read(1):
            raise damaged("something follows its end")


def _row_type(opening: _Opening) -> Any:
    cells = []
    for name in opening.columns:
        field = all_tables().tables[opening.table].c[name]
        kind: Any = _Int64 if plain_type(field) is int else plain_type(field)
        cells.append(kind | None if field.nullable else kind)
    return tuple[*cells]  # type: ignore[valid-type]


def _too_new(sign: str) -> ReverieError:
    return ReverieError(
        "archive_too_new", f"Nothing was changed: the archive is from a newer Reverie ({sign}). Upgrade Reverie."
    )
