"""Errors that sessions met before, and what followed."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, or_, select

from reverie.hashing import key_of
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.reading.queries import FullTexts
from reverie.store.schema.record import event_id, events, events_of, sessions, split_event_id
from reverie.store.schema.work import session_edits, session_errors
from reverie.text.gists import clipped, gist
from reverie.work.calls.error_lines import LONGEST_LINE, error_lines, is_outright, signature, telling_errors, words_of
from reverie.work.calls.shell import Command, commands_of, only_shows
from reverie.work.calls.tools import as_arguments, command_in, purpose_of
from reverie.work.lookups import rows_in
from reverie.work.paths import shown_path

_MOST_CANDIDATES = 3000
_MOST_PASTED_LINES = 3
_LEAST_SHARE = 0.75
_EVENTS_AFTER, _EVENTS_BEFORE = 60, 30
_EVENTS_UNSETTLED = 12  # Where nothing shows a cure, later steps are soon about something else.
_SHORTEST_REMARK = 30
PASSED = "The command then passed"


class Sighting(NamedTuple):
    session_id: int
    sequence: int
    text: str
    likeness: float  # It is 1 for the same error, and above that for the very same characters.


class Aftermath(NamedTuple):
    said: str = ""
    edited: Sequence[str] = ()
    ran: Sequence[str] = ()
    passed: bool = False  # Whether the command was run again without an error.
    passed_as: str = ""  # The command then, if it had been changed.

    def __str__(self) -> str:
        parts = [f"Said next: {self.said}"] if self.said else []
        parts += [f"Then edited: {', '.join(self.edited)}"] if self.edited else []
        parts += [f"Then ran: {'; '.join(self.ran)}"] if self.ran else []
        if self.passed:
            parts.append(f"{PASSED} as: {self.passed_as}" if self.passed_as else f"{PASSED}.")
        return "\n".join(parts)


def find_errors(connection: Connection, project_ids: Collection[int], text: str, *conditions: Any) -> list[Sighting]:
    """Each session's line that is most like an error, or like one in pasted output. The best and latest are first."""
    pasted = telling_errors(text)[:_MOST_PASTED_LINES] or [" ".join(text.split())[:LONGEST_LINE]]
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


def aftermath_of(connection: Connection, session: Row[Any], sighting: Sighting) -> Aftermath:
    """What was said and changed from an error until its command passed."""
    sequence, texts = sighting.sequence, FullTexts(connection, session)
    around = events_of(session.project_id, session.id, max(sequence - _EVENTS_BEFORE, 0))
    query = EVENT_ROWS.where(around).order_by(events.c.id).limit(_EVENTS_BEFORE + _EVENTS_AFTER)
    nearby = list(map(EventRow._make, connection.execute(query).all()))
    result = next((event for event in nearby if event.id == event_id(session.id, sequence)), None)
    if result is None:
        return Aftermath()
    calls = [it for it in nearby if it.type == "tool_call" and it.id < result.id and it.call_id == result.call_id]
    if calls and purpose_of(calls[-1].tool) == "second-hand":  # A subagent met it, and what its parent did is no cure.
        return Aftermath()
    script = _script_of(calls[-1], texts) if calls else ""
    later = [event for event in nearby if event.id > result.id and event.stream == result.stream]
    followed, passing = _until_settled(later, script, sighting.text, texts)
    remarks = [event.text or "" for event in followed if event.type == "message" and event.actor == "assistant"]
    remarks = [text for text in remarks if len(text) >= _SHORTEST_REMARK] or remarks
    last = split_event_id(followed[-1].id)[1] if followed else sequence
    edits = select(session_edits.c.path).filter_by(session_id=session.id).order_by(session_edits.c.sequence)
    edited = connection.scalars(edits.where(session_edits.c.sequence.between(sequence + 1, last)))
    scripts = dict.fromkeys(_script_of(event, texts) for event in followed)
    ran = [
        it
        for it in scripts
        if it and it != passing and _steps(it) != _steps(script) and not only_shows(commands_of(it))
    ]
    is_changed = passing and (_steps(passing), _folders(passing)) != (_steps(script), _folders(script))
    return Aftermath(
        " ".join(dict.fromkeys(filter(None, (gist(text, 200) for text in remarks[:2])))),
        list(dict.fromkeys(map(shown_path, edited)))[:5],
        [clipped(it, 100) for it in ran[:2]],
        passed=bool(passing),
        passed_as=clipped(passing, 160) if is_changed else "",
    )


def _until_settled(
    later: Sequence[EventRow], script: str, error: str, texts: FullTexts
) -> tuple[Sequence[EventRow], str]:
    """The events up to the next good run of a command, and that run's script, which is empty if there was none."""
    steps, again = _steps(script), {}
    for place, event in enumerate(later):
        if event.type == "message" and event.actor == "user" and place > 3:
            return later[: min(place, _EVENTS_UNSETTLED)], ""
        tried = _script_of(event, texts)
        is_retry = place < _EVENTS_UNSETTLED and _is_like(steps, _steps(tried))
        if steps and (is_retry or _steps(tried) == steps):
            again[event.call_id] = tried
        elif event.type == "tool_result" and event.call_id in again and _went_well(event, error, texts):
            return later[:place], again[event.call_id]
    return later[:_EVENTS_UNSETTLED], ""


def _went_well(result: EventRow, error: str, texts: FullTexts) -> bool:
    """After a pipe the exit code is another program's, so the output counts too."""
    lines = error_lines(texts.of(result) or "")
    return not result.failed and not any(is_outright(line) or signature(line) == signature(error) for line in lines)


def _is_like(steps: list[list[str]], others: list[list[str]]) -> bool:
    """Whether a script tries a command again with other options. One with other operands does something else."""
    wanted, tried = ([[word for word in words if not word.startswith("-")] for words in it] for it in (steps, others))
    return bool(wanted) and all(words in tried for words in wanted)


def _steps(script: str) -> list[list[str]]:
    """A script's commands, without those that only show or trim the output."""
    return [command.words for command in _acting(script)]


def _folders(script: str) -> list[str]:
    return [command.folder for command in _acting(script)]


def _acting(script: str) -> list[Command]:
    commands = commands_of(script)
    return [command for command in commands if not only_shows([command])] or commands[:1]


def _script_of(event: EventRow, texts: FullTexts) -> str:
    if event.type != "tool_call" or purpose_of(event.tool) != "shell":
        return ""
    return command_in(as_arguments(texts.of(event)))
