"""Changing a project's index. The caller holds the project's lock."""

import secrets
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, bindparam, delete, update

from reverie.index import segments, vectors
from reverie.index.documents import Document, Role
from reverie.store import among, insert_rows
from reverie.store.schema import index as tables
from reverie.store.schema.record import projects
from reverie.text.terms import Analyser, packed_text

# Raise it when a text would give other terms or traits, and `maintain` indexes what is stored again.
INDEX_VERSION = 0

_CHANGE_PROJECT = update(projects).where(projects.c.id == bindparam("project"))


def add_documents(
    connection: Connection, project_id: int, documents: Sequence[Document], analyse: Analyser = packed_text
) -> None:
    """Make documents searchable by their words now, and queue them for embedding."""
    if not documents:
        return
    segments.append(connection, project_id, segments.build(documents, analyse))
    pending = [(project_id, document.id) for document in documents if document.role != Role.TOOL]
    insert_rows(connection, tables.unembedded, ("project_id", "document"), pending)
    mark_changed(connection, project_id)


def replace_postings(connection: Connection, project_id: int, documents: Sequence[Document]) -> None:
    """Index documents by their words afresh. Their text is the same, so their vectors stay."""
    if documents:
        segments.remove(connection, project_id, [document.id for document in documents])
        segments.append(connection, project_id, segments.build(documents))
        mark_changed(connection, project_id)


def remove_documents(connection: Connection, project_id: int, documents: Collection[int]) -> None:
    """Remove every trace of documents. It rewrites whole segments, so remove many in one call."""
    if not documents:
        return
    segments.remove(connection, project_id, documents)
    vectors.remove(connection, project_id, documents)
    queue = tables.unembedded
    connection.execute(delete(queue).where(queue.c.project_id == project_id, among(queue.c.document, documents)))
    mark_changed(connection, project_id)


def drop_index(connection: Connection, project_id: int) -> None:
    for table in (tables.segments, tables.pages, tables.unembedded, tables.vectors, tables.code_blocks):
        connection.execute(delete(table).where(table.c.project_id == project_id))
    mark_changed(connection, project_id)


def mark_changed(connection: Connection, project_id: int) -> None:
    connection.execute(_CHANGE_PROJECT, {"project": project_id, "index_version": secrets.randbits(62)})
