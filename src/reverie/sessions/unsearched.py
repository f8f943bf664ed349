"""The secrets in history that `maintain` has yet to search. Their repeats must be withheld meanwhile too."""

from weakref import WeakKeyDictionary, WeakSet

from sqlalchemy import Connection, Engine, select

from reverie.privacy.redactions import secret_values
from reverie.privacy.repeats import with_pieces
from reverie.privacy.secrets import MASKING_VERSION
from reverie.sessions.chunks import contents_despite_damage
from reverie.sessions.derivations import HAS_LINES, SECRETS, stored_version
from reverie.store.schema.record import sessions

UNSEARCHED = HAS_LINES & (stored_version(SECRETS) < MASKING_VERSION)  # A condition on `sessions`.

_WAITING = select(*sessions.c["id", "project_id"]).where(UNSEARCHED, sessions.c.last_chunk > 0)

_all_searched: WeakSet[Engine] = WeakSet()
_found: WeakKeyDictionary[Engine, dict[int, set[bytes]]] = WeakKeyDictionary()


def unsearched_values(connection: Connection) -> set[bytes]:
    """It reads every such session once in a process, however long that takes: a note may repeat any of them."""
    engine = connection.engine
    if engine in _all_searched:
        return set()
    waiting = connection.execute(_WAITING).all()
    if not waiting:
        _found.pop(engine, None)
        if connection.scalar(select(sessions.c.id).limit(1)):  # An empty store may yet take an old archive.
            _all_searched.add(engine)
        return set()
    found = _found.setdefault(engine, {})
    for session in waiting:
        if session.id not in found:
            contents = filter(None, contents_despite_damage(connection, session.project_id, session.id))
            values = {value for content in contents for value in secret_values(content)}
            found[session.id] = with_pieces(values)
    return {value for session in waiting for value in found.get(session.id, ())}
