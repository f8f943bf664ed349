"""Reverie as a LangGraph store."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
    validate_op_namespace,
)

from reverie.operations.facade import Memory
from reverie.values.shelves import Put, Value

Namespace = tuple[str, ...]


class ReverieStore(BaseStore):
    """Each namespace is a shelf in one project. `fields` names the paths to search by; by default, all."""

    def __init__(self, memory: Memory, *, project: str | None = None, fields: Sequence[str] | None = None) -> None:
        self.memory = memory
        self.project = project
        self.fields = fields

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, a batch's reads do not see its writes."""
        results: list[Result] = []
        puts: defaultdict[str, list[Put]] = defaultdict(list)
        for op in ops:
            validate_op_namespace(op)
            if isinstance(op, PutOp):
                puts[_shelf(op.namespace)].append(self._put(op))
            results.append(self._read(op))
        for shelf, values in puts.items():
            self.memory.put_values(shelf, values, project=self.project)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        match op:
            case GetOp():
                found = self.memory.get_values(_shelf(op.namespace), key=op.key, project=self.project).values
                return Item(**_item_fields(found[0])) if found else None
            case SearchOp():
                found = self.memory.search_values(
                    project=self.project,
                    prefix=_shelf(op.namespace_prefix),
                    where=op.filter,
                    query=op.query or "",
                    limit=op.limit,
                    offset=op.offset,
                ).values
                return [SearchItem(**_item_fields(value), score=value.score) for value in found]
            case ListNamespacesOp():
                known = map(_namespace, self.memory.list_shelves(project=self.project, prefix=_shelf(())).shelves)
                wanted = (name for name in known if all(_meets(name, rule) for rule in op.match_conditions or ()))
                return sorted({name[: op.max_depth] for name in wanted})[op.offset : op.offset + op.limit]
            case PutOp():
                return None
        raise ValueError(f"Unknown operation type: {type(op)}")

    def _put(self, op: PutOp) -> Put:
        if op.value is None:
            return Put(op.key, None)
        value = dict(op.value)
        written = json.dumps(value)
        paths = self.fields if op.index is None else op.index or []
        if paths is None or "$" in paths:
            return Put(op.key, written, "\n".join(_leaves(value)))
        return Put(op.key, written, "\n".join(text for path in paths for text in get_text_at_path(value, path)))


def _shelf(namespace: Namespace) -> str:
    """A label holds no full stop, so one shelf's name starts another's only if its namespace does."""
    return "".join(f"{label}." for label in ("langgraph", *namespace))


def _namespace(shelf: str) -> Namespace:
    return tuple(shelf.split(".")[1:-1])


def _leaves(value: object, name: str = "") -> Iterable[str]:
    """A line for each plain value, under its field's name."""
    if isinstance(value, dict):
        return (line for field, member in value.items() for line in _leaves(member, field))
    if isinstance(value, list | tuple):
        return (line for member in value for line in _leaves(member, name))
    return [] if value is None else [f"{name}: {value}"]


def _item_fields(found: Value) -> dict[str, Any]:
    return {
        "namespace": _namespace(found.shelf),
        "key": found.key,
        "value": json.loads(found.value),
        "created_at": found.created_at,
        "updated_at": found.updated_at,
    }


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    length = len(condition.path)
    part = namespace[:length] if condition.match_type == "prefix" else namespace[len(namespace) - length :]
    return len(namespace) >= length and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, part, strict=True)
    )
