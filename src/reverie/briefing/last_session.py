"""Where work stopped on the branch at hand, and which other branches are in progress."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import accumulate
from typing import Any

from sqlalchemy import Row

from reverie.briefing.handoffs import commit_names, listed
from reverie.briefing.lines import STOPPED, Line, Request
from reverie.projects.catalog import Project
from reverie.projects.checkouts import TRUNKS
from reverie.sessions.summaries import headings, is_cut_short
from reverie.text.gists import clipped
from reverie.work.account import Work, account_of
from reverie.work.branches import latest_sessions
from reverie.work.exchanges import Exchange, last_exchanges
from reverie.work.findings import Findings
from reverie.work.quotes import Quoter
from reverie.zones import local_day

_SESSIONS_TRIED = 6
_RELATED_SESSIONS = 2
_RECENT_SESSIONS = 60
_IN_PROGRESS_FOR = timedelta(days=21)
_MOST_BRANCHES = 5
_SHORT_OUTCOME = 120  # So short a one seldom says what the work was.
_ROOM_FOR_PATHS = 80  # Long paths would cost the line, and so the commit, its place in the briefing.


def where_work_stopped(request: Request) -> Iterator[Line]:
    connection, project_ids = request.connection, [project.id for project in request.worked_in]
    latest = latest_sessions(connection, project_ids, request.branch, _SESSIONS_TRIED)
    quoters = {project_id: Quoter(connection, project_id) for project_id in {row.project_id for row in latest}}
    findings = {project_id: Findings(connection, project_id) for project_id in project_ids}
    start, exchanges = _first_with_work(request, latest, findings)
    related: list[tuple[str, Row[Any]]] = []
    told = request.branch
    for place, session in enumerate(latest[start:], start):
        work = account_of(connection, session, quoters[session.project_id], exchanges.get(session.id))
        lines = _account_lines(session, work, _labels(request, session, findings))
        if not lines or not (session.title or work.files):  # It may be that nothing but a greeting was said.
            continue
        yield from lines
        told = told or session.last_branch
        talks = [row for row in latest[:start] if row.title]
        earlier = [row for row in latest[place + 1 :] if told and _is_work_on(row, told, findings[row.project_id])]
        related = [("Talked of since", row) for row in talks[:1]] + [("Earlier on this branch", row) for row in earlier]
        break
    titles = headings(connection, [session for _, session in related[:_RELATED_SESSIONS]])
    for relation, session in related[:_RELATED_SESSIONS]:
        quoter = quoters[session.project_id]
        if quoter.may_quote(session) and (title := quoter.retold(titles[session.id].title, 100)):
            if not title.endswith((".", "…")) and is_cut_short(connection, session, titles[session.id].title or ""):
                title += " …"
            project, labels = Project(session.project_id, session.project), _labels(request, session, findings)
            yield Line(STOPPED, f"{relation}: {title}", labels, project, session=session.external_id)
    if others := _other_branches(request, findings, told):
        yield Line(STOPPED, f"Other branches in progress: {', '.join(others[:_MOST_BRANCHES])}")


def _first_with_work(
    request: Request, latest: list[Row[Any]], findings: dict[int, Findings]
) -> tuple[int, dict[int, list[Exchange]]]:
    """The place of the latest session that did work, since talk must not hide what that left open. Else 0.

    The exchanges that were read to find it come too, by session.
    """
    read: dict[int, list[Exchange]] = {}
    for place, session in enumerate(latest):
        branch, known = request.branch, findings[session.project_id]
        has_left = branch and session.last_branch and not _is_work_on(session, branch, known)
        if has_left or session.updated_at < latest[0].updated_at - _IN_PROGRESS_FOR:
            break
        read[session.id] = last_exchanges(request.connection, session)
        if any(exchange.is_work for exchange in read[session.id]):
            return (place if session.title else 0), read
    return 0, read


def _is_work_on(session: Row[Any], branch: str, findings: Findings) -> bool:
    if session.last_branch == branch:
        return True
    return branch in TRUNKS and findings.is_merged(session.last_branch or "")


def _account_lines(session: Row[Any], work: Work, labels: list[str]) -> list[Line]:
    """Only the first line names the session, since the section's room is small."""
    paths = [file.path for file in work.files]
    fitting = sum(length <= _ROOM_FOR_PATHS for length in accumulate(map(len, paths[:3])))
    changes = [f"Edited {listed(paths, max(fitting, 1))}."] if paths else []
    changes += [f"Committed {listed(commit_names(work), 1)}."] if work.commits else []
    changes += [f"Opened {work.pull_requests[-1]}"] if work.pull_requests else []
    speaker = "a model's summary" if work.by_model else "assistant said"
    done = clipped(work.outcome, 260)
    if work.main_change and len(work.outcome) <= _SHORT_OUTCOME:
        done = f"{clipped(work.main_change, 200)} Later: {work.outcome}"
    parts = [
        (work.title and f"Goal: {clipped(work.title, 100)}", "its title", None),
        (f"Goal: {clipped(work.goal, 200)}" if work.goal and not work.title else "", "user said", work.goal_sequence),
        (done and f"Done: {done}", speaker, work.outcome_sequence),
        (work.open and f"Open: {listed(work.open, 3, ' | ')}", speaker, None),
        (" ".join(changes), None, None),
        (work.title and work.goal and f"First request: {clipped(work.goal, 160)}", "user said", work.goal_sequence),
        (work.last_request and f"Last request: {clipped(work.last_request, 160)}", "user said", None),
    ]
    lines = [
        Line(
            STOPPED,
            text,
            [label] if label else [],
            Project(session.project_id, session.project),
            session=session.external_id,
            sequence=sequence,
        )
        for text, label, sequence in parts
        if text
    ]
    if lines:
        lines[0].labels = labels + lines[0].labels
    return lines


def _labels(request: Request, session: Row[Any], findings: dict[int, Findings]) -> list[str]:
    """A merged branch is marked, or the agent would look for the work on a branch that may be gone."""
    name = session.last_branch
    branch = f" on {clipped(name, 60)}" if name else ""
    if name and name not in (request.branch, *TRUNKS) and findings[session.project_id].is_merged(name):
        branch += " (merged)"
    return [f"session {clipped(session.external_id, 80)}{branch}", str(local_day(session.updated_at))]


def _other_branches(request: Request, findings: dict[int, Findings], told: str | None) -> list[str]:
    recent = latest_sessions(request.connection, list(findings), None, _RECENT_SESSIONS)
    found: dict[str, str] = {}
    for session in recent:
        name, known = session.last_branch, findings[session.project_id]
        if name in (None, "", "HEAD", told, *TRUNKS) or session.updated_at < recent[0].updated_at - _IN_PROGRESS_FOR:
            continue
        is_old = session.updated_at < request.now - _IN_PROGRESS_FOR
        # A recent branch that this repository lacks may be a teammate's that is not pushed yet.
        if not known.is_merged(name) and not (is_old and known.is_absent(name)):
            found.setdefault(name, clipped(name, 80) + (f" ({local_day(session.updated_at)})" if is_old else ""))
    return list(found.values())
