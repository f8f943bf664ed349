"""Which sessions wrote a line or a file.

Hashes do not survive a rebase or a squash, and the person often commits after the session. So the lines that a
session wrote are the evidence, and its commits only settle a tie or stand in where no edit was recorded.
"""

import posixpath
from collections.abc import Collection, Sequence
from datetime import timedelta
from math import ceil
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, or_, select

from reverie.store import among
from reverie.store.schema.record import event_id, events, sessions
from reverie.store.schema.work import session_edits
from reverie.work.calls.edits import unpack_lines
from reverie.work.lookups import CLOCK_SLACK, commits_behind, edits_of, rows_in
from reverie.work.repository.history import Origin

_MOST_FOR_LINE, _MOST_FOR_FILE = 3, 10
_MOVED_WITHIN = timedelta(days=14)
_MOST_MOVED_EDITS = 5000
# How many of a moved line's neighbours an edit must hold too, since files of one project have many lines in common.
_FEWEST_MOVED, _SHARE_MOVED = 3, 0.75


class Author(NamedTuple):
    session_id: int
    sequence: int  # The edit, or else the commit.


def authors_of_file(connection: Connection, project_ids: Collection[int], origin: Origin) -> list[Author]:
    """The latest comes first."""
    made = [row for commit in origin.commits for row in commits_behind(connection, project_ids, commit)]
    edits = [edit for path in origin.paths for edit in edits_of(connection, project_ids, path)]
    places = {row.session_id: row.sequence for row in [*made, *reversed(edits)]}
    latest = select(sessions.c.id).where(among(sessions.c.id, places)).order_by(sessions.c.updated_at.desc())
    return [Author(found, places[found]) for found in connection.scalars(latest.limit(_MOST_FOR_FILE))]


def authors_of_line(connection: Connection, project_ids: Collection[int], origin: Origin) -> list[Author]:
    """The likeliest comes first."""
    made = [row for commit in origin.commits for row in commits_behind(connection, project_ids, commit)]
    makers = {row.session_id: row.sequence for row in made}
    edits = [edit for path in origin.paths for edit in edits_of(connection, project_ids, path)]
    around = len(set(origin.neighbours) - {origin.line})
    found = _writers(connection, origin, edits, makers, ceil(around / 3) if origin.is_common else 0)
    if not found and around >= _FEWEST_MOVED:
        elsewhere = _edits_anywhere(connection, project_ids, origin)
        found = _writers(connection, origin, elsewhere, makers, max(ceil(around * _SHARE_MOVED), _FEWEST_MOVED))
    if not found:
        edited = {edit.session_id: edit.sequence for edit in edits if edit.session_id in makers}
        found = [Author(*place) for place in (edited or makers).items()]
    return found[:_MOST_FOR_LINE]


def _writers(
    connection: Connection, origin: Origin, edits: Sequence[Row[Any]], makers: Collection[int], fewest_neighbours: int
) -> list[Author]:
    nearness = {key: 1 / (place + 2) for place, key in reversed(list(enumerate(origin.neighbours)))}
    wanted = origin.line or next(iter(origin.neighbours), None)  # A blank line goes with the one beside it.
    matching = {}
    for edit in edits:
        written = unpack_lines(edit.line_keys)
        near = written & nearness.keys() - {origin.line}
        if wanted in written and len(near) >= fewest_neighbours:
            matching[event_id(edit.session_id, edit.sequence)] = edit, sum(map(nearness.__getitem__, near))
    projects = {edit.project_id for edit, _ in matching.values()}
    calls = select(*events.c["id", "at", "repeated"]).where(among(events.c.project_id, projects))
    ranked = []
    for call in connection.execute(calls.where(among(events.c.id, matching))):
        edit, fit = matching[call.id]
        is_maker = edit.session_id in makers
        # A session that wrote the file out again after the commit did not bring the line.
        if is_maker or all(call.at <= commit.committed_at + CLOCK_SLACK for commit in origin.commits):
            ranked.append(((fit + is_maker, not call.repeated, call.at), edit))
    ranked.sort(key=lambda entry: entry[0], reverse=True)
    best: dict[int, int] = {}
    for (score, *_), edit in ranked:
        if 2 * score >= ranked[0][0][0]:
            best.setdefault(edit.session_id, edit.sequence)
    return [Author(*place) for place in best.items()]


def _edits_anywhere(connection: Connection, project_ids: Collection[int], origin: Origin) -> Sequence[Row[Any]]:
    """The line may have been written in another file, and moved before it was committed."""
    query = rows_in(session_edits, project_ids, sessions.c.project_id)
    kinds = {posixpath.splitext(path)[1] for path in origin.paths}  # An example in the manual is not the code.
    query = query.where(or_(*(session_edits.c.path.endswith(kind, autoescape=True) for kind in kinds)))
    for commit in origin.commits:
        query = query.where(sessions.c.created_at <= commit.committed_at)
        query = query.where(sessions.c.updated_at >= commit.authored_at - _MOVED_WITHIN)
    return connection.execute(query.order_by(sessions.c.updated_at.desc()).limit(_MOST_MOVED_EDITS)).all()
