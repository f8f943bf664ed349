"""Sending what waits, a bounded request at a time, and recording each answer."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime, timedelta
from typing import TypeVar

from sqlalchemy import Connection, delete, select

from reverie.config.export import OtlpSettings
from reverie.export.otlp.envelopes import Envelopes, Log
from reverie.export.otlp.logs import Parcel
from reverie.export.otlp.marks import save_marks
from reverie.export.otlp.metrics import Point, unpack_points
from reverie.export.otlp.refusals import LINES, POINTS, Piece, note_answer, refused_pieces
from reverie.export.otlp.results import PushResult
from reverie.export.otlp.totals import Totals
from reverie.export.otlp.transport import LOGS, LONGEST_WAIT, METRICS, Signal, Transport
from reverie.sessions.skeletons import UNCONFIRMED
from reverie.store import Store, among, put_rows
from reverie.store.schema.export import deliveries, export_pauses, metric_outbox
from reverie.store.schema.record import sessions

Item = TypeVar("Item")

_LONGEST_PAUSE = 86_400  # Seconds.
_FRAMING_BYTES = 500  # A generous guess at what protobuf adds to a record or a point.
_ADVICE = {
    "temporality": ' Try `temporality = "cumulative"` under `[export.otlp]`.',
    "entry size": " Try a lower `export.otlp.record_bytes`.",
    "gzip": ' Try `compression = "none"` under `[export.otlp]`.',
}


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

    def send_logs(self, parcels: Iterable[Parcel]) -> None:
        cut = ((parcel, parcel.records(self._settings.record_bytes)) for parcel in parcels)
        for batch in self._batches(cut, lambda entry: sum(map(_size_of, entry[1]))):
            pieces = [parcel.piece for parcel, _ in batch]
            with self._store.write(keeps_briefings=True) as connection:
                self._record(connection, pieces, UNCONFIRMED)  # A kill may come between the send and its answer.
            rejected = self._send_records([record for _, records in batch for record in records])
            if rejected is not None:
                with self._store.write(keeps_briefings=True) as connection:
                    self._record(connection, pieces, "rejected" if rejected else "accepted")
                    note_answer(connection, pieces, is_refused=bool(rejected))
                    latest = {parcel.piece.session_id: parcel.marks for parcel, _ in batch if parcel.marks}
                    for session_id, marks in latest.items():
                        save_marks(connection, session_id, **marks)
            if LOGS in self._ended:
                return

    def send_metrics(self, project_ids: Collection[int], *, again: bool) -> None:
        for batch in self._batches(self._outbox(project_ids, again), lambda entry: len(entry[1]) * _FRAMING_BYTES):
            if METRICS in self._ended:
                return
            pieces, points = [piece for piece, _ in batch], [point for _, held in batch for point in held]
            totals = Totals()
            if self._settings.temporality == "cumulative":
                with self._store.read() as connection:
                    points = [
                        point for piece, held in batch for point in totals.add(connection, piece.session_id, held)
                    ]
            rejected = self._send(METRICS, self._envelopes.metrics(points), len(points))
            if rejected is None:
                continue
            with self._store.write(keeps_briefings=True) as connection:
                note_answer(connection, pieces, is_refused=bool(rejected))
                if not rejected:
                    totals.save(connection)
                    for piece in pieces:
                        connection.execute(
                            delete(metric_outbox).filter_by(session_id=piece.session_id, id=piece.number)
                        )
            self._result.metric_points += len(points) - rejected
            self._result.rejected_metric_points += rejected

    def _send_records(self, records: list[Log]) -> int | None:
        """Returns what `_send` does, for all the records. A file that has one very long line takes several requests."""
        rejected = 0
        for request in self._batches(records, _size_of):
            if LOGS in self._ended:  # The request before was refused, and the rest of its file goes with it.
                refused: int | None = len(request)
            else:
                refused = self._send(LOGS, self._envelopes.logs(request, self._now), len(request))
            if refused is None:
                return None
            rejected += refused
            self._result.log_records += len(request) - refused
            self._result.rejected_log_records += refused
        return rejected

    def _outbox(self, project_ids: Collection[int], again: bool) -> Iterator[tuple[Piece, list[Point]]]:
        key = (metric_outbox.c.session_id, metric_outbox.c.id)
        waiting = select(*key).join(sessions, sessions.c.id == key[0]).where(among(sessions.c.project_id, project_ids))
        with self._store.read() as connection:
            rows = connection.execute(waiting.order_by(*key)).all()
            refused = set() if again else set(refused_pieces(connection, project_ids))
        for session_id, number in rows:
            if (piece := Piece(session_id, POINTS, number, number)) not in refused:
                with self._store.read() as connection:
                    packed = connection.scalar(
                        select(metric_outbox.c.points).filter_by(session_id=session_id, id=number)
                    )
                if packed:
                    yield piece, unpack_points(packed)

    def _send(self, signal: Signal, request: bytes, count: int) -> int | None:
        """How many of its `count` items were rejected, or None if the request must be sent again by a later pass."""
        answer = self._transport.send(signal, request)
        said = f"{signal.name}: {self._settings.url}"
        if answer.outcome == "taken":
            if answer.rejected:
                self._result.fail(f"{said} refused part of a request ({answer.reason}).{_advice(answer.reason)}")
            elif answer.reason:
                self._result.notices.append(f"{said} warns: {answer.reason}")
            return min(answer.rejected, count)
        # One record that is too large by itself would otherwise stand for ever in the way of the rest.
        oversized = answer.outcome == "too_large" and count == 1 and len(request) > self._settings.batch_bytes
        if not oversized:
            self._ended |= {LOGS, METRICS} if answer.outcome in ("unavailable", "silent") else {signal}
        if oversized or answer.outcome == "bad":
            self._result.fail(f"{said} refused a request ({answer.reason}).{_advice(answer.reason)}")
            return count
        advice = " If requests are too large, lower `export.otlp.batch_bytes`." if answer.outcome == "too_large" else ""
        self._result.fail(f"{said} did not confirm a request ({answer.reason}). It waits for the next push.{advice}")
        if answer.wait > LONGEST_WAIT:
            self._pause(self._now + timedelta(seconds=min(answer.wait, _LONGEST_PAUSE)))
        return None

    def _pause(self, until: datetime) -> None:
        with self._store.write(keeps_briefings=True) as connection:
            put_rows(connection, export_pauses, [{"endpoint": self._settings.url, "until": until}])
        self._result.retry_at = until

    def _record(self, connection: Connection, pieces: list[Piece], receiver: str) -> None:
        state = {"receiver": receiver, "owner": self._envelopes.owner}
        rows = [
            {"session_id": piece.session_id, "chunk": piece.number, **state} for piece in pieces if piece.kind == LINES
        ]
        put_rows(connection, deliveries, rows)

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


def _size_of(record: Log) -> int:
    return len(record.body) + _FRAMING_BYTES


def _advice(reason: str) -> str:
    return next((advice for sign, advice in _ADVICE.items() if sign in reason.lower()), "")
