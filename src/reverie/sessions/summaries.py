"""A session's title, summary and open items: a model's where one has read it, and otherwise the session's own words."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, select

from reverie.privacy.secrets import mask_text
from reverie.sessions.skeletons import FULL
from reverie.sessions.titles import SHORTEST_REQUEST, cuts_short, prompt_title, shortened
from reverie.store import among, put_rows
from reverie.store.schema.record import ITS_EVENTS, events, events_of, sessions
from reverie.store.schema.summaries import summaries
from reverie.store.schema.work import session_commits
from reverie.text.gists import report

SHORTEST_OUTCOME = 60  # A shorter reply, such as "Pushed.", does not tell what came of a session.
_LONGEST_SUMMARY, _LONGEST_ITEM, _MOST_ITEMS = 1200, 240, 10
_OPENING_EVENTS = 200

_REPLIES = select(func.substr(events.c.text, 1, 1500)).where(
    ITS_EVENTS,
    events.c.type == "message",
    events.c.actor == "assistant",
    events.c.stream.is_(None),
    func.length(events.c.text) >= SHORTEST_OUTCOME,
)
_LAST_REPLIES = [_REPLIES.order_by(events.c.id.desc()).limit(1).offset(back).scalar_subquery() for back in range(3)]


class Summary(NamedTuple):
    title: str | None = None
    text: str | None = None
    open_items: Sequence[str] = ()
    last_sequence: int = 0  # The last event that it covers.


def save_summary(connection: Connection, session_id: int, summary: Summary) -> None:
    """Keep what a model wrote, in place of what one wrote before. The caller holds the project's lock.

    Deriving a session again leaves it alone. Retention, and any erasure that touches the session, remove it.
    """
    session = connection.execute(select(sessions).filter_by(id=session_id, content=FULL)).first()
    if session is None:
        return
    items = [_clean(item, _LONGEST_ITEM) for item in summary.open_items[:_MOST_ITEMS]]
    values = {
        "last_sequence": summary.last_sequence or session.last_sequence,
        "title": None if has_own_title(connection, session) else shortened(_clean(summary.title, 400)) or None,
        "text": _clean(summary.text, _LONGEST_SUMMARY) or None,
        "open_items": "\n".join(filter(None, items)),
    }
    put_rows(connection, summaries, [{"session_id": session_id, **values}])


def read_summaries(connection: Connection, session_ids: Collection[int]) -> dict[int, Summary]:
    """What a model wrote about those of the sessions that one has read."""
    rows = connection.execute(select(summaries).where(among(summaries.c.session_id, session_ids)))
    return {
        row.session_id: Summary(row.title, row.text, (row.open_items or "").splitlines(), row.last_sequence)
        for row in rows
    }


def headings(connection: Connection, rows: Sequence[Row[Any]]) -> dict[int, Summary]:
    """The best title and summary of each row of `sessions`."""
    written = read_summaries(connection, [row.id for row in rows])
    unread = [row.id for row in rows if not written.get(row.id, Summary()).text]
    last_replies = select(sessions.c.id, *_LAST_REPLIES).where(among(sessions.c.id, unread))
    replies = {session_id: its for session_id, *its in connection.execute(last_replies)}
    subjects = _first_subjects(connection, [row.id for row in rows if _says_little(row.title)])
    found = {}
    for row in rows:
        summary = written.get(row.id, Summary())
        subject = subjects.get(row.id)
        title = summary.title or (subject if subject and not has_own_title(connection, row) else row.title)
        found[row.id] = summary._replace(title=title, text=summary.text or summary_of(replies.get(row.id, ())))
    return found


def summary_of(replies: Iterable[str | None]) -> str | None:
    """What the first of some replies that reports anything says."""
    reports = (report(reply or "", 300) for reply in replies)
    return next((text for text in reports if len(text) >= SHORTEST_REQUEST), None)


def _says_little(title: str | None) -> bool:
    """Whether a title is as bare as "implement", a slash command's argument, or the path of a plan."""
    return not title or len(title) < SHORTEST_REQUEST or (title.isascii() and " " not in title)


def _first_subjects(connection: Connection, session_ids: list[int]) -> dict[int, str]:
    made = select(*session_commits.c["session_id", "subject"]).where(session_commits.c.subject != "")
    made = made.where(among(session_commits.c.session_id, session_ids)).order_by(session_commits.c.sequence.desc())
    return {session_id: shortened(subject) for session_id, subject in connection.execute(made)} if session_ids else {}


def _clean(text: str | None, longest: int) -> str:
    return " ".join(mask_text(text or "").replace("\0", "").split())[:longest]


def has_own_title(connection: Connection, session: Row[Any]) -> bool:
    """Whether the agent or the person named the session, so that its title is no prompt's opening."""
    opening = _opening_prompts(connection, session)
    titles = {title for text in opening for title in (prompt_title(text), shortened(text))}
    return bool(session.title) and session.title not in titles


def is_cut_short(connection: Connection, session: Row[Any], title: str) -> bool:
    """Whether a title is only the start of a prompt. A stored title has no mark that says so."""
    return any(cuts_short(title, text) for text in _opening_prompts(connection, session))


def _opening_prompts(connection: Connection, session: Row[Any]) -> list[str]:
    prompts = select(events.c.text).where(
        events_of(session.project_id, session.id), events.c.type == "message", events.c.actor != "assistant"
    )
    return [text for text in connection.scalars(prompts.order_by(events.c.id).limit(_OPENING_EVENTS)) if text]
