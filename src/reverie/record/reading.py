"""Reading files a stretch of records at a time, each screened on another core before it is wanted."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import msgspec

from reverie.record.screening import suspects_among
from reverie.sources.files import READ_ERRORS, InputFile, reason_of
from reverie.sources.records import NumberedRecord, Skipped, skipped_for
from reverie.sources.registry import failure_of, source_of
from reverie.sources.source import NoHistoryError, Parser, Source

_STRETCH_BYTES = 1 << 20
_AHEAD_BYTES = 6 << 20
_AHEAD_STRETCHES = 32


@dataclass
class Stretch:
    """Records that follow one another in a file."""

    file: InputFile
    source: Source
    parser: Parser  # The same for all of a file's stretches.
    records: list[NumberedRecord] = field(default_factory=list)
    suspects: set[int] = field(default_factory=set)  # The places of the records that are not plain.
    size: int = 0
    position: bytes | None = None  # Where the file goes on after them, unless a fault came next.
    is_last: bool = False
    is_waiting: bool = False  # See `Records.waiting`.

    def screened(self) -> "Stretch":
        self.suspects = suspects_among([record if isinstance(record, bytes) else b"" for _, record in self.records])
        return self


@dataclass
class Fault:
    """Why a file, or the rest of it, cannot be read."""

    file: InputFile
    reason: str
    is_empty: bool = False
    size = 0

    def screened(self) -> "Fault":
        return self


def read_files(
    files: Iterable[tuple[InputFile, bytes | None]], sources: Sequence[Source], most_records: int
) -> Generator[Stretch | Fault, None, None]:
    """The stretches of each file from its saved position, in order."""
    ahead: deque[Future[Stretch | Fault]] = deque()
    held = 0
    with ThreadPoolExecutor(1) as thread:
        for file, saved in files:
            for piece in _read(file, saved, sources, most_records):
                ahead.append(thread.submit(piece.screened))
                held += piece.size
                while held > _AHEAD_BYTES or len(ahead) > _AHEAD_STRETCHES:
                    due = ahead.popleft().result()
                    held -= due.size
                    yield due
        while ahead:
            yield ahead.popleft().result()


def _read(
    file: InputFile, saved: bytes | None, sources: Sequence[Source], most_records: int
) -> Iterator[Stretch | Fault]:
    """A fault costs the rest of that file only."""
    source = None
    try:
        source = source_of(file, sources)
        yield from _stretches(file, saved, source, most_records)
    except READ_ERRORS as error:
        yield Fault(file, reason_of(error))
    except NoHistoryError as error:
        yield Fault(file, str(error), is_empty=True)
    except (ValueError, RecursionError) as error:
        yield Fault(file, skipped_for(error).reason)
    except Exception as error:
        if source is None:
            raise
        yield Fault(file, failure_of(source, error))


def _stretches(file: InputFile, saved: bytes | None, source: Source, most_records: int) -> Iterator[Stretch]:
    name, position, state = msgspec.msgpack.decode(saved) if saved else (None, None, b"")
    records = source.records(file, position if name == source.name else None)
    parser = msgspec.json.decode(state, type=source.parser_type) if records.resumed else source.parser(file)
    file.forget_sniffing()
    stretch = Stretch(file, source, parser)
    try:
        for record in records:
            stretch.records.append((records.line, record))
            stretch.size += 0 if isinstance(record, Skipped) else len(record)
            if stretch.size >= _STRETCH_BYTES or len(stretch.records) >= most_records:
                stretch.position = records.position()
                yield stretch
                stretch = Stretch(file, source, parser)
    except Exception:
        stretch.is_last = True
        yield stretch  # What came before the fault is kept.
        raise
    stretch.position, stretch.is_last, stretch.is_waiting = records.position(), True, records.waiting
    yield stretch
