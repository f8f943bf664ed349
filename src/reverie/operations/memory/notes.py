"""Storing a piece of knowledge in one step, and correcting one."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from sqlalchemy import Connection, Row, select

from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.candidates import EdgeCandidate, NodeCandidate
from reverie.knowledge.consolidation.staging_area import Confidence, Prose
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import KnowledgeType
from reverie.knowledge.placement import place
from reverie.knowledge.queries.node_views import NodeView
from reverie.operations.arguments import ProjectName, When, moment
from reverie.operations.context import Context
from reverie.operations.graph.helpers import authority_of, locate_node, record_conflicts, require_person, revised
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.projects.catalog import Project
from reverie.rem.relations.conflicts import restore_conflict
from reverie.sessions.queries import find_session
from reverie.store import among
from reverie.store.schema.board import items
from reverie.store.schema.record import SEQUENCES_PER_SESSION, event_id, events

_LONGEST_SESSION_ID = 1000


class Remembered(Struct, omit_defaults=True):
    id: str
    project: str
    outcome: str  # `added`; `reinforced` if it was known; `unchanged` if it was known from that very message.
    contradicts: list[str] = []  # Nodes that say otherwise. They stay live until the conflict is settled.
    notices: list[str] = []


@operation(
    toolset="memory",
    role="agent",
    permission="memory.remember",
    default_tool=True,
    route=Route(ids=["supersedes", "item"], source_session="session"),
)
def remember(
    context: Context,
    text: Annotated[Prose, Meta(pattern=r"\S")],
    *,
    type: KnowledgeType | None = None,
    project: ProjectName = None,
    session: Annotated[str, Meta(max_length=_LONGEST_SESSION_ID, description="Where it was said.")] | None = None,
    sequence: Annotated[int, Meta(ge=1, lt=SEQUENCES_PER_SESSION, description="Its event there.")] | None = None,
    item: Annotated[str | None, Meta(description="A work item it belongs to.")] = None,
    supersedes: Annotated[str | None, Meta(description="The id of a node it replaces.")] = None,
    confidence: Annotated[Confidence, Meta(description="Under 0.55 is a guess, which decays.")] = 1.0,
    at: When = None,
) -> Remembered:
    """Store one fact, decision or preference that reads well by itself."""
    with context.store.write() as connection:
        graph, old = locate_node(context, connection, supersedes, project) if supersedes else (None, None)
        within = [graph.project] if graph else context.readable(connection, project) if session or item else []
        source = _source(connection, within, session) if session else None
        cited = () if sequence is None else (_message_at(connection, source, sequence),)
        if source:
            within = [Project(source.project_id, source.project)]
        if item:
            within = [_holder_of(connection, within, item)]
        target = context.writable(connection, within[0].name if graph or source or item else project)
        candidate = NodeCandidate(
            "new",
            type or (old.type if old and old.authority else "Fact"),
            text,
            authority_of(context),
            confidence,
            cited,
            said_at=moment("at", at),
            session_id=source.id if source else None,
            awaited_session=None if source else session,
            item=item,
        )
        draft = Draft(connection, target.id, context.caller.name, context.now())
        edges = [EdgeCandidate("supersedes", "new", old.id)] if old else []
        outcome, node = place(draft, [candidate], edges).placed["new"]
        assert node
        record_conflicts(context, draft, {node.id: text}, candidate.session_id)
        disputed = (
            end for edge in draft.linked if edge.type == "contradicts" for end in (edge.source_id, edge.target_id)
        )
        rivals = [draft.node(end).name for end in disputed if end != node.id]
        draft.seal("remember")
    waiting = [f"Session {session!r} is not imported yet. The node will be tied to it then."]
    notices = waiting if candidate.awaited_session else []
    return Remembered(node.name, target.name, outcome, rivals, notices)


@operation(toolset="memory", role="agent", permission="memory.retract", default_tool=True, route=Route(ids=["id"]))
def retract(context: Context, id: str, *, reason: Prose | None = None) -> NodeView:
    """Retire a wrong node. A person can reinstate it."""
    return revised(context, id, "retract", lambda draft, node: revisions.retire(draft, node, "retracted", reason))


@operation(toolset=None, role="agent", permission="memory.confirm", command="confirm", route=Route(ids=["id"]))
def kg_confirm_node(context: Context, id: str) -> NodeView:
    """Vouch for a node. It gets your authority and full confidence, and never decays."""
    require_person(context, "confirm")
    return revised(context, id, "confirm", revisions.confirm)


@operation(toolset=None, role="agent", permission="memory.reinstate", command="reinstate", route=Route(ids=["id"]))
def kg_reinstate_node(context: Context, id: str) -> NodeView:
    """Bring back a node that was retracted or that decayed."""
    require_person(context, "reinstate")
    return revised(context, id, "reinstate", revisions.reinstate)


@operation(
    toolset="graph",
    role="agent",
    permission="kg.session.commit",
    command="graph undo-supersedence",
    route=Route(ids=["id"]),
)
def kg_undo_supersedence(
    context: Context, id: Annotated[str, Meta(description="The node that was replaced.")]
) -> NodeView:
    """Undo a mistaken supersedence by a new commit. If both nodes are then live and disagree, that is a conflict."""

    def undo(draft: Draft, node_id: int) -> None:
        successor_id = draft.node(node_id).superseded_by
        revisions.undo_supersedence(draft, node_id)
        assert successor_id
        restore_conflict(draft, successor_id, node_id)

    return revised(context, id, "undo_supersedence", undo)


def _source(connection: Connection, within: list[Project], name: str) -> Row[Any] | None:
    """None for a session that is still under way, and not imported. Its id may be the start of another's."""
    try:
        return find_session(connection, within, name, exact=True)
    except ReverieError as error:
        if error.code != "not_found":
            raise
        return None


def _message_at(connection: Connection, session: Row[Any] | None, sequence: int) -> int:
    if session is None:
        raise ReverieError("invalid_argument", "`sequence` needs the `session` of an imported message.")
    message = select(events.c.id).filter_by(
        project_id=session.project_id, id=event_id(session.id, sequence), type="message"
    )
    found: int | None = connection.scalar(message)
    if found is None:
        raise ReverieError("not_found", f"Session {session.external_id!r} has no message at sequence {sequence}.")
    return found


def _holder_of(connection: Connection, within: list[Project], item: str) -> Project:
    names = dict(within)
    holder = connection.scalar(select(items.c.project_id).where(among(items.c.project_id, names), items.c.id == item))
    if holder is None:
        raise ReverieError("not_found", f"There is no work item {item[:80]!r} in this project.")
    return Project(holder, names[holder])
