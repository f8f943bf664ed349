"""Stored events, and which of them are searchable."""

from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, select, type_coerce

from reverie.index.documents import Document, Role
from reverie.index.writer import add_documents
from reverie.store.schema.record import events, events_of

_INDEXED_AT_ONCE = 20_000
_SEARCHABLE = {"message", "tool_call", "tool_result"}


class EventRow(NamedTuple):
    """A row of `events`, as stored."""

    project_id: int
    id: int
    type: str
    actor: str
    at: int
    stream: str | None = None
    run_id: str | None = None
    message_id: str | None = None
    speaker: str | None = None
    tool: str | None = None
    call_id: str | None = None
    failed: bool = False
    origin: int | None = None
    repeated: bool = False
    chunk: int | None = None
    line: int | None = None
    pointer: str | None = None
    text: str | None = None


# Selects what `EventRow(*row)` takes.
EVENT_ROWS = select(*(type_coerce(column, BigInteger) if column.name == "at" else column for column in events.c))


def document_of(event: EventRow) -> Document | None:
    if not event.text or event.repeated or event.type not in _SEARCHABLE:
        return None
    if event.type != "message":
        role = Role.TOOL
    elif event.actor in ("assistant", "agent"):
        role = Role.ASSISTANT
    else:
        role = Role.USER
    return Document(event.id, event.text, role, event.at, event.stream, event.speaker)


def stored_documents(connection: Connection, condition: Any) -> list[Document]:
    """The documents of the events that meet a condition, for indexing them again."""
    rows = connection.execute(EVENT_ROWS.where(condition, events.c.text.is_not(None)).order_by(events.c.id))
    found = (document_of(EventRow(*row)) for row in rows)
    return [document for document in found if document]


def index_sessions(connection: Connection, project_id: int, session_ids: list[int]) -> None:
    """Index sessions that the project's index does not hold."""
    documents = []
    for session_id in sorted(session_ids):
        documents += stored_documents(connection, events_of(project_id, session_id))
        if len(documents) >= _INDEXED_AT_ONCE:
            add_documents(connection, project_id, documents)
            documents = []
    add_documents(connection, project_id, documents)
