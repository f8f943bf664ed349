"""A reader's view of the index: some projects' documents as arrays in conversation order."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import Connection

from reverie.index.documents import COLUMNS, Role, is_node
from reverie.index.layout import Layout
from reverie.index.reader import HeldBlock, HeldSegment, occurrences
from reverie.store.schema.record import SEQUENCES_PER_SESSION

_POSTINGS_BYTES_PER_DOCUMENT = 100


class Postings(NamedTuple):
    positions: NDArray[np.intp]
    counts: NDArray[np.float32]


class Corpus:
    """A document's position is its index in each array here."""

    def __init__(self, project_ids: Sequence[int], segments: Mapping[int, HeldSegment]) -> None:
        self.project_ids = project_ids
        self.segments = segments
        stored = np.concatenate([np.empty(0, COLUMNS), *(part.documents for part in segments.values())])
        order = stored["id"].argsort(kind="stable")
        self._sorted_ids = stored["id"][order]
        owners = np.where(is_node(self._sorted_ids), self._sorted_ids, self._sorted_ids // SEQUENCES_PER_SESSION)
        self.session = _run_numbers(owners)  # A node is a session of its own.
        by_thread = ((self.session << 32) | stored["stream"][order]).argsort(kind="stable")
        self._position_of_sorted = _inverse(by_thread)
        order = order[by_thread]
        self._position_of_stored = _inverse(order)
        self.size = len(order)
        self.ids: NDArray[np.int64] = stored["id"][order]
        self.at: NDArray[np.int64] = stored["at"][order]
        self.speaker: NDArray[np.int64] = stored["speaker"][order]
        self.role: NDArray[np.uint8] = stored["role"][order]
        self.traits: NDArray[np.uint8] = stored["traits"][order]
        self.length = stored["length"][order].astype(np.float32)
        self.thread = _run_numbers((self.session << 32) | stored["stream"][order])
        self._postings: LRUCache[int, Postings] = LRUCache(
            (self.size + 1000) * _POSTINGS_BYTES_PER_DOCUMENT, lambda held: 12 * len(held.counts) + 300
        )
        self._lock = threading.Lock()

    def positions_of(self, documents: NDArray[np.int64]) -> NDArray[np.intp]:
        """The positions of those documents that are in the corpus."""
        at = self._sorted_ids.searchsorted(documents)
        inside = at < self.size
        at = at[inside]
        return self._position_of_sorted[at[self._sorted_ids[at] == documents[inside]]]

    def postings(self, connection: Connection, terms: Sequence[int]) -> list[Postings]:
        with self._lock:
            found = {term: self._postings[term] for term in terms if term in self._postings}
        if missing := [term for term in terms if term not in found]:
            read = self._read_postings(connection, missing)
            found |= read
            with self._lock:
                self._postings.update(read)
        return [found[term] for term in terms]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.role, self.session, self.thread, self.traits, self.length, self.speaker, self.at)

    @cached_property
    def embeddable(self) -> int:
        return int(np.count_nonzero(self.role != Role.TOOL))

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


class Codes:
    """The sign bits of a corpus's passages, in the order stored. `last` lends its bits if they are the same."""

    def __init__(self, corpus: Corpus, blocks: Mapping[int, HeldBlock], last: "Codes | None") -> None:
        self.blocks = blocks
        held = list(blocks.values())
        self.words: NDArray[np.uint64]
        if last and list(last.blocks) == list(blocks):
            self.words = last.words
        else:
            self.words = np.empty((len(held[0].words) if held else 0, sum(part.words.shape[1] for part in held)), "u8")
            if held:
                np.concatenate([block.words for block in held], axis=1, out=self.words)
        positions = corpus.positions_of(np.concatenate([np.empty(0, np.int64), *(block.documents for block in held)]))
        counts = np.concatenate([np.empty(0, np.intp), *(block.passages for block in held)])
        self.owners = positions.repeat(counts)
        # These arrays are by position, and have one more entry for "no such document".
        self.passages, self.first = np.zeros((2, corpus.size + 1), np.intp)
        self.passages[positions], self.first[positions] = counts, counts.cumsum() - counts
        self.embedded = len(positions)


def _run_numbers(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """0 for the first run of equal values, 1 for the next, and so on."""
    return (np.diff(values, prepend=values[:1]) != 0).cumsum()


def _inverse(permutation: NDArray[np.intp]) -> NDArray[np.intp]:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation))
    return inverse
