"""Values that an application puts and gets back, on which the framework adapters stand."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace
from sqlalchemy import Connection, Row

from reverie.errors import ReverieError
from reverie.index.embedding import embed_pending
from reverie.operations.arguments import ProjectName
from reverie.operations.context import Context
from reverie.operations.recalling import LONGEST_QUERY
from reverie.operations.registry import operation
from reverie.recall.search import Search
from reverie.record import shelves
from reverie.record.projects import DEFAULT, Project, lock_project
from reverie.record.shelves import Put, Value
from reverie.record.value_filters import passes
from reverie.sources.messages import Name

Count = Annotated[int, Meta(ge=0, le=1 << 61)]
Last = Annotated[Count | None, Meta(description="Only so many of the latest.")]

_FEWEST_RANKED = 100  # So that the first pages of a search come from one ranking.


class Values(Struct):
    values: list[Value]


class Shelved(Struct):
    changed: int


class Shelves(Struct):
    shelves: list[str]


class FrameworkOperations(Context):
    @operation(toolset=None, role="agent", permission="values.write", command="values put")
    def put_values(
        self,
        shelf: Name,
        values: Sequence[Put],
        *,
        project: ProjectName = None,
        listed: Annotated[bool, Meta(description="List and digest the shelf as a conversation.")] = False,
    ) -> Shelved:
        """Put, replace or remove an application's values on one shelf, all or none."""
        with self.store.write() as connection:
            project_id = self.writable(connection, project).id
            lock_project(connection, project_id)
            shelves.put_values(connection, project_id, shelf, values, listed, self.now())
        return Shelved(len(values))

    @operation(toolset=None, role="agent", permission="values.write", command="values take")
    def take_values(self, shelf: str, *, project: ProjectName = None, last: Last = None) -> Values:
        """Remove a shelf's values and return them."""
        with self.store.write() as connection:
            project_id = self.writable(connection, project).id
            lock_project(connection, project_id)
            rows = shelves.find_rows(connection, project_id, shelves.named(shelf), last)
            taken = [value for _, value in shelves.read_values(connection, rows)]
            shelves.remove_rows(connection, project_id, rows)
        return Values(taken)

    @operation(toolset=None, role="reader", permission="values.read", command="values get")
    def get_values(
        self, shelf: str, *, project: ProjectName = None, key: str | None = None, last: Last = None
    ) -> Values:
        """Read a shelf's values, or the one under a key, in the order they were put."""
        with self.store.read() as connection:
            found = self._shelves_project(connection, project)
            rows = shelves.find_rows(connection, found.id, shelves.named(shelf, key), last) if found else []
            return Values([value for _, value in shelves.read_values(connection, rows)])

    @operation(toolset=None, role="reader", permission="values.read", command="values shelves")
    def list_shelves(self, *, project: ProjectName = None, prefix: str = "") -> Shelves:
        """List the shelves that hold values."""
        with self.store.read() as connection:
            found = self._shelves_project(connection, project)
            return Shelves(shelves.shelf_names(connection, found.id, prefix) if found else [])

    @operation(toolset=None, role="reader", permission="values.read", command="values search")
    def search_values(
        self,
        *,
        project: ProjectName = None,
        prefix: Annotated[str, Meta(description="The start of the shelves' names.")] = "",
        where: Annotated[dict[str, Any] | None, Meta(description="Fields that a value must have.")] = None,
        query: Annotated[str, Meta(max_length=LONGEST_QUERY, description="Put the best matches first.")] = "",
        limit: Count = 10,
        offset: Count = 0,
    ) -> Values:
        """Find values by their fields and their meaning. Those that a query does not match come last, unscored."""
        with self.store.read() as connection:
            found = self._shelves_project(connection, project)
        if found is None:
            return Values([])
        if query:
            with suppress(ReverieError):  # Without the model, or a writable store, words alone decide.
                embed_pending(self.store, self.current_embedding(), [found.id], self.progress)
        wanted = shelves.under(prefix)
        with self.store.read() as connection, shelves.stream_rows(connection, found.id, wanted) as rows:
            passing = _passing(connection, rows, where)
            if not query:
                return Values([value for _, value in islice(passing, offset, offset + limit)])
            if where:
                read = dict(passing)
                passing = iter(read.items())
                scores = self._scores(connection, found, list(read), query, offset + limit)
            else:
                documents = list(shelves.event_ids(connection, found.id, wanted))
                scores = self._scores(connection, found, documents, query, offset + limit)
                best = shelves.find_rows(connection, found.id, shelves.held_in(scores))
                read = dict(shelves.read_values(connection, best))
            scored = (replace(read[document], score=score) for document, score in scores.items() if document in read)
            others = (value for document, value in passing if document not in scores)
            return Values(list(islice(chain(scored, others), offset, offset + limit)))

    def _scores(
        self, connection: Connection, project: Project, documents: list[int], query: str, limit: int
    ) -> dict[int, float]:
        """Best first."""
        search = Search(self.store, connection, self.corpora, self.config.embedding, [project])
        allowed = np.isin(search.corpus.ids, documents)
        depth = min(max(limit, _FEWEST_RANKED), len(documents))
        ranked = search.ranker(query, allowed, "default", self.now()).ranked(depth) if allowed.any() else []
        return {int(search.corpus.ids[match.position]): match.score for match in ranked}

    def _shelves_project(self, connection: Connection, project: str | None) -> Project | None:
        """Values are read from the one project that the same call would write to."""
        name = DEFAULT if project is None and self.caller.place is None else project
        within = self.readable(connection, name)
        return within[0] if len(within) == 1 else None


def _passing(
    connection: Connection, rows: Iterable[Row[Any]], where: dict[str, Any] | None
) -> Iterator[tuple[int, Value]]:
    """Values are unpacked only as they are asked for."""
    for document, value in shelves.read_values(connection, rows):
        if not where or passes(json.loads(value.value), where):
            yield document, value
