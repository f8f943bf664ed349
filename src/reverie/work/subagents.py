"""A subagent's calls where Claude Code kept them only as progress records in its parent's transcript."""

from collections.abc import Collection, Iterable, Iterator

import msgspec
from msgspec import Struct

from reverie.sessions.events import EventRow
from reverie.sources.content import Block, flattened
from reverie.sources.escapes import storable
from reverie.work.calls.tools import purpose_of


class _Message(Struct):
    content: list[Block]


class _Nested(Struct):
    message: _Message


class _Progress(Struct, rename="camel"):
    message: _Nested
    agent_id: str = ""


class _Line(Struct):
    data: _Progress


_decode = msgspec.json.Decoder(_Line).decode


def nested_events(records: Iterable[bytes], result: EventRow, streams: Collection[str | None]) -> Iterator[EventRow]:
    """Each finished call and its result, with their whole texts, in the place of the result that ended the subagent.

    `streams` are the subagents whose own transcripts were imported.
    """
    parent = f'"{result.call_id}"'.encode()
    bare = result._replace(stream="subagent", chunk=None, pointer=None)
    waiting: dict[str | None, EventRow] = {}
    for record in records:
        is_wanted = b'"tool_use"' in record or any(f'"{call_id}"'.encode() in record for call_id in waiting)
        if not (is_wanted and parent in record and b'"agent_progress"' in record):
            continue
        try:
            progress = _decode(storable(record)).data
        except (ValueError, RecursionError):
            continue
        for block in () if progress.agent_id in streams else progress.message.message.content:
            if block.type == "tool_use" and purpose_of(block.name) in ("shell", "edit"):
                text = msgspec.json.encode(block.input).decode()
                waiting[block.id] = bare._replace(type="tool_call", tool=block.name, call_id=block.id, text=text)
            call = waiting.pop(block.tool_use_id, None)
            if call and not (block.is_error and purpose_of(call.tool) == "edit"):
                output = flattened(msgspec.json.decode(block.content))
                yield from (call, bare._replace(call_id=call.call_id, text=output, failed=bool(block.is_error)))
