"""What is saved so as to go on reading a file: its source, a position, and its parser's state.

A position has a digest of the unmasked file, and a state has keys of unmasked words. Either would let somebody test
guesses of a password, so both are encrypted with the masking key. Without that key, a file is read from its start.
"""

import re
from hashlib import blake2b, shake_256
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select, update

from reverie.privacy.masking_key import masking_key
from reverie.store.schema.record import cursors

_KEY_IN_STATE = re.compile(rb"(?<=[:,\[])-?\d{13,}(?=[,\]}])")
_TAG_BYTES = 16


class SavedPosition(NamedTuple):
    source: str | None = None
    position: bytes | None = None
    state: bytes = b""


def pack_position(source: str, position: bytes, state: bytes) -> bytes:
    """The state is also kept in clear, without its keys, so that an erasure can find a name in it."""
    key, content = masking_key(), msgspec.msgpack.encode((position, state))
    tag = _tag(key, content)
    return msgspec.msgpack.encode((source, b"", _KEY_IN_STATE.sub(b"0", state), tag + _enciphered(key + tag, content)))


def unpack_position(packed: bytes | None) -> SavedPosition:
    if not packed:
        return SavedPosition()
    source, position, state, *encrypted = msgspec.msgpack.decode(packed)
    if not encrypted:  # The first release saved it.
        return SavedPosition(source, position, state)
    key, tag = masking_key(), encrypted[0][:_TAG_BYTES]
    content = _enciphered(key + tag, encrypted[0][_TAG_BYTES:])
    return SavedPosition(source, *msgspec.msgpack.decode(content)) if _tag(key, content) == tag else SavedPosition()


def readable_state(packed: bytes) -> bytes:
    state: bytes = msgspec.msgpack.decode(packed)[2] if packed else b"{}"
    return state


def session_at(packed: bytes) -> str | None:
    """The session that a file was in at a saved position, if its parser keeps one."""
    conversation = msgspec.json.decode(readable_state(packed)).get("conversation")
    return conversation.get("session") if isinstance(conversation, dict) else None


def encrypt_old_positions(connection: Connection) -> None:
    for row in connection.execute(select(cursors).where(cursors.c.position != b"")).all():
        if len(fields := msgspec.msgpack.decode(row.position)) == len(SavedPosition._fields):
            its_row = update(cursors).filter_by(file=row.file, position=row.position)
            connection.execute(its_row.values(position=pack_position(*fields)))


def _tag(key: bytes, content: bytes) -> bytes:
    return blake2b(key + content, digest_size=_TAG_BYTES).digest()


def _enciphered(seed: bytes, content: bytes) -> bytes:
    """Doing it twice gives the content back."""
    stream = shake_256(seed).digest(len(content))
    return (int.from_bytes(content) ^ int.from_bytes(stream)).to_bytes(len(content))
