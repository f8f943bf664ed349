"""The secrets in history that `maintain` has yet to search. Their repeats must be withheld meanwhile too."""

from contextlib import suppress
from weakref import WeakKeyDictionary, WeakSet

from sqlalchemy import Connection, Engine, select

from reverie.errors import ReverieError
from reverie.privacy.redactions import secret_values
from reverie.privacy.repeats import with_pieces
from reverie.privacy.secrets import MASKING_VERSION
from reverie.sessions.chunks import contents_of
from reverie.sessions.derivations import HAS_LINES, SECRETS, stored_version
from reverie.store.schema.record import sessions

UNSEARCHED = HAS_LINES & (stored_version(SECRETS) < MASKING_VERSION)  # A condition on `sessions`.

_BYTES_PER_CALL = 32 << 20  # A hook must still answer in time.
_NEWEST = (
    select(*sessions.c["id", "project_id", "external_id"])
    .where(UNSEARCHED, sessions.c.last_chunk > 0)
    .order_by(sessions.c.updated_at.desc())
)

_all_searched: WeakSet[Engine] = WeakSet()
_found: WeakKeyDictionary[Engine, dict[int, set[bytes]]] = WeakKeyDictionary()


def unsearched_values(connection: Connection, served: bytes) -> set[bytes]:
    """Each call reads some more sessions: first those that `served` names, and then the newest."""
    engine = connection.engine
    if engine in _all_searched:
        return set()
    waiting = connection.execute(_NEWEST).all()
    if not waiting:
        _found.pop(engine, None)
        if connection.scalar(select(sessions.c.id).limit(1)):  # An empty store may yet take an old archive.
            _all_searched.add(engine)
        return set()
    found, spent = _found.setdefault(engine, {}), 0
    for session in sorted(waiting, key=lambda row: row.external_id.encode() not in served):
        if session.id not in found and spent < _BYTES_PER_CALL:
            values: set[bytes] = set()
            with suppress(ReverieError):  # `verify` reports the damage.
                for content in contents_of(connection, session.project_id, session.id):
                    values |= secret_values(content)
                    spent += len(content)
            found[session.id] = with_pieces(values)
    return {value for session in waiting for value in found.get(session.id, ())}
