"""What erasure does with each table. A test fails for a table that is not listed here."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import zstandard
from sqlalchemy import Connection, Row, Table, delete, select, union, update

from reverie.erasure.job import Job
from reverie.erasure.redactions import Redaction
from reverie.record.intake import session_at
from reverie.record.projects import DEFAULT, PERSONAL
from reverie.store import among
from reverie.store.schema.board import item_links, items
from reverie.store.schema.export import metric_outbox
from reverie.store.schema.knowledge import candidates, consolidations, ledger, nodes
from reverie.store.schema.record import SEQUENCES_PER_SESSION, chunks, cursors, project_keys, projects, sessions, usage
from reverie.store.schema.rem import conflicts, dead_letters, digests, rem_jobs

# Columns that are redacted where they stand.
REDACTED: dict[Table, tuple[str, ...]] = {
    items: ("title", "description", "archive_reason"),
    consolidations: ("artifact_type", "artifact_id"),
    candidates: ("id", "body", "hint"),
    chunks: ("stream",),
    usage: ("model",),
    rem_jobs: ("errors",),
    dead_letters: ("errors",),
    metric_outbox: ("points",),
}
# Tables with code of their own in this package.
REWRITTEN = frozenset({"projects", "project_keys", "sessions", "events", "skeletons", "cursors", "texts"})
# They follow the documents that are taken out of the index.
INDEX = frozenset({"segments", "pages", "unembedded", "vectors", "code_blocks"})
# The ledger and its projections, which cannot change. Of a user's text they hold only ids of messages and agents.
LEDGER = frozenset({"ledger", "graphs", "nodes", "edges", "belongs_to", "node_history", "past_nodes", "past_edges"})
# Numbers, keys, and the names that an administrator gave to tokens, endpoints and shared projects.
WITHOUT_CONTENT = frozenset(
    {"seen", "removed_lines", "erased_lines", "pending_compactions", "shelved", "item_links", "llm_spend", "schedule"}
    | {"growth_samples", "deliveries", "export_marks", "export_pauses", "counted", "tokens", "shares", "sent"}
    | {"digests", "conflicts"}
)

# Members of stored JSON that Reverie alone words, and needs in order to read the rest.
_OWN_MEMBERS = frozenset(
    {"node_type", "edge_type", "operation", "target_node_id"}  # Of candidates,
    | {"occurred_at", "error_type", "phase"}  # failures
    | {"type", "query_source", "outcome"}  # and metric points.
)
_ROWS_AT_ONCE = 2000


def redact_tables(job: Job, redaction: Redaction) -> None:
    for table, names in REDACTED.items():
        changed = _redact_columns(job, redaction, table, names)
        if table is items:
            job.counts.items += changed
        else:
            job.counts.other += changed
    here = {"project_id": job.project.id}
    named = union(select(nodes.c.message_id).filter_by(**here), select(ledger.c.agent).filter_by(**here))
    ids = "\0".join(filter(None, job.connection.scalars(named)))
    if redaction.text(ids) != ids:
        job.notices.append("It is also in the id of a cited message or of an agent. The ledger keeps those.")


def redact_project_names(job: Job, redaction: Redaction) -> bool:
    """Returns whether a name or a folder has stopped leading to the project."""
    connection, project = job.connection, job.project
    keys = connection.scalars(select(project_keys.c.key).filter_by(project_id=project.id))
    unwanted = [key for key in keys if redaction.text(place := key.partition(":")[2]) != place]
    connection.execute(delete(project_keys).where(among(project_keys.c.key, unwanted)))
    job.counts.other += len(unwanted)
    if unwanted:
        job.notices.append("It is in a project's folder, remote or former name, which will no longer lead there.")
    # Under another name, `personal` would be pushed and served like any project.
    if project.name not in (DEFAULT, PERSONAL) and (name := redaction.text(project.name)) != project.name:
        job.project = project._replace(name=f"{name}~{project.id}")
        connection.execute(update(projects).filter_by(id=project.id).values(name=job.project.name))
        job.counts.other += 1
        job.notices.append(f"It is in a project's name, which becomes {job.project.name!r}.")
    return bool(unwanted) or job.project != project


def redact_cursors(connection: Connection, redaction: Redaction) -> int:
    """A file's position holds its parser's state, with a folder and a branch. A parser could not read it redacted.

    Without a position, a file that changes is read from its start.
    """
    files = []
    for file, packed in connection.execute(select(cursors.c.file, cursors.c.position)).all():
        if redaction.suspects(packed):
            _, position, state = msgspec.msgpack.decode(packed)
            if redaction.record(state) != state or _redacted_data(redaction, position) != position:
                files.append(file)
    return connection.execute(update(cursors).where(among(cursors.c.file, files)).values(position=b"")).rowcount


def forget_sessions(job: Job, gone: Sequence[Row[Any]]) -> None:
    """Drop what digestion, open consolidations and files' positions hold of sessions that were erased whole."""
    connection, ids = job.connection, [session.id for session in gone]
    for table in (dead_letters, conflicts):
        connection.execute(delete(table).where(among(table.c.session_id, ids)))
    connection.execute(update(digests).where(among(digests.c.session_id, ids)).values(untested=None))
    names = {session.external_id for session in gone}
    staged = connection.execute(select(candidates).filter_by(project_id=job.project.id, kind="node")).all()
    citing = {
        row.consolidation_id
        for row in staged
        if any(source["session"] in names for source in msgspec.json.decode(row.body).get("citations", ()))
    }
    connection.execute(delete(candidates).where(among(candidates.c.consolidation_id, citing)))
    job.counts.other += connection.execute(delete(consolidations).where(among(consolidations.c.id, citing))).rowcount
    positions = connection.execute(select(cursors.c.file, cursors.c.position))
    files = [file for file, packed in positions if session_at(packed) in names]
    connection.execute(delete(cursors).where(among(cursors.c.file, files)))


def forget_events(job: Job, event_ids: Collection[int]) -> None:
    """Drop the conflicts that erased messages raised."""
    raised_by = conflicts.c.session_id * SEQUENCES_PER_SESSION + conflicts.c.sequence
    job.connection.execute(delete(conflicts).where(conflicts.c.node_id.is_(None), among(raised_by, event_ids)))


def empty_project(job: Job) -> None:
    """Drop a project's work items and open consolidations."""
    here = {"project_id": job.project.id}
    job.counts.items += job.connection.execute(delete(items).filter_by(**here)).rowcount
    job.counts.other += job.connection.execute(delete(consolidations).filter_by(**here)).rowcount
    for table in (item_links, candidates):
        job.connection.execute(delete(table).filter_by(**here))


def cancel_digestion(job: Job) -> None:
    """A worker that read a session before the erasure finds its lease gone, and commits nothing."""
    leased = among(rem_jobs.c.session_id, job.touched) & rem_jobs.c.lease.is_not(None)
    job.connection.execute(delete(rem_jobs).where(leased))


def _redact_columns(job: Job, redaction: Redaction, table: Table, names: Sequence[str]) -> int:
    its_sessions = select(sessions.c.id).filter_by(project_id=job.project.id)
    here = table.c.project_id == job.project.id if "project_id" in table.c else table.c.session_id.in_(its_sessions)
    keys = table.primary_key.columns.keys()
    query = select(*table.c[tuple(dict.fromkeys([*keys, *names]))]).where(here)
    changes = []
    for row in job.connection.execute(query, execution_options={"yield_per": _ROWS_AT_ONCE}).mappings():
        values = {name: _redacted(redaction, name, row[name]) for name in names}
        if any(row[name] != value for name, value in values.items()):
            changes.append(({key: row[key] for key in keys}, values))
    for place, values in changes:
        if table is candidates and values["id"] != place["id"]:  # Two ids may now be equal.
            job.connection.execute(delete(table).filter_by(**place))
        else:
            job.connection.execute(update(table).filter_by(**place).values(values))
    return len(changes)


def _redacted(redaction: Redaction, column: str, value: Any) -> Any:
    if value is not None and column in ("body", "hint"):
        staged = msgspec.json.decode(value)
        redacted = _redacted_data(redaction, staged)
        return value if redacted == staged else msgspec.json.encode(redacted).decode()
    if column == "points":
        points = msgspec.msgpack.decode(zstandard.decompress(value))
        redacted = [[metric, *_redacted_data(redaction, rest)] for metric, *rest in points]
        return value if redacted == points else zstandard.compress(msgspec.msgpack.encode(redacted))
    return _redacted_data(redaction, value)


def _redacted_data(redaction: Redaction, value: Any) -> Any:
    """Plain data of the same shape, with users' words in it redacted."""
    if isinstance(value, list):
        return [_redacted_data(redaction, member) for member in value]
    if isinstance(value, dict):
        return {key: part if key in _OWN_MEMBERS else _redacted_data(redaction, part) for key, part in value.items()}
    return redaction.text(value) if isinstance(value, str) else value
