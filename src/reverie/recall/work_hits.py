"""Hits that come from what sessions did, rather than from the index: errors, edits and commits."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select

from reverie.moments import from_micros
from reverie.projects.catalog import Project
from reverie.recall.hits import Hit
from reverie.recall.statuses import standings_of
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.reading.finder import find_occurrences
from reverie.sessions.reading.queries import NAMED_SESSIONS
from reverie.store import among
from reverie.store.schema.record import event_id, events, sessions, split_event_id
from reverie.store.schema.summaries import summaries
from reverie.store.schema.work import session_commits, session_edits
from reverie.text.gists import clipped, gist
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.days import DaySession
from reverie.work.errors import Sighting, aftermath_of
from reverie.work.findings import Findings
from reverie.work.turns import messages, turn_around

_LONGEST_QUOTE = 500
_WRAPPED = lazy_pattern(r"^(?:\s*<([a-z]+[_-][\w-]+)>.*?</\1>)+\s*(?=\S)", re.DOTALL)


def named_sessions(connection: Connection, session_ids: Collection[int]) -> dict[int, Row[Any]]:
    return {row.id: row for row in connection.execute(NAMED_SESSIONS.where(among(sessions.c.id, session_ids)))}


def turn_hits(connection: Connection, session: Row[Any], sequence: int, score: float) -> list[Hit]:
    """What was asked before an event, and what the agent said of it before and after."""
    said = list(filter(None, turn_around(connection, session, sequence)))
    standings = standings_of(connection, [session.project_id], [event.id for event in said], None)
    hits = {event.id: _hit(session, event, _quote(event, _LONGEST_QUOTE), score) for event in said}
    for identifier, standing in standings.items():
        hits[identifier].status = standing.status
    return list(hits.values())


def deed_hit(connection: Connection, session: Row[Any], sequence: int, deed: str, score: float) -> list[Hit]:
    """One hit for a session that did something, with what had been asked and what came of it."""
    turn = turn_around(connection, session, _last_edit(connection, session, sequence))
    said = {label: event for label, event in (("Asked", turn.asked), ("Concluded", turn.concluded)) if event}
    standings = standings_of(connection, [session.project_id], [event.id for event in said.values()], None)
    parts = [deed]
    for label, event in said.items():
        status = f" (with a statement since {standings[event.id].status})" if event.id in standings else ""
        parts.append(f"{label}{status}: {_quote(event, _LONGEST_QUOTE // 2)}")
    return _hit_at(connection, session, sequence, "\n".join(parts), score)


def _last_edit(connection: Connection, session: Row[Any], sequence: int) -> int:
    """A commit is explained where its edits were made, and not where someone asked to commit them."""
    earlier = select(func.max(session_commits.c.sequence)).filter_by(session_id=session.id)
    start = connection.scalar(earlier.where(session_commits.c.sequence < sequence)) or 0
    edits = select(func.max(session_edits.c.sequence)).filter_by(session_id=session.id)
    return connection.scalar(edits.where(session_edits.c.sequence.between(start, sequence))) or sequence


def period_hit(connection: Connection, session: Row[Any], done: DaySession, score: float) -> list[Hit]:
    """One hit that tells a session, for a question about a day or a week."""
    parts = [done.title, done.summary]
    parts += [f"Committed {'; '.join(done.commits[-3:])}" if done.commits else None]
    parts += [f"Edited {', '.join(done.files[:3])}" if done.files and not done.commits else None]
    last = list(messages(connection, session, [], backwards=True))[:1]
    return [_hit(session, said, "\n".join(filter(None, parts)), score) for said in last]


def error_hits(connection: Connection, sightings: Sequence[Sighting], limit: int, score: float) -> list[Hit]:
    """Of equally like errors, the one that was mended comes first."""
    rows = named_sessions(connection, [sighting.session_id for sighting in sightings[: 2 * limit]])
    told = [(it, aftermath_of(connection, rows[it.session_id], it)) for it in sightings[: 2 * limit]]
    told.sort(
        key=lambda pair: (pair[0].likeness, pair[1].passed, bool(pair[1].edited), bool(pair[1].said)), reverse=True
    )
    return [
        hit
        for it, after in told[:limit]
        for hit in _hit_at(connection, rows[it.session_id], it.sequence, f"{it.text}\n{after}".strip(), score)
    ]


def add_session_facts(connection: Connection, hits: Sequence[Hit], projects: Sequence[Project]) -> None:
    """Give each hit its session's title, and mark a statement whose code has gone."""
    ids = {project.name: project.id for project in projects}
    named = among(sessions.c.external_id, {hit.session for hit in hits if hit.session})
    titled = select(
        *sessions.c["project_id", "external_id"], func.coalesce(summaries.c.title, sessions.c.title).label("title")
    )
    titled = titled.outerjoin(summaries, summaries.c.session_id == sessions.c.id).where(named)
    titles = {(row.project_id, row.external_id): row.title for row in connection.execute(titled)} if hits else {}
    findings = {name: Findings(connection, ids[name]) for name in {hit.project for hit in hits}}
    for hit in hits:
        hit.title = titles.get((ids[hit.project], hit.session))
        is_claim = hit.type not in ("Alternative", "tool_call", "tool_result") and hit.status is None
        if is_claim and (gone := findings[hit.project].gone_from(hit.text)):
            hit.status, hit.removed_by = "stale", gone[1]


def literal_hits(connection: Connection, session: Row[Any], typed: str, limit: int, score: float) -> list[Hit]:
    """The events of one session that hold some characters, in tool output too."""
    found = find_occurrences(connection, session, typed, limit).events
    return [hit for it in found for hit in _hit_at(connection, session, it.sequence, it.text, score)]


def _quote(event: EventRow, longest: int) -> str:
    text = _WRAPPED.sub("", (event.text or "")[:8000])
    return (gist(text, longest) if event.actor == "assistant" else "") or clipped(text, longest)


def _hit_at(connection: Connection, session: Row[Any], sequence: int, text: str, score: float) -> list[Hit]:
    its_row = EVENT_ROWS.where(events.c.project_id == session.project_id, events.c.id == event_id(session.id, sequence))
    return [_hit(session, EventRow(*row), text, score) for row in connection.execute(its_row)]


def _hit(session: Row[Any], event: EventRow, text: str, score: float) -> Hit:
    sequence = split_event_id(event.id)[1]
    return Hit(
        kind="message",
        id=event.message_id or f"#{sequence}",
        project=session.project,
        session=session.external_id,
        at=from_micros(event.at),
        text=text,
        score=round(score, 4),
        type=event.type,
        actor=event.actor,
        matches=[],
        sequence=sequence,
    )
