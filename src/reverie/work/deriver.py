"""Keeping the tables of what sessions did up to date.

An import does none of this, so that it stays fast. Each session has a cursor, and `maintain`, or the first read that
needs the tables, goes on from there. A turn therefore costs the same however long its session is.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, true

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.projects.catalog import lock_project
from reverie.sessions.derivations import HAS_LINES, record_versions
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.reading.queries import FullTexts
from reverie.sessions.skeletons import event_pages
from reverie.store import Store, among, insert_rows, put_rows, upsert
from reverie.store.schema.record import chunks, events, events_of, project_keys, sessions
from reverie.store.schema.work import (
    session_branches,
    session_commands,
    session_commits,
    session_edits,
    session_errors,
    session_work,
)
from reverie.work.calls.shell import commands_of, worktree_added
from reverie.work.paths import Roots
from reverie.work.reader import DeedReader, Deeds

WORK, WORK_VERSION = "work", 2
WITH_WORK = sessions.outerjoin(session_work, session_work.c.session_id == sessions.c.id)

_DONE = func.coalesce(session_work.c.last_sequence, 0)
_BEHIND = (
    select(*sessions.c["id", "project_id"], (sessions.c.last_sequence - _DONE).label("events"))
    .select_from(WITH_WORK)
    .where(HAS_LINES, sessions.c.listed, sessions.c.last_sequence > _DONE)
    .order_by(sessions.c.updated_at.desc())
)
_BATCH_SESSIONS, _BATCH_EVENTS = 200, 5000
_LOOK_BACK_EVENTS = 100

log = logging.getLogger(__name__)


def catch_up(
    store: Store,
    project_ids: Collection[int],
    only: ColumnElement[bool] | None = None,
    most_events: int | None = None,
    *,
    keeps_briefings: bool = False,
) -> int:
    """Derive what is new in the projects' sessions, newest first, and return how many sessions had anything new.

    Call it outside a transaction. `only` is a condition on `sessions`.
    """
    wanted = among(sessions.c.project_id, project_ids) & (true() if only is None else only)
    with store.read() as connection:
        behind = connection.execute(_BEHIND.where(wanted)).all()
    done = 0
    for project_id, session_ids in _batches(behind, most_events):
        try:
            with store.write(keeps_briefings=keeps_briefings) as connection:
                lock_project(connection, project_id)
                _derive(connection, project_id, session_ids)
        except ReverieError as error:  # A store that cannot be written just now can still be read.
            log.warning("What the latest sessions did is not known yet: %s", error)
            break
        done += len(session_ids)
    return done


def checkouts_of(connection: Connection, project_id: int) -> list[str]:
    keys = connection.scalars(select(project_keys.c.key).filter_by(project_id=project_id))
    return sorted(key.removeprefix("root:") for key in keys if key.startswith("root:"))


def _batches(behind: Sequence[Row[*tuple[Any, ...]]], most_events: int | None) -> Iterator[tuple[int, list[int]]]:
    filling: defaultdict[int, list[Row[Any]]] = defaultdict(list)
    spent = 0
    for session in behind:
        if most_events is not None and spent >= most_events:
            break
        spent += session.events
        batch = filling[session.project_id]
        batch.append(session)
        if len(batch) == _BATCH_SESSIONS or sum(it.events for it in batch) >= _BATCH_EVENTS:
            yield session.project_id, [it.id for it in filling.pop(session.project_id)]
    for project_id, batch in filling.items():
        yield project_id, [it.id for it in batch]


def _derive(connection: Connection, project_id: int, session_ids: list[int]) -> None:
    checkouts = checkouts_of(connection, project_id)
    # Another process may have done the work, or erased a session, before the lock was had.
    known = select(sessions, _DONE.label("done"), session_work.c.branch.label("last_branch"), session_work.c.tasks)
    wanted = among(sessions.c.id, session_ids) & (sessions.c.project_id == project_id) & HAS_LINES
    rows = connection.execute(known.select_from(WITH_WORK).where(wanted, sessions.c.last_sequence > _DONE)).all()
    for session in rows:
        _save(connection, session, _read(connection, session, checkouts))
    record_versions(connection, [(session.id, WORK, WORK_VERSION) for session in rows if not session.done])


def _read(connection: Connection, session: Row[Any], checkouts: list[str]) -> Deeds:
    deeds = Deeds(session.last_branch, msgspec.json.decode(session.tasks or "{}"), {})
    earlier: list[EventRow] = []
    if session.done:
        recent = events_of(session.project_id, session.id, max(session.done - _LOOK_BACK_EVENTS, 0))
        calls = EVENT_ROWS.where(recent, events.c.type == "tool_call").order_by(events.c.id).limit(_LOOK_BACK_EVENTS)
        earlier = list(map(EventRow._make, connection.execute(calls)))
        made = select(*session_commits.c["subject", "hash"]).filter_by(session_id=session.id, pull_request=None)
        for subject, hash_ in connection.execute(made.order_by(session_commits.c.sequence)):
            deeds.subjects.setdefault(subject, set()).update(filter(None, [hash_]))
    elif session.branch and session.branch != "HEAD":
        deeds.branch = deeds.branches[0] = session.branch
    of_subagents = select(*chunks.c["number", "stream"]).filter_by(project_id=session.project_id, session_id=session.id)
    streams = {number: name for number, name in connection.execute(of_subagents.where(chunks.c.stream.is_not(None)))}
    roots = Roots(session.folder, checkouts, lambda: _worktrees_added(connection, session))
    reader = DeedReader(FullTexts(connection, session), roots, deeds, earlier, streams)
    try:
        for page in event_pages(connection, session, session.done):
            for event in page:
                _read_event(reader, event)
    except ReverieError as error:
        if error.code != "store_damaged":
            raise
        log.warning("Only a part of what a session did could be read: %s", error)  # `verify` names the session.
    return deeds


def _read_event(reader: DeedReader, event: EventRow) -> None:
    """A transcript may hold anything, and a failure here would stop every later read of the project's work."""
    try:
        reader.read(event)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        # The error's message may quote the transcript.
        log.warning("What event %d did could not be read (%s).", event.id, type(error).__name__)


def _worktrees_added(connection: Connection, session: Row[Any]) -> set[str]:
    calls = select(events.c.text).where(events_of(session.project_id, session.id), events.c.type == "tool_call")
    scripts = connection.scalars(calls.where(events.c.text.contains(" worktree add ")))
    return {name for script in scripts for command in commands_of(script) if (name := worktree_added(command))}


def _save(connection: Connection, session: Row[Any], deeds: Deeds) -> None:
    failed = set(deeds.failed_calls)
    if failed and session.done:
        undone = delete(session_edits).filter_by(session_id=session.id).where(among(session_edits.c.sequence, failed))
        connection.execute(undone)
    edits = [
        (session.id, sequence, number, *edit)
        for sequence, its_edits in deeds.edits.items()
        if sequence not in failed
        for number, edit in enumerate(its_edits)
    ]
    commits = [(session.id, at, number, *rest) for number, (at, *rest) in enumerate(deeds.commits)]
    branches = [(session.id, *entered) for entered in deeds.branches.items()]
    for table, rows in ((session_edits, edits), (session_commits, commits), (session_branches, branches)):
        insert_rows(connection, table, table.c.keys(), rows)
    if deeds.errors:
        errors = [
            {"session_id": session.id, "key": key, "sequence": sequence, "text": text}
            for key, (sequence, text) in deeds.errors.items()
        ]
        connection.execute(upsert(connection, session_errors).on_conflict_do_nothing(), errors)
    _save_commands(connection, session.id, deeds)
    tasks = msgspec.json.encode(deeds.tasks).decode() if deeds.tasks else None
    state = {"last_sequence": session.last_sequence, "branch": deeds.branch, "tasks": tasks}
    put_rows(connection, session_work, [{"session_id": session.id, **state}])


def _save_commands(connection: Connection, session_id: int, deeds: Deeds) -> None:
    if not deeds.commands:
        return
    statement = upsert(connection, session_commands)
    totals = {name: session_commands.c[name] + statement.excluded[name] for name in ("passed", "failed")}
    latest = {name: statement.excluded[name] for name in ("last_sequence", "last_failed")}
    connection.execute(
        statement.on_conflict_do_update(index_elements=["session_id", "key"], set_=totals | latest),
        [
            {"session_id": session_id, "key": key_of(command), "command": command, **vars(runs)}
            for command, runs in deeds.commands.items()
        ],
    )
