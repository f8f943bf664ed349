"""An account of one session, for whoever takes its work up."""

import re
import shlex
from collections import Counter
from itertools import starmap
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Row, Table, func, select

from reverie.sessions.summaries import SHORTEST_OUTCOME, Summary, has_own_title, headings, read_summaries
from reverie.sessions.titles import SHORTEST_REQUEST
from reverie.store.schema.record import event_id, events, split_event_id
from reverie.store.schema.work import session_branches, session_commands, session_commits, session_edits, session_work
from reverie.text.gists import clipped
from reverie.text.wording import is_only_thanks
from reverie.work.exchanges import Exchange, last_exchanges
from reverie.work.paths import shown_path
from reverie.work.quotes import Quoter
from reverie.work.turns import messages

_RESUME = {
    "claude-code": "claude --resume {}",
    "codex": "codex resume {}",
    "gemini-cli": "gemini --resume {}",
    "opencode": "opencode --session {}",
    "copilot-cli": "copilot --resume {}",
    "qwen-code": "qwen --resume {}",
    "pi": "pi --session {}",
}
_QUESTION_MARKS = ("?", "？", "؟")
_MOST_OPEN = _TURNS_TRIED = 6
_SHORTEST_NEWS = 20  # A shorter reply, such as "Pushed.", is told only for want of another.


class EditedFile(Struct):
    path: str
    edits: int
    sequence: int  # Its first edit.


class MadeCommit(Struct):
    hash: str | None  # A quiet commit may never have shown it.
    subject: str
    sequence: int


class Check(Struct):
    command: str
    passed: int
    failed: int
    last_failed: bool


class Work(Struct, kw_only=True):
    title: str = ""  # It is empty if it only repeats the goal.
    goal: str = ""
    last_request: str = ""  # It is empty if the goal was the last.
    main_change: str = ""  # What the turn that edited most came to, unless that is the outcome.
    outcome: str = ""
    open: list[str] = []
    branches: list[str] = []  # The one that it ended on is last.
    files: list[EditedFile] = []  # The most edited is first.
    commits: list[MadeCommit] = []
    pull_requests: list[str] = []
    commands: list[Check] = []  # These build, test or lint. The latest is first.
    resume: str = ""
    goal_sequence: int | None = None
    last_request_sequence: int | None = None
    outcome_sequence: int | None = None
    by_model: bool = False  # Whether a model wrote `outcome`.


def account_of(
    connection: Connection, session: Row[Any], quoter: Quoter, exchanges: list[Exchange] | None = None
) -> Work:
    """`exchanges` are the session's last, if the caller has read them already."""

    def rows(table: Table, *order: Any) -> list[Row[Any]]:
        return list(connection.execute(select(table).filter_by(session_id=session.id).order_by(*order)))

    made = rows(session_commits, *session_commits.c["sequence", "number"])
    named = {row.subject for row in made if row.hash}
    visited = [row.branch for row in rows(session_branches, session_branches.c.sequence.desc())]
    work = Work(
        branches=list(dict.fromkeys(visited or filter(None, [session.branch])))[::-1],
        files=_files(connection, session),
        commits=[
            MadeCommit(row.hash, row.subject, row.sequence)
            for row in made
            if row.hash or (row.subject and row.subject not in named)
        ],
        pull_requests=list(dict.fromkeys(row.pull_request for row in made if row.pull_request)),
        commands=_checks(connection, session),
        resume=resume_command(session),
    )
    if quoter.may_quote(session):
        _add_requests(connection, session, quoter, work)
        _add_title(connection, session, quoter, work)
        _add_outcome(connection, session, quoter, work, exchanges or last_exchanges(connection, session))
        tasks = [task for row in rows(session_work) for task in msgspec.json.decode(row.tasks or "{}").values()]
        work.open = list(dict.fromkeys(filter(None, (quoter.retold(item, 200) for item in work.open + tasks))))
    # An earlier failure of a narrower command has often been mended by the time that a wider one passes.
    failing = [f"`{check.command}` failed when last run." for check in work.commands[:1] if check.last_failed]
    work.open = failing + work.open[:_MOST_OPEN]
    return work


def resume_command(session: Row[Any]) -> str:
    """The agent's own command where it has one. Any agent can read the session through Reverie."""
    name = session.external_id
    if session.source not in _RESUME or not re.fullmatch(r"\w[\w.-]*", name):
        return f"reverie show -p {shlex.quote(session.project)} -- {shlex.quote(name)}"
    command = _RESUME[session.source].format(name)
    return f"cd {shlex.quote(session.folder)} && {command}" if session.folder else command


def _checks(connection: Connection, session: Row[Any]) -> list[Check]:
    run = select(*session_commands.c["command", "passed", "failed", "last_failed"]).filter_by(session_id=session.id)
    return list(starmap(Check, connection.execute(run.order_by(session_commands.c.last_sequence.desc())).all()))


def _files(connection: Connection, session: Row[Any]) -> list[EditedFile]:
    first_edit = func.min(session_edits.c.sequence)
    query = select(session_edits.c.path, func.count(), first_edit).filter_by(session_id=session.id)
    counts: Counter[str] = Counter()
    first: dict[str, int] = {}
    for path, count, at in connection.execute(
        query.group_by(session_edits.c.path).order_by(first_edit, session_edits.c.path)
    ):
        counts[shown_path(path)] += count
        first.setdefault(shown_path(path), at)
    return [EditedFile(path, count, first[path]) for path, count in counts.most_common()]


def _add_requests(connection: Connection, session: Row[Any], quoter: Quoter, work: Work) -> None:
    def first_quotable(backwards: bool) -> tuple[str, int | None]:
        shorter: tuple[str, int | None] = "", None
        senders = events.c.actor == "user" if backwards else events.c.actor != "assistant"
        for said in messages(connection, session, [senders], backwards=backwards):
            found = quoter.request(said, 300), split_event_id(said.id)[1]
            if backwards and is_only_thanks(found[0]):
                continue
            if len(found[0]) >= SHORTEST_REQUEST or (not backwards and len(found[0].split()) > 2):
                return found
            shorter = shorter if shorter[0] else found
        return shorter

    work.goal, work.goal_sequence = first_quotable(backwards=False)
    last, sequence = first_quotable(backwards=True)
    if sequence != work.goal_sequence and len(last) >= SHORTEST_REQUEST and last != work.goal:
        work.last_request, work.last_request_sequence = clipped(last, 200), sequence


def _add_title(connection: Connection, session: Row[Any], quoter: Quoter, work: Work) -> None:
    """A title that is a prompt's opening may hold a paste, which the goal leaves out."""
    title = headings(connection, [session])[session.id].title
    if title != session.title or has_own_title(connection, session):
        work.title = quoter.retold(title, 100)


def _add_outcome(
    connection: Connection, session: Row[Any], quoter: Quoter, work: Work, exchanges: list[Exchange]
) -> None:
    turns = [turn for turn in exchanges if turn.replies]
    summary = read_summaries(connection, [session.id]).get(session.id, Summary())
    if summary.text:
        work.outcome, work.open, work.by_model = quoter.retold(summary.text, 600), list(summary.open_items), True
        turns = [turn for turn in turns if turn.reply.id > event_id(session.id, summary.last_sequence)]
    # Talk is an outcome only where the session did nothing else, and then only as the answer to its goal.
    goal_id = event_id(session.id, work.goal_sequence or 0)
    replies = [turn.reply for turn in turns if not turn.is_talk]
    replies = replies or [turn.reply for turn in turns if turn.prompt and turn.prompt.id == goal_id]
    told = [(outcome, said) for said in replies[:_TURNS_TRIED] if (outcome := quoter.outcome(said, 400))]
    if told:
        outcome, said = next((pair for pair in told if len(pair[0]) >= _SHORTEST_NEWS), told[0])
        work.outcome = f"{clipped(work.outcome, 300)} Since then: {outcome}" if work.outcome else outcome
        work.outcome_sequence = split_event_id(said.id)[1]
    work.open += _left_open(turns, quoter)
    # A session often ends on an errand, such as opening the pull request.
    main = max(turns, key=lambda turn: turn.edits, default=None)
    if main and main.edits and not work.by_model and split_event_id(main.reply.id)[1] < (work.outcome_sequence or 0):
        change = quoter.outcome(main.reply, 400)
        told_words = set(work.outcome.split())
        is_repeat = 2 * len(told_words.intersection(change.split())) > len(told_words)
        work.main_change = change if len(change) >= SHORTEST_OUTCOME and not is_repeat else ""


def _left_open(turns: list[Exchange], quoter: Quoter) -> list[str]:
    """What the last work and the talk after it left open. A question stands only until the person speaks again."""
    found: list[str] = []
    for place, turn in enumerate(turns):
        found += [item for item in quoter.still_open(turn.reply) if place == 0 or not item.endswith(_QUESTION_MARKS)]
        if not turn.is_talk:
            break
    return found
