"""What `recall` takes from the sessions' work: two filters, and hits for paths, hashes and errors."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, select

from reverie.index.documents import document_of_node
from reverie.operations.context import Context
from reverie.operations.notices import NO_SESSION_THEN
from reverie.operations.working_copy import commits_for, from_root, readable_ids, session_to_read
from reverie.recall.hits import Hit
from reverie.recall.work_hits import deed_hit, error_hits, literal_hits, named_sessions, period_hit
from reverie.store import among
from reverie.store.schema.knowledge import nodes
from reverie.store.schema.record import SEQUENCES_PER_SESSION, sessions
from reverie.text.dates import Days
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.error_lines import error_lines, is_outright
from reverie.work.days import active_between, active_sessions, with_deeds
from reverie.work.errors import find_errors
from reverie.work.lookups import edits_of, has_edits
from reverie.work.paths import shown_path
from reverie.work.periods import period_asked
from reverie.zones import day_end, day_start, local_day

_PATH = lazy_pattern(r"((?:[\w@.~\[\]()+$-]*/)+[\w@.\[\]()+$-]*|[\w.-]*\.[A-Za-z]\w{0,9}|\w*file)(?::\d+){0,2}")
_HASH = lazy_pattern(r"(?:commit )?([0-9a-f]{7,64})", re.IGNORECASE)
_LONGEST_LITERAL = 500
_MOST_ERRORS = 3
_MOST_OF_PERIOD = 500
_EVENTS_FOR_A_QUESTION = 2000
_SAME_ERROR = 0.8
_LIKE_CODE = lazy_pattern(r"[A-Z]{4}|[a-z][A-Z]|\w_\w|[A-Za-z]\d{3}")


class WorkSearch:
    """Make it before the transaction opens, since it may have to bring the sessions' work up to date."""

    def __init__(
        self,
        context: Context,
        query: str,
        session: str | None,
        file: str | None,
        project: str | None,
        all_projects: bool,
    ) -> None:
        self._context = context
        self._query = query.strip().strip("`")
        self._file = file and from_root(context, re.sub(r":\d+$", "", file))
        path = _PATH.fullmatch(self._query[:1000])
        self._path = path and from_root(context, path[1])
        self._hash = _HASH.fullmatch(self._query)
        is_code = " " not in self._query and bool(_LIKE_CODE.search(self._query))
        self._is_error = is_code or bool(error_lines(self._query))
        self._is_pasted = is_code or (self._is_error and is_outright(self._query))
        self._period = period_asked(self._query, local_day(context.now()))
        self.notices: list[str] = []
        self._session: Row[Any] | None = None
        self._project_ids: list[int] = []
        self._session_ids: set[int] | None = None
        if session is not None:
            with context.store.read() as connection:
                self._session = session_to_read(context, connection, session, project, all_projects)
            self._session_ids = {self._session.id}
        if self._file or self._path or self._hash or self._is_error or self._period:
            from reverie.work.deriver import catch_up  # Most questions are of none of these kinds.

            self._project_ids = readable_ids(context, project, all_projects)
            only = None if self._session is None else sessions.c.id == self._session.id
            # A question that merely speaks of a failure does not wait for a whole new import to be read.
            is_exact = self._file or self._path or self._hash or self._is_pasted
            catch_up(context.store, self._project_ids, only, None if is_exact else _EVENTS_FOR_A_QUESTION)

    def narrow(self, connection: Connection, allowed: NDArray[np.bool_], documents: NDArray[np.int64]) -> None:
        """Leave allowed only what the wanted sessions said, and the nodes that were drawn from them."""
        if self._file:
            editors = {edit.session_id for edit in edits_of(connection, self._project_ids, self._file)}
            self._session_ids = editors if self._session_ids is None else self._session_ids & editors
        if self._session_ids is not None:
            project_ids = [self._session.project_id] if self._session else self._project_ids
            drawn = select(nodes.c.id).where(
                among(nodes.c.project_id, project_ids), among(nodes.c.session_id, self._session_ids)
            )
            its_nodes = np.isin(documents, list(map(document_of_node, connection.scalars(drawn))))
            allowed &= its_nodes | np.isin(documents // SEQUENCES_PER_SESSION, list(self._session_ids))

    def merged(
        self, connection: Connection, ranked: Sequence[Hit], limit: int, since: datetime | None, until: datetime | None
    ) -> list[Hit]:
        """Exact finds come before the ranker's hits, with a score above theirs."""
        score = max([1.0, *(hit.score for hit in ranked)])
        wanted = [active_between(since, until)]
        if self._session_ids is not None:
            wanted.append(among(sessions.c.id, self._session_ids))
        # In a chat, what was done last week is told in this week's messages, and the ranker finds those.
        if self._period and has_edits(connection, self._project_ids):
            return self._sessions_of(self._period, connection, wanted, limit, score)
        exact = self._deeds(connection, wanted, limit, score)
        if self._path or exact:
            ranked = _without_repeated_calls(ranked, exact)
        ranked = list(ranked)
        if self._is_error:
            sightings = find_errors(connection, self._project_ids, self._query, *wanted)
            # The words of a question such as "why did the build fail" are in many an error that it is not about.
            close = [it for it in sightings if self._is_pasted or it.likeness >= _SAME_ERROR]
            exact += error_hits(connection, close, _MOST_ERRORS, score)
            ranked = [hit for hit in ranked if not (close and hit.weak)]
            place = next((at for at, hit in enumerate(ranked) if hit.weak or at == _MOST_ERRORS), len(ranked))
            lower = ranked[place - 1].score if place else score
            ranked[place:place] = error_hits(connection, [it for it in sightings if it not in close], 1, lower)
        if self._session is not None and 0 < len(self._query) <= _LONGEST_LITERAL and self._session_ids:
            known = {hit.sequence for hit in ranked if not hit.weak}
            literal = literal_hits(connection, self._session, self._query, limit, score)
            exact += [hit for hit in literal if hit.sequence not in known][: max(limit - len(known), limit // 2, 1)]
        exact = [hit for hit in exact if (not since or hit.at >= since) and (not until or hit.at <= until)]
        distinct: dict[tuple[object, ...], Hit] = {}
        for hit in [*exact, *ranked]:
            distinct.setdefault((hit.project, hit.session, hit.sequence if hit.kind == "message" else hit.id), hit)
        return list(distinct.values())[:limit]

    def _sessions_of(
        self, days: Days, connection: Connection, wanted: list[Any], limit: int, score: float
    ) -> list[Hit]:
        """A hit for each session that was active on these days. If there are too many, those that did most."""
        start, end = day_start(days.first), day_end(days.last)
        rows = active_sessions(connection, self._project_ids, start, end, _MOST_OF_PERIOD, *wanted)
        done = list(zip(rows, with_deeds(connection, rows), strict=True))
        if not rows:
            self.notices.append(f"{NO_SESSION_THEN} ({days}).")
        if len(rows) > limit:
            self.notices.append(
                f"These are {limit} of {len(rows)} sessions ({days}). `list_sessions` with `since` has all."
            )
        busiest = sorted(done, key=lambda pair: (len(pair[1].commits), pair[1].file_count), reverse=True)[:limit]
        return [hit for pair in done if pair in busiest for hit in period_hit(connection, *pair, score)]

    def _deeds(self, connection: Connection, wanted: list[Any], limit: int, score: float) -> list[Hit]:
        """A hit for each session that edited the path or made the commit, latest first."""
        deeds: dict[int, tuple[int, str]] = {}
        if self._hash:
            for made in commits_for(self._context, connection, self._project_ids, self._hash[1]):
                deed = (
                    f"Opened {made.pull_request}"
                    if made.pull_request
                    else f"Committed {made.hash or ''} {made.subject}"
                )
                deeds.setdefault(made.session_id, (made.sequence, deed))
        elif self._path:
            for edit in edits_of(connection, self._project_ids, self._path, any_folder=True):
                deeds.setdefault(edit.session_id, (edit.sequence, f"Edited {shown_path(edit.path)}"))
        if not deeds:
            return []
        latest = (
            select(sessions.c.id).where(among(sessions.c.id, deeds), *wanted).order_by(sessions.c.updated_at.desc())
        )
        ids = connection.scalars(latest.limit(max(limit * 4 // 5, 1))).all()
        rows = named_sessions(connection, ids)
        return [hit for found in ids for hit in deed_hit(connection, rows[found], *deeds[found], score)]


def _without_repeated_calls(ranked: Sequence[Hit], exact: Sequence[Hit]) -> list[Hit]:
    """Ten lines that say "Read path" tell less than one. A session keeps one, and after what was said."""
    told = {hit.session for hit in exact}
    calls = []
    for hit in ranked:
        if hit.type == "tool_call" and hit.session not in told:
            told.add(hit.session)
            calls.append(hit)
    said = [hit for hit in ranked if hit.type != "tool_call"]
    return sorted(said + calls[: 2 if exact else None], key=lambda hit: (hit.weak, -hit.score))
