"""What a process keeps of the index between reads. Each piece is brought up to date only when a reader needs it."""

import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cachetools import LRUCache
from sqlalchemy import Connection, bindparam, select

from reverie.index.corpus import Codes, Corpus
from reverie.index.reading import HeldSegment, current_blocks, current_segments
from reverie.store import among
from reverie.store.schema.record import projects

_MOST_BYTES = 1 << 30
_BYTES_PER_DOCUMENT = 400

_VERSIONS = (
    select(projects.c.id, projects.c.index_version, projects.c.embedding_model)
    .where(among(projects.c.id, bindparam("projects")))
    .order_by(projects.c.id)
)


@dataclass
class View:
    """Some projects' index at one version. Threads that share it may both make a piece, and either will do."""

    versions: Sequence[Any] = ()
    segments: Mapping[int, HeldSegment] = field(default_factory=dict)
    _corpus: Corpus | None = None
    _codes: tuple[object, Codes | None] = (None, None)  # What they were made for, and the latest made.

    def corpus(self) -> Corpus:
        if self._corpus is None:
            self._corpus = Corpus([version.id for version in self.versions], self.segments)
        return self._corpus

    def codes(self, connection: Connection, model: str) -> Codes:
        """The sign bits of the vectors that `model` made."""
        made_for, codes = self._codes
        if codes is None or made_for != (self.versions, model):
            embedded = [version.id for version in self.versions if version.embedding_model == model]
            codes = Codes(self.corpus(), current_blocks(connection, embedded, codes.blocks if codes else {}), codes)
            self._codes = (self.versions, model), codes
        return codes

    def other_models(self, model: str) -> list[str]:
        return sorted({version.embedding_model for version in self.versions} - {model, None})

    def weight(self) -> int:
        documents = sum(len(segment.documents) for segment in self.segments.values())
        return min((documents + 1000) * _BYTES_PER_DOCUMENT, _MOST_BYTES)


class Corpora:
    """The views that one store's readers have used lately."""

    def __init__(self) -> None:
        self._views: LRUCache[tuple[int, ...], View] = LRUCache(_MOST_BYTES, View.weight)
        self._lock = threading.Lock()

    def view(self, connection: Connection, project_ids: Collection[int]) -> View:
        """The projects as this transaction sees them."""
        versions = connection.execute(_VERSIONS, {"projects": project_ids}).all()
        key = tuple(version.id for version in versions)
        with self._lock:
            last = self._views.get(key, View())
        if last.versions == versions:
            return last
        view = replace(last, versions=versions, segments=current_segments(connection, key, last.segments))
        if view.segments.keys() != last.segments.keys():
            view._corpus = None
        with self._lock:
            self._views[key] = view
        return view
