"""The size of the graph and the store: now, from counters that every commit keeps, and day by day."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, func, select

from reverie.store import Store, among, upsert
from reverie.store.schema.knowledge import graphs
from reverie.store.schema.record import chunks, sessions
from reverie.store.schema.rem import growth_samples
from reverie.store.sizes import sqlite_bytes, store_bytes
from reverie.zones import local_day


class GraphLifecycle(Struct, rename="camel", omit_defaults=True):
    available: bool
    memory_nodes: int
    session_nodes: int
    memory_incident_edges: int
    session_incident_edges: int
    sqlite_bytes: int
    sqlite_wal_bytes: int
    sqlite_shm_bytes: int
    measured_at: datetime
    error: str | None = None


class Sample(Struct):
    day: str
    sessions: int
    nodes: int
    edges: int
    record_bytes: int  # The source lines, compressed.
    store_bytes: int | None  # The whole database.


def graph_lifecycle(
    connection: Connection, project_ids: Collection[int], now: datetime, *, sizes: bool
) -> GraphLifecycle:
    counters = (graphs.c.memory_nodes, graphs.c.session_nodes, graphs.c.memory_edges, graphs.c.session_edges)
    totals = connection.execute(select(*map(func.sum, counters)).where(among(graphs.c.project_id, project_ids))).one()
    memories, anchored, memory_edges, session_edges = (int(total or 0) for total in totals)
    main, wal, shm = sqlite_bytes(connection) if sizes else (0, 0, 0)
    return GraphLifecycle(True, memories, anchored, memory_edges, session_edges, main, wal, shm, now)


def unavailable(reason: str, now: datetime) -> GraphLifecycle:
    return GraphLifecycle(False, 0, 0, 0, 0, 0, 0, 0, now, reason)


def sample_growth(store: Store, project_ids: Collection[int], now: datetime) -> None:
    """Keep today's sample of each project that has none yet."""
    day = local_day(now).isoformat()
    with store.read() as connection:
        taken = select(growth_samples.c.project_id).where(among(growth_samples.c.project_id, project_ids))
        missing = set(project_ids) - set(connection.scalars(taken.where(growth_samples.c.day == day)))
        if not missing:
            return
        whole = store_bytes(connection)
        rows = [
            _measured(connection, project_id) | {"day": day, "store_bytes": whole} for project_id in sorted(missing)
        ]
    with store.write(keeps_briefings=True) as connection:
        connection.execute(upsert(connection, growth_samples).on_conflict_do_nothing(), rows)


def read_growth(connection: Connection, project_ids: Collection[int], since: datetime, *, sizes: bool) -> list[Sample]:
    samples = growth_samples.c
    sums = map(func.sum, (samples.sessions, samples.nodes, samples.edges, samples.record_bytes))
    rows: Iterable[Any] = connection.execute(
        select(samples.day, *sums, func.max(samples.store_bytes))
        .where(among(samples.project_id, project_ids), samples.day >= local_day(since).isoformat())
        .group_by(samples.day)
        .order_by(samples.day)
    )
    return [
        Sample(day, int(listed), int(nodes), int(edges), int(record), whole if sizes else None)
        for day, listed, nodes, edges, record, whole in rows
    ]


def _measured(connection: Connection, project_id: int) -> dict[str, object]:
    measures = {
        "sessions": select(func.count()).where(sessions.c.project_id == project_id, sessions.c.listed),
        "nodes": select(graphs.c.nodes).where(graphs.c.project_id == project_id),
        "edges": select(graphs.c.edges).where(graphs.c.project_id == project_id),
        "record_bytes": select(func.sum(func.length(chunks.c.data))).where(chunks.c.project_id == project_id),
    }
    return {"project_id": project_id} | {name: int(connection.scalar(query) or 0) for name, query in measures.items()}
