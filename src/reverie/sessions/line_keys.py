"""Which sessions hold a line, by its key."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from reverie.hashing import key_of
from reverie.store import among
from reverie.store.schema.record import seen

_SEEN = select(seen.c.key, seen.c.session_id).where(
    seen.c.project_id == bindparam("project"), among(seen.c.key, bindparam("keys"))
)


def stream_key(stream: str) -> int:
    """Marks the session that a subagent belongs to, for the subagents that it starts in turn."""
    return key_of(f"stream\0{stream}")


def holders_of(connection: Connection, project_id: int, keys: Iterable[int]) -> defaultdict[int, set[int]]:
    """The sessions that hold each key. Those that once did have it among their `removed_keys`."""
    holders: defaultdict[int, set[int]] = defaultdict(set)
    for key, session_id in connection.execute(_SEEN, {"project": project_id, "keys": keys}):
        holders[key].add(session_id)
    return holders
