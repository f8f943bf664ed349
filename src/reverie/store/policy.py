"""How a feature declares what becomes of its tables.

A package that keeps data lists a `TablePolicy` for each of its tables in `policies.TABLES`. `lifecycle` finds those
lists and carries them out, in the order in which they are written. Rows that no action names stay as they are.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, delete, update

from reverie.privacy.redactions import Redaction
from reverie.store.dialects import among, narrow


class Sessions(NamedTuple):
    """Some of a project's sessions, as their rows stood before the change. The project is locked."""

    connection: Connection
    project_id: int
    rows: Sequence[Row[Any]]
    now: datetime

    @property
    def ids(self) -> list[int]:
        return [session.id for session in self.rows]


class ProjectMerge(NamedTuple):
    """One project that moves into another. Both are locked."""

    connection: Connection
    source_id: int
    target_id: int
    session_ids: Sequence[int]  # The sessions that move.
    agent: str
    now: datetime


# An action may return how many things it removed, for the account of an erasure.
SessionsAction = Callable[[Table, Sessions], int | None]
# It takes a stored value, and returns it with the users' words in it redacted.
ColumnRedactor = Callable[[Redaction, Any], Any]


@dataclass(frozen=True)
class TablePolicy:
    table: Table
    _: KW_ONLY
    text: Mapping[str, ColumnRedactor] = field(default_factory=dict)  # The columns that erasing a text rewrites.
    # A table that belongs to no project has this instead. It redacts every row, and returns how many changed.
    redact_store: Callable[[Connection, Redaction], int] | None = None
    reduce: SessionsAction | None = None  # Retention takes the sessions' content, and keeps their metadata.
    retire: SessionsAction | None = None  # Retention or an erasure leaves only stubs of the sessions.
    erase: SessionsAction | None = None  # The sessions were erased whole. It runs after `retire`.
    rewrite: SessionsAction | None = None  # An erasure changed or removed some of the sessions' lines.
    erase_events: Callable[[Connection, Collection[int]], None] | None = None
    erase_project: Callable[[Table, Connection, int], int] | None = None  # It runs before the sessions are erased.
    merge: Callable[[Table, ProjectMerge], None] | None = None
    # Who has been sent any of these chunks, which are given by session. An erasure cannot reach their copies.
    receivers: Callable[[Connection, int, Mapping[int, set[int]]], Iterable[str]] | None = None
    counted_as: Literal["items", "other"] | None = "other"  # Where an erasure's account counts its rows.


def of_sessions(table: Table, sessions: Sessions) -> ColumnElement[bool]:
    """The condition for a table's rows about some sessions."""
    if "project_id" in table.primary_key.columns:
        return (table.c.project_id == sessions.project_id) & narrow(among(table.c.session_id, sessions.ids))
    return among(table.c.session_id, sessions.ids)


def delete_rows(table: Table, sessions: Sessions) -> None:
    sessions.connection.execute(delete(table).where(of_sessions(table, sessions)))


def set_columns(**values: object) -> SessionsAction:
    def action(table: Table, sessions: Sessions) -> None:
        sessions.connection.execute(update(table).where(of_sessions(table, sessions)).values(values))

    return action


def delete_project_rows(table: Table, connection: Connection, project_id: int) -> int:
    return connection.execute(delete(table).filter_by(project_id=project_id)).rowcount


def move_rows(table: Table, merge: ProjectMerge) -> None:
    merge.connection.execute(update(table).filter_by(project_id=merge.source_id).values(project_id=merge.target_id))


def drop_source_rows(table: Table, merge: ProjectMerge) -> None:
    delete_project_rows(table, merge.connection, merge.source_id)


def plain_text(redaction: Redaction, value: Any) -> Any:
    """A `ColumnRedactor` for text, or for JSON in which every string may be a user's."""
    return redaction.data(value)
