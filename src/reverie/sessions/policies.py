"""What becomes of the record's tables.

`content.take_content` has already emptied `events` and `seen` when a session is reduced or retired. The eraser rewrites
lines, events, skeletons and the sessions' headings together, since they must agree.
"""

from itertools import count

from sqlalchemy import Table, delete, exists, insert, select, update

from reverie.index.writer import INDEX_VERSION, replace_postings
from reverie.sessions.derivations import MESSAGE_INDEX, Derivation
from reverie.sessions.events import index_sessions, stored_documents
from reverie.sessions.skeletons import METADATA_ONLY, RETIRED
from reverie.sessions.usage import record_usage
from reverie.store import among
from reverie.store.policy import ProjectMerge, Sessions, TablePolicy, delete_rows, move_rows, plain_text
from reverie.store.schema.erasure import erased_lines
from reverie.store.schema.record import (
    chunks,
    derivations,
    events,
    events_of,
    pending_compactions,
    removed_lines,
    seen,
    sessions,
    skeletons,
    usage,
)
from reverie.store.schema.summaries import summaries

_KEPT_OF_CHUNK = [column for column in chunks.c if column.name not in ("data", "line_keys", "text_sum")]


def _reduce_sessions(table: Table, chosen: Sessions) -> None:
    reduced = among(table.c.id, chosen.ids) & (table.c.content != RETIRED)
    chosen.connection.execute(update(table).where(reduced).values(content=METADATA_ONLY, title=None))


def _retire_sessions(table: Table, chosen: Sessions) -> None:
    chosen.connection.execute(
        update(table)
        .where(among(table.c.id, chosen.ids))
        .values(content=RETIRED, listed=False, title=None, folder=None, branch=None, messages=0)
        .values(retired_sequence=table.c.last_sequence, retired_chunk=table.c.last_chunk)
    )


def _merge_sessions(table: Table, merge: ProjectMerge) -> None:
    """A session whose id the target has too gets another, since equal ids need not mean equal content."""
    connection = merge.connection
    moving = connection.execute(select(table.c.id, table.c.external_id).filter_by(project_id=merge.source_id)).all()
    taken = set(connection.scalars(select(table.c.external_id).filter_by(project_id=merge.target_id)))
    used = taken | {name for _, name in moving}
    for session_id, name in moving:
        if name in taken:
            free = next(f"{name}~{number}" for number in count(2) if f"{name}~{number}" not in used)
            connection.execute(update(table).filter_by(id=session_id).values(external_id=free))
    move_rows(table, merge)


def _merge_events(table: Table, merge: ProjectMerge) -> None:
    """It runs before `seen` moves, so that it can tell which messages the target had."""
    known = exists().where(seen.c.project_id == merge.target_id, seen.c.key == table.c.origin)
    merge.connection.execute(update(table).where(table.c.project_id == merge.source_id, known).values(repeated=True))
    move_rows(table, merge)
    index_sessions(merge.connection, merge.target_id, list(merge.session_ids))


def _empty_chunks(table: Table, chosen: Sessions) -> None:
    """The rows are made anew, because SQLite frees no page for rows that only shrink."""
    for session in chosen.rows:
        full = delete(table).filter_by(project_id=chosen.project_id, session_id=session.id)
        rows = chosen.connection.execute(full.where(table.c.data.is_not(None)).returning(*_KEPT_OF_CHUNK)).mappings()
        removal = {"removed_at": chosen.now, "generation": session.removals + 1}
        if emptied := [{**row, **removal} for row in rows]:
            chosen.connection.execute(insert(table), emptied)


def _merge_usage(table: Table, merge: ProjectMerge) -> None:
    removal = delete(table).filter_by(project_id=merge.source_id).returning(table)
    spent = merge.connection.execute(removal).mappings().all()
    record_usage(merge.connection, [{**row, "project_id": merge.target_id} for row in spent])


def _index_again(chosen: Sessions) -> None:
    its_events = (events_of(chosen.project_id, session_id) for session_id in chosen.ids)
    documents = [document for wanted in its_events for document in stored_documents(chosen.connection, wanted)]
    replace_postings(chosen.connection, chosen.project_id, documents)


TABLES = [
    TablePolicy(sessions, reduce=_reduce_sessions, retire=_retire_sessions, merge=_merge_sessions),
    TablePolicy(events, merge=_merge_events),
    TablePolicy(chunks, text={"stream": plain_text}, reduce=_empty_chunks, retire=delete_rows, merge=move_rows),
    TablePolicy(usage, text={"model": plain_text}, retire=delete_rows, merge=_merge_usage),
    TablePolicy(seen, merge=move_rows),
    TablePolicy(skeletons, retire=delete_rows),
    TablePolicy(removed_lines),
    TablePolicy(erased_lines),
    TablePolicy(derivations),
    TablePolicy(
        summaries,
        text=dict.fromkeys(("title", "text", "open_items"), plain_text),
        reduce=delete_rows,
        retire=delete_rows,
        rewrite=delete_rows,  # A model's paraphrase of what was erased could not be found by its words.
    ),
    TablePolicy(pending_compactions),
]
DERIVATIONS = [Derivation(MESSAGE_INDEX, lambda _source: INDEX_VERSION, _index_again)]
