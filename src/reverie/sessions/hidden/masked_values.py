"""The marks of the values that were masked in each session, and the secrets that an older release left in clear."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, bindparam, func, select

from reverie.hashing import key_of
from reverie.privacy.redactions import Secrets, secret_values
from reverie.privacy.repeats import Mark, mark_of, marked_values
from reverie.privacy.secrets import Masker
from reverie.sessions.unsearched import UNSEARCHED, unsearched_values
from reverie.store import among, upsert
from reverie.store.schema.knowledge import texts
from reverie.store.schema.privacy import masked_values, unmasked
from reverie.store.schema.record import sessions

_LATEST_TEXTS = 200
_MARKS = select(*masked_values.c["session", "length", "digest"]).where(
    masked_values.c.project_id == bindparam("project")
)
_MARKS_OF = _MARKS.where(among(masked_values.c.session, bindparam("sessions")))
_UNMASKED_MARKS = select(*masked_values.c["length", "digest"]).where(
    masked_values.c.session.in_(select(unmasked.c.session))
)


def read_marks(connection: Connection, project_id: int, names: Iterable[str]) -> defaultdict[str, set[Mark]]:
    by_key, marks = {key_of(name): name for name in names}, defaultdict(set)
    for session, length, digest in connection.execute(_MARKS_OF, {"project": project_id, "sessions": list(by_key)}):
        marks[by_key[session]].add(Mark(length, digest))
    return marks


def save_marks(connection: Connection, project_id: int, name: str, values: Collection[bytes], *, pending: bool) -> None:
    shared = {"project_id": project_id, "session": key_of(name), "pending": pending}
    if rows := [shared | mark._asdict() for mark in sorted(map(mark_of, values))]:
        connection.execute(upsert(connection, masked_values).on_conflict_do_nothing(), rows)


def without_repeats(connection: Connection, project_id: int | None, text: str) -> str:
    """Mask in a note the values that were masked in any session of its project or, with none, of any project."""
    marks = select(*masked_values.c["length", "digest"]).distinct()
    rows = connection.execute(marks if project_id is None else marks.filter_by(project_id=project_id))
    return Secrets(None, marked_values(text.encode(errors="replace"), {Mark(*row) for row in rows})).text(text)


def latest_notes(connection: Connection, project_id: int) -> bytes:
    """An agent may store a secret in a note before the turn that gives it away has landed."""
    latest = select(texts.c.text).filter_by(project_id=project_id).order_by(texts.c.id.desc()).limit(_LATEST_TEXTS)
    return "\n".join(connection.scalars(latest)).encode()


def count_unmasked(connection: Connection, project_ids: Collection[int]) -> int:
    """How many stored lines `mask` would change, in the sessions that `maintain` has searched."""
    counted = select(func.coalesce(func.sum(unmasked.c.lines), 0)).join(
        sessions, sessions.c.id == unmasked.c.session_id
    )
    return int(connection.execute(counted.where(among(sessions.c.project_id, project_ids))).scalar_one())


def count_unsearched(connection: Connection, project_ids: Collection[int]) -> int:
    return connection.execute(
        select(func.count()).where(among(sessions.c.project_id, project_ids), UNSEARCHED, sessions.c.last_chunk > 0)
    ).scalar_one()


def may_hold_old_secrets(connection: Connection, session_id: int) -> bool:
    in_doubt = UNSEARCHED | sessions.c.id.in_(select(unmasked.c.session_id))
    return connection.scalar(select(sessions.c.id).where(sessions.c.id == session_id, in_doubt)) is not None


def secrets_to_withhold(connection: Connection, content: bytes) -> Secrets | None:
    """What to mask in stored text that is being served, if anything. `content` is all of it, as lines of JSON."""
    marks = {Mark(*row) for row in connection.execute(_UNMASKED_MARKS)}
    values = secret_values(content) | marked_values(content, marks) | unsearched_values(connection)
    secrets = Secrets(Masker(), values)
    return secrets if secrets.suspects(content) else None
