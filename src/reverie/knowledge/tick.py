"""The decay tick: stale nodes get their relevance recomputed. It deletes nothing, and adds nothing."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from msgspec import Struct
from sqlalchemy import Connection, or_, select, update

from reverie.config.sections import GraphSettings
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import ANCHOR_TYPES, Node
from reverie.knowledge.relevance import DERIVED_FIELDS, rescore
from reverie.knowledge.rows import UPDATE_NODE, read_nodes, select_nodes
from reverie.store import Store, among
from reverie.store.schema.knowledge import graphs, nodes

TICK_AGENT = "system:tick"
_NODES_PER_COMMIT = 2000  # Other writers get their turn between commits.


class Ticked(Struct):
    projects: int
    nodes_recomputed: int
    ran_at: datetime


def tick_if_due(store: Store, settings: GraphSettings, project_ids: Collection[int], now: datetime) -> Ticked:
    """Tick the projects whose interval has passed. Several processes may call it at once."""
    since = now - timedelta(minutes=settings.kg_decay_tick_interval_minutes)
    due = or_(graphs.c.ticked_at.is_(None), graphs.c.ticked_at <= since)
    with store.read() as connection:
        waiting = connection.scalars(
            select(graphs.c.project_id).where(among(graphs.c.project_id, project_ids), due)
        ).all()
    return tick(store, settings, waiting, now)


def tick(
    store: Store, settings: GraphSettings, project_ids: Collection[int], now: datetime, *, everything: bool = False
) -> Ticked:
    stale_before = None if everything else now - timedelta(days=settings.kg_decay_tick_staleness_days)
    recomputed = sum(_tick_project(store, project_id, stale_before, now) for project_id in project_ids)
    return Ticked(len(project_ids), recomputed, now)


def _tick_project(store: Store, project_id: int, stale_before: datetime | None, now: datetime) -> int:
    wanted = select_nodes().where(nodes.c.project_id == project_id, nodes.c.type.not_in(ANCHOR_TYPES))
    if stale_before:
        wanted = wanted.where(nodes.c.recomputed_at < stale_before)
    last_id = recomputed = 0
    while True:
        with store.write() as connection:
            draft = Draft(connection, project_id, TICK_AGENT, now)
            batch = read_nodes(
                connection, wanted.where(nodes.c.id > last_id).order_by(nodes.c.id).limit(_NODES_PER_COMMIT)
            )
            draft.hold(batch)
            rescore(draft, [node.id for node in batch])
            _save_scores(connection, project_id, draft.nodes.values())
            recomputed += len(batch)
            if len(batch) < _NODES_PER_COMMIT:
                connection.execute(update(graphs).filter_by(project_id=project_id).values(ticked_at=now))
                return recomputed
        last_id = batch[-1].id


def _save_scores(connection: Connection, project_id: int, rescored: Iterable[Node]) -> None:
    """The scores are written in place. In the ledger they would make an idle store grow for ever."""
    rows = [
        {"project": project_id, "node": node.id, **{name: getattr(node, name) for name in DERIVED_FIELDS}}
        for node in rescored
    ]
    if rows:
        connection.execute(UPDATE_NODE, rows)
