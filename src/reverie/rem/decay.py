"""Beliefs that fade, and entities that nothing mentions any more. Doing either twice changes nothing."""

from collections.abc import Collection
from datetime import datetime, timedelta
from itertools import count

from msgspec import Struct
from sqlalchemy import Connection, exists, select

from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import PROVISIONAL_BELOW, Node
from reverie.knowledge.rows import read_nodes, select_nodes
from reverie.rem.progress import ACTION
from reverie.sessions.activity import MAINTENANCE_ACTOR, append_event
from reverie.sessions.skeletons import RETIRED
from reverie.store import Store, among, put_rows
from reverie.store.schema.knowledge import graphs, ledger, nodes
from reverie.store.schema.record import projects, sessions
from reverie.store.schema.rem import schedule

DAY = timedelta(days=1)
GRACE, PREFERENCE_GRACE = 30 * DAY, 180 * DAY
DAILY_LOSS = 0.05
RETIRE_BELOW = 0.2

_BELIEFS_AT_ONCE = 500


class Decay(Struct):
    decayed: int = 0
    retired: int = 0
    rescored: int = 0  # Nodes whose relevance the tick recomputed.


class Collected(Struct):
    collected: int = 0


class Fading(Struct):
    """What time alone makes of a belief, however often anybody looked."""

    confidence: float
    retired_at: datetime | None
    next_loss_at: datetime


def fading(belief: Node, now: datetime) -> Fading:
    def after(days: int) -> float:
        return max(round(belief.stated_confidence - DAILY_LOSS * days, 10), 0)

    grace = PREFERENCE_GRACE if belief.type == "Preference" else GRACE
    last_day = next(days for days in count(1) if after(days) < RETIRE_BELOW)
    if now - belief.evidence_at < grace + DAY:  # This comes first: adding to a date in the year 9999 overflows.
        return Fading(belief.stated_confidence, None, now + min(belief.evidence_at - now + grace + DAY, DAY))
    start = belief.evidence_at + grace
    days = min((now - start) // DAY, last_day)
    return Fading(after(days), start + days * DAY if days == last_day else None, start + (days + 1) * DAY)


def decay(store: Store, project_ids: Collection[int], now: datetime, *, dry_run: bool) -> Decay:
    total = Decay()
    for project_id in _due(store, "decay", project_ids, now, despite=()):
        _decay_project(store, project_id, now, total, dry_run=dry_run)
    return total


def _decay_project(store: Store, project_id: int, now: datetime, total: Decay, *, dry_run: bool) -> None:
    """A batch of beliefs to a transaction. The last one notes when the next loss is due."""
    wake_at, last_id = now + DAY, 0
    while True:
        with store.write() as connection:
            draft = Draft(connection, project_id, MAINTENANCE_ACTOR, now)
            beliefs = _beliefs(connection, project_id, last_id, now)
            fates = {belief: fading(belief, now) for belief in beliefs}
            wake_at = min([wake_at, *(fate.next_loss_at for fate in fates.values() if not fate.retired_at)])
            changed = {one: fate for one, fate in fates.items() if fate.retired_at or fate.confidence < one.confidence}
            retired = sum(fate.retired_at is not None for fate in changed.values())
            total.retired += retired
            total.decayed += len(changed) - retired
            if not dry_run:
                _fade(draft, changed)
            if len(beliefs) < _BELIEFS_AT_ONCE:
                if not dry_run:
                    rest(draft, "decay", wake_at)
                return
        last_id = beliefs[-1].id


def collect_garbage(store: Store, project_ids: Collection[int], now: datetime, *, dry_run: bool) -> Collected:
    total = Collected()
    for project_id in _due(store, "collect", project_ids, now, despite=(ACTION,)):  # Digestion orphans nothing.
        with store.write() as connection:
            draft = Draft(connection, project_id, MAINTENANCE_ACTOR, now)
            total.collected += len(revisions.collect_orphans(draft))
            if not dry_run:
                draft.seal("collect")
                rest(draft, "collect", now + DAY)
    return total


def _beliefs(connection: Connection, project_id: int, after: int, now: datetime) -> list[Node]:
    query = select_nodes().where(
        nodes.c.project_id == project_id,
        nodes.c.id > after,
        nodes.c.status == "active",
        nodes.c.confidence < PROVISIONAL_BELOW,
        nodes.c.evidence_at <= now - GRACE,
    )
    return read_nodes(connection, query.order_by(nodes.c.id).limit(_BELIEFS_AT_ONCE))


def _fade(draft: Draft, changed: dict[Node, Fading]) -> None:
    draft.hold(changed)
    named = among(sessions.c.id, [belief.session_id for belief in changed if belief.session_id])
    on_record = set(draft.connection.scalars(select(sessions.c.id).where(named, sessions.c.content != RETIRED)))
    for belief, fate in changed.items():
        revisions.weaken(draft, belief.id, fate.confidence)
        if fate.retired_at:
            draft.change(belief.id, retired_at=fate.retired_at)
            revisions.retire(draft, belief.id, "decayed")
        if belief.session_id and belief.session_id in on_record:
            kind = "memory.retired" if fate.retired_at else "memory.decayed"
            append_event(draft.connection, belief.session_id, kind, MAINTENANCE_ACTOR, draft.now, about=belief.name)
    draft.seal("decay")


def _due(store: Store, step: str, project_ids: Collection[int], now: datetime, despite: tuple[str, ...]) -> list[int]:
    """The projects where a step's time has come, or the graph has changed by an action other than `despite`."""
    changed = exists().where(
        ledger.c.project_id == schedule.c.project_id,
        ledger.c.sequence > schedule.c.sequence,
        ledger.c.action.not_in(despite),
    )
    resting = exists().where(
        schedule.c.project_id == graphs.c.project_id,
        schedule.c.step == step,
        schedule.c.not_before > now,
        schedule.c.not_before <= now + DAY,  # Anything later was written by a clock that was wrong.
        ~changed,
    )
    query = select(projects.c.id).join(graphs, graphs.c.project_id == projects.c.id)
    with store.read() as connection:
        return sorted(connection.scalars(query.where(among(projects.c.id, project_ids), ~resting)))


def rest(draft: Draft, step: str, until: datetime) -> None:
    """Note in `schedule` that a step has dealt with the graph as it is now."""
    row = {"project_id": draft.project_id, "step": step, "not_before": until, "sequence": draft.head["sequence"]}
    put_rows(draft.connection, schedule, [row])
