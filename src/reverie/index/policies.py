"""What becomes of the index's tables. Those who move or remove a document index it again, or take it out."""

from sqlalchemy import Connection, Table

from reverie.index.writer import drop_index
from reverie.store.policy import TablePolicy, drop_source_rows
from reverie.store.schema.index import code_blocks, pages, segments, unembedded, vectors


def _drop_index(_table: Table, connection: Connection, project_id: int) -> int:
    drop_index(connection, project_id)
    return 0


TABLES = [
    TablePolicy(segments, erase_project=_drop_index, merge=drop_source_rows),
    *(TablePolicy(table, merge=drop_source_rows) for table in (pages, unembedded, vectors, code_blocks)),
]
