"""Sending what waits, a bounded request at a time, and recording each answer."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, TypeVar

from sqlalchemy import Connection, delete, select

from reverie.config.export import OtlpSettings
from reverie.export.envelopes import Envelopes
from reverie.export.logs import Parcel, unsent_logs
from reverie.export.marks import save_marks
from reverie.export.metrics import Point, unpack_points
from reverie.export.results import PushResult
from reverie.export.transport import LOGS, LONGEST_WAIT, METRICS, Signal, Transport
from reverie.sessions.skeletons import UNCONFIRMED
from reverie.store import Store, among, upsert
from reverie.store.schema.export import deliveries, export_pauses, metric_outbox
from reverie.store.schema.record import sessions

Item = TypeVar("Item")

_LONGEST_PAUSE = 86_400  # The limit is in seconds.
_FRAMING_BYTES = 500  # A generous guess at what protobuf adds to a record or a point.


class Sender:
    def __init__(
        self, store: Store, settings: OtlpSettings, transport: Transport, now: datetime, result: PushResult
    ) -> None:
        self._store = store
        self._settings = settings
        self._transport = transport
        self._now = now
        self._result = result
        self._envelopes = Envelopes(settings)
        self._ended: set[Signal] = set()

    def send_logs(self, project_ids: Collection[int]) -> None:
        unsent = unsent_logs(self._store, project_ids, self._result.fail)
        for batch in self._batches(unsent, lambda parcel: len(parcel.log.body) + _FRAMING_BYTES):
            with self._store.write(keeps_briefings=True) as connection:
                self._record(connection, batch, UNCONFIRMED)  # A kill may come between the send and its answer.
            rejected = self._send(LOGS, self._envelopes.logs(parcel.log for parcel in batch), len(batch))
            if rejected is not None:
                with self._store.write(keeps_briefings=True) as connection:
                    self._record(connection, batch, "rejected" if rejected else "accepted")
                    for session_id, marks in {parcel.session_id: parcel.marks for parcel in batch}.items():
                        save_marks(connection, session_id, **marks)
                self._result.log_records += len(batch)
                self._result.rejected_log_records += rejected
            if LOGS in self._ended:
                return

    def send_metrics(self, project_ids: Collection[int]) -> None:
        for batch in self._batches(self._outbox(project_ids), lambda entry: len(entry[1]) * _FRAMING_BYTES):
            if METRICS in self._ended:
                return
            points = [point for _, held in batch for point in held]
            rejected = self._send(METRICS, self._envelopes.metrics(points), len(points))
            if rejected is not None:
                with self._store.write(keeps_briefings=True) as connection:
                    for its_row, _ in batch:
                        connection.execute(delete(metric_outbox).where(its_row))
                self._result.metric_points += len(points)
                self._result.rejected_metric_points += rejected

    def _outbox(self, project_ids: Collection[int]) -> Iterator[tuple[Any, list[Point]]]:
        """The condition for each waiting row, and its points."""
        key = (metric_outbox.c.session_id, metric_outbox.c.id)
        waiting = select(*key).join(sessions, sessions.c.id == key[0]).where(among(sessions.c.project_id, project_ids))
        with self._store.read() as connection:
            rows = connection.execute(waiting.order_by(*key)).all()
        for session_id, number in rows:
            its_row = (key[0] == session_id) & (key[1] == number)
            with self._store.read() as connection:
                packed = connection.scalar(select(metric_outbox.c.points).where(its_row))
            if packed:
                yield its_row, unpack_points(packed)

    def _send(self, signal: Signal, request: bytes, count: int) -> int | None:
        """How many of its `count` items were rejected, or None if the request must be sent again by a later pass."""
        answer = self._transport.send(signal, request)
        said = f"{signal.name}: {self._settings.url}"
        if answer.outcome == "taken":
            if answer.rejected:
                self._result.fail(f"{said} rejected part of a request, which is not sent again: {answer.reason}")
            elif answer.reason:
                self._result.notices.append(f"{said} warns: {answer.reason}")
            return min(answer.rejected, count)
        # One record that is too large by itself would otherwise stand for ever in the way of the rest.
        oversized = answer.outcome == "too_large" and count == 1 and len(request) > self._settings.batch_bytes
        if not oversized:
            self._ended |= {LOGS, METRICS} if answer.outcome in ("unavailable", "silent") else {signal}
        if oversized or answer.outcome == "bad":
            self._result.fail(f"{said} rejected a request ({answer.reason}), which is not sent again.")
            return count
        advice = " If requests are too large, lower `export.otlp.batch_bytes`." if answer.outcome == "too_large" else ""
        self._result.fail(f"{said} did not confirm a request ({answer.reason}). It waits for the next push.{advice}")
        if answer.wait > LONGEST_WAIT:
            self._pause(self._now + timedelta(seconds=min(answer.wait, _LONGEST_PAUSE)))
        return None

    def _pause(self, until: datetime) -> None:
        with self._store.write(keeps_briefings=True) as connection:
            statement = upsert(connection, export_pauses).values(endpoint=self._settings.url, until=until)
            connection.execute(statement.on_conflict_do_update(index_elements=["endpoint"], set_={"until": until}))
        self._result.retry_at = until

    def _record(self, connection: Connection, batch: list[Parcel], receiver: str) -> None:
        state = {"receiver": receiver, "owner": self._envelopes.owner}
        rows = [{"session_id": parcel.session_id, "chunk": parcel.chunk, **state} for parcel in batch if parcel.chunk]
        if rows:
            statement = upsert(connection, deliveries)
            connection.execute(
                statement.on_conflict_do_update(index_elements=["session_id", "chunk"], set_=state), rows
            )

    def _batches(self, items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
        batch: list[Item] = []
        size = 0
        for item in items:
            if batch and size + size_of(item) > self._settings.batch_bytes:
                yield batch
                batch, size = [], 0
            batch.append(item)
            size += size_of(item)
        if batch:
            yield batch
