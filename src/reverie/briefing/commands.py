"""How things are run here: the few build, test and lint commands that pass in the project's sessions."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Row

from reverie.briefing.instruction_files import is_said
from reverie.briefing.lines import Line, Request, Section
from reverie.store.schema.record import sessions
from reverie.store.schema.work import session_commands
from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.shell import best_of_each_kind
from reverie.work.lookups import rows_in

COMMANDS = Section("How things are run here", 2)

_LATEST_ROWS = 400
_MOST_COMMANDS = 5
_MANY_SESSIONS = 10  # Among so many, a command that only one ran is not how things are done.
# An agent may run what it reads here, so nothing that a shell would expand, fetch or chain is listed.
_PLAIN = lazy_pattern(r"(?:cd [\w@./-]+ && )?(?!/|.*(?://|\[masked|\[erased| /))[\w@./:=, -]{2,120}")
_ONE_FILE = lazy_pattern(r" \S+\.(?:py|[jt]sx?|rs|go|rb|php|java|exs?)\b|::| -[kt] ")


def passing_commands(request: Request) -> list[Line]:
    query = rows_in(session_commands, [project.id for project in request.worked_in])
    latest = query.order_by(sessions.c.updated_at.desc(), session_commands.c.last_sequence.desc()).limit(_LATEST_ROWS)
    runs: defaultdict[str, list[Row[Any]]] = defaultdict(list)
    for row in request.connection.execute(latest):
        runs[row.command].append(row)
    if len({row.session_id for its in runs.values() for row in its}) >= _MANY_SESSIONS:
        runs = defaultdict(list, {command: its for command, its in runs.items() if len(its) > 1})
    sessions_passed = {
        command: sum(bool(row.passed) for row in its) for command, its in runs.items() if _is_listable(command, its)
    }
    unsaid = [command for command in best_of_each_kind(sessions_passed) if not is_said(request, command)]
    shown = ", ".join(f"`{command}`" for command in unsaid[:_MOST_COMMANDS])
    return [Line(COMMANDS, shown, ["these passed"])] if unsaid else []


def _is_listable(command: str, runs: list[Row[Any]]) -> bool:
    """A command that two sessions in a row could not get to pass has stopped working."""
    return bool(any(row.passed for row in runs[:2]) and _PLAIN.fullmatch(command) and not _ONE_FILE.search(command))
