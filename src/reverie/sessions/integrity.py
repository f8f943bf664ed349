"""Checking a session's record against its digests and counters."""

from array import array
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, field
from sqlalchemy import Connection, Row, func, select, update

from reverie.errors import ReverieError
from reverie.index.documents import Role
from reverie.sessions.chunks import content_of, text_sum, unpack_keys
from reverie.sessions.events import document_of
from reverie.sessions.skeletons import RECEIVER, UNCONFIRMED, WITH_DELIVERY, session_events
from reverie.store import among, insert_rows
from reverie.store.schema.record import chunks, seen, sessions, split_event_id

_CHUNKS_AT_ONCE = 8

Kind = Literal["digest", "sequence", "counter", "index"]


class Problem(Struct):
    project: str
    session: str | None
    kind: Kind
    detail: str
    repairable: bool = False  # Whether only something derived is wrong.


class RecordReport(Struct):
    sessions: int = 0
    retired_sessions: int = 0
    events: int = 0
    verified: int = 0  # Chunks whose content matches its digest.
    # Chunks of which only a skeleton is left, so that there is nothing to verify, by receiver state.
    removed: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("accepted", "rejected", UNCONFIRMED), 0))
    problems: list[Problem] = []


class SessionCheck:
    """Checks a row of `sessions`, and adds what it finds to a report."""

    def __init__(self, connection: Connection, project: str, session: Row[Any], report: RecordReport) -> None:
        self._connection = connection
        self._project = project
        self._session = session
        self._report = report
        self._text_sums: Counter[int | None] = Counter()
        self._counters: dict[str, int] = {}  # The right values of those that are wrong.
        self._unseen: set[int] = set()
        self.documents = array("q")  # The index should hold these of the session's events.
        self.embeddable = array("q")

    def run(self) -> "SessionCheck":
        try:
            self._check_events()
        except ReverieError as error:
            self._fault("digest", error.message)
        else:
            self._check_chunks()
        return self

    def repair(self) -> None:
        session = self._session
        if self._counters:
            self._connection.execute(update(sessions).where(sessions.c.id == session.id).values(self._counters))
        rows = [(session.project_id, key, session.id) for key in sorted(self._unseen)]
        insert_rows(self._connection, seen, seen.c.keys(), rows)

    def _check_events(self) -> None:
        session = self._session
        reached, messages = session.retired_sequence, 0
        for event in session_events(self._connection, session):
            sequence = split_event_id(event.id)[1]
            self._follow("events", reached, sequence)
            reached = sequence
            self._report.events += 1
            messages += event.type == "message"
            if event.text:
                self._text_sums[event.chunk] += text_sum([event.text])
                if document := document_of(event):
                    self.documents.append(event.id)
                    if document.role != Role.TOOL:
                        self.embeddable.append(event.id)
        if self._end("events", reached, "last_sequence") and messages != session.messages:
            self._miscounted("messages", messages)

    def _check_chunks(self) -> None:
        reached = self._session.retired_chunk
        for chunk in self._chunks():
            self._follow("chunks", reached, chunk.number)
            reached = chunk.number
            if chunk.removed_at is not None:
                self._report.removed[chunk.receiver] += 1
            elif not _matches_digest(chunk):
                self._fault("digest", f"Chunk {chunk.number} does not match its digest.")
            elif chunk.text_sum not in (None, self._text_sums[chunk.number]):
                self._fault("digest", f"The text of the events of chunk {chunk.number} is not what landed.")
            else:
                self._report.verified += 1
                self._check_seen(set(unpack_keys(chunk.line_keys or b"")))
        self._end("chunks", reached, "last_chunk")
        if self._unseen:
            self._fault("counter", f"{len(self._unseen)} of its lines are not marked as imported.", repairable=True)

    def _chunks(self) -> Iterator[Row[Any]]:
        """A few at a time, since a driver may fetch a whole result at once."""
        its_own = (chunks.c.project_id == self._session.project_id) & (chunks.c.session_id == self._session.id)
        query = (
            select(chunks, RECEIVER)
            .select_from(WITH_DELIVERY)
            .where(its_own)
            .order_by(chunks.c.number)
            .limit(_CHUNKS_AT_ONCE)
        )
        after = 0
        while rows := self._connection.execute(query.where(chunks.c.number > after)).all():
            yield from rows
            if len(rows) < _CHUNKS_AT_ONCE:
                return
            after = rows[-1].number

    def _check_seen(self, keys: set[int]) -> None:
        its_own = (seen.c.project_id == self._session.project_id) & (seen.c.session_id == self._session.id)
        marked = its_own & among(seen.c.key, keys)
        if self._connection.scalar(select(func.count()).where(marked)) != len(keys):
            self._unseen |= keys - set(self._connection.scalars(select(seen.c.key).where(marked)))

    def _follow(self, things: str, reached: int, number: int) -> None:
        if number > reached + 1:
            self._fault("sequence", f"Its {things} {reached + 1} to {number - 1} are missing.")
        elif number <= reached:
            self._fault("sequence", f"Its {things} repeat the number {number}.")

    def _end(self, things: str, reached: int, counter: str) -> bool:
        """Whether nothing is missing. A counter that is ahead is never lowered, since that would hide a loss."""
        recorded = getattr(self._session, counter)
        if reached > recorded:
            self._miscounted(counter, reached)
        else:
            self._follow(things, reached, recorded + 1)
        return bool(reached >= recorded)

    def _miscounted(self, counter: str, actual: int) -> None:
        self._counters[counter] = actual
        self._fault("counter", f"`{counter}` is {getattr(self._session, counter)}, not {actual}.", repairable=True)

    def _fault(self, kind: Kind, detail: str, *, repairable: bool = False) -> None:
        self._report.problems.append(Problem(self._project, self._session.external_id, kind, detail, repairable))


def _matches_digest(chunk: Row[Any]) -> bool:
    try:
        content_of(chunk.data, chunk.digest)
    except (ReverieError, MemoryError):  # A damaged frame may declare any size.
        return False
    return True
