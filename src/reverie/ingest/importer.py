"""Reading files into the record: only what is new, a bounded batch at a time."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.ingest.parsed_records import ParsedRecord, parse_record
from reverie.ingest.positions import changed_files
from reverie.ingest.router import Router, masked_conversation
from reverie.ingest.salvage import damaged_pieces, owner_of, wrapped
from reverie.ingest.saved_positions import pack_position
from reverie.ingest.scanner import ReadFailure, RecordBatch, read_files
from reverie.ingest.second_process import SecondProcess
from reverie.ingest.writing.moved_messages import MovedMessages
from reverie.ingest.writing.sinks import Sink
from reverie.privacy.secrets import mask_record, mask_text
from reverie.projects.checkouts import checkout_of
from reverie.sources.entries import Conversation, Entry
from reverie.sources.files import InputFile, find_files
from reverie.sources.formats.markdown import MarkdownNotes
from reverie.sources.formats.messages import MessagesParser
from reverie.sources.records import Skipped
from reverie.sources.registry import all_sources, failure_of
from reverie.sources.source import OpaqueParser, Source
from reverie.store import Store
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.terms import Analyser, packed_text

_BATCH_BYTES = 12 << 20
_TEXT_WEIGHT = 4  # Indexing a text takes several times the memory that keeping a record does.
_BATCH_RECORDS = 20_000
_WORTH_A_PROCESS = 32 << 20
_MOST_PROBLEMS = 10_000
_LONGEST_REASON = 500
_UNFINISHED = 0  # The stamp to save for a file that the next import must read again.
_OWN_STORE = lazy_pattern(r"reverie\.db(?:-wal|-shm)?")


class Problem(msgspec.Struct):
    path: str
    line: int | None
    reason: str


class Importer:
    def __init__(self, store: Store, router: Router, sink: Sink, progress: Callable[[int, int], None]) -> None:
        self._store = store
        self._router = router
        self._sink = sink
        self._progress = progress
        self._sources: Sequence[Source] = ()
        self._admitted: dict[Conversation, tuple[Conversation, str | None]] = {}
        self._refusals: set[str] = set()  # These are the refusals of the file that is being read.
        self._given_up: InputFile | None = None
        self._incomplete: set[int] = set()  # These files lost a record, so they keep their earlier positions.
        self._neighbour: Conversation | None = None  # The conversation of the file's latest record.
        self._moved = MovedMessages(store, router)
        self._second: SecondProcess | None = None
        self._records: list[ParsedRecord] = []
        self._positions: dict[int, dict[str, Any]] = {}
        self._batch_bytes = self._read_bytes = self._total_bytes = 0
        self.files = 0
        self.problems: list[Problem] = []
        self.problem_count = 0

    def run(self, paths: Sequence[Path]) -> None:
        self._sources = all_sources(self._report)
        with ExitStack() as stack:
            found = {key_of(file.path): file for file in self._gather(find_files(paths, stack, self._report))}
            self.files = len(found)
            changed = changed_files(self._store, self._router, found, dry_run=self._sink.import_id is None)
            self._total_bytes = sum(found[key].size for key in changed)
            if sum(found[key].size for key, saved in changed.items() if not saved) >= _WORTH_A_PROCESS:
                with suppress(OSError):  # It only saves time, so the import goes on without it.
                    self._second = stack.enter_context(closing(SecondProcess()))
            files = ((found.pop(key), saved) for key, saved in changed.items())  # Let go of each once it is read.
            pieces = read_files(files, self._sources, _BATCH_RECORDS // 10, self._second)
            for piece in stack.enter_context(closing(pieces)):
                if isinstance(piece, ReadFailure):
                    self._pass_over(piece)
                elif piece.file is not self._given_up:
                    self._take(piece)
            self._read_bytes = self._total_bytes
            self._flush()

    def _gather(self, found: Iterable[InputFile]) -> list[InputFile]:
        files = []
        for file in found:
            if _OWN_STORE.fullmatch(file.name):  # Closing it after a look would drop this process's locks on it.
                self._report(file.path, "a Reverie store is not a transcript")
            elif excluded := self._router.excluded_path(file.path):
                self._report(file.path, excluded)
            else:
                files.append(file)
        for source in self._sources:
            try:
                files = source.gather(files)
            except Exception as error:  # noqa: BLE001
                self._report(source.name, failure_of(source, error))
        return files

    def _pass_over(self, failure: ReadFailure) -> None:
        """Agents leave many empty transcripts. Those are no problem, and are not looked at again until they change."""
        file = failure.file
        if failure.is_empty and any(map(Path(file.path).is_relative_to, self._usual_paths)):
            self._save(file, key_of(file.stamp), b"")
        else:
            self._report(file.path, failure.reason)

    @cached_property
    def _usual_paths(self) -> list[Path]:
        return [path.resolve() for source in self._sources for path in source.usual_paths()]

    def _take(self, batch: RecordBatch) -> None:
        if isinstance(batch.parser, MessagesParser) and not batch.parser.lengths:
            self._moved.paths.add(batch.file.path)
        for place, (line, record) in enumerate(batch.records):
            if isinstance(record, Skipped):
                self._report(batch.file.path, record.reason, line)
                continue
            try:
                parsed = parse_record(batch.parser, record, is_plain=place not in batch.suspects)
                if skipped := self._take_record(batch, parsed, line):
                    self._salvage(batch, record, line, skipped)
            except MemoryError:
                self._leave_out(batch.file.path, line)
            except ReverieError:
                raise
            except Exception as error:  # noqa: BLE001
                self._give_up(batch, error)
                return
        self._read_bytes += batch.size
        if batch.is_last:
            self._finish(batch)
        if self._batch_bytes >= _BATCH_BYTES or len(self._records) >= _BATCH_RECORDS:
            if not batch.is_last:
                self._mark(batch, _UNFINISHED)
            self._flush()

    def _take_record(self, batch: RecordBatch, parsed: ParsedRecord | Skipped, line: int | None) -> Skipped | None:
        if isinstance(parsed, Skipped):
            return parsed
        parsed.path, parsed.line = batch.file.path, line
        self._neighbour = parsed.entry.conversation
        if self._admit(parsed.entry, batch.file):
            self._add(parsed)
            if parsed.entry.problem:
                self._report(parsed.path, parsed.entry.problem, line)
        return None

    def _salvage(self, batch: RecordBatch, record: bytes, line: int | None, skipped: Skipped) -> None:
        pieces = damaged_pieces(record)
        reasons = []
        if not pieces and record.strip(b"\0"):
            reasons.append(skipped.reason)
        for content, is_whole in pieces:
            if not is_whole:
                reasons.append(skipped.reason)
                if owner := owner_of(content, batch.parser, self._neighbour):
                    self._take_record(batch, parse_record(OpaqueParser(owner), wrapped(content)), line)
            elif refused := self._take_record(batch, parse_record(batch.parser, content), line):
                reasons.append(refused.reason)
        if reasons:
            self._report(batch.file.path, reasons[0], line)

    def _add(self, parsed: ParsedRecord) -> None:
        self._records.append(parsed)
        self._batch_bytes += len(parsed.record)
        for event in parsed.entry.events:
            self._batch_bytes += _TEXT_WEIGHT * len(event.text or "")

    def _finish(self, last: RecordBatch) -> None:
        for reason in sorted(self._refusals):
            self._report(last.file.path, reason)
        self._mark(last, _UNFINISHED if last.is_waiting else key_of(last.file.stamp))
        self._refusals, self._neighbour = set(), None

    def _give_up(self, batch: RecordBatch, error: Exception) -> None:
        """A source that fails costs the rest of that file, which the next import tries again."""
        self._report(batch.file.path, failure_of(batch.source, error))
        self._given_up, batch.position = batch.file, None
        self._finish(batch)

    def _admit(self, entry: Entry, file: InputFile) -> bool:
        """Mask the entry's conversation, and say whether it may come in."""
        conversation = entry.conversation
        if conversation not in self._admitted:
            masked = masked_conversation(_with_branch(conversation, entry.at))
            self._admitted[conversation] = masked, self._router.refusal(self._store, masked, file, entry.ancestors)
        entry.conversation, refusal = self._admitted[conversation]
        if refusal:
            self._refusals.add(refusal)
        return not refusal

    def _mark(self, batch: RecordBatch, stamp: int) -> None:
        if batch.position is None:
            return
        try:
            state = mask_record(msgspec.json.encode(batch.parser))
        except (TypeError, ValueError) as error:
            self._report(batch.file.path, failure_of(batch.source, error))
            return
        if self._sink.import_id is not None:  # Packing may create the masking key, and a preview writes nothing.
            self._save(batch.file, stamp, pack_position(batch.source.name, batch.position, state))

    def _save(self, file: InputFile, stamp: int, position: bytes) -> None:
        key = key_of(file.path)
        self._positions[key] = {"file": key, "stamp": stamp, "scope": self._router.scope, "position": position}

    def _flush(self) -> None:
        if self._records or self._positions:
            self._write(self._moved.without_repeats(self._records))
            self._records, self._positions, self._batch_bytes = [], {}, 0
            self._admitted = {}
            self._progress(min(self._read_bytes, self._total_bytes), self._total_bytes)

    def _write(self, records: list[ParsedRecord]) -> None:
        with suppress(MemoryError):
            self._sink.take(records, self._positions_to_save(), self._analyser(records))
            return
        self._write_in_halves(records)
        self._sink.take([], self._positions_to_save())

    def _analyser(self, records: list[ParsedRecord]) -> Analyser:
        if not (self._second and self._second.started.done() and self._sink.import_id):
            return packed_text
        return self._second.analyser([event.text for parsed in records for event in parsed.entry.events if event.text])

    def _write_in_halves(self, records: list[ParsedRecord]) -> None:
        """For records that did not fit in memory together. Only one that does not fit alone is left out."""
        if len(records) == 1:
            self._leave_out(records[0].path, records[0].line)
            return
        for half in filter(None, (records[: len(records) // 2], records[len(records) // 2 :])):
            with suppress(MemoryError):
                self._sink.take(half)
                continue
            self._write_in_halves(half)

    def _leave_out(self, path: str, line: int | None) -> None:
        self._incomplete.add(key_of(path))
        self._report(path, "there was too little memory for this record; the next import tries it again", line)

    def _positions_to_save(self) -> list[dict[str, Any]]:
        return [position for file, position in self._positions.items() if file not in self._incomplete]

    def _report(self, path: str, reason: str, line: int | None = None) -> None:
        self.problem_count += 1
        if len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(Problem(_printable(path), line, _printable(reason)[:_LONGEST_REASON]))


def _with_branch(conversation: Conversation, at: datetime | None) -> Conversation:
    """Most agents record no branch, but git knows which one was checked out. A note belongs to none."""
    if conversation.branch or conversation.source == MarkdownNotes.name or at is None:
        return conversation
    folder = conversation.folder or ""
    checkout = checkout_of(Path(folder)) if os.path.isabs(folder) and os.path.isdir(folder) else None
    return msgspec.structs.replace(conversation, branch=checkout and checkout.branch_at(at.timestamp()))


def _printable(text: str) -> str:
    return mask_text(text).encode(errors="replace").decode()
