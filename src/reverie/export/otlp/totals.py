"""Turning delta points into cumulative ones, for receivers that take no others."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, select

from reverie.export.otlp.metrics import Point
from reverie.hashing import key_of
from reverie.store import put_rows
from reverie.store.schema.export import metric_totals


class Totals:
    """The running totals after one request. They are saved only if the receiver takes it."""

    def __init__(self) -> None:
        self._sessions: dict[int, dict[int, tuple[int, float]]] = {}

    def add(self, connection: Connection, session_id: int, points: Iterable[Point]) -> Iterator[Point]:
        if session_id not in self._sessions:
            rows = connection.execute(select(metric_totals).filter_by(session_id=session_id))
            self._sessions[session_id] = {row.series: (row.start, row.total) for row in rows}
        totals = self._sessions[session_id]
        for point in points:
            series = key_of(repr((point.metric, sorted(point.attributes.items()))))
            start, total = totals.get(series, (point.start, 0.0))
            totals[series] = start, total + point.value
            yield point._replace(start=min(start, point.start), value=total + point.value)

    def save(self, connection: Connection) -> None:
        rows = [
            {"session_id": session_id, "series": series, "start": start, "total": total}
            for session_id, totals in self._sessions.items()
            for series, (start, total) in totals.items()
        ]
        put_rows(connection, metric_totals, rows)
