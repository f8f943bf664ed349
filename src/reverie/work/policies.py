"""What becomes of what sessions did. Whenever a session's lines change or go, its rows go, and are derived anew."""

from sqlalchemy import Table, exists

from reverie.sessions.derivations import HAS_LINES, Derivation
from reverie.store.policy import Sessions, TablePolicy, delete_project_rows, delete_rows, drop_source_rows, plain_text
from reverie.store.schema.record import sessions
from reverie.store.schema.work import (
    code_findings,
    session_branches,
    session_commands,
    session_commits,
    session_edits,
    session_errors,
    session_work,
)
from reverie.work.deriver import WORK, WORK_VERSION

_TEXT_COLUMNS = {
    session_work: ("branch", "tasks"),
    session_branches: ("branch",),
    session_edits: ("path",),
    session_commits: ("hash", "subject", "pull_request"),
    session_commands: ("command",),
    session_errors: ("text",),
}


def _derived(table: Table) -> TablePolicy:
    text = dict.fromkeys(_TEXT_COLUMNS[table], plain_text)
    return TablePolicy(table, text=text, reduce=delete_rows, retire=delete_rows, rewrite=delete_rows, counted_as=None)


def _start_again(chosen: Sessions) -> None:
    for table in _TEXT_COLUMNS:
        delete_rows(table, chosen)


TABLES = [
    *map(_derived, _TEXT_COLUMNS),
    TablePolicy(code_findings, erase_project=delete_project_rows, merge=drop_source_rows, counted_as=None),
]
_WAS_DERIVED = HAS_LINES & exists().where(session_work.c.session_id == sessions.c.id)
DERIVATIONS = [Derivation(WORK, lambda _source: WORK_VERSION, _start_again, _WAS_DERIVED, reads_events=True)]
