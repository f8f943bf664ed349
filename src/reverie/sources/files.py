"""Finding input files, and opening them whether they are plain, compressed or inside a zip."""

import codecs
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import zstandard

from reverie.hashing import key_of
from reverie.sources.json_splitter import LONGEST_RECORD as LONGEST_RECORD
from reverie.sources.json_splitter import is_in_lines, json_values, objects_among

READ_ERRORS = (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError)
MOST_EXPANSION = 200
_TOO_EXPANSIVE = f"it expands to more than {MOST_EXPANSION} times its size; if you trust it, unpack it first"
_HEAD_BYTES = 4096
_SNIFFED_RECORDS = 20
_MOST_SNIFFED_LINES = 10_000


@dataclass(eq=False)
class InputFile:
    path: str
    size: int
    stamp: str  # Differs whenever the content may.
    modified: datetime | None = None
    archive: zipfile.ZipFile | None = None
    members: Sequence["InputFile"] = ()  # A folder that is read as one file has these files in it.
    named: bool = False  # Asked for by its own path, rather than found in a folder.

    @classmethod
    def at(cls, path: str) -> "InputFile":
        states = [os.stat(path)]
        if not path.endswith((".json", ".jsonl")):
            with suppress(OSError):  # A live database changes in its write-ahead log.
                states.append(os.stat(f"{path}-wal"))
        stamp = " ".join(f"{state.st_size} {state.st_mtime_ns} {state.st_ctime_ns}" for state in states)
        modified = datetime.fromtimestamp(max(state.st_mtime for state in states), UTC)
        return cls(path, states[0].st_size, stamp, modified)

    @classmethod
    def inside(cls, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> "InputFile":
        path = f"{archive.filename}/{member.filename}"
        file = cls(path, member.file_size, f"{member.file_size} {member.CRC}", archive=archive)
        with suppress(ValueError):
            file.modified = datetime(*member.date_time, tzinfo=UTC)
        return file

    @classmethod
    def folder(cls, path: str, members: Sequence["InputFile"]) -> "InputFile":
        stamp = key_of(" ".join(f"{member.path} {member.stamp}" for member in members))
        return cls(path, sum(member.size for member in members), str(stamp), members=members)

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def stem(self) -> str:
        return self.name.partition(".")[0].encode(errors="replace").decode()

    @property
    def posix_path(self) -> str:
        return self.path.replace(os.sep, "/")

    def neighbour(self, path: Path) -> "InputFile | None":
        """Another file on the same disk or in the same zip, if it is there."""
        with suppress(OSError, KeyError, ValueError):
            if self.archive is None:
                return InputFile.at(str(path))
            member = self.archive.getinfo(path.relative_to(str(self.archive.filename)).as_posix())
            return InputFile.inside(self.archive, member)
        return None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, decompressed and without a byte-order mark."""
        if self._expands_too_far:
            raise OSError(_TOO_EXPANSIVE)
        with self._decompressed() as stream:
            buffered = io.BufferedReader(stream, 1 << 16)
            if buffered.peek(3).startswith(codecs.BOM_UTF8):
                buffered.read(3)
            yield buffered

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @cached_property
    def head(self) -> bytes:
        return b"" if self.members else self.start(_HEAD_BYTES)

    @cached_property
    def in_lines(self) -> bool:
        """Whether it has a record on each line, rather than an array or indented records."""
        return is_in_lines(self.open)

    @cached_property
    def first_records(self) -> list[dict[str, Any]]:
        """The first JSON objects, for telling formats apart. They are not masked."""
        if self.members:
            return []
        with self.open() as stream:
            if self.in_lines:
                lines = islice(iter(lambda: stream.readline(LONGEST_RECORD), b""), _MOST_SNIFFED_LINES)
                return objects_among(islice((line for line in lines if not line.isspace()), _SNIFFED_RECORDS))
            return objects_among(record for _, record in islice(json_values(stream), _SNIFFED_RECORDS))

    def forget_sniffing(self) -> None:
        vars(self).pop("first_records", None)

    @cached_property
    def _expands_too_far(self) -> bool:
        if not self.path.endswith(".zst"):
            return False
        allowance = _allowance(self._member().compress_size if self.archive else self.size)
        with self._decompressed() as stream:
            while allowance >= 0 and (block := stream.read(1 << 20)):
                allowance -= len(block)
        return allowance < 0

    def _member(self) -> zipfile.ZipInfo:
        assert self.archive
        return self.archive.getinfo(self.path.removeprefix(f"{self.archive.filename}/"))

    @contextmanager
    def _decompressed(self) -> Iterator[Any]:
        with self.archive.open(_readable(self._member())) if self.archive else open(self.path, "rb", 0) as stream:
            if self.path.endswith(".zst"):
                yield zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
            else:
                yield stream


def find_files(paths: Iterable[Path], stack: ExitStack, report: Callable[[str, str], None]) -> Iterator[InputFile]:
    """Each file under the paths, once, with a folder's own files before its subfolders'."""
    visited: set[str] = set()
    waiting = [os.path.realpath(path) for path in paths][::-1]
    named = set(waiting)
    while waiting:
        path = waiting.pop()
        if path in visited:
            continue
        visited.add(path)
        try:
            if not os.path.isfile(path):
                waiting += _children(path)
            elif path.lower().endswith(".zip"):
                yield from _zip_members(path, stack)
            else:
                file = InputFile.at(path)
                file.named = path in named
                yield file
        except (*READ_ERRORS, ValueError) as error:
            report(path, reason_of(error))


def reason_of(error: BaseException) -> str:
    return f"cannot be read: {getattr(error, 'strerror', None) or error}"


def _children(folder: str) -> list[str]:
    with os.scandir(folder) as listing:
        children = sorted(listing, key=lambda child: (child.is_dir(), child.name), reverse=True)
    return [
        os.path.realpath(child) if child.is_symlink() else child.path
        for child in children
        if child.name not in (".git", ".DS_Store")
    ]


def _allowance(packed_size: int) -> int:
    return max(LONGEST_RECORD, packed_size * MOST_EXPANSION)


def _zip_members(path: str, stack: ExitStack) -> Iterator[InputFile]:
    archive = stack.enter_context(zipfile.ZipFile(path))
    # A member is never read past the size that it declares.
    if sum(member.file_size for member in archive.infolist()) > _allowance(os.path.getsize(path)):
        raise OSError(_TOO_EXPANSIVE)
    for member in sorted(archive.infolist(), key=lambda member: (member.filename.count("/"), member.filename)):
        if not member.filename.endswith(("/", ".DS_Store")) and not member.filename.startswith("__MACOSX/"):
            yield InputFile.inside(archive, member)


def _readable(member: zipfile.ZipInfo) -> zipfile.ZipInfo:
    if member.flag_bits & 1:
        raise zipfile.BadZipFile("the zip is encrypted; unpack it first")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others inflate without a bound.
        raise zipfile.BadZipFile("the zip is not compressed with Deflate; unpack it first")
    return member
