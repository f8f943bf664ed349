"""How close each document is to a question in meaning."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reverie.index.codes import Codes, CodeTable
from reverie.index.layout import distinct
from reverie.index.models.embedder import Embedder
from reverie.index.vectors import code_of
from reverie.recall.retrievers import Positions, Scores, at_the_top, best

_SCANNED_PER_WANTED = 8
_SCAN_STRIDE = 8192  # So many codes are scanned at a time, so that the scratch arrays stay in the processor's cache.
_BYTE_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, np.newaxis], axis=1).astype(np.float32) * 2 - 1


class MeaningMatch:
    """A question's cosines with the vectors of one model, estimated from their sign bits."""

    def __init__(self, model: str, embedder: Embedder, codes: Codes, vector: NDArray[np.int8]) -> None:
        self.model, self.embedder, self.codes, self.vector = model, embedder, codes, vector
        self.unit = unit = np.zeros(codes.width * 64, np.float32)
        unit[: len(vector)] = vector / np.linalg.norm(vector.astype(np.float32))
        # Each value of each byte of a code adds this much to the cosine. A sign keeps sqrt(2/pi) of a normal value.
        self._byte_cosines = (unit.reshape(-1, 8) @ _BYTE_SIGNS.T * np.sqrt(np.pi / 2 / len(vector))).ravel()

    def nearest(self, count: int, allowed: NDArray[np.bool_] | None) -> tuple[Positions, Scores]:
        scanned = count * _SCANNED_PER_WANTED
        found = [self._scan(table, scanned, allowed) for table in self.codes.tables if table.embedded]
        owners, agreement = map(np.concatenate, zip(*found, strict=True))
        # Passages are stored in no fixed order, so those that may be near are put in the order of their documents.
        order = owners.argsort()
        positions = distinct(owners[order[best(agreement[order], scanned)]])
        cosines = self.cosines(positions)
        chosen = best(cosines, count)
        return positions[chosen], cosines[chosen]

    def passages(self, positions: Positions) -> tuple[Scores, Positions]:
        """Each passage's signs as a unit vector, and each document's first row. No vector gives a row of zeros."""
        rows, starts = self.codes.rows(positions)
        held = self.codes.passages(positions)
        signs = _BYTE_SIGNS.take(rows, axis=0).reshape(len(rows), -1)
        scales = ((held > 0) / np.sqrt(signs.shape[1])).astype(np.float32)
        return signs * scales.repeat(held.clip(min=1))[:, np.newaxis], starts

    def cosines(self, positions: Positions) -> Scores:
        """Each document's best passage, or NaN if it has no vector."""
        found = np.full(len(positions), np.nan, np.float32)
        if (embedded := self.codes.passages(positions) > 0).any():
            rows, starts = self.codes.rows(positions[embedded])
            cosines = self._byte_cosines.take(rows + np.arange(rows.shape[1]) * 256).sum(axis=1)
            found[embedded] = np.maximum.reduceat(cosines, starts)
        return found

    def _scan(self, table: CodeTable, count: int, allowed: NDArray[np.bool_] | None) -> tuple[Positions, NDArray[Any]]:
        """The owners of the passages whose signs agree most with the question's, and how many of them agree."""
        agreement = np.zeros(len(table.owners), np.int16)
        opposite = ~code_of(self.vector).view(np.uint64)[:, np.newaxis]
        for start in range(0, len(agreement), _SCAN_STRIDE):
            span = slice(start, start + _SCAN_STRIDE)
            np.bitwise_count(table.words[:, span] ^ opposite).sum(axis=0, dtype=np.int16, out=agreement[span])
        if allowed is not None:
            agreement *= allowed[table.owners]
        near = at_the_top(agreement, count, above=0)
        return table.owners[near], agreement[near]
