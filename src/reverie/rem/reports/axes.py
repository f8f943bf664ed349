"""The five axes of digestion. Each is counted from its own source, so a fault in one shows against the others."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from reverie.rem.progress import undigested
from reverie.rem.relations.conflicts import count_conflicts
from reverie.store import among
from reverie.store.schema.knowledge import edges, nodes
from reverie.store.schema.record import sessions
from reverie.store.schema.rem import digests


class Axes(Struct, rename="camel", kw_only=True):
    undigested: int
    digested: int
    session_nodes: int
    topology_conflicts: int


class SessionYield(Struct, rename="camel"):
    session_id: str
    entity_count: int  # Nodes of any knowledge type that cite the session.
    memory_nodes: int
    digested: bool


def digested() -> ColumnElement[bool]:
    flagged = exists().where(digests.c.session_id == sessions.c.id, digests.c.through > 0)
    return sessions.c.listed & flagged & ~undigested()


def unanchored() -> ColumnElement[bool]:
    """True of sessions that are flagged as digested and yet have no SESSION node."""
    anchor = exists().where(
        nodes.c.project_id == sessions.c.project_id,
        nodes.c.session_id == sessions.c.id,
        nodes.c.event_id.is_(None),
        nodes.c.type == "SESSION",
    )
    return digested() & ~anchor


def count_sessions(connection: Connection, project_ids: Collection[int], wanted: ColumnElement[bool]) -> int:
    counted = select(func.count()).select_from(sessions).where(among(sessions.c.project_id, project_ids), wanted)
    return connection.execute(counted).scalar_one()


def count_axes(connection: Connection, project_ids: Collection[int]) -> Axes:
    anchors = select(func.count()).where(among(nodes.c.project_id, project_ids), nodes.c.type == "SESSION")
    return Axes(
        undigested=count_sessions(connection, project_ids, undigested()),
        digested=count_sessions(connection, project_ids, digested()),
        session_nodes=connection.execute(anchors).scalar_one(),
        topology_conflicts=count_conflicts(connection, project_ids),
    )


def yield_of(connection: Connection, session: Row[Any]) -> SessionYield:
    its_own = select(nodes.c.id).filter_by(project_id=session.project_id, session_id=session.id, type="MEMORY")
    anchors = connection.scalars(its_own).all()
    citing = select(func.count(edges.c.source_id.distinct())).where(
        edges.c.project_id == session.project_id, among(edges.c.target_id, anchors), edges.c.type == "cites"
    )
    is_digested = count_sessions(connection, [session.project_id], (sessions.c.id == session.id) & digested())
    return SessionYield(session.external_id, connection.execute(citing).scalar_one(), len(anchors), bool(is_digested))
