"""The graph as it is, as it stood at a moment (`known_at`), or as it held at one (`as_of`)."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal

import msgspec
from sqlalchemy import BigInteger, Connection, Select, Table, bindparam, select

from reverie.errors import ReverieError
from reverie.knowledge.model import Edge, Node
from reverie.knowledge.relevance import relevance_at
from reverie.knowledge.rows import select_nodes
from reverie.projects.catalog import Project
from reverie.store import among
from reverie.store.schema.knowledge import edges, edges_at, node_history, nodes, past_edges, past_nodes

End = Literal["source_id", "target_id"]

_OVERWRITTEN = (
    select(node_history.c.node_id, node_history.c.version, node_history.c.fields)
    .where(node_history.c.project_id == bindparam("project"), among(node_history.c.node_id, bindparam("ids")))
    .where(node_history.c.replaced_at > bindparam("known_at"))
)
_NAMED = select(nodes.c.project_id, nodes.c.id).where(among(nodes.c.name, bindparam("names")))
_HOLDER = select(nodes.c.project_id, nodes.c.id).filter_by(name=bindparam("name"))
_PAST_HOLDER = select(past_nodes.c.project_id, past_nodes.c.id).filter_by(name=bindparam("name"))


@dataclass(frozen=True)
class Snapshot:
    connection: Connection
    project: Project
    as_of: datetime | None = None
    known_at: datetime | None = None

    def nodes(self, ids: Collection[int]) -> dict[int, Node]:
        """Those of the nodes that were there."""
        tables = (nodes, past_nodes) if self.known_at else (nodes,)
        found = {row.id: Node(*row) for table in tables for row in self._rows(_nodes_in(table, self._past), ids)}
        if self.known_at:
            # The ledger's later changes are undone, newest first.
            for node_id, version, fields in sorted(self._rows(_OVERWRITTEN, found), reverse=True):
                found[node_id] = found[node_id].with_fields(msgspec.json.decode(fields) | {"version": version})
            found = {node_id: _as_scored(node, self.known_at) for node_id, node in found.items()}
        if self.as_of:
            return {node.id: _held(node, self.as_of) for node in found.values() if node.said_at <= self.as_of}
        return found

    def ids_of(self, names: Collection[str]) -> set[int]:
        """The ids of those of the named nodes that are in this project."""
        named = self.connection.execute(_NAMED, {"names": names})
        return {node_id for project_id, node_id in named if project_id == self.project.id}

    def edges(self, end: End, ids: Collection[int], types: Collection[str], limit: int = sys.maxsize) -> list[Edge]:
        """The edges with one of these nodes at `end`. `nodes` tells whether the other end held yet."""
        tables = (edges, past_edges) if self.known_at else (edges,)
        queries = [_edges_in(table, end, self._past) for table in tables]
        return [Edge(*row) for query in queries for row in self._rows(query, ids, types=types, limit=limit)]

    @property
    def _past(self) -> bool:
        return self.known_at is not None

    def _rows(self, query: Select[Any], ids: Collection[int], **more: Any) -> Sequence[Any]:
        values = {"project": self.project.id, "ids": ids, "known_at": self.known_at, **more}
        return self.connection.execute(query, values).all() if ids else []


def locate(
    connection: Connection,
    within: Sequence[Project],
    name: str,
    as_of: datetime | None = None,
    known_at: datetime | None = None,
) -> tuple[Snapshot, Node]:
    """A node by the id that users see, with its project's graph."""
    name = _bare(name)
    for query in (_HOLDER, _PAST_HOLDER) if known_at else (_HOLDER,):
        for project_id, node_id in connection.execute(query, {"name": name}).all():
            for project in within:
                graph = Snapshot(connection, project, as_of, known_at)
                if project.id == project_id and (found := graph.nodes([node_id])):
                    return graph, found[node_id]
    if as_of or known_at:
        raise ReverieError("not_found", f"There was then no note {name[:80]!r}.")
    raise ReverieError("not_found", f"There is no note {name[:80]!r}. Give its whole id, as `recall` shows it.")


def locate_collected(connection: Connection, project_ids: Collection[int], name: str) -> tuple[int, int] | None:
    """The project and the id of a node that was collected as garbage."""
    holders = connection.execute(_PAST_HOLDER, {"name": _bare(name)}).all()
    return next(((project_id, node_id) for project_id, node_id in holders if project_id in project_ids), None)


def _bare(name: str) -> str:
    return name.strip().removeprefix("kg:")


def _as_scored(node: Node, moment: datetime) -> Node:
    """Ticks leave no history, so a score from a later one is taken back to the node's age at that moment."""
    if node.recomputed_at <= moment:
        return node
    return node.changed(relevance_score=relevance_at(node, moment), recomputed_at=moment)


def _held(node: Node, moment: datetime) -> Node:
    later: dict[str, Any] = {}
    if node.superseded_at and node.superseded_at > moment:
        later |= {"superseded_by": None, "superseded_at": None}
    if node.retired_at and node.retired_at > moment:
        later |= {"retired_at": None, "retired_for": None}
    return node.changed(**later) if later else node


def _known(query: Select[Any], table: Table, past: bool) -> Select[Any]:
    if "removed_at" in table.c:
        query = query.where(table.c.removed_at > bindparam("known_at"))
    return query.where(table.c.created_at <= bindparam("known_at")) if past else query


@cache
def _nodes_in(table: Table, past: bool) -> Select[Any]:
    query = select_nodes(table).where(table.c.project_id == bindparam("project"), among(table.c.id, bindparam("ids")))
    return _known(query, table, past)


@cache
def _edges_in(table: Table, end: End, past: bool) -> Select[Any]:
    other = table.c.target_id if end == "source_id" else table.c.source_id
    query = (
        select(table.c.source_id, table.c.type, table.c.target_id)
        .where(edges_at(table.c[end], bindparam("ids")), among(table.c.type, bindparam("types")))
        .order_by(table.c[end], table.c.project_id, table.c.type, other)
        .limit(bindparam("limit", type_=BigInteger))
    )
    return _known(query, table, past)
