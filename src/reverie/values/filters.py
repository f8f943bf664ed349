"""Filters on JSON values, as LangGraph writes them: fields that must be equal, or operators such as `$gte`."""

import operator
from collections.abc import Callable
from typing import Any

from reverie.errors import ReverieError

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def passes(value: Any, fields: dict[str, Any]) -> bool:
    return isinstance(value, dict) and all(_matches(_field(value, name), wanted) for name, wanted in fields.items())


def _field(value: Any, name: str) -> Any:
    """A name with dots is a path, unless the value has a field of that very name."""
    if name in value:
        return value[name]
    for step in name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and any(name.startswith("$") for name in wanted):
        return all(_holds(value, name, operand) for name, operand in wanted.items())
    if isinstance(wanted, dict):
        return passes(value, wanted)
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _holds(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERS:
        raise ReverieError("invalid_argument", f"There is no operator {name}. Try: $eq, $ne, {', '.join(_ORDERS)}.")
    try:
        return _ORDERS[name](float(value), float(operand))
    except (TypeError, ValueError, OverflowError):  # Text, such as an ISO date, is ordered as text.
        return isinstance(value, str) and isinstance(operand, str) and _ORDERS[name](value, operand)
