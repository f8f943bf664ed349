"""What is derived from a session's stored lines, and which version of the code derived it.

A package lists its own in `policies.DERIVATIONS`. Raise a version whenever the same lines would give something else,
and `maintain` derives it again for every session that still has its lines.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, func, select

from reverie.sessions.skeletons import FULL
from reverie.store import put_rows
from reverie.store.policy import Sessions
from reverie.store.schema.record import derivations, sessions

EVENTS, MESSAGE_INDEX, NODE_INDEX, KNOWLEDGE = "events", "message index", "node index", "knowledge"
SECRETS = "secrets"  # Its version is that of the patterns that last searched the lines.
BEGUN = "begun"  # Every session has it, but for those that the first release began.
HAS_LINES = sessions.c.content == FULL


@dataclass(frozen=True, eq=False)
class Derivation:
    name: str
    version: Callable[[str], int]  # Today's version, for the sessions of the source that it is given.
    # It runs in the caller's transaction, and must not call a model or alter a stored line.
    derive: Callable[[Sessions], None]
    applies: ColumnElement[bool] = field(default_factory=lambda: HAS_LINES)  # A condition on `sessions`.
    reads_events: bool = False  # Whether it is derived again whenever a session's events are.


def stored_version(name: str) -> ColumnElement[int]:
    """For each row of `sessions`, the version that last derived `name`."""
    stored = select(derivations.c.version).where(derivations.c.session_id == sessions.c.id, derivations.c.name == name)
    return func.coalesce(stored.correlate(sessions).scalar_subquery(), 0)


def record_versions(connection: Connection, versions: Iterable[tuple[int, str, int]]) -> None:
    """Store each (session id, name, version)."""
    rows = [{"session_id": session_id, "name": name, "version": version} for session_id, name, version in versions]
    put_rows(connection, derivations, rows)
