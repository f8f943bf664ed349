"""Between the graph's tables and its types."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, Select, Table, bindparam, select, update

from reverie.index.documents import Document, Role, document_of_node
from reverie.knowledge.model import Node
from reverie.moments import to_micros
from reverie.store import among, insert_rows
from reverie.store.schema.knowledge import nodes, texts

NODE_FIELDS = Node.__struct_fields__
UPDATE_NODE = update(nodes).where(nodes.c.project_id == bindparam("project"), nodes.c.id == bindparam("node"))


def select_nodes(table: Table = nodes) -> Select[Any]:
    """A query whose rows are the arguments of `Node`."""
    return select(*(table.c[name] for name in NODE_FIELDS))


_BY_ID = select_nodes().where(nodes.c.project_id == bindparam("project"), among(nodes.c.id, bindparam("ids")))


def load_nodes(connection: Connection, project_id: int, ids: Collection[int]) -> dict[int, Node]:
    return {node.id: node for node in read_nodes(connection, _BY_ID, {"project": project_id, "ids": ids})}


def read_nodes(connection: Connection, query: Any, values: dict[str, Any] | None = None) -> list[Node]:
    """Run a query that began as `select_nodes`."""
    return [Node(*row) for row in connection.execute(query, values).all()]


def node_row(node: Node) -> tuple[Any, ...]:
    return msgspec.structs.astuple(node)


def write_rows(connection: Connection, table: Table, project_id: int, rows: Iterable[Iterable[Any]]) -> None:
    """Insert rows that have every column but the project, in the table's order."""
    stored = [(project_id, *(to_micros(cell) if type(cell) is datetime else cell for cell in row)) for row in rows]
    insert_rows(connection, table, table.c.keys(), stored)


def document_of(node: Node, text: str) -> Document:
    # An entity is met again at all times, and indexing it anew each time would be costly.
    at = node.created_at if node.type == "Entity" else node.said_at
    return Document(document_of_node(node.id), text, Role.NODE, to_micros(at))


def node_documents(connection: Connection, project_id: int, ids: Collection[int] | None = None) -> list[Document]:
    """The documents of a project's nodes, for indexing them again."""
    query = (
        select_nodes()
        .add_columns(texts.c.text)
        .join(texts, (texts.c.project_id == nodes.c.project_id) & (texts.c.id == nodes.c.id))
        .where(nodes.c.project_id == project_id)
        .order_by(nodes.c.id)
    )
    rows = connection.execute(query if ids is None else query.where(among(nodes.c.id, ids)))
    return [document_of(Node(*row[:-1]), row.text) for row in rows]
