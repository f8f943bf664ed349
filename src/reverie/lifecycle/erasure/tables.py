"""Carrying out what each feature has declared that an erasure does to its tables."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, select, update

from reverie.lifecycle.erasure.job import Job
from reverie.lifecycle.features import table_policies
from reverie.lifecycle.removal import read_sessions
from reverie.privacy.redactions import Redaction
from reverie.store.policy import Sessions, TablePolicy
from reverie.store.schema.record import sessions

_ROWS_AT_ONCE = 2000


def redact_tables(job: Job, redaction: Redaction) -> None:
    for policy in table_policies():
        if policy.text:
            job.count(policy, _redact_columns(job, redaction, policy))


def redact_store(connection: Connection, redaction: Redaction) -> int:
    """Redact the tables that belong to no project, and return how many rows changed."""
    return sum(policy.redact_store(connection, redaction) for policy in table_policies() if policy.redact_store)


def forget_sessions(job: Job, gone: Sequence[Row[Any]]) -> None:
    erased = Sessions(job.connection, job.project.id, gone, job.draft.now)
    for policy in table_policies():
        if policy.erase:
            job.count(policy, policy.erase(policy.table, erased))


def forget_events(job: Job, event_ids: Collection[int]) -> None:
    for policy in table_policies():
        if policy.erase_events:
            policy.erase_events(job.connection, event_ids)


def empty_project(job: Job) -> None:
    for policy in table_policies():
        if policy.erase_project:
            job.count(policy, policy.erase_project(policy.table, job.connection, job.project.id))


def follow_rewritten_lines(job: Job) -> None:
    changed = read_sessions(job.connection, job.project.id, job.touched, job.draft.now)
    for policy in table_policies():
        if policy.rewrite:
            policy.rewrite(policy.table, changed)


def note_receivers(job: Job) -> None:
    """Call it before the sessions are retired, which drops the record of their deliveries."""
    for policy in table_policies():
        if policy.receivers:
            job.receivers.update(policy.receivers(job.connection, job.project.id, job.touched))


def _redact_columns(job: Job, redaction: Redaction, policy: TablePolicy) -> int:
    table = policy.table
    its_sessions = select(sessions.c.id).filter_by(project_id=job.project.id)
    here = table.c.project_id == job.project.id if "project_id" in table.c else table.c.session_id.in_(its_sessions)
    keys = table.primary_key.columns.keys()
    query = select(*(column for column in table.c if column.name in (*keys, *policy.text))).where(here)
    changes = []
    for row in job.connection.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE}).mappings():
        values = {name: redact(redaction, row[name]) for name, redact in policy.text.items()}
        if changed := {name: value for name, value in values.items() if row[name] != value}:
            changes.append(({key: row[key] for key in keys}, changed))
    for key, changed in changes:
        if changed.keys() & key.keys():  # Two redacted keys could be equal, so the row goes.
            job.connection.execute(delete(table).filter_by(**key))
        else:
            job.connection.execute(update(table).filter_by(**key).values(changed))
    return len(changes)
