"""Errors that sessions met before, and what followed."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, or_, select

from reverie.hashing import key_of
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.store.schema.record import event_id, events, events_of, sessions, split_event_id
from reverie.store.schema.work import session_edits, session_errors
from reverie.text.gists import clipped, gist
from reverie.work.calls.error_lines import LONGEST_LINE, error_lines, words_of
from reverie.work.calls.shell import commands_of, only_shows
from reverie.work.calls.tools import purpose_of
from reverie.work.lookups import rows_in
from reverie.work.paths import shown_path

_MOST_CANDIDATES = 3000
_MOST_PASTED_LINES = 3
_LEAST_SHARE = 0.75
_EVENTS_AFTER, _EVENTS_BEFORE = 60, 30
_SHORTEST_REMARK = 30


class Sighting(NamedTuple):
    session_id: int
    sequence: int
    text: str
    likeness: float  # It is 1 for the same error, and above that for the very same characters.


class Aftermath(NamedTuple):
    command: str | None  # The one that failed.
    said: str
    edited: list[str]
    ran: list[str]
    passed: bool  # Whether the command was run again without this error.

    def __str__(self) -> str:
        parts = [f"Said next: {self.said}"] if self.said else []
        parts += [f"Then edited: {', '.join(self.edited)}"] if self.edited else []
        parts += [f"Then ran: {'; '.join(self.ran)}"] if self.ran else []
        return "\n".join([*parts, *(["The command then passed."] if self.passed else [])])


def find_errors(connection: Connection, project_ids: Collection[int], text: str, *conditions: Any) -> list[Sighting]:
    """Each session's line that is most like an error, or like one in pasted output. The best and latest are first."""
    pasted = error_lines(text)[:_MOST_PASTED_LINES] or [" ".join(text.split())[:LONGEST_LINE]]
    best: dict[int, tuple[tuple[Any, ...], Sighting]] = {}
    for place, line in enumerate(pasted):
        words = set(words_of(line))
        rarest = sorted((word for word in words if word.isascii()), key=lambda word: (-len(word), word))[:2]
        holding = [func.lower(session_errors.c.text).contains(word, autoescape=True) for word in rarest]
        query = rows_in(session_errors, project_ids, sessions.c.updated_at).where(*conditions)
        query = query.where(or_(session_errors.c.key == key_of(line), *holding))
        for row in connection.execute(query.order_by(sessions.c.updated_at.desc()).limit(_MOST_CANDIDATES)):
            if likeness := _likeness(line, words, row.text):
                rank = (likeness, -place, row.updated_at)
                if row.session_id not in best or rank > best[row.session_id][0]:
                    best[row.session_id] = rank, Sighting(row.session_id, row.sequence, row.text, likeness)
    return [sighting for _, sighting in sorted(best.values(), reverse=True)]


def _likeness(asked: str, words: set[str], stored: str) -> float:
    its_words = set(words_of(stored))
    if not words or not its_words:
        return 0
    shared = len(words & its_words)
    # A short error may be quoted within a longer question.
    if shared < _LEAST_SHARE * len(words) and not (shared == len(its_words) >= 4):
        return 0
    return (shared / len(words) + shared / len(its_words)) / 2 + 0.25 * (asked in stored) + 0.25 * (asked == stored)


def aftermath_of(connection: Connection, session: Row[Any], sequence: int) -> Aftermath:
    """What was said and changed from an error until its command passed, or the person spoke again."""
    around = events_of(session.project_id, session.id, max(sequence - _EVENTS_BEFORE, 0))
    query = EVENT_ROWS.where(around).order_by(events.c.id).limit(_EVENTS_BEFORE + _EVENTS_AFTER)
    nearby = list(map(EventRow._make, connection.execute(query).all()))
    result = next((event for event in nearby if event.id == event_id(session.id, sequence)), None)
    if result is None:
        return Aftermath(None, "", [], [], passed=False)
    calls = (event for event in nearby if event.type == "tool_call" and event.id < result.id)
    command = next(reversed([_command_of(call) for call in calls if call.call_id == result.call_id]), None)
    later = [event for event in nearby if event.id > result.id and event.stream == result.stream]
    followed, passed = _until_settled(later, command)
    remarks = [event.text or "" for event in followed if event.type == "message" and event.actor == "assistant"]
    remarks = [text for text in remarks if len(text) >= _SHORTEST_REMARK] or remarks
    last = split_event_id(followed[-1].id)[1] if followed else sequence
    edits = select(session_edits.c.path).filter_by(session_id=session.id).order_by(session_edits.c.sequence)
    edited = dict.fromkeys(
        map(shown_path, connection.scalars(edits.where(session_edits.c.sequence.between(sequence, last))))
    )
    ran = [
        it
        for it in dict.fromkeys(map(_command_of, followed))
        if it and it != command and not only_shows(commands_of(it))
    ]
    said = " ".join(dict.fromkeys(gist(text, 220) for text in remarks[:1] + remarks[1:2]))
    return Aftermath(command, said, list(edited)[:5], [clipped(it, 100) for it in ran[:2]], passed)


def _until_settled(later: Sequence[EventRow], command: str | None) -> tuple[Sequence[EventRow], bool]:
    again: set[str | None] = set()
    for place, event in enumerate(later):
        if event.type == "message" and event.actor == "user" and place > 3:
            return later[:place], False
        if command and _command_of(event) == command:
            again.add(event.call_id)
        # After a pipe, the exit code is another program's.
        elif event.type == "tool_result" and event.call_id in again and not event.failed:
            spoken = [said for said in later[place + 1 : place + 3] if said.type == "message"]
            return [*later[:place], *spoken[:1]], "|" not in (command or "")
    return later[: _EVENTS_AFTER // 2], False


def _command_of(event: EventRow) -> str | None:
    if event.type != "tool_call" or purpose_of(event.tool) != "shell":
        return None
    return (event.text or "").removeprefix(event.tool or "").strip().partition("\n")[0] or None
