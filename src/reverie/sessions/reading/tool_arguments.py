"""The arguments of a tool call, which most sources record as one JSON object."""

from typing import Any

import msgspec

_SHORTEST_VALUE = 20


def readable_arguments(text: str) -> str:
    """The values as they are shown, without the escapes of JSON."""
    arguments = _parsed(text)
    return text if arguments is None else "\n".join(_leaves(arguments))


def shortened_arguments(text: str, length: int) -> str:
    """At most `length` characters. The long values are cut, so that it stays JSON and keeps a path that comes last."""
    arguments = _parsed(text) if len(text) > length else None
    longest_value = length
    while arguments is not None and longest_value >= _SHORTEST_VALUE:
        shortened = msgspec.json.encode(_cut(arguments, longest_value)).decode()
        if len(shortened) <= length:
            return shortened
        longest_value = longest_value * 3 // 4
    return text[:length]


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return None


def _leaves(arguments: dict[str, Any]) -> list[str]:
    found: list[str] = []
    waiting: list[Any] = [arguments]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
        else:
            found.append(value if isinstance(value, str) else msgspec.json.encode(value).decode())
    return found


def _cut(value: Any, length: int, depth: int = 8) -> Any:
    if isinstance(value, str):
        return value if len(value) <= length else f"{value[:length]}…"
    if isinstance(value, dict) and depth:
        return {name: _cut(member, length, depth - 1) for name, member in value.items()}
    if isinstance(value, list) and depth:
        return [_cut(member, length, depth - 1) for member in value]
    return value
