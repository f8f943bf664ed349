"""Reading a model's answer. One bad change, or a cut, does not spoil the rest of what has been paid for."""

import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from jiter import from_json
from msgspec import Struct

from reverie.rem.proposals import ProposedNode

_MOST_CHANGES = 40
_OBJECT_START = re.compile(r'\{\s*"(?:title|summary|open|changes|nodes)"')
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)

_Item = TypeVar("_Item")


class Reading(NamedTuple):
    changes: list[ProposedNode]
    title: str | None = None
    summary: str | None = None
    open_items: list[str] = []
    is_whole: bool = True


class Pair(Struct):
    reason: Literal["duplicate", "contradiction"]
    keep: str
    drop: str


def reading_in(answer: str, *, is_cut: bool) -> Reading | None:
    """None if the answer is not of the kind that was asked for."""
    found = _object_in(answer, is_cut)
    if found is None:
        return None
    title, summary = (text if isinstance(text := found.get(name), str) else None for name in ("title", "summary"))
    return Reading(_valid(found["changes"], ProposedNode), title, summary, _valid(found.get("open"), str), not is_cut)


def pairs_in(answer: str, *, is_cut: bool) -> list[Pair] | None:
    found = _object_in(answer, is_cut)
    return None if found is None else _valid(found["changes"], Pair)


def _object_in(answer: str, is_cut: bool) -> dict[str, Any] | None:
    """Models put fences, thoughts and greetings around their JSON."""
    answer = _THINKING.sub("", answer)
    if not (start := _OBJECT_START.search(answer)):
        return None
    try:
        found = from_json(answer[start.start() : answer.rfind("}") + 1].encode(), partial_mode=is_cut)
    except ValueError:
        return None
    changes = found.get("changes", found.get("nodes"))
    return found | {"changes": changes} if isinstance(changes, list) else None


def _valid(items: Any, kind: type[_Item]) -> list[_Item]:
    kept = []
    for item in items[:_MOST_CHANGES] if isinstance(items, list) else ():
        with suppress(msgspec.ValidationError):
            kept.append(msgspec.convert(_given(item) if isinstance(item, dict) else item, kind, strict=False))
    return kept


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    """A rating such as "high" counts as none, and does not cost the change."""
    given = {name: value for name, value in fields.items() if value is not None}
    return {name: value for name, value in given.items() if name != "worth" or str(value).isdecimal()}
