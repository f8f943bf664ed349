"""Whether a project's index holds the documents that it should, and rebuilding it without embedding all again."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, delete, select

from reverie.index import vectors as stored_vectors
from reverie.index.segments import HIGHEST_COUNT, page_number, unpack_documents, unpack_page
from reverie.index.writer import mark_changed
from reverie.store import among
from reverie.store.backup.bulk import plain_rows
from reverie.store.schema.index import code_blocks, pages, segments, unembedded, vectors
from reverie.store.schema.record import projects

Ids = NDArray[np.int64]

_UNREADABLE = (zstandard.ZstdError, ValueError, IndexError, TypeError, MemoryError)
_RECODED_AT_ONCE = 2000
_MARKED = np.dtype([("document", np.int64), ("mark", np.int64)])


def index_faults(
    connection: Connection, project_id: int, searchable: Sequence[int], embeddable: Sequence[int]
) -> Iterator[str]:
    """What is wrong, given what should be found by words and by meaning."""

    def differences(where: str, held: Sequence[Ids], wanted: Sequence[int]) -> Iterator[str]:
        ids = np.concatenate([np.empty(0, np.int64), *held])
        if missing := len(np.setdiff1d(np.array(wanted, np.int64), ids)):
            yield f"Messages or notes missing from {where}: {missing}."
        if surplus := len(ids) - len(wanted) + missing:
            yield f"Entries in {where} that no message or note accounts for: {surplus}."

    try:
        stored = connection.execute(select(segments).filter_by(project_id=project_id)).all()
        worded = [_checked_documents(connection, segment) for segment in stored]
    except _UNREADABLE:
        yield "Part of the full-text index is missing or damaged."
    else:
        yield from differences("the full-text index", worded, searchable)
    embedded = _vector_marks(connection, project_id)
    queued = np.fromiter(connection.scalars(select(unembedded.c.document).filter_by(project_id=project_id)), np.int64)
    yield from differences("the vectors", [np.unique(embedded["document"]), queued], embeddable)
    coded, readable = _code_marks(connection, project_id)
    if not readable or not np.array_equal(np.sort(coded["mark"]), np.sort(embedded["mark"])):
        yield "The vectors and their sign bits disagree."


def drop_postings(connection: Connection, project_id: int) -> None:
    """Start a rebuild. Add every document again, then call `reuse_vectors`."""
    for table in (segments, pages, unembedded):
        connection.execute(delete(table).filter_by(project_id=project_id))


def reuse_vectors(connection: Connection, project_id: int) -> None:
    """Take the documents that have sound vectors off the queue, rebuild their sign bits, and drop other vectors."""
    embedded = _vector_marks(connection, project_id)
    coded, _ = _code_marks(connection, project_id)
    # Where a vector and its bits disagree, either may be the damaged one, so the document is embedded again.
    disputed = coded["document"][~np.isin(coded["mark"], embedded["mark"])]
    reusable = np.setdiff1d(embedded["document"], disputed).tolist()
    model = connection.scalar(select(projects.c.embedding_model).filter_by(id=project_id))
    connection.execute(delete(code_blocks).filter_by(project_id=project_id))
    its_vectors, queue = vectors.c.project_id == project_id, unembedded.c.project_id == project_id
    queued = set(connection.scalars(select(unembedded.c.document).where(queue)))
    kept = [document for document in reusable if model and document in queued]
    connection.execute(delete(vectors).where(its_vectors, ~among(vectors.c.document, kept)))
    for start in range(0, len(kept), _RECODED_AT_ONCE):
        batch = kept[start : start + _RECODED_AT_ONCE]
        taken = delete(vectors).where(its_vectors, among(vectors.c.document, batch))
        rows = sorted(connection.execute(taken.returning(vectors.c.document, vectors.c.passage, vectors.c.vector)))
        usual = _usual_length([row.vector for row in rows])
        odd = {row.document for row in rows if len(row.vector) != usual}
        sound = {
            document: np.stack([np.frombuffer(row.vector, np.int8) for row in passages])
            for document, passages in groupby(rows, lambda row: row.document)
            if document not in odd
        }
        if sound and usual:
            stored_vectors.add(connection, project_id, str(model), sound)
            connection.execute(delete(unembedded).where(queue, among(unembedded.c.document, sound)))
    mark_changed(connection, project_id)


def _checked_documents(connection: Connection, segment: Row[Any]) -> Ids:
    """Raises ValueError unless each term is on its own page and each document's postings add up to its length."""
    documents = unpack_documents(segment.documents)
    lengths, capped, size = np.zeros(len(documents), np.int64), np.zeros(len(documents), bool), 0
    its_pages = pages.c.id.between(segment.id, segment.id + (1 << segment.page_bits) - 1)
    query = select(pages.c.id, pages.c.postings).filter_by(project_id=segment.project_id).where(its_pages)
    for page_id, postings in connection.execute(query):
        page = unpack_page(postings)
        in_order = (page.terms[1:] > page.terms[:-1]).all() and page.ends[-1] == len(page.gaps) == len(page.counts)
        if not in_order or (page_number(page.terms, segment.page_bits) != page_id - segment.id).any():
            raise ValueError("terms are out of place")
        _, positions = page.all_postings()
        np.add.at(lengths, positions, page.counts.astype(np.int64))
        capped[positions[page.counts == HIGHEST_COUNT]] = True
        size += len(positions)
    if size != segment.size or ((lengths != documents["length"]) & ~capped).any():
        raise ValueError("postings are missing")
    return documents["id"].copy()


def _vector_marks(connection: Connection, project_id: int) -> NDArray[Any]:
    found = [np.empty(0, _MARKED)]
    for rows in plain_rows(connection, vectors, vectors.c.project_id == project_id):
        columns = dict(zip(vectors.c.keys(), zip(*rows, strict=True), strict=True))
        usual = _usual_length(columns["vector"])
        # A vector of another length counts as zeros, which its bits then contradict.
        joined = b"".join(vector if len(vector) == usual else bytes(usual) for vector in columns["vector"])
        codes = stored_vectors.code_of(np.frombuffer(joined, np.int8).reshape(len(rows), usual))
        found.append(_marks(columns["document"], codes))
    return np.concatenate(found)


def _code_marks(connection: Connection, project_id: int) -> tuple[NDArray[Any], bool]:
    """The marks of the blocks that can be read, and whether all can."""
    found, blocks = [], connection.execute(select(code_blocks).filter_by(project_id=project_id)).all()
    for block in blocks:
        with suppress(*_UNREADABLE):
            codes = np.frombuffer(block.codes, np.uint64).reshape(block.size, -1)
            found.append(_marks(np.frombuffer(block.documents, "<i8").tolist(), codes))
    return np.concatenate([np.empty(0, _MARKED), *found]), len(found) == len(blocks)


def _marks(documents: Sequence[int], codes: NDArray[Any]) -> NDArray[Any]:
    """Each passage's document, with a hash of that and its sign bits."""
    pairs = zip(documents, codes, strict=True)
    return np.array([(document, hash((document, code.tobytes()))) for document, code in pairs], _MARKED)


def _usual_length(packed: Sequence[bytes]) -> int:
    return int(np.bincount([len(vector) for vector in packed]).argmax())
