"""What a search returns, and where each hit came from."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import Connection, bindparam, select

from reverie.index.documents import DocumentIds, document_of_node
from reverie.knowledge.model import PROVISIONAL_BELOW
from reverie.recall.excerpts import Span
from reverie.store import among
from reverie.store.schema.knowledge import nodes
from reverie.store.schema.record import SEQUENCES_PER_SESSION, events, sessions, split_event_id

Kind = Literal["message", "node"]

_MESSAGES = (
    select(
        *(events.c[name] for name in ["project_id", "id", "message_id", "type", "actor", "speaker", "at"]),
        sessions.c.external_id,
    )
    .join(sessions, sessions.c.id == events.c.id // SEQUENCES_PER_SESSION)
    .where(among(events.c.project_id, bindparam("projects")), among(events.c.id, bindparam("ids")))
)
_NODES = (
    select(nodes, sessions.c.external_id)
    .outerjoin(sessions, (sessions.c.id == nodes.c.session_id) & sessions.c.listed)
    .where(among(nodes.c.project_id, bindparam("projects")), among(nodes.c.id, bindparam("ids")))
)


class Hit(Struct, omit_defaults=True):
    kind: Kind
    id: str
    project: str
    session: str | None
    at: datetime
    text: str  # An excerpt. `show_session` around `sequence` gives the whole, in its context.
    score: float
    type: str
    actor: str  # A node's actor is its authority.
    matches: list[Span]
    sequence: int | None = None
    title: str | None = None  # Its session's.
    speaker: str | None = None
    status: Literal["superseded", "retracted", "disputed", "stale"] | None = None
    removed_by: str | None = None  # The commit that took away the code which a stale note names.
    weak: bool = False
    provisional: bool = False
    superseded_at: datetime | None = None
    dates: dict[str, str] = {}  # What phrases such as "yesterday" meant when they were said.
    why: dict[str, float] = {}


class Recalled(Struct):
    hits: list[Hit]
    notices: list[str]


def origins_of(
    connection: Connection, projects: Mapping[int, str], documents: Sequence[int]
) -> dict[int, dict[str, Any]]:
    """For each document, the fields of its hit that do not depend on the question."""
    ids = DocumentIds.of(documents)
    return _messages(connection, projects, ids.events) | _nodes(connection, projects, ids.nodes)


def _messages(connection: Connection, projects: Mapping[int, str], ids: list[int]) -> dict[int, dict[str, Any]]:
    return {
        row.id: {
            "kind": "message",
            "id": row.message_id,
            "project": projects[row.project_id],
            "session": row.external_id,
            "at": row.at,
            "type": row.type,
            "actor": row.actor,
            "sequence": split_event_id(row.id)[1],
            "speaker": row.speaker,
        }
        for row in (connection.execute(_MESSAGES, {"projects": projects, "ids": ids}) if ids else ())
    }


def _nodes(connection: Connection, projects: Mapping[int, str], ids: list[int]) -> dict[int, dict[str, Any]]:
    return {
        document_of_node(row.id): {
            "kind": "node",
            "id": row.name,
            "project": projects[row.project_id],
            "session": row.external_id,
            "at": row.said_at,
            "type": row.type,
            "actor": row.authority,
            "sequence": row.event_id and split_event_id(row.event_id)[1],
            "superseded_at": row.superseded_at,
            "provisional": row.confidence < PROVISIONAL_BELOW,
        }
        for row in (connection.execute(_NODES, {"projects": projects, "ids": ids}) if ids else ())
    }
