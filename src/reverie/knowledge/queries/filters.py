"""Finding nodes by their fields, with no ranking."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Table, bindparam, select, union_all

from reverie.knowledge.candidates import source_key
from reverie.knowledge.model import ANCHOR_TYPES, Node, Status
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.store.schema.knowledge import belongs_to, edges, edges_at, nodes, past_nodes, texts
from reverie.text.literals import caseless_pattern

_OF_ARTIFACT = (
    select(texts.c.node_id)
    .filter_by(project_id=bindparam("project"), key=bindparam("key"))
    .union(select(belongs_to.c.node_id).filter_by(project_id=bindparam("project"), item_id=bindparam("item")))
    .subquery()
)
_DRAWN_FROM = select(_OF_ARTIFACT).order_by(_OF_ARTIFACT.c.node_id).limit(bindparam("limit"))


class Filter(NamedTuple):
    type: str | None = None  # Anchors are listed only when it names them.
    status: Status | None = None
    session_id: int | None = None  # A session that they cite.
    item: str | None = None
    containing: str | None = None
    since: datetime | None = None


def listed(graph: Snapshot, wanted: Filter, limit: int, before: int | None = None) -> Iterator[Node]:
    """Nodes from the newest back, read `limit` at a time."""
    while True:
        tables = (nodes, past_nodes) if graph.known_at else (nodes,)
        query = union_all(*(_ids(graph, table, wanted, before) for table in tables))
        ids = graph.connection.scalars(query.order_by(query.selected_columns.id.desc()).limit(limit)).all()
        found = graph.nodes(ids)
        yield from (found[key] for key in ids if key in found and wanted.status in (None, found[key].status))
        if len(ids) < limit:
            return
        before = ids[-1]


def drawn_from(graph: Snapshot, artifact: str, limit: int) -> list[Node]:
    """The nodes that belong to a work item, or were consolidated from an artifact; or the node of that id."""
    wanted = {"project": graph.project.id, "key": source_key(artifact), "item": artifact, "limit": limit}
    ids = graph.connection.scalars(_DRAWN_FROM, wanted).all()
    return sorted(graph.nodes(ids or graph.ids_of([artifact])).values(), key=lambda node: node.id)


def contradictions(graph: Snapshot, node_id: int | None, limit: int) -> list[tuple[Node, Node, float]]:
    """Pairs of active nodes of which one contradicts the other."""
    query = select(edges.c.source_id, edges.c.target_id, edges.c.confidence).filter_by(type="contradicts")
    for end in (edges.c.source_id, edges.c.target_id):
        node = nodes.alias()
        query = query.join(node, (node.c.project_id == edges.c.project_id) & (node.c.id == end))
        query = query.where(node.c.retired_at.is_(None), node.c.superseded_by.is_(None))
    if node_id:
        ends = (edges_at(end, bindparam("ids")) for end in (edges.c.source_id, edges.c.target_id))
        pairs = union_all(*map(query.where, ends)).subquery()
    else:
        pairs = query.where(edges.c.project_id == bindparam("project")).subquery()
    newest = select(pairs).order_by(pairs.c.source_id.desc(), pairs.c.target_id).limit(limit)
    rows = graph.connection.execute(newest, {"project": graph.project.id, "ids": [node_id]}).all()
    found = graph.nodes({end for row in rows for end in row[:2]})
    return [(found[source], found[target], confidence) for source, target, confidence in rows]


def _ids(graph: Snapshot, table: Table, wanted: Filter, before: int | None) -> Select[Any]:
    project_id = graph.project.id
    conditions: list[ColumnElement[bool]] = [
        table.c.project_id == project_id,
        table.c.type == wanted.type if wanted.type else table.c.type.not_in(ANCHOR_TYPES),
    ]
    if before:
        conditions.append(table.c.id < before)
    if graph.known_at:
        conditions.append(table.c.created_at <= graph.known_at)
    if graph.as_of:
        conditions.append(table.c.said_at <= graph.as_of)
    if wanted.status and not (graph.known_at or graph.as_of):
        conditions.append(table.c.status == wanted.status)
    if wanted.since:
        conditions.append(table.c.said_at >= wanted.since)
    if wanted.session_id:
        sourced = nodes.alias()
        own = select(sourced.c.id).filter_by(project_id=project_id, session_id=wanted.session_id)
        citing = select(edges.c.source_id).filter_by(project_id=project_id, type="cites")
        conditions.append(table.c.id.in_(own.union(citing.where(edges.c.target_id.in_(own)))))
    if wanted.item:
        attached = select(belongs_to.c.node_id).filter_by(project_id=project_id, item_id=wanted.item)
        conditions.append(table.c.id.in_(attached))
    if wanted.containing:
        saying = select(texts.c.id).filter_by(project_id=project_id, id=table.c.id)
        conditions.append(saying.where(_holds(wanted.containing)).exists())
    return select(table.c.id).where(*conditions)


def _holds(typed: str) -> ColumnElement[bool]:
    if typed.isascii():  # On SQLite this is much faster than a pattern, which calls back into Python for each row.
        return texts.c.text.icontains(typed, autoescape=True)
    return texts.c.text.regexp_match(caseless_pattern(typed))
