"""What becomes of a team's tables. They hold numbers, and the names that an administrator gave."""

from collections.abc import Iterator, Mapping

from sqlalchemy import Connection, select

from reverie.store import among
from reverie.store.policy import TablePolicy
from reverie.store.schema.team import sent, session_senders, shares, tokens


def _receivers(connection: Connection, project_id: int, chunks: Mapping[int, set[int]]) -> Iterator[str]:
    shared = select(sent).where(sent.c.project_id == project_id, among(sent.c.session_id, chunks))
    for row in connection.execute(shared).all():
        if any(chunk <= row.last_chunk for chunk in chunks[row.session_id]):
            yield "the team's server"


TABLES = [
    TablePolicy(tokens),
    TablePolicy(shares),
    TablePolicy(session_senders),
    TablePolicy(sent, receivers=_receivers),
]
