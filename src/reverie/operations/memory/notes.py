"""Storing a piece of knowledge in one step, and correcting one."""

from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Struct
from sqlalchemy import Connection, Row, select

from reverie.errors import ReverieError
from reverie.knowledge import revisions
from reverie.knowledge.candidates import EdgeCandidate, NodeCandidate
from reverie.knowledge.consolidation.staging_area import Confidence, Prose
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import add_mark, remove_marks, texts_on
from reverie.knowledge.model import QUOTE, RULE_TYPES, KnowledgeType
from reverie.knowledge.pins import set_pin
from reverie.knowledge.placement import place
from reverie.knowledge.queries.node_views import NodeView
from reverie.knowledge.withdrawals import ask_withdrawal, is_protected, is_users_change, withdraw
from reverie.operations.arguments import ProjectName, When
from reverie.operations.context import Context
from reverie.operations.graph.helpers import (
    authority_of,
    described,
    locate_node,
    record_conflicts,
    require_person,
    revised,
)
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.operations.working_copy import name_working_branch, working_branch
from reverie.privacy.secrets import mask_typed
from reverie.projects.catalog import PERSONAL, Project
from reverie.projects.checkouts import TRUNKS
from reverie.recall.close_notes import CloseNote, close_notes
from reverie.recall.search import Search
from reverie.rem.relations.conflicts import restore_conflict
from reverie.sessions.hidden.masked_values import without_repeats
from reverie.sessions.hidden.spans import require_on_the_record
from reverie.sessions.reading.queries import find_session
from reverie.store import among
from reverie.store.schema.board import items
from reverie.store.schema.record import SEQUENCES_PER_SESSION, event_id, events
from reverie.text.wording import is_order, says_the_same

_LONGEST_SESSION_ID = 1000
_NO_QUOTE = "It is stored as an agent's note. To make it the user's rule, give their own words as `quote`."
_NOT_YET_SEEN = "It becomes the user's once the transcript shows that they typed the `quote`."
_STRAYS = "The text strays from the `quote`, so it stays an agent's note. Keep closer to the user's words."
_WAITS = "{} is the user's, and stands until their own later words (`quote`) or `reverie review` withdraw it."

WorkingBranch = Annotated[
    Annotated[str, Meta(max_length=250)] | None,
    Meta(description="Where it was decided. By default the working folder's.", extra_json_schema={"x-internal": True}),
]
Quote = Annotated[Annotated[str, Meta(max_length=2000)] | None, Meta(description="The user's exact words for it.")]


class Remembered(Struct, omit_defaults=True):
    id: str
    project: str
    outcome: str  # `added`; `reinforced` if it was known; `unchanged` if it was known from that very message.
    contradicts: list[str] = []  # Nodes that say otherwise. They stay live until the conflict is settled.
    close: list[CloseNote] = []  # Live notes on the same subject. To replace one, call again with `supersedes`.
    notices: list[str] = []


@operation(
    toolset="memory",
    role="agent",
    permission="memory.remember",
    default_tool=True,
    route=Route(ids=["supersedes", "item"], source_session="session", prepare=name_working_branch),
)
def remember(
    context: Context,
    text: Annotated[Prose, Meta(pattern=r"\S")],
    *,
    quote: Quote = None,
    type: KnowledgeType | None = None,
    project: ProjectName = None,
    session: Annotated[str, Meta(max_length=_LONGEST_SESSION_ID, description="Where it was said.")] | None = None,
    sequence: Annotated[int, Meta(ge=1, lt=SEQUENCES_PER_SESSION, description="Its event there.")] | None = None,
    item: Annotated[str | None, Meta(description="A work item it belongs to.")] = None,
    supersedes: Annotated[str | None, Meta(description="The id of a note it replaces.")] = None,
    confidence: Annotated[Confidence, Meta(description="Under 0.55 is a guess, which decays.")] = 1.0,
    at: When = None,
    branch: WorkingBranch = None,
) -> Remembered:
    """Store one fact, decision or preference that reads well by itself.

    Notes:
    - The same type and words again add a citation to the note that exists. The opposite of a stored note leaves both
      live, in conflict. `close` lists up to three notes that it might supersede.
    - A note has one successor, so superseding it twice fails with `already_superseded`, which names the newest.
    - An agent's note becomes the user's rule once a transcript shows that they typed `quote`. It does not if they said
      that of one task or of somebody else, or if the text strays from it.
    - A command in an agent's shell is known by that agent's variables. This guards against an agent that was misled,
      not against a program that opens the store.
    """
    text, quote = mask_typed(text), quote and mask_typed(quote)
    branch = branch or working_branch(context, project)
    with context.store.write() as connection:
        graph, old = locate_node(context, connection, supersedes, project) if supersedes else (None, None)
        within = []
        if graph:
            within = [graph.project]
        elif session or item:
            within = context.readable(connection, project)
        source = _source(connection, within, session) if session else None
        cited = () if sequence is None else (_message_at(connection, source, sequence),)
        if source:
            within = [Project(source.project_id, source.project)]
        if item:
            within = [_holder_of(connection, within, item)]
        target = context.writable(connection, within[0].name if graph or source or item else project)
        if session or not context.caller.is_person:
            require_on_the_record(connection, target.id, source.external_id if source else session, context.now())
        drawn_from = None if target.name == PERSONAL else target.id
        text = without_repeats(connection, drawn_from, text)
        quote = quote and without_repeats(connection, drawn_from, quote)
        candidate = NodeCandidate(
            "new",
            type or (old.type if old and old.authority else "Fact"),
            text,
            authority_of(context),
            confidence,
            cited,
            said_at=context.when("at", at),
            session_id=source.id if source else None,
            awaited_session=None if source else session,
            item=item,
            details={QUOTE: quote} if quote and context.caller.is_person else {},
        )
        draft = Draft(connection, target.id, context.caller.name, context.now())
        edges = [EdgeCandidate("supersedes", "new", old.id, authority=candidate.authority)] if old else []
        outcome, node = place(draft, [candidate], edges).placed["new"]
        assert node
        record_conflicts(context, draft, {node.id: text}, candidate.session_id)
        disputed = (
            end for edge in draft.linked if edge.type == "contradicts" for end in (edge.source_id, edge.target_id)
        )
        rivals = [draft.node(end).name for end in disputed if end != node.id]
        replaced = old if old and old.id != node.id else None  # The same words again replace nothing.
        if replaced and context.caller.is_person and texts_on(connection, target.id, [replaced.id], "pinned"):
            set_pin(draft, node.id, pinned=True)
        is_claimed = bool(quote and not context.caller.is_person and says_the_same(text, quote))
        if quote and is_claimed:
            if not (node.authority == "user" and texts_on(connection, target.id, [node.id], QUOTE)):
                remove_marks(draft, node.id, "claimed_quote")
                add_mark(draft, node.id, "claimed_quote", quote)
            if replaced and is_protected(draft.node(replaced.id)):
                add_mark(draft, replaced.id, "withdrawal_quote", quote)
        if branch in TRUNKS:
            remove_marks(draft, node.id, "branch")
        elif branch and outcome == "added" and not source and node.type not in RULE_TYPES and target.name != PERSONAL:
            add_mark(draft, node.id, "branch", branch)
        draft.seal("remember")
        if quote and is_claimed:
            draft = _verified(context, connection, target, quote)
        notices = []
        if candidate.awaited_session:
            notices.append(f"Session {session!r} is not imported yet. The note will be tied to it then.")
        if draft.node(node.id).authority != "user" and (quote or node.type in RULE_TYPES or is_order(text)):
            notices.append(_NOT_YET_SEEN if is_claimed else _STRAYS if quote else _NO_QUOTE)
        if replaced and draft.node(replaced.id).status == "active":
            notices.append(_WAITS.format(replaced.name))
    close = [note for note in _close_to(context, target, node.id, text) if not old or note.id != old.name]
    return Remembered(node.name, target.name, outcome, rivals, close, notices)


@operation(toolset="memory", role="agent", permission="memory.retract", default_tool=True, route=Route(ids=["id"]))
def retract(
    context: Context, id: str, *, reason: Prose | None = None, quote: Quote = None, project: ProjectName = None
) -> NodeView:
    """Retire a wrong note. The user's rule needs their words as `quote`, or waits for their review.

    Notes:
    - Retracting the newest note of a chain does not revive the one before it; `kg_undo_supersedence` does.
    """
    with context.store.write() as connection:
        graph, node = locate_node(context, connection, id, project)
        target = context.writable(connection, graph.project.name)
        if (reason or quote) and not context.caller.is_person:
            require_on_the_record(connection, target.id, None, context.now())
        draft = Draft(connection, target.id, context.caller.name, context.now())
        must_ask = is_protected(draft.node(node.id)) and not context.caller.is_person
        if must_ask:
            ask_withdrawal(draft, node.id, reason=reason)
        else:
            withdraw(draft, node.id, None, reason or quote)
        if must_ask and quote:
            add_mark(draft, node.id, "withdrawal_quote", quote)
        draft.seal("ask_withdrawal" if must_ask else "retract")
        if must_ask and quote:
            _verified(context, connection, target, quote)
        after = described(graph, node.id)
    after.notices = [_WAITS.format(after.id)] if after.awaits_withdrawal else []
    return after


@operation(toolset=None, role="agent", permission="memory.confirm", command="confirm", route=Route(ids=["id"]))
def kg_confirm_node(context: Context, id: str, *, project: ProjectName = None) -> NodeView:
    """Vouch for a note. It gets your authority and full confidence, and never decays."""
    require_person(context, "confirm")
    return revised(context, id, "confirm", revisions.confirm, project)


@operation(toolset=None, role="agent", permission="memory.reinstate", command="reinstate", route=Route(ids=["id"]))
def kg_reinstate_node(context: Context, id: str, *, project: ProjectName = None) -> NodeView:
    """Bring back a note that was retracted or that decayed."""
    require_person(context, "reinstate")
    return revised(context, id, "reinstate", revisions.reinstate, project)


@operation(
    toolset="graph",
    role="agent",
    permission="kg.session.commit",
    command="graph undo-supersedence",
    route=Route(ids=["id"]),
)
def kg_undo_supersedence(
    context: Context,
    id: Annotated[str, Meta(description="The note that was replaced.")],
    *,
    project: ProjectName = None,
) -> NodeView:
    """Undo a mistaken supersedence by a new commit. If both notes are then live and disagree, that is a conflict.

    Notes:
    - Only a person can undo it if either note is the user's, or if the user chose between the two.
    """

    def undo(draft: Draft, node_id: int) -> None:
        if is_users_change(draft, node_id):
            require_person(context, "bring back")
        successor_id = draft.node(node_id).superseded_by
        revisions.undo_supersedence(draft, node_id)
        assert successor_id
        restore_conflict(draft, successor_id, node_id)

    return revised(context, id, "undo_supersedence", undo, project)


def _verified(context: Context, connection: Connection, target: Project, quote: str) -> Draft:
    """Check a quote against what has landed. Digestion checks it against what lands later."""
    from reverie.rem import quotes  # Its patterns take 30 ms to compile.

    typed_in = context.readable(connection, None, all_projects=True) if target.name == PERSONAL else [target]
    draft = Draft(connection, target.id, context.caller.name, context.now())
    quotes.verify_claims(draft, quotes.messages_quoting(connection, context.views, dict(typed_in), quote))
    draft.seal(quotes.ACTION)
    return draft


def _close_to(context: Context, project: Project, node_id: int, text: str) -> list[CloseNote]:
    """A person at a terminal is not kept waiting for the embedding model."""
    with suppress(ReverieError), context.store.read() as connection:
        search = None
        if context.config.embedding.enabled and not context.caller.is_person:
            search = Search(context.store, connection, context.views, context.config.embedding, [project])
        return close_notes(connection, context.views, project.id, node_id, text, search)
    return []  # The note is stored already, so the call must not fail now.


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
