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

from reverie.index.codes import Codes
from reverie.index.corpus import Corpus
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
    _codes: dict[str, Codes] = field(default_factory=dict)  # The keys are models.
    _checked_vectors: set[tuple[str, int]] = field(default_factory=set)  # Each model's vectors have this length.
    # These are from an earlier state of the index, and lend what has not changed since.
    _last_corpus: Corpus | None = None
    _last_codes: dict[str, Codes] = field(default_factory=dict)
    _node_columns: dict[Selection, HeldRows] = field(default_factory=dict)

    @property
    def project_ids(self) -> list[int]:
        return [version.project_id for version in self.versions]

    def corpus(self) -> Corpus:
        if self._corpus is None:
            self._corpus, self._last_corpus = Corpus(self.project_ids, self.segments, self._last_corpus), None
        return self._corpus

    def codes(self, connection: Connection, model: str) -> Codes:
        """The sign bits of the vectors that `model` made."""
        if model not in self._codes:
            last = self._last_codes.pop(model, None)
            embedded = [version.project_id for version in self.versions if version.embedding_model == model]
            blocks = current_blocks(connection, embedded, last.blocks if last else {})
            self._codes[model] = Codes(self.corpus(), blocks, last)
        return self._codes[model]

    def selections(self, connection: Connection) -> Selections:
        heads = {
            version.project_id: (version.ledger_sequence, version.ledger_hash)
            for version in self.versions
            if version.ledger_sequence is not None and version.ledger_hash is not None
        }
        return Selections(connection, self.project_ids, heads, self._node_columns)

    def check_vector_length(self, connection: Connection, model: str, length: int) -> None:
        if (model, length) not in self._checked_vectors:
            check_length(connection, model, length)
            self._checked_vectors.add((model, length))

    def models(self) -> list[str]:
        """The models of the stored vectors, the one with the most documents first."""
        models = {version.project_id: version.embedding_model for version in self.versions}
        sizes: Counter[str] = Counter()
        for segment in self.segments.values():
            if model := models[segment.project_id]:
                sizes[model] += len(segment.documents)
        return [model for model, _ in sizes.most_common()]

    def weight(self) -> int:
        documents = sum(len(segment.documents) for segment in self.segments.values())
        return min((documents + 1000) * _BYTES_PER_DOCUMENT, _MOST_BYTES)

    def advanced(self, connection: Connection, versions: Sequence[Version]) -> "View":
        """The view of another state of the same projects."""
        view = replace(self, versions=versions, _node_columns=dict(self._node_columns))
        if _index_state(versions) != _index_state(self.versions):
            view.segments = current_segments(connection, view.project_ids, self.segments)
            view._codes, view._last_codes, view._checked_vectors = {}, self._last_codes | self._codes, set()
            if view.segments.keys() != self.segments.keys():
                view._corpus, view._last_corpus = None, self._corpus or self._last_corpus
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
