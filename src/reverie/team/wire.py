"""What a laptop and its server say to each other, besides the arguments and results of everyday operations."""

import json
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from reverie.errors import ReverieError
from reverie.projects.locations import Location
from reverie.sources.entries import Entry, TokenCount

CALLER_HEADER = "Reverie-Seat"  # Laptops and servers of the first release know it by this name.

Key = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class RemoteCaller(Struct, frozen=True):
    """Where a laptop's caller works. The server's name for the project stands in for any path."""

    project: Annotated[str, Meta(pattern=r"^[^\x00]{1,200}$")] | None = None
    is_person: bool = False
    timezone: str | None = None

    @property
    def location(self) -> Location | None:
        return Location((), self.project, is_repository=True) if self.project else None


class Line(Struct):
    """A masked record, and what its source made of it."""

    record: str
    key: Key  # Identifies it in its session.
    entry: Entry
    import_id: Annotated[str, Meta(min_length=1, max_length=100)]  # The laptop's, so that one id undoes it on both.
    parser_version: Annotated[int, Meta(ge=0, le=10**6)] = 0  # A server with a newer parser reads the record again.
    origin: Key | None = None  # Identifies it in every session that repeats it, if `key` does not.


class Spent(Struct):
    """A model's response, and its tokens."""

    session: str
    response: Key
    subagent: bool
    at: Annotated[datetime, Meta(tz=True)]
    model: Annotated[str, Meta(max_length=500)]
    input_tokens: TokenCount
    output_tokens: TokenCount
    cache_read_tokens: TokenCount
    cache_write_tokens: TokenCount
    cache_write_1h_tokens: TokenCount


class Match(Struct):
    """The server's project for one of a laptop's."""

    name: str | None
    remotes: list[str]


def write_caller(remote_caller: RemoteCaller) -> str:
    return json.dumps(msgspec.to_builtins(remote_caller))  # Escaped to ASCII, as a header must be.


def read_caller(header: str) -> RemoteCaller:
    try:
        return msgspec.json.decode(header, type=RemoteCaller)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ReverieError("invalid_argument", f"{CALLER_HEADER}: {error}") from None
