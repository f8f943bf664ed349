"""Looking through what an older release stored, with today's patterns.

Secrets of an unmistakable shape are masked at once. Since masking alters the only copy, the rest are only counted,
and wait for `mask`. This is no `Derivation`, since it changes stored lines.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Row, delete, insert, select

from reverie.hashing import key_of
from reverie.ingest.saved_positions import encrypt_old_positions
from reverie.knowledge.anchors import NOTES_SESSION
from reverie.lifecycle.batches import LINE_BYTES
from reverie.privacy.redactions import Secrets, secret_values
from reverie.privacy.repeats import with_pieces
from reverie.privacy.secrets import MASKING_VERSION, Masker, mask_text
from reverie.projects.catalog import Project, lock_project
from reverie.sessions.activity import MAINTENANCE_ACTOR
from reverie.sessions.chunks import contents_despite_damage
from reverie.sessions.derivations import SECRETS, record_versions
from reverie.sessions.hidden.erased_lines import refuse_lines
from reverie.sessions.hidden.masked_values import save_marks
from reverie.sessions.unsearched import UNSEARCHED
from reverie.sources.fingerprints import fingerprint
from reverie.store import Store, among
from reverie.store.compaction import compact
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.privacy import unmasked
from reverie.store.schema.record import projects, sessions

_PASS_SESSIONS, _PASS_BYTES = 2000, 512 << 20
_BATCH_BYTES = 64 << 20
_NEWEST = (
    select(*sessions.c["id", "project_id"], LINE_BYTES.label("size"))
    .where(UNSEARCHED)
    .order_by(sessions.c.updated_at.desc(), sessions.c.id.desc())
    .limit(_PASS_SESSIONS)
)


class Searched(Struct):
    sessions: int = 0
    masked: int = 0  # The lines in which a secret was masked.
    notices: list[str] = []


def search_old_sessions(store: Store, project_ids: Collection[int], now: datetime) -> Searched:
    """Do one bounded pass, newest first, a batch to a transaction."""
    with store.read() as connection:
        due = connection.execute(_NEWEST.where(among(sessions.c.project_id, project_ids))).all()
    result = Searched()
    if due:
        with store.write() as connection:
            encrypt_old_positions(connection)
    for project_id, session_ids in _batches(due):
        with store.write() as connection:
            batch = _search(connection, project_id, session_ids, now)
        result.sessions += batch.sessions
        result.masked += batch.masked
        result.notices += batch.notices
    if result.masked:
        compact(store)
    return result


def _batches(due: Sequence[Row[*tuple[Any, ...]]]) -> list[tuple[int, list[int]]]:
    batches: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    spent = 0
    for session in due:
        if spent < _PASS_BYTES:
            batches[session.project_id, spent // _BATCH_BYTES].append(session.id)
            spent += session.size
    return [(project_id, session_ids) for (project_id, _), session_ids in batches.items()]


def _search(connection: Connection, project_id: int, session_ids: Sequence[int], now: datetime) -> Searched:
    from reverie.lifecycle.erasure.eraser import Eraser
    from reverie.lifecycle.erasure.lines import damage_notice, texts_of_damaged

    lock_project(connection, project_id)
    wanted = select(sessions).filter_by(project_id=project_id).where(among(sessions.c.id, session_ids), UNSEARCHED)
    rows = connection.execute(wanted).all()
    certain = Secrets(Masker(unmistakable_only=True))
    project = Project(*connection.execute(select(projects.c.id, projects.c.name).filter_by(id=project_id)).one())
    result, holding = Searched(len(session_ids)), []
    for session in rows:
        stored = list(contents_despite_damage(connection, project_id, session.id))
        contents = [content for content in stored if content is not None]
        if session.external_id == NOTES_SESSION:
            contents = [_notes_as_lines(connection, project_id)]
        if None in stored:
            contents.append(texts_of_damaged(connection, session))
            result.notices.append(damage_notice(project.name, mask_text(session.external_id)))
        if any(certain.record(line) != line for line in _suspect_lines(contents, certain)):
            holding.append(session)
        _note_the_rest(connection, session, contents, certain)
    record_versions(connection, [(session.id, SECRETS, MASKING_VERSION) for session in rows])
    if holding:
        eraser = Eraser(connection, [project], MAINTENANCE_ACTOR, now, limited=True)
        eraser.mask_sessions(project_id, holding, certain)
        result.masked = eraser.seal("secrets", dry_run=False).lines
    return result


def _notes_as_lines(connection: Connection, project_id: int) -> bytes:
    """What was stored on purpose is in no session's lines."""
    stored = select(nodes.c.id).filter_by(project_id=project_id, extracted=False)
    written = select(texts.c.text).filter_by(project_id=project_id).where(texts.c.node_id.in_(stored))
    return b"\n".join(msgspec.json.encode([text]) for text in connection.scalars(written))


def _note_the_rest(connection: Connection, session: Row[Any], contents: Sequence[bytes], certain: Secrets) -> None:
    values = {value for content in contents for value in secret_values(content)}
    save_marks(connection, session.project_id, session.external_id, with_pieces(values), pending=False)
    everything = Secrets(Masker(), values)
    masked = ((everything.record(line), certain.record(line)) for line in _suspect_lines(contents, everything))
    changing = [fully for fully, partly in masked if fully != partly]
    # If its file is read again, a line now arrives masked, and would not be known by its key.
    refuse_lines(
        connection, session.id, [fingerprint(session.external_id, line) for line in changing], everywhere=False
    )
    connection.execute(delete(unmasked).filter_by(session_id=session.id))
    if changing:
        row = {"session_id": session.id, "session": key_of(session.external_id), "lines": len(changing)}
        connection.execute(insert(unmasked).values(row))


def _suspect_lines(contents: Sequence[bytes], secrets: Secrets) -> Iterable[bytes]:
    suspects = (content for content in contents if secrets.suspects(content))
    return (line for content in suspects for line in content.split(b"\n") if secrets.suspects(line))
