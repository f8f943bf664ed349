"""The sessions of each local day, with what they changed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any

from msgspec import Struct, structs
from sqlalchemy import BigInteger, ColumnElement, Connection, Row, func, literal_column, select, true, type_coerce

from reverie.moments import from_micros
from reverie.sessions.reading.queries import NAMED_SESSIONS, Session, describe_sessions
from reverie.sessions.summaries import summary_of
from reverie.store import among
from reverie.store.schema.record import SEQUENCES_PER_SESSION, event_id, events, events_of, sessions
from reverie.store.schema.work import session_commits, session_edits
from reverie.work.paths import shown_path
from reverie.work.turns import is_outcome, messages
from reverie.zones import local_day

_QUARTER_HOUR = 15 * 60 * 10**6  # Every zone's midnight falls on one.
_MOST_FILES = 10
_ACTIVITY = ("message", "tool_call", "tool_result")  # Reopening a session adds only injected text.


class DaySession(Session, kw_only=True):
    """The lists hold what the session did on that day."""

    files: list[str] = []  # These are the ten most edited.
    file_count: int = 0
    commits: list[str] = []
    pull_requests: list[str] = []


class Day(Struct):
    day: date
    sessions: list[DaySession]


def active_between(since: datetime | None, until: datetime | None) -> ColumnElement[bool]:
    """The condition for sessions whose span meets a period."""
    return (sessions.c.updated_at >= since if since else true()) & (sessions.c.created_at <= until if until else true())


def active_sessions(
    connection: Connection,
    project_ids: Collection[int],
    since: datetime | None,
    until: datetime | None,
    limit: int,
    *conditions: Any,
) -> list[Row[Any]]:
    """The latest is first."""
    here = NAMED_SESSIONS.where(
        among(sessions.c.project_id, project_ids), sessions.c.listed, active_between(since, until), *conditions
    )
    return list(connection.execute(here.order_by(sessions.c.updated_at.desc(), sessions.c.id).limit(limit)))


def read_days(
    connection: Connection, rows: list[Row[Any]], since: datetime | None, until: datetime | None
) -> list[Day]:
    """The latest day is first. A session is in each day on which it was active."""
    shown = sorted(rows, key=lambda row: row.created_at)
    ids = [row.id for row in shown]
    edits, commits = (_by_session(connection, table, ids) for table in (session_edits, session_commits))
    days = defaultdict(list)
    for row, session in zip(shown, describe_sessions(connection, shown), strict=True):
        for day, span in _active_days(connection, row).items():
            if (since is None or day >= local_day(since)) and (until is None or day <= local_day(until)):
                its_edits, made = ([it for it in table[row.id] if it.sequence in span] for table in (edits, commits))
                told = _day_session(session, its_edits, made)
                if day != local_day(row.updated_at):  # The session's own summary tells how it ended.
                    told.summary = _summary_within(connection, row, span)
                days[day].append(told)
    return [Day(day, days[day]) for day in sorted(days, reverse=True)]


def with_deeds(connection: Connection, rows: Sequence[Row[Any]]) -> list[DaySession]:
    """Sessions with all that they did, on whichever day."""
    ids = [row.id for row in rows]
    edits, commits = (_by_session(connection, table, ids) for table in (session_edits, session_commits))
    described = zip(ids, describe_sessions(connection, rows), strict=True)
    return [_day_session(session, edits[its_id], commits[its_id]) for its_id, session in described]


def with_commits(connection: Connection, rows: Sequence[Row[Any]]) -> list[Session]:
    made = _by_session(connection, session_commits, [row.id for row in rows])
    described = zip(rows, describe_sessions(connection, rows), strict=True)
    return [structs.replace(session, commits=_commit_names(made[row.id])) for row, session in described]


def _commit_names(made: list[Row[Any]]) -> list[str]:
    hashes = {commit.subject: (commit.hash or "")[:12] for commit in made if commit.subject is not None}
    return [f"{hash_} {subject}".strip() for subject, hash_ in hashes.items()]


def _summary_within(connection: Connection, session: Row[Any], span: range) -> str | None:
    within = events.c.id.between(event_id(session.id, span[0]), event_id(session.id, span[-1]))
    replies = messages(connection, session, [within, events.c.actor == "assistant"], backwards=True)
    return summary_of(said.text for said in replies if is_outcome(said))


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
    its_own = events_of(session.project_id, session.id) & events.c.type.in_(_ACTIVITY)
    query = select(quarter, func.min(events.c.id), func.max(events.c.id)).where(its_own).group_by(quarter)
    sequences: defaultdict[date, list[int]] = defaultdict(list)
    for number, *identifiers in connection.execute(query):
        day = local_day(from_micros(int(number) * _QUARTER_HOUR))
        sequences[day] += [identifier % SEQUENCES_PER_SESSION for identifier in identifiers]
    return {day: range(min(found), max(found) + 1) for day, found in sequences.items()} or ends


def _day_session(session: Session, edits: list[Row[Any]], made: list[Row[Any]]) -> DaySession:
    files = Counter(shown_path(edit.path) for edit in edits)
    return DaySession(
        **structs.asdict(structs.replace(session, commits=_commit_names(made))),
        files=[path for path, _ in files.most_common(_MOST_FILES)],
        file_count=len(files),
        pull_requests=list(dict.fromkeys(row.pull_request for row in made if row.pull_request)),
    )
