"""The stored parts of the index, as a reader holds them. A part never changes, so only new ones are read."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import zstandard
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, Table, bindparam, select

from reverie.index.documents import Role, is_node, node_of
from reverie.index.segments import page_number, unpack_documents, unpack_page
from reverie.store import among
from reverie.store.schema.index import code_blocks, pages, segments

Part = TypeVar("Part")

_PAGES = select(pages.c.id, pages.c.postings).where(
    pages.c.project_id == bindparam("project"), among(pages.c.id, bindparam("pages"))
)


class HeldSegment(NamedTuple):
    project_id: int
    page_bits: int
    documents: NDArray[Any]
    has_nodes: bool


class HeldBlock(NamedTuple):
    documents: NDArray[np.int64]
    passages: NDArray[np.intp]  # How many passages each document has.
    words: NDArray[np.uint64]  # A row per 64-bit word and a column per passage, so that a scan reads memory in order.


class Occurrences(NamedTuple):
    """A term's postings in one segment."""

    term: int
    segment_id: int
    places: NDArray[np.uint32]  # Indexes into the segment's documents.
    counts: NDArray[np.uint8]


def current_segments(
    connection: Connection, project_ids: Collection[int], held: Mapping[int, HeldSegment]
) -> dict[int, HeldSegment]:
    def unpack(row: Row[Any]) -> HeldSegment:
        documents = unpack_documents(row.documents)
        return HeldSegment(row.project_id, row.page_bits, documents, bool(np.any(documents["role"] == Role.NODE)))

    return _current(connection, segments, project_ids, held, unpack)


def current_blocks(
    connection: Connection, project_ids: Collection[int], held: Mapping[int, HeldBlock]
) -> dict[int, HeldBlock]:
    def unpack(row: Row[Any]) -> HeldBlock:
        owners = np.frombuffer(row.documents, "<i8")
        starts = np.flatnonzero(np.append(True, owners[1:] != owners[:-1]))
        words = np.frombuffer(row.codes, np.uint64).reshape(row.size, -1).T
        return HeldBlock(owners[starts], np.diff(starts, append=row.size), words)

    return _current(connection, code_blocks, project_ids, held, unpack)


def occurrences(
    connection: Connection, held: Mapping[int, HeldSegment], terms: Collection[int]
) -> Iterator[Occurrences]:
    wanted: dict[int, set[int]] = {}
    for segment_id, segment in held.items():
        numbers = (segment_id + page_number(term, segment.page_bits) for term in terms)
        wanted.setdefault(segment.project_id, set()).update(numbers)
    decompress = zstandard.ZstdDecompressor().decompress
    read = {
        page_id: unpack_page(packed, decompress)
        for project_id, page_ids in wanted.items()
        for page_id, packed in connection.execute(_PAGES, {"project": project_id, "pages": page_ids}).all()
    }
    for term in terms:
        for segment_id, segment in held.items():
            page = read.get(segment_id + page_number(term, segment.page_bits))
            if page and (found := page.postings(term)):
                yield Occurrences(term, segment_id, *found)


def nodes_holding(
    connection: Connection, held: Mapping[int, HeldSegment], terms: Collection[int]
) -> dict[int, set[int]]:
    """The ids of the nodes that have each term. Segments of messages alone are not read."""
    holders: dict[int, set[int]] = {term: set() for term in terms}
    for found in occurrences(connection, {key: part for key, part in held.items() if part.has_nodes}, terms):
        documents = held[found.segment_id].documents["id"][found.places]
        holders[found.term].update(node_of(documents[is_node(documents)]).tolist())
    return holders


def _current(
    connection: Connection,
    table: Table,
    project_ids: Collection[int],
    held: Mapping[int, Part],
    unpack: Callable[[Row[Any]], Part],
) -> dict[int, Part]:
    in_projects = among(table.c.project_id, project_ids)
    current = set(connection.scalars(select(table.c.id).where(in_projects)))
    parts = {key: part for key, part in held.items() if key in current}
    if unread := current - held.keys():
        fresh = connection.execute(select(table).where(in_projects, among(table.c.id, unread)))
        parts |= {row.id: unpack(row) for row in fresh}
    return parts
