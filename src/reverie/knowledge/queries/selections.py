"""Columns of many nodes, held in memory. After a commit, only the nodes that its ledger row names are read again."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Select, bindparam, select

from reverie.knowledge.ledger import entry_of
from reverie.store import among, narrow
from reverie.store.schema.knowledge import ledger, nodes

Heads = dict[int, tuple[int, bytes]]  # Each project has the number and the hash of its ledger's last row.
Rows = NDArray[np.void]

# Past these limits, reading the nodes afresh is as quick as following the ledger.
_MOST_ROWS_FOLLOWED = 100
_MOST_NODES_FOLLOWED = 1000
_BETWEEN = select(ledger).where(
    ledger.c.project_id == bindparam("project"), ledger.c.sequence.between(bindparam("first"), bindparam("last"))
)


class Selection:
    """The nodes that meet a condition: the `id` of each, and some named numbers."""

    def __init__(self, condition: ColumnElement[bool], **columns: ColumnElement[Any]) -> None:
        columns = {"id": nodes.c.id, **columns}
        self.fields = np.dtype([(name, column.type.python_type) for name, column in columns.items()])
        self.whole = select(*columns.values()).where(among(nodes.c.project_id, bindparam("projects")), condition)
        self.some = self.whole.where(narrow(among(nodes.c.id, bindparam("ids"))))


class HeldRows(NamedTuple):
    heads: Heads
    rows: Rows


class Selections:
    """The selections of some projects' nodes, as one transaction sees them."""

    def __init__(
        self, connection: Connection, project_ids: Sequence[int], heads: Heads, held: dict[Selection, HeldRows]
    ) -> None:
        """`held` belongs to the projects' view, and is brought up to `heads` as it is read."""
        self._connection = connection
        self._project_ids = project_ids
        self.heads = heads
        self._held = held
        self._changes: dict[frozenset[object], list[int] | None] = {}

    def rows(self, selection: Selection) -> Rows:
        held = self._held.get(selection)
        if held and held.heads == self.heads:
            return held.rows
        if held and (changed := self._changed_since(held.heads)) is not None:
            kept = held.rows[~np.isin(held.rows["id"], changed)]
            rows = np.concatenate([kept, self._read(selection, selection.some, ids=changed)])
        else:
            rows = self._read(selection, selection.whole)
        self._held[selection] = HeldRows(self.heads, rows)
        return rows

    def _read(self, selection: Selection, query: Select[Any], **values: Any) -> Rows:
        found = self._connection.execute(query, {"projects": self._project_ids, **values}).all()
        return np.array(list(map(tuple, found)), selection.fields)

    def _changed_since(self, then: Heads) -> list[int] | None:
        if (key := frozenset(then.items())) not in self._changes:
            self._changes[key] = self._follow(then)
        return self._changes[key]

    def _follow(self, then: Heads) -> list[int] | None:
        """The nodes that commits have touched, or None if the ledger does not lead simply from then to now."""
        if then.keys() != self.heads.keys():
            return None
        changed: set[int] = set()
        for project_id, (last, _) in self.heads.items() - then.items():
            first, digest = then[project_id]
            if not 0 < last - first <= _MOST_ROWS_FOLLOWED:
                return None
            span = {"project": project_id, "first": first, "last": last}
            start, *later = self._connection.execute(_BETWEEN.order_by(ledger.c.sequence), span).all()
            if start.hash != digest:  # What was held was read in a transaction that rolled back.
                return None
            for entry in map(entry_of, later):
                changed.update((node.id for node in entry.added), entry.changed, entry.removed)
                if entry.absorbed or len(changed) > _MOST_NODES_FOLLOWED:
                    return None
        return list(changed)
