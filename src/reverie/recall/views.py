"""What a process keeps of some projects between reads: their index, and columns of their nodes.

A view stands for one state of the projects, which their index versions and ledger heads name. When those move on, the
next view takes over the parts that have not changed, and each part is brought up to date when a reader needs it.
"""

import threading
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import Connection, bindparam, select

from reverie.index.corpus import Codes, Corpus
from reverie.index.reader import HeldSegment, current_blocks, current_segments
from reverie.index.vectors import check_length
from reverie.knowledge.queries.selections import HeldRows, Selection, Selections
from reverie.store import among
from reverie.store.schema.knowledge import graphs
from reverie.store.schema.record import projects

_MOST_BYTES = 1 << 30
_BYTES_PER_DOCUMENT = 500
_VERSIONS = (
    select(projects.c.id, projects.c.index_version, projects.c.embedding_model, graphs.c.sequence, graphs.c.hash)
    .outerjoin(graphs, graphs.c.project_id == projects.c.id)
    .where(among(projects.c.id, bindparam("projects")))
    .order_by(projects.c.id)
)


class Version(NamedTuple):
    project_id: int
    index_version: int
    embedding_model: str | None
    ledger_sequence: int | None
    ledger_hash: bytes | None


@dataclass
class View:
    """Threads that share a view may both make a part of it, and either will do."""

    versions: Sequence[Version] = ()
    segments: Mapping[int, HeldSegment] = field(default_factory=dict)
    _corpus: Corpus | None = None
    _codes: Codes | None = None
    _codes_model: str | None = None  # It is None while `_codes` are those of an earlier index.
    _checked_vector: tuple[str, int] | None = (
        None  # A model, and the length that its stored vectors were found to have.
    )
    _node_columns: dict[Selection, HeldRows] = field(default_factory=dict)

    @property
    def project_ids(self) -> list[int]:
        return [version.project_id for version in self.versions]

    def corpus(self) -> Corpus:
        if self._corpus is None:
            self._corpus = Corpus(self.project_ids, self.segments)
        return self._corpus

    def codes(self, connection: Connection, model: str) -> Codes:
        """The sign bits of the vectors that `model` made."""
        is_current, codes = self._codes_model == model, self._codes
        if codes is None or not is_current:
            embedded = [version.project_id for version in self.versions if version.embedding_model == model]
            codes = Codes(self.corpus(), current_blocks(connection, embedded, codes.blocks if codes else {}), codes)
            self._codes, self._codes_model = codes, model
        return codes

    def selections(self, connection: Connection) -> Selections:
        heads = {
            version.project_id: (version.ledger_sequence, version.ledger_hash)
            for version in self.versions
            if version.ledger_sequence is not None and version.ledger_hash is not None
        }
        return Selections(connection, self.project_ids, heads, self._node_columns)

    def check_vector_length(self, connection: Connection, model: str, length: int) -> None:
        if self._checked_vector != (model, length):
            check_length(connection, model, length)
            self._checked_vector = model, length

    def main_model(self) -> str | None:
        """The model that the largest of the projects uses."""
        sizes: Counter[int] = Counter()
        for segment in self.segments.values():
            sizes[segment.project_id] += len(segment.documents)
        return max(self.versions, key=lambda version: sizes[version.project_id]).embedding_model if sizes else None

    def other_models(self, model: str) -> list[str]:
        return sorted({version.embedding_model or model for version in self.versions} - {model})

    def weight(self) -> int:
        documents = sum(len(segment.documents) for segment in self.segments.values())
        return min((documents + 1000) * _BYTES_PER_DOCUMENT, _MOST_BYTES)

    def advanced(self, connection: Connection, versions: Sequence[Version]) -> "View":
        """The view of another state of the same projects."""
        view = replace(self, versions=versions, _node_columns=dict(self._node_columns))
        if _index_state(versions) != _index_state(self.versions):
            view.segments = current_segments(connection, view.project_ids, self.segments)
            view._codes_model = view._checked_vector = None
            if view.segments.keys() != self.segments.keys():
                view._corpus = None
        return view


class Views:
    """The views that one store's readers have used lately."""

    def __init__(self) -> None:
        self._views: LRUCache[tuple[int, ...], View] = LRUCache(_MOST_BYTES, View.weight)
        self._lock = threading.Lock()

    def view(self, connection: Connection, project_ids: Collection[int]) -> View:
        """The projects as this transaction sees them."""
        versions = [Version(*row) for row in connection.execute(_VERSIONS, {"projects": project_ids})]
        key = tuple(version.project_id for version in versions)
        with self._lock:
            last = self._views.get(key, View())
        if last.versions == versions:
            return last
        view = last.advanced(connection, versions)
        with self._lock:
            self._views[key] = view
        return view


def _index_state(versions: Sequence[Version]) -> list[tuple[int, str | None]]:
    return [(version.index_version, version.embedding_model) for version in versions]
