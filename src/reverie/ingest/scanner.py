"""Reading files a batch of records at a time, each screened for what must be masked."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from reverie.ingest.prefilter import suspects_among
from reverie.ingest.saved_positions import unpack_position
from reverie.ingest.second_process import SecondProcess
from reverie.sources.files import READ_ERRORS, InputFile, reason_of
from reverie.sources.records import NumberedRecord, Skipped, skipped_for
from reverie.sources.registry import failure_of, source_of
from reverie.sources.source import NoHistoryError, Parser, Source

_BATCH_BYTES = 1 << 20
_AHEAD_BYTES = 6 << 20
_AHEAD_BATCHES = 32


@dataclass
class RecordBatch:
    """Records that follow one another in a file."""

    file: InputFile
    source: Source
    parser: Parser  # The same for all of a file's batches.
    records: list[NumberedRecord] = field(default_factory=list)
    suspects: set[int] = field(default_factory=set)  # The places of the records that are not plain.
    size: int = 0
    position: bytes | None = None  # The file goes on here after the records, unless a failure came next.
    is_last: bool = False
    is_waiting: bool = False  # See `Records.waiting`.

    def foreseen(self) -> "RecordBatch":
        self.parser.foresee([record for _, record in self.records if isinstance(record, bytes)])
        return self

    def contents(self) -> list[bytes]:
        return [record if isinstance(record, bytes) else b"" for _, record in self.records]


@dataclass
class ReadFailure:
    """Why a file, or the rest of it, cannot be read."""

    file: InputFile
    reason: str
    is_empty: bool = False
    size = 0

    def contents(self) -> list[bytes]:
        return []


def read_files(
    files: Iterable[tuple[InputFile, bytes | None]],
    sources: Sequence[Source],
    most_records: int,
    second: SecondProcess | None,
) -> Generator[RecordBatch | ReadFailure, None, None]:
    """The batches of each file from its saved position, in order."""
    pieces = (piece for file, saved in files for piece in _read(file, saved, sources, most_records))
    if second:
        yield from _screened_ahead(pieces, second)
    else:
        yield from map(_screened, pieces)


def _screened_ahead(
    pieces: Iterator[RecordBatch | ReadFailure], second: SecondProcess
) -> Iterator[RecordBatch | ReadFailure]:
    while not second.started.done() and (early := next(pieces, None)):
        yield _screened(early)
    ahead: deque[tuple[RecordBatch | ReadFailure, Callable[[], set[int] | None]]] = deque()
    held = 0
    for piece in pieces:
        ahead.append((piece, second.screen(piece.contents())))
        held += piece.size
        while held > _AHEAD_BYTES or len(ahead) > _AHEAD_BATCHES:
            oldest, suspects = ahead.popleft()
            held -= oldest.size
            yield _screened(oldest, suspects())
    for piece, suspects in ahead:
        yield _screened(piece, suspects())


def _screened(piece: RecordBatch | ReadFailure, suspects: set[int] | None = None) -> RecordBatch | ReadFailure:
    if isinstance(piece, RecordBatch):
        piece.suspects = suspects_among(piece.contents()) if suspects is None else suspects
    return piece


def _read(
    file: InputFile, saved: bytes | None, sources: Sequence[Source], most_records: int
) -> Iterator[RecordBatch | ReadFailure]:
    """A failure costs the rest of that file only."""
    source = None
    try:
        source = source_of(file, sources)
        yield from _batches(file, saved, source, most_records)
    except READ_ERRORS as error:
        yield ReadFailure(file, reason_of(error))
    except NoHistoryError as error:
        yield ReadFailure(file, str(error), is_empty=True)
    except MemoryError:
        yield ReadFailure(file, "there was too little memory to read it; the next import tries it again")
    except (ValueError, RecursionError) as error:
        yield ReadFailure(file, skipped_for(error).reason)
    except Exception as error:
        if source is None:
            raise
        yield ReadFailure(file, failure_of(source, error))


def _batches(file: InputFile, saved: bytes | None, source: Source, most_records: int) -> Iterator[RecordBatch]:
    name, position, state = unpack_position(saved)
    records = source.records(file, position if name == source.name else None)
    parser = source.saved_parser(file, state) if records.resumed else source.parser(file)
    file.forget_sniffing()
    batch = RecordBatch(file, source, parser)
    try:
        for record in records:
            batch.records.append((records.line, record))
            batch.size += 0 if isinstance(record, Skipped) else len(record)
            if batch.size >= _BATCH_BYTES or len(batch.records) >= most_records:
                batch.position = records.position()
                yield batch.foreseen()
                batch = RecordBatch(file, source, parser)
    except Exception:
        batch.is_last = True
        yield batch.foreseen()  # What came before the failure is kept.
        raise
    batch.position, batch.is_last, batch.is_waiting = records.position(), True, records.waiting
    yield batch.foreseen()
