"""A reader's view of the index: some projects' documents as arrays in conversation order."""

import threading
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import Connection

from reverie.index.documents import COLUMNS, Role, is_node
from reverie.index.layout import NOBODY, distinct, join_layouts, lay_out
from reverie.index.reader import HeldSegment, occurrences
from reverie.store.schema.record import SEQUENCES_PER_SESSION

_POSTINGS_BYTES_PER_DOCUMENT = 100
_BIG_SEGMENT, _SMALLEST_BASE = 1000, 20_000  # These are numbers of documents.


class Postings(NamedTuple):
    positions: NDArray[np.intp]
    counts: NDArray[np.float32]


class Part:
    """The documents of some segments, put in order. That is costly, so a part is kept while its segments are."""

    def __init__(self, segments: Mapping[int, HeldSegment]) -> None:
        self.segments = segments
        stored = np.concatenate([np.empty(0, COLUMNS), *(segment.documents for segment in segments.values())])
        order = stored["id"].argsort(kind="stable")
        self._sorted_ids = stored["id"][order]
        # A node is a session of its own.
        owners = np.where(is_node(self._sorted_ids), self._sorted_ids, self._sorted_ids // SEQUENCES_PER_SESSION)
        session = _run_numbers(owners)
        self.session_owners = owners[np.diff(session, prepend=-1) > 0]
        threads = (session << 32) | stored["stream"][order]
        by_thread = threads.argsort(kind="stable")
        self._position_of_sorted = _inverse(by_thread)
        order = order[by_thread]
        self._position_of_stored = _inverse(order)

        self.size = len(order)
        self.columns = {name: stored[name][order] for name in ("id", "at", "speaker", "role", "traits")}
        self.columns["length"] = stored["length"][order].astype(np.float32)
        self.session = session.astype(np.int32)
        self.layout = lay_out(self.columns["role"], session, threads[by_thread], self.columns["length"])
        self.speakers = set(distinct(stored["speaker"][stored["speaker"] != 0]).tolist())
        self.times = [int(stored["at"].min()), int(stored["at"].max())] if self.size else []
        self._postings: LRUCache[int, Postings] = LRUCache(
            (self.size + 1000) * _POSTINGS_BYTES_PER_DOCUMENT, lambda held: 12 * len(held.counts) + 300
        )
        self._lock = threading.Lock()

    def positions_of(self, documents: NDArray[np.int64]) -> NDArray[np.intp]:
        """Each document's position, or `NOBODY` for one that is not here."""
        if not self.size:
            return np.full(len(documents), NOBODY)
        at = self._sorted_ids.searchsorted(documents).clip(max=self.size - 1)
        return np.where(self._sorted_ids[at] == documents, self._position_of_sorted[at], NOBODY)

    def postings(self, connection: Connection, terms: Sequence[int]) -> list[Postings]:
        with self._lock:
            found = {term: self._postings[term] for term in terms if term in self._postings}
        if missing := [term for term in terms if term not in found]:
            read = self._read_postings(connection, missing)
            found |= read
            with self._lock:
                self._postings.update(read)
        return [found[term] for term in terms]

    def _read_postings(self, connection: Connection, terms: Sequence[int]) -> dict[int, Postings]:
        sizes = (len(segment.documents) for segment in self.segments.values())
        offsets = dict(zip(self.segments, accumulate(sizes, initial=0), strict=False))
        stored = {term: [np.empty(0, np.uint32)] for term in terms}
        counts = {term: [np.empty(0, np.uint8)] for term in terms}
        for found in occurrences(connection, self.segments, terms):
            stored[found.term].append(found.places + offsets[found.segment_id])
            counts[found.term].append(found.counts)
        return {
            term: Postings(
                self._position_of_stored[np.concatenate(stored[term])], np.concatenate(counts[term], dtype=np.float32)
            )
            for term in terms
        }


class Corpus:
    """A document's position is its index in each array here.

    The documents of a large project's big segments are its `base`, and the rest are its `tail`. A write changes only
    the tail, so the next reader puts few documents in order. A conversation that goes on in the tail keeps its session.
    """

    def __init__(self, project_ids: Sequence[int], segments: Mapping[int, HeldSegment], last: "Corpus | None") -> None:
        self.project_ids = project_ids
        big = {key: segment for key, segment in segments.items() if len(segment.documents) >= _BIG_SEGMENT}
        if sum(len(segment.documents) for segment in big.values()) < _SMALLEST_BASE:
            big = {}
        self.base: Part = last.base if last and last.base.segments.keys() == big.keys() else Part(big)
        self._tail = Part({key: segment for key, segment in segments.items() if key not in big})
        base, tail = self.base, self._tail
        self.size = base.size + tail.size
        self.ids: NDArray[np.int64] = self._column("id")
        self.at: NDArray[np.int64] = self._column("at")
        self.role: NDArray[np.uint8] = self._column("role")
        self.traits: NDArray[np.uint8] = self._column("traits")
        self.length: NDArray[np.float32] = self._column("length")
        self.speakers = base.speakers | tail.speakers
        self.speaker: NDArray[np.int64] = self._column("speaker") if self.speakers else np.zeros(self.size, np.int64)
        self.time_span = min(base.times + tail.times, default=0), max(base.times + tail.times, default=0)
        tail_sessions = _session_numbers(base.session_owners, tail.session_owners)
        self.session = np.concatenate([base.session, tail_sessions[tail.session]])
        self.layout = join_layouts(base.layout, tail.layout, tail_sessions)
        self.embeddable = self.size - int(self.layout.session_roles[:, Role.TOOL].sum())
        self.mean_length = max(float(self.layout.session_length.sum()) / max(self.embeddable, 1), 1.0)

    def positions_of(self, documents: NDArray[np.int64]) -> NDArray[np.intp]:
        """The positions of those documents that are in the corpus."""
        in_tail = self._tail.positions_of(documents)
        positions = np.where(in_tail == NOBODY, self.base.positions_of(documents), in_tail + self.base.size)
        return positions[positions != NOBODY]

    def postings(self, connection: Connection, terms: Sequence[int]) -> list[Postings]:
        in_tail = self._tail.postings(connection, terms)
        if not self.base.size:
            return in_tail
        return [
            Postings(np.append(old.positions, new.positions + self.base.size), np.append(old.counts, new.counts))
            for old, new in zip(self.base.postings(connection, terms), in_tail, strict=True)
        ]

    def _column(self, name: str) -> NDArray[Any]:
        return np.concatenate([self.base.columns[name], self._tail.columns[name]])


def _session_numbers(base: NDArray[np.int64], tail: NDArray[np.int64]) -> NDArray[np.int32]:
    """The number of each of the tail's sessions: the base's own for it, or the next free one."""
    places = base.searchsorted(tail)
    is_new = np.append(base, 0)[places] != tail
    return np.where(is_new, len(base) + is_new.cumsum() - 1, places).astype(np.int32)


def _run_numbers(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """0 for the first run of equal values, 1 for the next, and so on."""
    return (np.diff(values, prepend=values[:1]) != 0).cumsum()


def _inverse(permutation: NDArray[np.intp]) -> NDArray[np.intp]:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation))
    return inverse
