"""Replaying Gemini CLI's change log, or reading its older single object, into records that never change.

A message is written again whenever it gains tokens or a tool call, so each such piece becomes a record of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reverie.sources.files import InputFile
from reverie.sources.records import NumberedRecord, Skipped, decoded_records, one_line

_SHARED_FIELDS = ("id", "timestamp", "type", "role", "ts")


@dataclass
class _Version:
    line: int | None
    fields: dict[str, Any]
    rewound: bool = False


def replayed(file: InputFile) -> Iterator[NumberedRecord]:
    messages: dict[str, _Version] = {}
    live: dict[str, None] = {}
    for line, record in decoded_records(file):
        if isinstance(record, Skipped):
            yield line, record
            continue
        if "$rewindTo" in record:
            target = str(record["$rewindTo"])
            while live and (dropped := live.popitem()[0]):
                messages[dropped].rewound = True
                if dropped == target:
                    break
        listed = _take_list(record)
        if listed is not None:
            live.clear()  # What a new list leaves out was compacted, not taken back.
        is_message = listed is None and ("id" in record or "content" in record)
        for message in [record] if is_message else listed or ():
            if not isinstance(message, dict):
                yield line, Skipped("a message is not an object")
                continue
            name = str(message.get("id") or f"#{len(messages) + 1}")
            earlier = messages[name].fields if name in messages else {}
            fields = {**message, "id": name, "tokens": message.get("tokens") or earlier.get("tokens")}
            messages[name], live[name] = _Version(line, fields), None
        if not is_message:
            yield line, one_line({"header": record})
    for version in messages.values():
        for piece in _pieces(version.fields):
            yield version.line, one_line(piece | {"rewound": True} if version.rewound else piece)


def _take_list(record: dict[str, Any]) -> list[Any] | None:
    holder = record.get("$set", record)
    for name in ("messages", "history"):
        if isinstance(holder, dict) and isinstance(holder.get(name), list):
            return list(holder.pop(name))
    return None


def _pieces(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    shared = {name: message[name] for name in _SHARED_FIELDS if name in message}
    thoughts, tokens, calls = (message.pop(name, None) for name in ("thoughts", "tokens", "toolCalls"))
    if thoughts:
        yield {**shared, "thoughts": thoughts}
    yield message
    if tokens:
        yield {**shared, "model": message.get("model"), "tokens": tokens}
    if not isinstance(calls, list):
        calls = [calls] if calls else []
    for number, call in enumerate(calls):
        if not isinstance(call, dict) or not call.get("result"):
            yield {**shared, "number": number, "toolCall": call}
            continue
        asked = {name: call.pop(name, None) for name in ("name", "args")}
        yield {**shared, "number": number, "toolCall": {"id": call.get("id"), **asked}}
        yield {**shared, "number": number, "toolResult": call}
