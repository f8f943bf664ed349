"""Turning the database's rows into JSON values."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection

from reverie.knowledge.cypher.graph import fetch
from reverie.knowledge.cypher.values import VARIES, Entity, Key, Kind, Value
from reverie.moments import from_micros
from reverie.store.time_limits import out_of_range


def decode(connection: Connection, columns: Sequence[Value], stored: Sequence[Sequence[Any]]) -> list[list[Any]]:
    decoder = _Decoder(columns)
    rows = list(map(decoder.row, stored))
    if not decoder.entities:
        return rows
    # That pass found which nodes and relationships are wanted whole, so that each kind is read in one go.
    for entity, wanted in decoder.entities.items():
        wanted |= {key: msgspec.to_builtins(whole) for key, whole in fetch(connection, entity, list(wanted)).items()}
    return list(map(decoder.row, stored))


class _Decoder:
    def __init__(self, columns: Sequence[Value]) -> None:
        self.columns = columns
        self.entities: defaultdict[Entity, dict[Key, dict[str, Any]]] = defaultdict(dict)

    def row(self, stored: Sequence[Any]) -> list[Any]:
        cells = iter(stored)
        return [self._decode(value, cells) for value in self.columns]

    def _decode(self, value: Value, cells: Iterator[Any]) -> Any:
        cell, parts = next(cells), [self._decode(part, cells) for part in value.parts]
        if value.member is not None:
            members = sorted(json.loads(cell or "[]"), key=lambda row: [(part is None, part) for part in row])
            return [self._decode(value.member, iter(row)) for row in members if row[0] is not None]
        if cell is None:
            return None
        if value.entity:
            whole = self.entities[value.entity].setdefault((cell, *parts), {})
            return whole.get(value.names[0]) if value.kind is Kind.FETCHED else whole
        if value.kind in (Kind.LIST, Kind.MAP):
            if value.constant is not VARIES:
                return value.constant
            return parts if value.kind is Kind.LIST else dict(zip(value.names, parts, strict=True))
        return _scalar(value.kind, cell)


def _scalar(kind: Kind, cell: Any) -> Any:
    if kind is Kind.TIME:
        return msgspec.to_builtins(from_micros(cell))
    # Where PostgreSQL refuses to overflow, SQLite goes on with a float.
    if isinstance(cell, float) and (kind is Kind.INTEGER or not math.isfinite(cell)):
        raise out_of_range()
    if kind is Kind.BOOLEAN:
        return bool(cell)
    return float(cell) if kind is Kind.FLOAT else cell
