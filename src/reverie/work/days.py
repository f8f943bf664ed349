"""The sessions of each local day, with what they changed."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import date, datetime
from typing import Any

from msgspec import Struct, structs
from sqlalchemy import BigInteger, ColumnElement, Connection, Row, func, literal_column, select, true, type_coerce

from reverie.moments import from_micros
from reverie.sessions.activity import MAINTENANCE_TYPES
from reverie.sessions.queries import NAMED_SESSIONS, Session, describe_sessions
from reverie.store import among
from reverie.store.schema.record import SEQUENCES_PER_SESSION, events, events_of, sessions
from reverie.store.schema.work import session_commits, session_edits, session_work
from reverie.work.paths import shown_path
from reverie.zones import local_day

_QUARTER_HOUR = 15 * 60 * 10**6  # Every zone's midnight falls on one.
_MOST_FILES = 10


class DaySession(Session, kw_only=True):
    """The lists hold what the session did on that day."""

    files: list[str] = []  # These are the ten most edited.
    file_count: int = 0
    commits: list[str] = []  # Each is a hash and a subject.
    pull_requests: list[str] = []


class Day(Struct):
    day: date
    sessions: list[DaySession]


def active_between(since: datetime | None, until: datetime | None) -> ColumnElement[bool]:
    """The condition for sessions whose span meets a period."""
    return (sessions.c.updated_at >= since if since else true()) & (sessions.c.created_at <= until if until else true())


def active_sessions(
    connection: Connection, project_ids: Collection[int], since: datetime | None, until: datetime | None, limit: int
) -> list[Row[Any]]:
    """The latest is first."""
    here = NAMED_SESSIONS.where(
        among(sessions.c.project_id, project_ids), sessions.c.listed, active_between(since, until)
    )
    return list(connection.execute(here.order_by(sessions.c.updated_at.desc(), sessions.c.id).limit(limit)))


def read_days(
    connection: Connection, rows: list[Row[Any]], since: datetime | None, until: datetime | None
) -> list[Day]:
    """The latest day is first. A session is in each day on which it was active."""
    shown = sorted(rows, key=lambda row: row.created_at)
    ids = [row.id for row in shown]
    edits, commits = (_by_session(connection, table, ids) for table in (session_edits, session_commits))
    branches = {
        row.session_id: row.branch for its in _by_session(connection, session_work, ids).values() for row in its
    }
    days = defaultdict(list)
    for row, session in zip(shown, describe_sessions(connection, shown), strict=True):
        session.branch = branches.get(row.id) or session.branch
        for day, span in _active_days(connection, row).items():
            if (since is None or day >= local_day(since)) and (until is None or day <= local_day(until)):
                its_edits, made = ([it for it in table[row.id] if it.sequence in span] for table in (edits, commits))
                days[day].append(_day_session(session, its_edits, made))
    return [Day(day, days[day]) for day in sorted(days, reverse=True)]


def _by_session(connection: Connection, table: Any, session_ids: list[int]) -> defaultdict[int, list[Row[Any]]]:
    found = defaultdict(list)
    query = select(*(column for column in table.c if column.name != "line_keys"))
    for row in connection.execute(query.where(among(table.c.session_id, session_ids)).order_by(*table.primary_key)):
        found[row.session_id].append(row)
    return found


def _active_days(connection: Connection, session: Row[Any]) -> dict[date, range]:
    """Each day with the sequence numbers that fell on it. Of a reduced session, only the first and last are known."""
    ends = dict.fromkeys(map(local_day, (session.created_at, session.updated_at)), range(SEQUENCES_PER_SESSION))
    if len(ends) == 1:
        return ends
    quarter = type_coerce(events.c.at, BigInteger) // literal_column(str(_QUARTER_HOUR), BigInteger)
    its_own = events_of(session.project_id, session.id) & events.c.type.not_in(MAINTENANCE_TYPES)
    query = select(quarter, func.min(events.c.id), func.max(events.c.id)).where(its_own).group_by(quarter)
    sequences: defaultdict[date, list[int]] = defaultdict(list)
    for number, *identifiers in connection.execute(query):
        day = local_day(from_micros(int(number) * _QUARTER_HOUR))
        sequences[day] += [identifier % SEQUENCES_PER_SESSION for identifier in identifiers]
    return {day: range(min(found), max(found) + 1) for day, found in sequences.items()} or ends


def _day_session(session: Session, edits: list[Row[Any]], made: list[Row[Any]]) -> DaySession:
    files = Counter(shown_path(edit.path) for edit in edits)
    hashes = {commit.subject: (commit.hash or "")[:12] for commit in made if commit.subject is not None}
    return DaySession(
        **structs.asdict(session),
        files=[path for path, _ in files.most_common(_MOST_FILES)],
        file_count=len(files),
        commits=[f"{hash_} {subject}".strip() for subject, hash_ in hashes.items()],
        pull_requests=list(dict.fromkeys(row.pull_request for row in made if row.pull_request)),
    )
