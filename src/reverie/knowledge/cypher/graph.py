"""The tables as a query sees them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection, FromClause, Table, Text, case, cast, func, literal, select

from reverie.knowledge.cypher.values import Entity, Key, Kind, Sql
from reverie.knowledge.model import ANCHOR_TYPES, EDGE_TYPES, KNOWLEDGE_TYPES
from reverie.knowledge.queries.node_views import describe
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.privacy.markers import ERASED
from reverie.projects.catalog import all_projects
from reverie.store import among
from reverie.store.portable import unindexed
from reverie.store.schema.board import ENTITY_TYPES, item_links, items
from reverie.store.schema.knowledge import belongs_to, edges, nodes, texts
from reverie.store.schema.record import projects

Reader = Callable[[FromClause], Sql]


def _column(name: str) -> Reader:
    return lambda row: row.c[name]


def _columns(kind: Kind, names: str) -> dict[str, tuple[Kind, Reader]]:
    return {name: (kind, _column(name)) for name in names.split()}


def _looked_up(table: Table, wanted: str, **matching: str) -> Reader:
    """A column of the row of another table that matches columns of this one."""

    def read(row: FromClause) -> Sql:
        other = table.alias()
        same = (other.c[theirs] == row.c[ours] for theirs, ours in matching.items())
        return select(other.c[wanted]).where(*same).correlate_except(other).scalar_subquery()

    return read


def _node_name(column: str) -> tuple[Kind, Reader]:
    return Kind.STRING, _looked_up(nodes, "name", project_id="project_id", id=column)


def _text(node: FromClause) -> Sql:
    own = _looked_up(texts, "text", project_id="project_id", id="id")(node)
    return case((node.c.type.in_(ANCHOR_TYPES), ""), else_=func.coalesce(own, ERASED))


def _edge_type(edge: FromClause) -> Sql:
    """Given statistics, SQLite 3.40 loses rows when it seeks a list of types in both indexes of an undirected step."""
    return unindexed(edge.c.type)


def _fixed(name: str) -> Reader:
    return lambda _row: cast(literal(name), Text)


def _fetch_nodes(connection: Connection, keys: Sequence[Key]) -> dict[Key, Any]:
    ids = defaultdict(list)
    for project_id, node_id in keys:
        ids[project_id].append(node_id)
    found: dict[Key, Any] = {}
    for project in all_projects(connection):
        if project.id in ids:
            graph = Snapshot(connection, project)
            held = list(graph.nodes(ids[project.id]).values())
            found |= {(project.id, node.id): view for node, view in zip(held, describe(graph, held), strict=True)}
    return found


def fetch(connection: Connection, entity: Entity, keys: Sequence[Key]) -> dict[Key, Any]:
    """Whole nodes or relationships, by key."""
    if entity is NODES:
        return _fetch_nodes(connection, keys)
    row = entity.table
    key = [row.c[name] for name in entity.key]
    properties = [read(row) for _, read in entity.properties.values()]
    near = (among(column, set(values)) for column, values in zip(key, zip(*keys, strict=True), strict=True))
    wanted = set(keys)
    return {
        found[: len(key)]: dict(zip(entity.properties, found[len(key) :], strict=True))
        for found in connection.execute(select(*key, *properties).where(*near))
        if found[: len(key)] in wanted
    }


_PROJECT = {"project": (Kind.STRING, _looked_up(projects, "name", id="project_id"))}

NODES = Entity(
    nodes,
    key=("project_id", "id"),
    labels={name: name for name in (*KNOWLEDGE_TYPES, *ANCHOR_TYPES)},
    label=_column("type"),
    properties={
        "id": (Kind.STRING, _column("name")),
        "text": (Kind.STRING, _text),
        **_PROJECT,
        **_columns(Kind.STRING, "type status authority agent retired_for"),
        **_columns(Kind.FLOAT, "confidence relevance_score"),
        **_columns(Kind.TIME, "said_at created_at superseded_at retired_at"),
        "last_recomputed_at": (Kind.TIME, _column("recomputed_at")),
        "superseded_by": _node_name("superseded_by"),
        **dict.fromkeys(["citations", "items", "details", "reason"], (Kind.FETCHED, _column("id"))),
    },
)

ITEMS = Entity(
    items,
    key=("project_id", "id"),
    labels={written: name for name in ENTITY_TYPES for written in (name, name.capitalize())},
    label=_column("entity_type"),
    properties={
        **_columns(Kind.STRING, "id entity_type title description archived_by"),
        **_PROJECT,
        "archived": (Kind.BOOLEAN, lambda row: row.c.archived_at.is_not(None)),
        **_columns(Kind.TIME, "created_at updated_at archived_at"),
    },
)

EDGES = Entity(
    edges,
    key=("project_id", "source_id", "type", "target_id"),
    labels={name: name for name in EDGE_TYPES},
    label=_edge_type,
    properties={
        "type": (Kind.STRING, _edge_type),
        "source": _node_name("source_id"),
        "target": _node_name("target_id"),
        **_columns(Kind.FLOAT, "confidence"),
        **_columns(Kind.TIME, "created_at"),
    },
    ends=(("source_id", NODES), ("target_id", NODES)),
)

BELONGS_TO = Entity(
    belongs_to,
    key=("project_id", "node_id", "item_id"),
    labels={"belongs_to": "belongs_to"},
    label=_fixed("belongs_to"),
    properties={
        "type": (Kind.STRING, _fixed("belongs_to")),
        "source": _node_name("node_id"),
        "target": (Kind.STRING, _column("item_id")),
        **_columns(Kind.TIME, "created_at"),
    },
    ends=(("node_id", NODES), ("item_id", ITEMS)),
)

CHILD_OF = Entity(
    item_links,
    key=("project_id", "child_id", "parent_id"),
    labels={"child_of": "child_of"},
    label=_fixed("child_of"),
    properties={
        "type": (Kind.STRING, _fixed("child_of")),
        "source": (Kind.STRING, _column("child_id")),
        "target": (Kind.STRING, _column("parent_id")),
    },
    ends=(("child_id", ITEMS), ("parent_id", ITEMS)),
)

ENTITIES = (NODES, ITEMS, EDGES, BELONGS_TO, CHILD_OF)
