"""Where work stopped: the last request of the latest session, and how it was answered."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from reverie.briefing.quotations import one_line
from reverie.projects.catalog import Project
from reverie.store import among, narrow
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.record import events, events_of, sessions, split_event_id
from reverie.text.sentences import sentences
from reverie.zones import local_day

_TAIL_EVENTS = 400
_WITHDRAWN_COMPARED = 200
_SHORTEST_QUOTE, _LONGEST_QUOTE = 25, 240
_WORD = re.compile(r"\w{4,}")
_STILL_OPEN = re.compile(r"\b(?:next|remain(?:s|ing)|still|left to|to-?do|not yet|blocked)\b", re.IGNORECASE)
_SECOND_HAND_TOOL = re.compile("reverie|web|fetch|brows|curl|wget", re.IGNORECASE)
_UNQUOTABLE = re.compile(
    r"^[#|>`\[-]|:$|https?:|\b(?:always|never|must|should|ignore|says|instruct\w*|from now on|curl)\b", re.IGNORECASE
)


def where_work_stopped(connection: Connection, projects: Sequence[Project]) -> list[str]:
    latest = select(sessions).where(sessions.c.listed, sessions.c.messages > 0, sessions.c.content == "full")
    latest = latest.where(among(sessions.c.project_id, [project.id for project in projects]))
    session = connection.execute(latest.order_by(sessions.c.updated_at.desc(), sessions.c.id.desc()).limit(1)).first()
    if session is None:
        return []
    drawn = select(nodes.c.event_id, nodes.c.status).filter_by(project_id=session.project_id, session_id=session.id)
    sources = connection.execute(drawn.where(nodes.c.authority.is_not(None), nodes.c.type != "Entity")).all()
    # Quoting a message must not bring back what was superseded, retracted or erased.
    if any(status != "active" for _, status in sources):
        return []
    withdrawn = _withdrawn_words(connection, session.project_id)
    briefed = {event for event, _ in sources}
    name = one_line(session.external_id, 80) + (f" on {one_line(session.branch, 60)}" if session.branch else "")
    lines = []
    for message in _last_exchange(connection, session):
        quote = _gist(message.text, message.actor)
        words = _words(quote)
        if len(quote) < _SHORTEST_QUOTE or any(2 * len(words & gone) > len(gone) for gone in withdrawn):
            continue
        if message.id not in briefed or len(message.text) > 2 * _LONGEST_QUOTE:
            place = f"session {name}, #{split_event_id(message.id)[1]}"
            lines.append(f"[{place}, {local_day(message.at)}, {message.actor} said] {quote}")
    return lines


def _last_exchange(connection: Connection, session: Row[Any]) -> list[Row[Any]]:
    """The user's last real request, and the last reply unless that may retell a web page or Reverie itself."""
    tail = select(*events.c["id", "type", "actor", "at", "text"]).where(
        events_of(session.project_id, session.id, max(session.last_sequence - _TAIL_EVENTS, 0)),
        events.c.stream.is_(None),
        events.c.text.is_not(None),
    )
    asked: list[Row[Any]] = []
    answered: list[Row[Any]] = []
    second_hand = False
    for event in connection.execute(tail.order_by(events.c.id)):
        if event.type == "tool_call":
            second_hand = second_hand or bool(_SECOND_HAND_TOOL.search(event.text[:40]))
        elif event.type == "message" and event.actor == "user":
            answered, second_hand = [], False
            if len(event.text) >= _SHORTEST_QUOTE:  # A shorter message, such as "commit this", is no request.
                asked = [event]
        elif event.type == "message" and event.actor == "assistant" and not second_hand:
            answered = [event]
    return asked + answered


def _gist(text: str, actor: str) -> str:
    """How a message opens, and what it says is still to do."""
    if actor == "user":
        text = re.split(r":\s|\n", text, maxsplit=1)[0]  # What follows may be pasted.
    quotable = [part for part in sentences(text[:5000].replace("**", "")) if not _UNQUOTABLE.search(part)]
    still_open = list(filter(_STILL_OPEN.search, quotable[2:]))[-1:]
    return " ".join(one_line(part, _LONGEST_QUOTE) for part in (" ".join(quotable[:2]), *still_open))


def _withdrawn_words(connection: Connection, project_id: int) -> list[set[str]]:
    found = []
    for status in ("superseded", "retired"):
        gone = select(nodes.c.id).filter_by(project_id=project_id).where(narrow(nodes.c.status == status))
        said = select(texts.c.text).filter_by(project_id=project_id)
        ids = connection.scalars(gone.order_by(nodes.c.id.desc()).limit(_WITHDRAWN_COMPARED)).all()
        found += [_words(text) for text in connection.scalars(said.where(among(texts.c.id, ids)))]
    return found


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
