"""Source lines as they landed: masked, otherwise exact, and compressed a chunk at a time."""

import hashlib
import struct
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import zstandard
from sqlalchemy import Connection, select

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.store import among
from reverie.store.schema.record import chunks

CHUNK_BYTES = 2 << 20


class Packed(NamedTuple):
    lines: int
    size: int
    digest: bytes
    data: bytes
    text_sum: int | None


def pack(lines: Sequence[bytes], text_sum: int | None = None) -> Packed:
    """Without a `text_sum`, the text of the chunk's events goes unchecked."""
    content = b"\n".join(lines)
    return Packed(len(lines), len(content), hashlib.sha256(content).digest(), zstandard.compress(content, 3), text_sum)


def content_of(data: bytes | None, digest: bytes) -> bytes:
    """A chunk's lines, joined by newlines, if they are what landed."""
    with suppress(zstandard.ZstdError):
        content = zstandard.decompress(data or b"")
        if hashlib.sha256(content).digest() == digest:
            return content
    raise ReverieError("store_damaged", "A session's stored lines are damaged. Restore a backup.")


def content_unless_damaged(data: bytes | None, digest: bytes) -> bytes | None:
    try:
        return content_of(data, digest)
    except ReverieError:
        return None


def pack_keys(keys: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(keys)}q", *keys)


def unpack_keys(packed: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(packed) // 8}q", packed)


def keys_by_line(records: Sequence[bytes], keys: Sequence[int]) -> list[tuple[int, int]]:
    """Each line's key and origin, which is its key if it has no other.

    A chunk lists one key for each line, or a key and an origin for each. The first release listed an origin only where
    it differed, and such a line was keyed by its bytes.
    """
    pairs, place = [], 0
    for number, record in enumerate(records):
        left = len(records) - number
        spare = len(keys) - place - left  # Origins among the keys from here on.
        paired = spare >= left or (spare > 0 and keys[place + 1] != key_of(records[number + 1]))
        pairs.append((keys[place], keys[place + paired]) if spare >= 0 else (key_of(record), key_of(record)))
        place += 1 + paired
    return pairs


def text_sum(texts: Iterable[str | None]) -> int:
    """A checksum of the text that events took from a chunk's lines, in any order."""
    return sum(zlib.crc32(text.encode()) for text in texts if text)


def read_chunks(
    connection: Connection, project_id: int, session_id: int, numbers: Collection[int]
) -> dict[int, list[bytes]]:
    """The lines of those chunks that still have their content."""
    rows = connection.execute(
        select(chunks.c.number, chunks.c.data, chunks.c.digest).where(
            chunks.c.project_id == project_id,
            chunks.c.session_id == session_id,
            among(chunks.c.number, numbers),
            chunks.c.data.is_not(None),
        )
    )
    return {number: content_of(data, digest).split(b"\n") for number, data, digest in rows}


def contents_of(connection: Connection, project_id: int, session_id: int) -> Iterator[bytes]:
    """The lines of each of a session's chunks that still has them, in order and joined by newlines."""
    return (content_of(*stored) for stored in _stored(connection, project_id, session_id))


def contents_despite_damage(connection: Connection, project_id: int, session_id: int) -> Iterator[bytes | None]:
    """As `contents_of`, with None for a damaged chunk, which `verify` reports."""
    return (content_unless_damaged(*stored) for stored in _stored(connection, project_id, session_id))


def _stored(connection: Connection, project_id: int, session_id: int) -> Iterator[tuple[bytes, bytes]]:
    its_chunks = select(chunks.c.number).filter_by(project_id=project_id, session_id=session_id)
    for number in connection.scalars(its_chunks.where(chunks.c.data.is_not(None)).order_by(chunks.c.number)).all():
        stored = its_chunks.with_only_columns(chunks.c.data, chunks.c.digest).filter_by(number=number)
        data, digest = connection.execute(stored).one()
        yield data, digest
