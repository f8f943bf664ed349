"""Deriving delta sums. Points enter the outbox in the transaction that marks their sources as counted."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import zstandard
from sqlalchemy import BigInteger, Connection, Row, func, insert, select, type_coerce, update

from reverie.errors import ReverieError
from reverie.export.otlp.marks import DERIVED_SEQUENCE, marked_sessions, save_marks
from reverie.hashing import key_of
from reverie.projects.catalog import lock_project
from reverie.sessions.events import EventRow
from reverie.sessions.reading.queries import FullTexts
from reverie.sessions.skeletons import event_pages, skeleton_events
from reverie.store import Store, among, insert_rows
from reverie.store.schema.export import counted, metric_outbox
from reverie.store.schema.record import event_id, sessions, usage, usage_of
from reverie.text.lazy_patterns import lazy_pattern

TOKENS, CALLS, DURATION = "agent.token.usage", "agent.mcp.calls", "agent.mcp.duration"
UNITS = {TOKENS: "tokens", CALLS: "{call}", DURATION: "ms"}

_MINUTE = 60_000_000
_LATE_WINDOW = 1000
_POINTS_PER_ROW = 1000
_SESSIONS_PER_TRANSACTION = 20
_MCP_TOOL = lazy_pattern("mcp__(.+?)__(.+)")
_INTERRUPTED = lazy_pattern(r"\s*(?:\[Request interrupted|The user doesn't want to proceed)")
_UNCOUNTED = func.coalesce(usage.c.exported_output, -1) < usage.c.output_tokens

Series = tuple[str, tuple[tuple[str, str], ...]]


class Point(NamedTuple):
    metric: str
    attributes: dict[str, str]
    start: int  # The time is in microseconds since 1970.
    end: int
    value: float


def derive_metrics(store: Store, project_id: int) -> list[str]:
    """Count whatever is not yet counted. Returns why any session has to wait for another pass."""
    with store.read() as connection:
        spending = select(usage.c.session_id).where(usage.c.project_id == project_id, _UNCOUNTED).distinct()
        active = marked_sessions([project_id]).where(sessions.c.last_sequence > DERIVED_SEQUENCE)
        ids = sorted({*connection.scalars(spending), *connection.scalars(active)})
    deferred = []
    for start in range(0, len(ids), _SESSIONS_PER_TRANSACTION):
        chosen = among(sessions.c.id, ids[start : start + _SESSIONS_PER_TRANSACTION])
        with store.write(keeps_briefings=True) as connection:
            lock_project(connection, project_id)
            for session in connection.execute(marked_sessions([project_id]).where(chosen)).all():
                derivation = _Derivation(connection, session)
                derivation.count_tokens()
                try:
                    derivation.count_calls()
                except ReverieError as error:
                    deferred.append(f"metrics: {session.external_id}: {error}")
                derivation.save()
    return deferred


def unpack_points(packed: bytes) -> list[Point]:
    return msgspec.msgpack.decode(zstandard.decompress(packed), type=list[Point])


def underived_notices(connection: Connection, project_ids: Collection[int]) -> dict[tuple[int, int], str]:
    """What to say of each session whose skeletons hold tool results that no pass counted."""
    query = marked_sessions(project_ids)
    return {
        (session.id, session.underived): f"metrics: {session.external_id}: {session.underived} execution "
        "observations lack retained details; their MCP metrics cannot be derived"
        for session in connection.execute(query.where(query.selected_columns.underived > 0))
    }


class _Derivation:
    def __init__(self, connection: Connection, session: Row[Any]) -> None:
        self._connection = connection
        self._session = session
        self._sums: defaultdict[Series, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._marks: dict[str, object] = {}

    def count_tokens(self) -> None:
        """A response counts in full once. After that only the growth of its output does, wherever it has moved."""
        wanted = usage_of(self._session.project_id, self._session.id)
        same = (counted.c.project_id == usage.c.project_id) & (counted.c.key == usage.c.response)
        before = func.coalesce(usage.c.exported_output, select(counted.c.output_tokens).where(same).scalar_subquery())
        query = select(usage, type_coerce(usage.c.at, BigInteger).label("micros"), before.label("before"))
        for row in self._connection.execute(query.where(wanted, _UNCOUNTED)):
            amounts = {"output": max(row.output_tokens - (row.before or 0), 0)}
            if row.before is None:
                amounts.update(
                    input=row.input_tokens, cacheRead=row.cache_read_tokens, cacheCreation=row.cache_write_tokens
                )
            for kind, amount in amounts.items():
                labels = {"model": row.model, "query_source": _source(row.subagent), "type": kind}
                self._add(TOKENS, labels, row.micros, amount)
        self._connection.execute(update(usage).where(wanted, _UNCOUNTED).values(exported_output=usage.c.output_tokens))

    def count_calls(self) -> None:
        """Each result of an MCP call counts once in a project. It changes nothing if the session cannot be read."""
        session, connection = self._session, self._connection
        if session.derived_sequence >= session.last_sequence:
            return
        observed, underived = self._observations()
        known = select(counted.c.key).where(counted.c.project_id == session.project_id, among(counted.c.key, observed))
        fresh = sorted(observed.keys() - set(connection.scalars(known)))
        for labels, at, duration in map(observed.__getitem__, fresh):
            self._add(CALLS, labels, at, 1)
            self._add(DURATION, labels, at, duration)
        insert_rows(connection, counted, counted.c.keys(), [(session.project_id, key, 0) for key in fresh])
        self._marks.update(derived_sequence=session.last_sequence, underived=session.underived + underived)

    def save(self) -> None:
        session = self._session
        ends = msgspec.msgpack.decode(session.window_ends) if session.window_ends else {}
        points = [point for series in self._sums for point in self._windows(series, ends)]
        last = select(func.max(metric_outbox.c.id)).where(metric_outbox.c.session_id == session.id)
        first_number = (self._connection.scalar(last) or 0) + 1
        for number, start in enumerate(range(0, len(points), _POINTS_PER_ROW), first_number):
            packed = zstandard.compress(msgspec.msgpack.encode(points[start : start + _POINTS_PER_ROW]))
            self._connection.execute(insert(metric_outbox), {"session_id": session.id, "id": number, "points": packed})
        save_marks(self._connection, session.id, window_ends=msgspec.msgpack.encode(ends), **self._marks)

    def _observations(self) -> tuple[dict[int, tuple[dict[str, str], int, float]], int]:
        """The new results of MCP calls by key, and how many new results of any tool are only skeletons."""
        session, connection = self._session, self._connection
        reduced = ((event, True) for event in skeleton_events(connection, session, tools_only=True))
        whole = ((event, False) for rows in event_pages(connection, session) for event in rows)
        texts = FullTexts(connection, session)
        calls: dict[tuple[str | None, str], tuple[EventRow, re.Match[str]]] = {}
        results: Counter[int] = Counter()
        observed, underived = {}, 0
        for event, is_skeleton in chain(reduced, whole):
            if not event.call_id:
                continue
            name = (event.stream, event.call_id)
            if event.type == "tool_call":
                calls.pop(name, None)
                if tool := _MCP_TOOL.fullmatch(event.tool or ""):
                    calls[name] = event, tool
            if event.type != "tool_result":
                continue
            is_new = event.id > event_id(session.id, session.derived_sequence)
            underived += is_new and is_skeleton and not event.repeated
            if name not in calls:
                continue
            call, tool = calls[name]
            results[call.id] += 1
            if is_new and not is_skeleton:
                labels = {
                    "mcp_server.name": tool[1],
                    "mcp_server.source": session.source,
                    "mcp_tool.name": tool[2],
                    "outcome": _outcome(event, texts),
                    "query_source": _source(event.stream is not None),
                }
                key = key_of(f"{call.origin or call.id} {call.call_id} {results[call.id]}")
                observed[key] = labels, event.at, max(event.at - call.at, 0) / 1000
        return observed, underived

    def _add(self, metric: str, labels: dict[str, str], at: int, amount: float) -> None:
        self._sums[metric, tuple(labels.items())][at - at % _MINUTE] += amount

    def _windows(self, series: Series, ends: dict[int, int]) -> Iterator[Point]:
        """A point for each minute. What comes for a minute already sent gets a sliver of time after the last point."""
        metric, labels = series
        attributes = {"session.id": self._session.external_id, "reverie.project": self._session.project, **dict(labels)}
        key = key_of(repr(series))
        for minute, amount in sorted(self._sums[series].items()):
            start = max(minute, ends.get(key, minute))
            ends[key] = max(minute + _MINUTE, start + _LATE_WINDOW)
            yield Point(metric, attributes, start, ends[key], float(amount))


def _outcome(result: EventRow, texts: FullTexts) -> str:
    if not result.failed:
        return "returned"
    return "interrupted" if _INTERRUPTED.match(texts.of(result) or "") else "failed"


def _source(subagent: bool) -> str:
    return "subagent" if subagent else "main"
