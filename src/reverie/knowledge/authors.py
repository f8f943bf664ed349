"""Whose a node is, in a team: the token that stored it, or the one that sent the session that it was drawn from."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from reverie.knowledge.model import Node
from reverie.store import among, upsert
from reverie.store.schema.record import sessions
from reverie.store.schema.team import session_senders, tokens

_ANY_TOKEN = select(tokens.c.id).limit(1)


def authors_of(connection: Connection, found: Collection[Node]) -> dict[int, str]:
    if not found or connection.scalar(_ANY_TOKEN) is None:
        return {}
    members = set(connection.scalars(select(tokens.c.name).where(among(tokens.c.name, {node.agent for node in found}))))
    sent = among(session_senders.c.session_id, {node.session_id for node in found if node.session_id})
    senders: dict[int | None, str] = dict(connection.execute(select(session_senders).where(sent)).all())
    authors = {}
    for node in found:
        stored_by = node.agent if node.agent in members else None
        if node.authority and (author := senders.get(node.session_id) or (None if node.extracted else stored_by)):
            # A token that only had a session digested is the agent of its nodes, so the sender comes first for those.
            authors[node.id] = author if node.event_id else stored_by or author
    return authors


def note_sender(connection: Connection, project_id: int, names: Collection[str], sender: str) -> None:
    """A session stays its first sender's."""
    named = select(sessions.c.id).filter_by(project_id=project_id).where(among(sessions.c.external_id, names))
    if rows := [{"session_id": session_id, "name": sender} for session_id in connection.scalars(named)]:
        connection.execute(upsert(connection, session_senders).on_conflict_do_nothing(), rows)
