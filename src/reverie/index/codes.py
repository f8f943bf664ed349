"""The sign bits of a corpus's passages, laid out for scanning."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from reverie.index.corpus import Corpus, Part
from reverie.index.layout import NOBODY, spans
from reverie.index.reader import HeldBlock
from reverie.index.vectors import BLOCK_SIZE


class CodeTable:
    """The bits of some blocks, in the order stored."""

    def __init__(self, documents: Corpus | Part, blocks: Mapping[int, HeldBlock], width: int) -> None:
        self.blocks = blocks
        held = list(blocks.values())
        self.words = np.empty((width, sum(block.words.shape[1] for block in held)), np.uint64)
        if held:
            np.concatenate([block.words for block in held], axis=1, out=self.words)
        positions = documents.positions_of(np.concatenate([np.empty(0, np.int64), *(one.documents for one in held)]))
        counts = np.concatenate([np.empty(0, np.intp), *(block.passages for block in held)])
        self.owners = positions.repeat(counts)
        self.embedded = len(positions)
        # These arrays are by position, and their last entry is for any position that the table does not reach.
        self._passages, self._first = np.zeros(documents.size + 1, np.uint8), np.zeros(documents.size + 1, np.int32)
        self._passages[positions], self._first[positions] = counts, counts.cumsum() - counts

    def passages(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        return self._passages[positions.clip(max=len(self._passages) - 1)].astype(np.intp)

    def rows(self, positions: NDArray[np.intp]) -> NDArray[np.uint8]:
        """A row of bits for each passage of these documents, all of which the table holds."""
        return self.words[:, spans(self._first[positions], self.passages(positions))].T.copy().view(np.uint8)


class Codes:
    """One model's bits. The full blocks of the corpus's base are one table, which outlasts a write."""

    def __init__(self, corpus: Corpus, blocks: Mapping[int, HeldBlock], last: "Codes | None") -> None:
        self.blocks = blocks
        self._base: Part = corpus.base
        self.width = next((len(block.words) for block in blocks.values()), 0)  # The width is in 64-bit words.
        same_base = last.tables[0] if last and last._base is corpus.base and last.width == self.width else None
        known = same_base.blocks if same_base else {}
        settled = {key: block for key, block in blocks.items() if key in known or _is_settled(block, corpus.base)}
        if same_base is None or known.keys() != settled.keys():
            same_base = CodeTable(corpus.base, settled, self.width)
        recent = CodeTable(corpus, {key: block for key, block in blocks.items() if key not in settled}, self.width)
        self.tables: tuple[CodeTable, CodeTable] = same_base, recent
        self.embedded = same_base.embedded + recent.embedded

    def passages(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        """How many passages of each document have a vector."""
        return self.tables[0].passages(positions) + self.tables[1].passages(positions)

    def rows(self, positions: NDArray[np.intp]) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
        """A row of bits for each passage, and each document's first row. One with no vector has a row of zeros."""
        counts = self.passages(positions).clip(min=1)
        starts = counts.cumsum() - counts
        rows = np.zeros((counts.sum(), self.width * 8), np.uint8)
        for table in self.tables:
            if table.embedded and (held := table.passages(positions) > 0).any():
                rows[spans(starts[held], counts[held])] = table.rows(positions[held])
        return rows, starts


def _is_settled(block: HeldBlock, base: Part) -> bool:
    is_full = block.words.shape[1] >= BLOCK_SIZE
    return is_full and base.size > 0 and bool((base.positions_of(block.documents) != NOBODY).all())
