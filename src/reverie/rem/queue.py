"""The queue. What is due follows from the record, so no job is ever lost; rows hold only leases and failures."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from reverie.config.sections import LlmSettings, RemSettings
from reverie.rem.failures import Failure
from reverie.rem.llm.choice import awaits_model, is_held_for_model
from reverie.rem.progress import undigested, unread_past
from reverie.store import put_rows
from reverie.store.schema.record import sessions
from reverie.store.schema.rem import dead_letters, digests, rem_jobs

Proposer = Literal["rules", "llm"]

_LONGEST_WAIT_SECONDS = 300


class Job(NamedTuple):
    session_id: int
    proposer: Proposer


@dataclass
class Lease:
    job: Job
    project_id: int
    token: str
    errors: list[Failure]

    def row(self) -> ColumnElement[bool]:
        """The job's row, unless another worker has taken it over."""
        return _row_of(self.job) & (rem_jobs.c.lease == self.token)


def pending(proposer: Proposer, settings: LlmSettings, paused: Collection[str] = ()) -> ColumnElement[bool]:
    """True of sessions that a proposer has yet to read, dead letters aside. The LLM reads after the rules."""
    given_up = exists().where(dead_letters.c.session_id == sessions.c.id, dead_letters.c.proposer == proposer)
    if proposer == "llm":
        return awaits_model(settings, paused) & ~unread_past(digests.c.rules_through) & ~given_up
    if not settings.is_on:
        return undigested() & ~given_up
    # Where no model will read, the rules have the last word, and so finish what was left for one.
    left_for_rules = undigested() & ~is_held_for_model(settings)
    return (unread_past(digests.c.rules_through) | left_for_rules) & ~given_up


def due(connection: Connection, proposer: Proposer, wanted: ColumnElement[bool], now: datetime) -> list[Job]:
    """Jobs that nobody holds and that wait for nothing.

    The rules read in the order in which things were said. A model's budget is short, so it reads the newest first,
    and last what has failed before.
    """
    tried = exists().where(rem_jobs.c.session_id == sessions.c.id, rem_jobs.c.proposer == proposer)
    query = select(sessions.c.id).where(wanted, ~tried.where(rem_jobs.c.not_before > now))
    if proposer == "llm":
        query = query.order_by(tried, sessions.c.updated_at.desc(), sessions.c.id.desc())
    else:
        query = query.order_by(sessions.c.created_at, sessions.c.id)
    return [Job(session_id, proposer) for session_id in connection.scalars(query)]


def take(
    connection: Connection, job: Job, wanted: ColumnElement[bool], settings: RemSettings, now: datetime
) -> Lease | None:
    """Lease a job that is still wanted and free. A lease that ran out counts as a failed attempt."""
    free = (
        select(sessions.c.project_id).where(sessions.c.id == job.session_id, wanted).with_for_update(skip_locked=True)
    )
    project_id = connection.scalar(free)
    if project_id is None:
        return None
    row = connection.execute(select(rem_jobs).where(_row_of(job)).with_for_update()).first()
    if row and row.not_before > now:
        return None
    errors = msgspec.convert(row.errors, list[Failure]) if row else []
    if row and row.lease:
        errors.append(Failure(len(errors) + 1, now, "lease_expired", "The worker stopped before it had finished."))
    lease = Lease(job, project_id, secrets.token_hex(8), errors)
    state = {"errors": msgspec.to_builtins(errors), "not_before": _lease_end(settings, now), "lease": lease.token}
    put_rows(connection, rem_jobs, [job._asdict() | state])
    return lease


def renew(connection: Connection, lease: Lease, settings: RemSettings, now: datetime) -> bool:
    """Extend a lease, and say whether it was still this worker's."""
    extension = update(rem_jobs).where(lease.row()).values(not_before=_lease_end(settings, now))
    return connection.execute(extension).rowcount == 1


def finish(connection: Connection, lease: Lease) -> bool:
    """End a job, and say whether it was still this worker's. Only then may its effect be committed."""
    return connection.execute(delete(rem_jobs).where(lease.row())).rowcount == 1


def drop_abandoned(connection: Connection, job: Job, now: datetime) -> None:
    """A worker that was killed after its last piece leaves a lease, which would count against the next reading."""
    has_run_out = rem_jobs.c.lease.is_not(None) & (rem_jobs.c.not_before <= now)
    connection.execute(delete(rem_jobs).where(_row_of(job), has_run_out))


def put_off(connection: Connection, lease: Lease, until: datetime) -> None:
    errors = msgspec.to_builtins(lease.errors)
    connection.execute(update(rem_jobs).where(lease.row()).values(errors=errors, not_before=until, lease=None))


def is_spent(lease: Lease, settings: RemSettings) -> bool:
    return len(lease.errors) >= settings.kg_queue_max_attempts


def retry_or_bury(connection: Connection, lease: Lease, settings: RemSettings, now: datetime) -> None:
    """After a failure: wait twice as long as last time or, with no attempt left, keep a dead letter."""
    if not is_spent(lease, settings):
        put_off(connection, lease, now + timedelta(seconds=min(2 ** len(lease.errors), _LONGEST_WAIT_SECONDS)))
    elif finish(connection, lease):
        letter = {"project_id": lease.project_id, "errors": msgspec.to_builtins(lease.errors), "dead_lettered_at": now}
        connection.execute(insert(dead_letters), lease.job._asdict() | letter)


def _row_of(job: Job) -> ColumnElement[bool]:
    return (rem_jobs.c.session_id == job.session_id) & (rem_jobs.c.proposer == job.proposer)


def _lease_end(settings: RemSettings, now: datetime) -> datetime:
    return now + timedelta(seconds=settings.lease_seconds)
