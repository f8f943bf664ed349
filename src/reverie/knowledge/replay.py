"""Rebuilding a graph from its ledger alone, to check the live one or to replace it."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, delete, select

from reverie.knowledge import ledger
from reverie.knowledge.draft import overwritten
from reverie.knowledge.model import Edge, Entry, Node, numbered
from reverie.knowledge.relevance import DERIVED_FIELDS
from reverie.knowledge.rows import NODE_FIELDS, node_row, write_rows
from reverie.store.schema.knowledge import belongs_to, edges, node_history, nodes, past_edges, past_nodes, texts
from reverie.text.lazy_patterns import lazy_pattern

PROJECTIONS = (nodes, edges, belongs_to, node_history, past_nodes, past_edges)
_ROWS_AT_ONCE = 10_000

Cells = tuple[Any, ...]
_DERIVED_PLACES = {NODE_FIELDS.index(name) for name in DERIVED_FIELDS}
_DERIVED_MEMBER = lazy_pattern(f'"(?:{"|".join(DERIVED_FIELDS)})":[^,}}]*')


class BrokenChainError(Exception):
    """The ledger itself is damaged, so nothing can be rebuilt from it."""


class Replay:
    """A project's graph as its ledger has it, up to `until` or to the end."""

    def __init__(self, connection: Connection, project_id: int, until: datetime | None = None) -> None:
        self._connection = connection
        self._project_id = project_id
        self._until = until
        self.nodes: dict[int, Node] = {}
        self.edges: dict[Edge, tuple[float, datetime]] = {}
        self._digests: dict[int, bytes] = {}
        self._rows: dict[Table, list[Cells]] = {table: [] for table in PROJECTIONS}
        self._live_head = ledger.head_of(connection, project_id)
        self._head = self._follow(project_id)
        self._head |= ledger.tally((node.type for node in self.nodes.values()), (edge.type for edge in self.edges))
        self._head["ticked_at"] = self._live_head["ticked_at"]
        last = self._live_head
        if last["sequence"] >= self._head["sequence"] and last["hash"] != self._head["hash"]:
            raise BrokenChainError(f"The ledger should end at row {last['sequence']}, whose hash it does not have.")

    def differences(self) -> Iterator[str]:
        """Where the live graph is not what the ledger says. `restore` mends all of it."""
        for table in PROJECTIONS:
            expected, unexpected = {_comparable(table, row) for row in self._rows_of(table)}, 0
            for row in self._stored(select(*list(table.c)[1:]).where(table.c.project_id == self._project_id)):
                if (stated := _comparable(table, row)) in expected:
                    expected.remove(stated)
                else:
                    unexpected += 1
            if expected or unexpected:
                yield (
                    f"`{table.name}` differs from a replay of the ledger: it lacks {len(expected):,} of the replay's "
                    f"rows, and has {unexpected:,} that the replay has not."
                )
        if wrong := [name for name, value in self._head.items() if self._live_head[name] != value]:
            yield f"The graph's counters differ from a replay of the ledger: {', '.join(wrong)}."

    def altered_texts(self) -> list[int]:
        """Texts that do not match their hash."""
        stored = select(texts.c.id, texts.c.salt, texts.c.text).where(texts.c.project_id == self._project_id)
        return [key for key, salt, text in self._stored(stored) if self._digests.get(key) != ledger.salted(salt, text)]

    def lost_texts(self) -> set[int]:
        """Texts that are gone, though the ledger records no erasure of them."""
        stored = self._connection.scalars(select(texts.c.id).filter_by(project_id=self._project_id))
        return self._digests.keys() - stored

    def restore(self) -> None:
        """Make the live graph what the ledger says. The caller holds the project's lock."""
        for table in PROJECTIONS:
            self._connection.execute(delete(table).where(table.c.project_id == self._project_id))
            write_rows(self._connection, table, self._project_id, self._rows_of(table))
        ledger.save_head(self._connection, self._head)

    def _stored(self, query: Any) -> Iterator[Cells]:
        return map(tuple, self._connection.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE}))

    def _rows_of(self, table: Table) -> Iterable[Cells]:
        if table is nodes:
            return map(node_row, self.nodes.values())
        return ((*edge, *rest) for edge, rest in self.edges.items()) if table is edges else self._rows[table]

    def _follow(self, project_id: int) -> dict[str, Any]:
        """Check and apply one chain, and return its head."""
        head = ledger.empty_head(project_id)
        for row in ledger.rows_of(self._connection, project_id):
            if row.sequence != head["sequence"] + 1:
                raise BrokenChainError(f"Row {head['sequence'] + 1} of the ledger is missing.")
            if ledger.chained(head["hash"], row._mapping) != row.hash:
                raise BrokenChainError(f"Row {row.sequence} of the ledger does not match its hash.")
            entry = ledger.entry_of(row)
            if entry.absorbed and self._follow(entry.absorbed[0])["hash"] != entry.absorbed[1]:
                raise BrokenChainError(f"The ledger that row {row.sequence} merged in has changed since.")
            if self._until is None or row.at <= self._until:
                self._apply(entry, row.sequence, row.at)
            # A merged-in node that is reworded keeps its own project's id, which is no number given here.
            keys = (*entry.texts, *(node.id for node in entry.added))
            given = [key for key in keys if key < numbered(project_id + 1, 0)]
            numbers = [head["last_number"], *(key - numbered(project_id, 0) for key in given)]
            head.update(sequence=row.sequence, at=row.at, hash=row.hash, last_number=max(numbers))
        return head

    def _apply(self, entry: Entry, sequence: int, at: datetime) -> None:
        self.nodes |= {node.id: node for node in entry.added}
        for node_id, fields in entry.changed.items():
            before = self.nodes[node_id]
            self._rows[node_history].append((node_id, before.version, at, overwritten(before, fields)))
            self.nodes[node_id] = before.with_fields(fields | {"version": before.version + 1})
        self._rows[past_nodes] += [(*node_row(self.nodes.pop(node_id)), at) for node_id in entry.removed]
        self._rows[past_edges] += [(*edge, *self.edges.pop(edge), sequence, at) for edge in entry.unlinked]
        self.edges |= {edge: (confidence, at) for edge, confidence in entry.linked}
        self._rows[belongs_to] += [(*pair, at) for pair in entry.attached]
        for text_id in entry.erased:
            self._digests.pop(text_id, None)
        self._digests |= entry.texts


def _comparable(table: Table, row: Cells) -> Cells:
    """A row without what the tick rewrites, which the ledger does not follow."""
    if table is node_history:
        *key, fields = row
        return (*key, _DERIVED_MEMBER.sub("", fields))
    if table in (nodes, past_nodes):
        return tuple(cell for place, cell in enumerate(row) if place not in _DERIVED_PLACES)
    return row
