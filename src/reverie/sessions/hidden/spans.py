"""The stored private spans of a project's sessions, and the keys of what they hid."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.store import among, upsert
from reverie.store.schema.privacy import private_lines, private_spans
from reverie.store.schema.record import sessions

_STILL_RUNNING = timedelta(hours=1)
_ANY = select(private_spans.c.session).where(private_spans.c.project_id == bindparam("project")).limit(1)
_OPEN = select(*private_spans.c["project_id", "session", "opened_at"]).where(
    among(private_spans.c.project_id, bindparam("projects")),
    private_spans.c.closed_at.is_(None),
    private_spans.c.stream == 0,
)


@dataclass(eq=False)
class Span:
    """A row of `private_spans`."""

    session: int
    opening: int
    stream: int
    opened_at: datetime
    closed_at: datetime | None
    pending: bool

    @property
    def is_inline(self) -> bool:
        """Whether it was a pair of tags within one message."""
        return self.opened_at == self.closed_at

    def covers(self, at: datetime) -> bool:
        return self.opened_at <= at and (self.closed_at is None or at < self.closed_at)

    def close(self, at: datetime) -> None:
        self.closed_at = max(at, self.opened_at + timedelta(microseconds=1))


def any_spans(connection: Connection, project_id: int) -> bool:
    return connection.scalar(_ANY, {"project": project_id}) is not None


def read_spans(connection: Connection, project_id: int) -> defaultdict[int, list[Span]]:
    """A project's spans, by the key of their session's id."""
    spans = defaultdict(list)
    for _, *fields in connection.execute(select(private_spans).filter_by(project_id=project_id)):
        spans[fields[0]].append(Span(*fields))
    return spans


def save_spans(connection: Connection, project_id: int, spans: Iterable[Span]) -> None:
    if rows := [{"project_id": project_id, **asdict(span)} for span in dict.fromkeys(spans)]:
        statement = upsert(connection, private_spans)
        changes = {name: statement.excluded[name] for name in ("closed_at", "pending")}
        keys = private_spans.primary_key.columns.keys()
        connection.execute(statement.on_conflict_do_update(index_elements=keys, set_=changes), rows)


def hidden_keys(connection: Connection, project_id: int, keys: Collection[int]) -> defaultdict[int, dict[int, bool]]:
    """For each key, the sessions that hid it, and whether each was still off the record afterwards."""
    hidden: defaultdict[int, dict[int, bool]] = defaultdict(dict)
    wanted = select(private_lines).filter_by(project_id=project_id).where(among(private_lines.c.key, keys))
    for row in connection.execute(wanted):
        hidden[row.key][row.session] = row.in_span
    return hidden


def save_hidden_keys(connection: Connection, project_id: int, hidden: Mapping[tuple[int, int], bool]) -> None:
    rows = [
        {"project_id": project_id, "key": key, "session": session, "in_span": in_span}
        for (key, session), in_span in sorted(hidden.items())
    ]
    if rows:
        connection.execute(upsert(connection, private_lines).on_conflict_do_nothing(), rows)


def off_the_record_since(connection: Connection, project_id: int, name: str) -> datetime | None:
    rows = connection.execute(_OPEN.where(private_spans.c.session == key_of(name)), {"projects": [project_id]})
    return min((row.opened_at for row in rows), default=None)


def require_on_the_record(connection: Connection, project_id: int, name: str | None, now: datetime) -> None:
    """An agent seldom names its session, which is then taken to be the project's latest, if that is still running."""
    if name is None and any_spans(connection, project_id):
        latest = select(sessions).filter_by(project_id=project_id, listed=True).order_by(sessions.c.updated_at.desc())
        session = connection.execute(latest.limit(1)).first()
        name = session.external_id if session and now - session.updated_at < _STILL_RUNNING else None
    if name and off_the_record_since(connection, project_id, name):
        raise off_the_record_error(name)


def off_the_record_error(name: str) -> ReverieError:
    return ReverieError(
        "invalid_argument", f"Nothing was stored: session {name!r} is off the record until the user types </private>."
    )


def sessions_off_the_record(connection: Connection, project_ids: Collection[int]) -> list[str]:
    """The ids of the sessions with an open span, the most recently active first."""
    spans = {(row.project_id, row.session) for row in connection.execute(_OPEN, {"projects": project_ids})}
    if not spans:
        return []
    listed = select(*sessions.c["project_id", "external_id"]).where(
        among(sessions.c.project_id, {project_id for project_id, _ in spans}), sessions.c.listed
    )
    rows = connection.execute(listed.order_by(sessions.c.updated_at.desc()))
    return [name for project_id, name in rows if (project_id, key_of(name)) in spans]
