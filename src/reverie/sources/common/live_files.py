"""Files that their program changes in place, where a reply is read only once it is finished."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import msgspec

from reverie.hashing import key_of
from reverie.moments import system_clock
from reverie.sources.records import Skipped

_ABANDONED_AFTER = timedelta(hours=1)

Piece = bytes | Skipped | None  # None stands for what is held back.


def is_live(modified: datetime | None) -> bool:
    """A file's time is the machine's, so it is compared with the machine's clock."""
    return modified is not None and abs(system_clock() - modified) < _ABANDONED_AFTER


class ChangedSessions:
    """The records of the sessions whose version differs from when the position was saved.

    Each session is a name, a version, and pieces that are read only if they are needed.
    """

    resumed = False
    line = None

    def __init__(self, sessions: Iterable[tuple[str, str, Iterable[Piece]] | Skipped], position: bytes | None) -> None:
        self._sessions = sessions
        self._versions: dict[int, int] = msgspec.msgpack.decode(position) if position else {}
        self.waiting = False

    def __iter__(self) -> Iterator[bytes | Skipped]:
        for session in self._sessions:
            if isinstance(session, Skipped):
                yield session
                continue
            name, version, pieces = session
            name_key, version_key = key_of(name), key_of(version)
            if self._versions.get(name_key) == version_key:
                continue
            is_whole = True
            for piece in pieces:
                if piece is None:
                    self.waiting, is_whole = True, False
                else:
                    yield piece
            if is_whole:
                self._versions[name_key] = version_key

    def position(self) -> bytes:
        return msgspec.msgpack.encode(self._versions)


def one_session(file_stamp: str, pieces: Iterable[Piece]) -> ChangedSessions:
    return ChangedSessions([("", file_stamp, pieces)], None)
