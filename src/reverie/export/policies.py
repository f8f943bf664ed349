"""What becomes of the tables that say what has been pushed."""

from collections.abc import Iterator, Mapping

import msgspec
import zstandard
from sqlalchemy import Connection, Table, delete, literal, select

from reverie.privacy.redactions import Redaction
from reverie.sessions.skeletons import RETIRED
from reverie.store import among, upsert
from reverie.store.policy import (
    ProjectMerge,
    Sessions,
    SessionsAction,
    TablePolicy,
    delete_rows,
    drop_source_rows,
    of_sessions,
    set_columns,
)
from reverie.store.schema.export import (
    counted,
    deliveries,
    export_marks,
    export_pauses,
    metric_outbox,
    metric_totals,
    refusals,
)
from reverie.store.schema.record import sessions, usage

# Reverie alone words these labels of a metric point.
_OWN_LABELS = frozenset({"type", "query_source", "outcome"})


def _points(redaction: Redaction, packed: bytes) -> bytes:
    points = msgspec.msgpack.decode(zstandard.decompress(packed))
    redacted = [[metric, *redaction.data(rest, keep=_OWN_LABELS)] for metric, *rest in points]
    return packed if redacted == points else zstandard.compress(msgspec.msgpack.encode(redacted))


def _keep_counted(table: Table, retired: Sessions) -> None:
    """A later fork may bring the sessions' responses again, after their rows of `usage` have gone."""
    exported = select(usage.c.project_id, usage.c.response, usage.c.exported_output).where(
        of_sessions(usage, retired), usage.c.exported_output.is_not(None)
    )
    statement = upsert(retired.connection, table).from_select(table.c.keys(), exported)
    retired.connection.execute(statement.on_conflict_do_nothing())


def _merge_counted(table: Table, merge: ProjectMerge) -> None:
    """What either project's metrics have counted stays counted: a response at its larger output."""
    moving = select(literal(merge.target_id), table.c.key, table.c.output_tokens).where(
        table.c.project_id == merge.source_id
    )
    statement = upsert(merge.connection, table).from_select(table.c.keys(), moving)
    output = statement.excluded.output_tokens
    merge.connection.execute(
        statement.on_conflict_do_update(
            index_elements=["project_id", "key"], set_={"output_tokens": output}, where=output > table.c.output_tokens
        )
    )
    drop_source_rows(table, merge)


def _drop_refused(*kinds: str) -> SessionsAction:
    def action(table: Table, chosen: Sessions) -> None:
        chosen.connection.execute(delete(table).where(of_sessions(table, chosen), table.c.kind.in_(kinds)))

    return action


def _receivers(connection: Connection, _project_id: int, chunks: Mapping[int, set[int]]) -> Iterator[str]:
    tried = select(deliveries).where(among(deliveries.c.session_id, chunks), deliveries.c.receiver != "rejected")
    for row in connection.execute(tried).all():
        if row.chunk in chunks[row.session_id]:
            yield row.owner.partition("|")[0]
    # Retirement drops a session's deliveries, and with them the endpoint's name.
    retired = select(export_marks.c.session_id).join(sessions, sessions.c.id == export_marks.c.session_id)
    retired = retired.where(among(sessions.c.id, chunks), sessions.c.content == RETIRED)
    if connection.scalar(retired.where(export_marks.c.sent_chunk > 0)):
        yield "an OTLP receiver"


TABLES = [
    TablePolicy(deliveries, retire=delete_rows, receivers=_receivers),
    TablePolicy(export_marks, retire=set_columns(underived=0)),
    TablePolicy(metric_outbox, text={"points": _points}, erase=delete_rows),
    TablePolicy(refusals, reduce=_drop_refused("lines"), retire=_drop_refused("lines", "structure"), erase=delete_rows),
    TablePolicy(metric_totals, erase=delete_rows),
    TablePolicy(counted, retire=_keep_counted, merge=_merge_counted),
    TablePolicy(export_pauses),
]
