"""Recognising a line that both stores have, where only one of them had learnt that a word in it is a secret."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection, select

from reverie.lifecycle.erasure.lines import stored_lines
from reverie.privacy.secrets import placeholder
from reverie.store.schema.record import sessions
from reverie.team.wire import Line

_MASK = placeholder("secret")
_VALUE = rb'(?:[^\s"]{1,512}|%b)' % re.escape(_MASK)


class Twins:
    def __init__(self, here: Connection, project_id: int) -> None:
        self._here, self._project_id = here, project_id
        self._unmatched: dict[str, dict[int, bytes]] = {}  # By session: the lines that the archive has not offered.

    def without(self, offered: Sequence[Line]) -> list[Line]:
        names = {line.entry.conversation.session for line in offered}
        self._unmatched = {
            name: self._unmatched[name] if name in self._unmatched else self._ours(name) for name in names
        }
        unknown = [line for line in offered if not self._unmatched[line.entry.conversation.session].pop(line.key, None)]
        masked = {name: [key for key in ours if _MASK in ours[key]] for name, ours in self._unmatched.items()}
        twins = {id(line) for line in unknown if self._take_twin(line, masked[line.entry.conversation.session])}
        return [line for line in offered if id(line) not in twins]

    def _take_twin(self, line: Line, masked_keys: Sequence[int]) -> bool:
        ours, theirs = self._unmatched[line.entry.conversation.session], line.record.encode()
        for key in ours if _MASK in theirs else masked_keys:
            if key in ours and (_masks(theirs, ours[key]) or _masks(ours[key], theirs)):
                del ours[key]
                return True
        return False

    def _ours(self, name: str) -> dict[int, bytes]:
        session = self._here.execute(select(sessions).filter_by(project_id=self._project_id, external_id=name)).first()
        return {line.key: line.record for line in stored_lines(self._here, session)} if session else {}


def _masks(masked: bytes, whole: bytes) -> bool:
    pieces = masked.split(_MASK)
    if len(pieces) == 1 or masked == whole or not whole.startswith(pieces[0]) or not whole.endswith(pieces[-1]):
        return False
    return re.fullmatch(_VALUE.join(map(re.escape, pieces)), whole) is not None
