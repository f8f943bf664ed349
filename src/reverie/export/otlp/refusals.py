"""What a receiver has refused. OTLP forbids sending it again unasked, so it waits until a person has seen why."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, select

from reverie.store import among, upsert
from reverie.store.schema.export import deliveries, export_marks, refusals
from reverie.store.schema.record import chunks, sessions

LINES, STRUCTURE, POINTS = "lines", "structure", "points"
EVENTS_PER_PIECE = 1000


class Piece(NamedTuple):
    """A row of `refusals`."""

    session_id: int
    kind: str
    number: int
    last: int


def refused_pieces(connection: Connection, project_ids: Collection[int]) -> list[Piece]:
    noted = select(refusals).join(sessions, sessions.c.id == refusals.c.session_id)
    return sorted(map(Piece._make, connection.execute(noted.where(among(sessions.c.project_id, project_ids)))))


def note_answer(connection: Connection, pieces: Sequence[Piece], *, is_refused: bool) -> None:
    if is_refused:
        if rows := [piece._asdict() for piece in pieces]:
            connection.execute(upsert(connection, refusals).on_conflict_do_nothing(), rows)
        return
    its_sessions = among(refusals.c.session_id, {piece.session_id for piece in pieces})
    for piece in set(map(Piece._make, connection.execute(select(refusals).where(its_sessions)))).intersection(pieces):
        connection.execute(delete(refusals).filter_by(**piece._asdict()))


def unnoted_refusals(connection: Connection, project_ids: Collection[int]) -> list[Piece]:
    """The first release marked only the files. Their sessions' structure was most likely refused with them."""
    its_chunk = (chunks.c.session_id == sessions.c.id) & (chunks.c.number == deliveries.c.chunk)
    rejected = (
        select(deliveries.c.session_id, deliveries.c.chunk, export_marks.c.sent_sequence)
        .join(sessions, sessions.c.id == deliveries.c.session_id)
        .join(export_marks, export_marks.c.session_id == sessions.c.id)
        .where(deliveries.c.receiver == "rejected", among(sessions.c.project_id, project_ids))
        .where(exists().where(chunks.c.project_id == sessions.c.project_id, its_chunk, chunks.c.removed_at.is_(None)))
        .where(~exists().where(refusals.c.session_id == sessions.c.id, refusals.c.kind == LINES))
    )
    pieces = set()
    for session_id, chunk, sent in connection.execute(rejected):
        pieces.add(Piece(session_id, LINES, chunk, chunk))
        for first in range(1, sent + 1, EVENTS_PER_PIECE):
            pieces.add(Piece(session_id, STRUCTURE, first, min(first + EVENTS_PER_PIECE - 1, sent)))
    return sorted(pieces)
