"""What every source turns its records into."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

EventType = Literal["message", "tool_call", "tool_result", "thinking", "injected"]
LONGEST_ID = 500  # The limit is in characters.
LONGEST_FOLDER = 2000  # The limit is in bytes. PostgreSQL cannot index a much longer key.
TokenCount = Annotated[int, Meta(ge=0, le=10**12)]


class Conversation(Struct, frozen=True, cache_hash=True):
    """Where a record belongs. The project is `project` if given, else the repository of `folder` or `remote`."""

    source: str
    session: str
    project: str | None = None
    folder: str | None = None
    remote: str | None = None
    branch: str | None = None
    stream: str | None = None  # A subagent's own id. `session` is then its parent's, which may be a stream too.


class Event(Struct, gc=False):
    """Something said or done. Only `text` is indexed; `pointer` is the path to bulk text within the record."""

    type: EventType
    actor: str  # user (a person typed it), assistant, tool, system, or agent (a script or another agent sent it).
    text: str | None = None
    pointer: str | None = None
    speaker: str | None = None
    tool: str | None = None
    call_id: str | None = None
    failed: bool = False


class Usage(Struct, gc=False):
    """One model response, in four buckets that do not overlap. Equal `response`s are counted once."""

    response: str
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0  # The part of the cache writes that is priced higher.
    subagent: bool = False


class Entry(Struct, gc=False):
    """One record, understood."""

    conversation: Conversation
    at: datetime | None = None
    events: Sequence[Event] = ()
    key: str | None = None  # Identifies the record in its session; by default, its bytes do.
    origin: str | None = None  # Identifies it in every session of the project that repeats it.
    message_id: str | None = None
    run_id: str | None = None
    usage: Usage | None = None
    title: str | None = None
    problem: str | None = None  # Why the record is kept unread.
    ancestors: tuple[str, ...] = ()  # The sessions that it may be a copy from, if its source names them.
    revises: bool = False  # Whether it changes what earlier records mean, so that its session is parsed again.
