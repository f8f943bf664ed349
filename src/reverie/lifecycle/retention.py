"""Which sessions have been idle for long enough, and removing them a batch to a transaction."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, Select, case, false, func, select

from reverie.config.storage import RetentionSettings
from reverie.errors import ReverieError
from reverie.lifecycle.batches import batches
from reverie.lifecycle.removal import reduce_sessions, retire_sessions
from reverie.projects.catalog import lock_project
from reverie.rem.later_words import keep_later_words
from reverie.sessions.skeletons import FULL
from reverie.store import Store, among
from reverie.store.compaction import compact
from reverie.store.schema.record import ITS_CHUNKS, ITS_EVENTS, chunks, events, projects, sessions, skeletons

Action = Literal["reduce", "retire"]

UPCOMING = 20
_BATCH_EVENTS = 30_000
_BATCH_SESSIONS = 200
_IDLE_SINCE = case((sessions.c.updated_at > sessions.c.arrived_at, sessions.c.updated_at), else_=sessions.c.arrived_at)


class Removal(Struct):
    project: str
    session: str
    action: Action
    due_at: datetime
    bytes: int  # The removal frees this much: compressed lines, their text, and on retirement the skeletons.


class RetentionResult(Struct, kw_only=True):
    dry_run: bool
    metadata_only_after: str | None  # The settings as written; None is off.
    retire_after: str | None
    reduced: list[Removal] = []
    retired: list[Removal] = []
    bytes_freed: int = 0
    held: list[Removal] = []  # Due, but their digestion is pending or has failed.
    upcoming: list[Removal] = []  # The next few that fall due if they stay idle, soonest first.
    upcoming_total: int = 0  # How many removals lie ahead in all.
    notices: list[str] = []


def apply_retention(
    store: Store,
    settings: RetentionSettings,
    project_ids: Collection[int],
    now: datetime,
    *,
    held: ColumnElement[bool],
    dry_run: bool = False,
    upcoming: int = UPCOMING,
) -> RetentionResult:
    """Retire and reduce what is due, but for the rows of `sessions` that meet `held`.

    It also finishes a removal that was interrupted, even if retention has since been turned off.
    """
    policy = _Policy(settings, now, held)
    result = RetentionResult(
        dry_run=dry_run,
        metadata_only_after=settings.metadata_only_after if settings.reduce_when_idle else None,
        retire_after=settings.retire_after if settings.retire_when_idle else None,
    )
    within = among(sessions.c.project_id, project_ids)
    for action in policy.periods:
        gone = result.retired if action == "retire" else result.reduced
        with store.read() as connection:
            due = policy.due(connection, action, within)
        result.held += (policy.described(row, action) for row in due if row.held)
        free = [row for row in due if not row.held]
        for batch in batches(free, lambda row: row.last_sequence, _BATCH_EVENTS, _BATCH_SESSIONS):
            removed = batch if dry_run else policy.remove(store, action, batch)
            gone.extend(policy.described(row, action) for row in removed)
    result.bytes_freed = sum(removal.bytes for removal in (*result.reduced, *result.retired))
    with store.read() as connection:
        result.upcoming, result.upcoming_total = policy.upcoming(connection, within, upcoming)
    if not dry_run:
        try:
            compact(store)
        except ReverieError as error:
            result.notices.append(f"Removed content is still on the disk, until the next pass: {error}")
    return result


class _Policy:
    def __init__(self, settings: RetentionSettings, now: datetime, held: ColumnElement[bool]) -> None:
        periods: dict[Action, timedelta | None] = {
            "retire": settings.retire_when_idle,
            "reduce": settings.reduce_when_idle,
        }
        self.periods = {action: period for action, period in periods.items() if period}
        self.now = now
        self.held = held

    def due(self, connection: Connection, action: Action, within: ColumnElement[bool]) -> Sequence[Row[Any]]:
        query = self._candidates(action).where(within, self._is_due(action))
        return connection.execute(query.order_by(sessions.c.project_id, sessions.c.id)).all()

    def upcoming(self, connection: Connection, within: ColumnElement[bool], limit: int) -> tuple[list[Removal], int]:
        """The soonest removals that are not yet due, and how many there are."""
        found, total = [], 0
        for action, period in self.periods.items():
            if action == "retire" or period != self.periods.get("retire"):
                soonest = select(sessions.c.id).where(within, self._applies(action), ~self._is_due(action))
                ids = connection.scalars(soonest.order_by(_IDLE_SINCE, sessions.c.id).limit(limit)).all()
                total += connection.execute(soonest.with_only_columns(func.count(sessions.c.id))).scalar_one()
                rows = connection.execute(self._candidates(action).where(among(sessions.c.id, ids)))
                found += [self.described(row, action) for row in rows]
        return sorted(found, key=lambda removal: (removal.due_at, removal.project, removal.session))[:limit], total

    def remove(self, store: Store, action: Action, batch: Sequence[Row[Any]]) -> list[Row[Any]]:
        """Remove those of one project's sessions that are still due once nothing else can write."""
        project_id = batch[0].project_id
        chosen = (sessions.c.project_id == project_id) & among(sessions.c.id, [row.id for row in batch])
        with store.write() as connection:
            lock_project(connection, project_id)
            rows = [row for row in self.due(connection, action, chosen) if not row.held]
            if rows:
                keep_later_words(connection, project_id, {row.external_id: row.id for row in rows}, self.now)
                remove = retire_sessions if action == "retire" else reduce_sessions
                remove(connection, project_id, [row.id for row in rows], self.now)
        return rows

    def described(self, row: Row[Any], action: Action) -> Removal:
        # A source may date a message in the last year that a datetime can hold.
        period = min(self.periods[action], datetime.max.replace(tzinfo=row.idle_since.tzinfo) - row.idle_since)
        return Removal(row.project, row.external_id, action, row.idle_since + period, int(row.bytes))

    def _is_due(self, action: Action) -> ColumnElement[bool]:
        return self.now - self.periods[action] >= _IDLE_SINCE if action in self.periods else false()

    def _applies(self, action: Action) -> ColumnElement[bool]:
        if action == "retire":
            return sessions.c.listed.is_(True)
        return sessions.c.listed & (sessions.c.content == FULL) & ~self._is_due("retire")

    def _candidates(self, action: Action) -> Select[*tuple[Any, ...]]:
        size = _length(events.c.text, ITS_EVENTS) + _length(chunks.c.data, ITS_CHUNKS)
        if action == "retire":
            size += _length(skeletons.c.data, skeletons.c.session_id == sessions.c.id)
        return (
            select(sessions.c.id, sessions.c.project_id, sessions.c.external_id, sessions.c.last_sequence)
            .add_columns(projects.c.name.label("project"), _IDLE_SINCE.label("idle_since"), size.label("bytes"))
            .add_columns(case((self.held, 1), else_=0).label("held"))
            .join(projects, projects.c.id == sessions.c.project_id)
            .where(self._applies(action))
        )


def _length(column: ColumnElement[Any], wanted: ColumnElement[bool]) -> ColumnElement[Any]:
    return select(func.coalesce(func.sum(func.length(column)), 0)).where(wanted).scalar_subquery()
