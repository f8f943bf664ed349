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
from reverie.index.embedding_queue import embed_pending
from reverie.operations.arguments import LONGEST_QUERY, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Arguments, Route, Stores
from reverie.projects.catalog import DEFAULT, Project, lock_project
from reverie.recall.search import Search
from reverie.sources.formats.messages import Name
from reverie.values import shelves
from reverie.values.filters import passes
from reverie.values.shelves import Put, Value

Count = Annotated[int, Meta(ge=0, le=1 << 61)]
Last = Annotated[Count | None, Meta(description="Only so many of the latest.")]

_FEWEST_RANKED = 100  # Ranking this many makes the first pages of a search come from one ranking.


class Values(Struct):
    values: list[Value]


class Shelved(Struct):
    changed: int


class Shelves(Struct):
    shelves: list[str]


def _refuse_secret_names(_stores: Stores, arguments: Arguments) -> None:
    """The arguments are masked on their way to the server, where two such names could become one."""
    shelves.check_names([arguments["shelf"], *(put.key for put in arguments["values"])])


@operation(
    toolset=None,
    role="agent",
    permission="values.write",
    command="values put",
    route=Route(prepare=_refuse_secret_names),
)
def put_values(
    context: Context,
    shelf: Name,
    values: Sequence[Put],
    *,
    project: ProjectName = None,
    listed: Annotated[bool, Meta(description="List and digest the shelf as a conversation.")] = False,
) -> Shelved:
    """Put, replace or remove an application's values on one shelf, all or none."""
    with context.store.write() as connection:
        project_id = context.writable(connection, project).id
        lock_project(connection, project_id)
        shelves.put_values(connection, project_id, shelf, values, listed, context.now())
    return Shelved(len(values))


@operation(toolset=None, role="agent", permission="values.write", command="values take")
def take_values(context: Context, shelf: str, *, project: ProjectName = None, last: Last = None) -> Values:
    """Remove a shelf's values and return them."""
    with context.store.write() as connection:
        project_id = context.writable(connection, project).id
        lock_project(connection, project_id)
        rows = shelves.find_rows(connection, project_id, shelves.named(shelf), last)
        taken = [value for _, value in shelves.read_values(connection, rows)]
        shelves.remove_rows(connection, project_id, rows)
    return Values(taken)


@operation(toolset=None, role="reader", permission="values.read", command="values get", route=Route("one_project"))
def get_values(
    context: Context, shelf: str, *, project: ProjectName = None, key: str | None = None, last: Last = None
) -> Values:
    """Read a shelf's values, or the one under a key, in the order they were put."""
    with context.store.read() as connection:
        found = _shelves_project(context, connection, project)
        rows = shelves.find_rows(connection, found.id, shelves.named(shelf, key), last) if found else []
        return Values([value for _, value in shelves.read_values(connection, rows)])


@operation(toolset=None, role="reader", permission="values.read", command="values shelves", route=Route("one_project"))
def list_shelves(context: Context, *, project: ProjectName = None, prefix: str = "") -> Shelves:
    """List the shelves that hold values."""
    with context.store.read() as connection:
        found = _shelves_project(context, connection, project)
        return Shelves(shelves.shelf_names(connection, found.id, prefix) if found else [])


@operation(toolset=None, role="reader", permission="values.read", command="values search", route=Route("one_project"))
def search_values(
    context: Context,
    *,
    project: ProjectName = None,
    prefix: Annotated[str, Meta(description="The start of the shelves' names.")] = "",
    where: Annotated[dict[str, Any] | None, Meta(description="Fields that a value must have.")] = None,
    query: Annotated[str, Meta(max_length=LONGEST_QUERY, description="Put the best matches first.")] = "",
    limit: Count = 10,
    offset: Count = 0,
) -> Values:
    """Find values by their fields and their meaning. Those that a query does not match come last, unscored."""
    with context.store.read() as connection:
        found = _shelves_project(context, connection, project)
    if found is None:
        return Values([])
    if query:
        with suppress(ReverieError):  # Without the model, or a writable store, words alone decide.
            embed_pending(context.store, context.current_embedding(), [found.id], context.progress)
    wanted = shelves.under(prefix)
    with context.store.read() as connection, shelves.stream_rows(connection, found.id, wanted) as rows:
        passing = _passing(connection, rows, where)
        if not query:
            return Values([value for _, value in islice(passing, offset, offset + limit)])
        if where:
            read = dict(passing)
            passing = iter(read.items())
            scores = _scores(context, connection, found, list(read), query, offset + limit)
        else:
            documents = list(shelves.event_ids(connection, found.id, wanted))
            scores = _scores(context, connection, found, documents, query, offset + limit)
            best = shelves.find_rows(connection, found.id, shelves.held_in(scores))
            read = dict(shelves.read_values(connection, best))
        scored = (replace(read[document], score=score) for document, score in scores.items() if document in read)
        others = (value for document, value in passing if document not in scores)
        return Values(list(islice(chain(scored, others), offset, offset + limit)))


def _scores(
    context: Context, connection: Connection, project: Project, documents: list[int], query: str, limit: int
) -> dict[int, float]:
    """Each matching document's score, the best first."""
    search = Search(context.store, connection, context.views, context.config.embedding, [project])
    allowed = np.isin(search.corpus.ids, documents)
    depth = min(max(limit, _FEWEST_RANKED), len(documents))
    ranked = search.ranker(query, allowed, "default", context.now()).ranked(depth) if allowed.any() else []
    return {int(search.corpus.ids[match.position]): match.score for match in ranked}


def _shelves_project(context: Context, connection: Connection, project: str | None) -> Project | None:
    """Values are read from the one project that the same call would write to."""
    name = DEFAULT if project is None and context.caller.location is None else project
    within = context.readable(connection, name)
    return within[0] if len(within) == 1 else None


def _passing(
    connection: Connection, rows: Iterable[Row[Any]], where: dict[str, Any] | None
) -> Iterator[tuple[int, Value]]:
    """Values are unpacked only as they are asked for."""
    for document, value in shelves.read_values(connection, rows):
        if not where or passes(json.loads(value.value), where):
            yield document, value
