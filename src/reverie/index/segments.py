"""The full-text index as immutable segments of postings, each cut into pages by term.

A query reads one page per term and segment. Terms are stored as 64-bit keys, never as text.
Segments are ordinary rows, not FTS5 or GIN, so that both databases rank alike and a removed term leaves nothing behind.
"""

import secrets
import zlib
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, delete, insert, select

from reverie.index.documents import COLUMNS, QUESTION_AT_END, TIME_WORDS, Document, Trait
from reverie.index.layout import is_among
from reverie.store import insert_rows
from reverie.store.schema.index import pages, segments
from reverie.text.terms import LONGEST_TEXT, Analyser, packed_text, term_keys

HIGHEST_COUNT = 255  # A posting's count is one byte.
_PAGE_POSTINGS = 1024
_PAGE_NUMBER_BITS = 16
_MERGE_WIDTH = 8
_FULL_SEGMENT = 1_500_000  # Postings. Merges happen in memory, so one this large is merged no further.
_MOST_REPEATS, _MOST_TERMS = 2, 3_000_000  # These bound the memory that a huge text takes.
_TIME_TERMS = term_keys(TIME_WORDS)


class Segment(NamedTuple):
    """Documents, and their postings ordered by term, then by document."""

    documents: NDArray[Any]
    terms: NDArray[np.int64]
    positions: NDArray[np.uint32]
    counts: NDArray[np.uint8]


class Page(NamedTuple):
    terms: NDArray[np.int64]
    ends: NDArray[np.uint32]
    gaps: NDArray[np.uint32]
    counts: NDArray[np.uint8]

    def postings(self, term: int) -> tuple[NDArray[np.uint32], NDArray[np.uint8]] | None:
        at = int(self.terms.searchsorted(term))
        if at == len(self.terms) or self.terms[at] != term:
            return None
        span = slice(self.ends[at - 1] if at else 0, self.ends[at])
        return self.gaps[span].cumsum(dtype=np.uint32), self.counts[span].copy()

    def all_postings(self) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
        """Each posting's term and position."""
        sizes, running = np.diff(self.ends, prepend=np.uint32(0)), self.gaps.cumsum(dtype=np.uint32)
        return self.terms.repeat(sizes), running - (running - self.gaps)[self.ends - sizes].repeat(sizes)


def page_number(term: Any, page_bits: int) -> Any:
    """The page of a term, or of each term in an array: its leading bits."""
    return ((term >> (64 - _PAGE_NUMBER_BITS)) + (1 << (_PAGE_NUMBER_BITS - 1))) >> (_PAGE_NUMBER_BITS - page_bits)


def build(documents: Sequence[Document], analyse: Analyser = packed_text) -> Segment:
    analysed = [analyse(it.text) if len(it.text) <= LONGEST_TEXT else _huge_text_terms(it.text) for it in documents]
    columns = np.array(
        [
            (
                document.id,
                document.at,
                _speaker_key(document.speaker),
                zlib.crc32(document.stream.encode()) if document.stream else 0,
                len(terms) // 8,
                document.role,
                Trait.ASKS.value if QUESTION_AT_END.search(document.text[-60:]) else 0,
            )
            for document, terms in zip(documents, analysed, strict=True)
        ],
        COLUMNS,
    )
    terms = np.frombuffer(b"".join(analysed), "<i8")
    order = terms.argsort(kind="stable")
    terms, positions = terms[order], np.repeat(np.arange(len(documents), dtype=np.uint32), columns["length"])[order]
    firsts = np.flatnonzero(_changes(terms) | _changes(positions))
    counts = np.diff(firsts, append=len(terms)).clip(max=HIGHEST_COUNT).astype(np.uint8)
    terms, positions = terms[firsts], positions[firsts]
    columns["traits"][positions[is_among(terms, _TIME_TERMS)]] |= Trait.TELLS_TIME.value
    return Segment(columns, terms, positions, counts)


def _huge_text_terms(text: str) -> bytes:
    terms, start = np.empty(0, "<i8"), 0
    while start < len(text) and len(terms) < _MOST_TERMS:
        end = start + LONGEST_TEXT
        last_space = max(text.rfind(space, end - 1000, end) for space in " \n")
        if last_space >= 0:
            end = last_space + 1
        terms = np.sort(np.concatenate([terms, term_keys(text[start:end])]), kind="stable")
        terms = np.delete(terms, np.flatnonzero(terms[_MOST_REPEATS:] == terms[:-_MOST_REPEATS]))
        start = end
    return terms.tobytes()


def append(connection: Connection, project_id: int, segment: Segment) -> None:
    """Store a segment, merged with others of its size so that their number grows only slowly."""
    stored = connection.execute(select(segments.c.id, segments.c.size).where(segments.c.project_id == project_id)).all()
    while True:
        peers = [row for row in stored if row.size < _FULL_SEGMENT and _tier(row.size) == _tier(len(segment.terms))]
        size = sum(row.size for row in peers) + len(segment.terms)
        if len(segment.terms) >= _FULL_SEGMENT or (len(peers) + 1 < _MERGE_WIDTH and size < _FULL_SEGMENT):
            break
        segment = _merged([*(_take(connection, project_id, row.id) for row in peers), segment])
        stored = [row for row in stored if row not in peers]
    _write(connection, project_id, segment)


def remove(connection: Connection, project_id: int, documents: Collection[int]) -> None:
    """Rewrite the segments that hold these documents, leaving no trace of them."""
    unwanted = np.fromiter(documents, np.int64)
    stored = connection.execute(select(segments.c.id, segments.c.documents).where(segments.c.project_id == project_id))
    for segment_id, packed in stored.all():
        kept = ~np.isin(unpack_documents(packed)["id"], unwanted)
        if kept.all():
            continue
        old = _take(connection, project_id, segment_id)
        if kept.any():
            live = kept[old.positions]
            renumbered = (kept.cumsum() - 1).astype(np.uint32)[old.positions[live]]
            _write(connection, project_id, Segment(old.documents[kept], old.terms[live], renumbered, old.counts[live]))


def unpack_documents(packed: bytes) -> NDArray[Any]:
    return _from_planes(zstandard.decompress(packed), COLUMNS)


def unpack_page(packed: bytes, decompress: Callable[[bytes], bytes] = zstandard.decompress) -> Page:
    term_count = int.from_bytes(packed[:4], "little")
    body = decompress(packed[4 + 8 * term_count :])
    size = (len(body) - 4 * term_count) // 5
    numbers = _from_planes(body[size:], np.dtype("<u4"))
    return Page(
        np.frombuffer(packed, "<i8", term_count, 4),
        numbers[:term_count].cumsum(dtype=np.uint32),
        numbers[term_count:],
        np.frombuffer(body, np.uint8, size),
    )


def _write(connection: Connection, project_id: int, segment: Segment) -> None:
    # The id is random, so that a cached segment is never mistaken for a later one.
    segment_id = secrets.randbits(62 - _PAGE_NUMBER_BITS) << _PAGE_NUMBER_BITS
    page_bits = min((len(segment.terms) // _PAGE_POSTINGS).bit_length(), _PAGE_NUMBER_BITS)
    compress = zstandard.ZstdCompressor(1).compress
    starts = np.append(np.flatnonzero(_changes(segment.terms)), len(segment.terms))
    terms, sizes = segment.terms[starts[:-1]], np.diff(starts).astype("<u4")
    gaps = np.diff(segment.positions, prepend=np.uint32(0))
    gaps[starts[:-1]] = segment.positions[starts[:-1]]
    bounds = page_number(terms, page_bits).searchsorted(np.arange((1 << page_bits) + 1)).tolist()
    rows = []
    for number in range(1 << page_bits):
        first, last = bounds[number : number + 2]
        if first < last:
            span = slice(starts[first], starts[last])
            body = segment.counts[span].tobytes() + _to_planes(np.concatenate([sizes[first:last], gaps[span]]))
            packed = (last - first).to_bytes(4, "little") + terms[first:last].tobytes() + compress(body)
            rows.append((project_id, segment_id + number, packed))
    insert_rows(connection, pages, ("project_id", "id", "postings"), rows)
    connection.execute(
        insert(segments),
        {
            "project_id": project_id,
            "id": segment_id,
            "size": len(segment.terms),
            "page_bits": page_bits,
            "documents": compress(_to_planes(segment.documents)),
        },
    )


def _take(connection: Connection, project_id: int, segment_id: int) -> Segment:
    """Delete a segment and return it."""
    packed = connection.execute(
        delete(segments)
        .where(segments.c.project_id == project_id, segments.c.id == segment_id)
        .returning(segments.c.documents)
    ).scalar_one()
    rows = connection.execute(
        delete(pages).where(_pages_of(project_id, segment_id)).returning(pages.c.id, pages.c.postings)
    )
    parts = [(np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0, np.uint8))]
    for _, postings in sorted(rows):
        page = unpack_page(postings)
        parts.append((*page.all_postings(), page.counts))
    return Segment(unpack_documents(packed), *map(np.concatenate, zip(*parts, strict=True)))


def _merged(parts: list[Segment]) -> Segment:
    """Empties `parts` and sorts in place, since a merge is an import's peak of memory."""
    offsets = np.cumsum([0, *(len(part.documents) for part in parts[:-1])], dtype=np.uint32)
    sizes = [len(part.terms) for part in parts]
    documents, terms, positions, counts = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    positions += offsets.repeat(sizes)
    order = terms.argsort(kind="stable")
    terms.sort(kind="stable")
    return Segment(documents, terms, positions[order], counts[order])


def _pages_of(project_id: int, segment_id: int) -> ColumnElement[bool]:
    last_page = segment_id + (1 << _PAGE_NUMBER_BITS) - 1
    return (pages.c.project_id == project_id) & pages.c.id.between(segment_id, last_page)


def _tier(size: int) -> int:
    return max(size, 255).bit_length() // 3


def _changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


def _speaker_key(speaker: str | None) -> int:
    return int(next(iter(term_keys(speaker)), 0)) if speaker else 0


def _to_planes(values: NDArray[Any]) -> bytes:
    """Every value's first byte, then every second byte, and so on, which compresses far better."""
    return values.view(np.uint8).reshape(-1, values.itemsize).T.tobytes()


def _from_planes(data: bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.frombuffer(data, np.uint8).reshape(dtype.itemsize, -1).T.copy().view(dtype).ravel()
