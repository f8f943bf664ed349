"""Nodes in a form that means the same in any store: by their words and their messages, never by a row's id."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Connection, exists, select

from reverie.hashing import key_of
from reverie.knowledge import ledger
from reverie.knowledge.anchors import NOTES_SOURCE
from reverie.knowledge.marks import time_marks
from reverie.knowledge.model import DETAILS, KNOWLEDGE_TYPES, LONGEST_TEXT, Authority, KnowledgeType, Node
from reverie.knowledge.pins import PINNED_AT, pin_time
from reverie.knowledge.rows import load_nodes
from reverie.knowledge.transfer.changes import Change, latest_changes
from reverie.store import among
from reverie.store.schema import knowledge as tables
from reverie.store.schema.knowledge import edges, node_history, nodes, texts
from reverie.store.schema.record import events, sessions

Moment = Annotated[datetime, Meta(tz=True)]
Name = Annotated[str, Meta(pattern=r"^[a-z]{3}_[0-9a-f]{6,32}\Z")]
Text = Annotated[str, Meta(max_length=2 * LONGEST_TEXT)]  # Masking may have lengthened it.
CARRY = "carry"  # The ledger's name for a commit that takes in what was done in another store.
PULL = "pull"  # The ledger's name for a commit that follows the team's server.
AUTOMATIC = ("digest", "decay", "collect", "tick", "tidy", PULL)


class Said(Struct, frozen=True, omit_defaults=True):
    """A cited message, or with no `at` a whole session."""

    session: str
    at: Moment | None = None
    message_id: str | None = None
    text_key: int | None = None  # Messages without ids are numbered anew in each store.


class Statement(Struct, omit_defaults=True):
    name: Name
    type: KnowledgeType
    text: Text | None  # None if it was erased.
    authority: Authority
    confidence: Annotated[float, Meta(ge=0, le=1)]
    said_at: Moment
    last_said_at: Moment
    extracted: bool
    sources: list[Said] = []
    details: dict[str, Text] = {}
    pinned: bool = False
    retracted: bool = False
    reason: Text | None = None
    retraction: Change = Change()
    successor: Name | None = None
    succession: Change = Change()
    pinned_at: Annotated[int, Meta(ge=0, le=2**62)] = 0  # When it was last pinned or unpinned, in microseconds.
    unconfirmed: list[Moment] = []  # The times of its confirmations that were taken back.
    entities: list[Text] = []  # The names of those that it mentions.

    def moments(self) -> list[datetime]:
        return [self.said_at, self.last_said_at, *self.unconfirmed, *(said.at for said in self.sources if said.at)]


def curated_ids(connection: Connection, project_id: int, after: int = 0, ignoring: Collection[str] = ()) -> set[int]:
    """The nodes that digesting the history would not give as they are.

    With `after`, only those that a later row of the ledger touched, unless its action is one to ignore.
    """
    here = select(nodes.c.id).filter_by(project_id=project_id).where(nodes.c.type.in_(KNOWLEDGE_TYPES))
    if after:
        rows = select(tables.ledger).filter_by(project_id=project_id).where(tables.ledger.c.sequence > after)
        entries = list(map(ledger.entry_of, connection.execute(rows.where(tables.ledger.c.action.not_in(ignoring)))))
        if not entries:
            return set()
        if not any(entry.absorbed for entry in entries):
            touched = {node_id for entry in entries for node_id in (*entry.changed, *(node.id for node in entry.added))}
            marked = {name for entry in entries for name, _ in entry.account.get("marked", ())}
            here = here.where(among(nodes.c.id, touched) | among(nodes.c.name, marked))
    its = {"project_id": project_id, "node_id": nodes.c.id}
    fields = node_history.c.fields
    undone = fields.contains('"retired_for":"retracted"') | fields.contains('"superseded_by":')
    was_changed = exists(select(node_history.c.version).filter_by(**its).where(undone))
    was_marked = exists(select(texts.c.id).filter_by(**its).where(texts.c.field.in_([PINNED_AT, "unconfirmed"])))
    withdrawn = nodes.c.retired_for.in_(["retracted", "erased"])
    # A statement cannot say that a better reading has replaced its node, so the other store would take it to hold.
    is_current = nodes.c.retired_for.is_distinct_from("outdated")
    return set(
        connection.scalars(here.where(~nodes.c.extracted | withdrawn | ((was_changed | was_marked) & is_current)))
    )


def statements_of(connection: Connection, project_id: int, ids: Collection[int]) -> list[Statement]:
    """These nodes and their successors, in the order in which they were said."""
    if not ids:
        return []
    found = load_nodes(connection, project_id, ids)
    while missing := {node.superseded_by for node in found.values() if node.superseded_by} - found.keys():
        found |= load_nodes(connection, project_id, missing)
    written: defaultdict[int, dict[str, str]] = defaultdict(dict)
    rows = select(*texts.c["node_id", "field", "text"]).filter_by(project_id=project_id).order_by(texts.c.id)
    for node_id, field, text in connection.execute(rows.where(among(texts.c.node_id, found))):
        written[node_id][field] = text
    changes, sources = latest_changes(connection, project_id, found), sources_of(connection, project_id, found.values())
    unconfirmed = time_marks(connection, project_id, found, "unconfirmed")
    entities = _entities_of(connection, project_id, found)
    return [
        Statement(
            node.name,
            node.type,  # type: ignore[arg-type]
            written[node.id].get("text"),
            node.authority or "agent",
            node.stated_confidence,
            node.said_at,
            node.last_said_at,
            node.extracted,
            sources[node.id],
            {field: text for field, text in written[node.id].items() if field in DETAILS},
            "pinned" in written[node.id],
            node.retired_for == "retracted",
            written[node.id].get("reason") if node.retired_for == "retracted" else None,
            changes["retraction"][node.id],
            found[node.superseded_by].name if node.superseded_by else None,
            changes["succession"][node.id],
            pin_time(written[node.id].get(PINNED_AT, "")),
            sorted(unconfirmed[node.id]),
            [] if node.retired_at else entities[node.id],
        )
        for node in sorted(found.values(), key=lambda node: (node.said_at, node.id))
    ]


def _entities_of(connection: Connection, project_id: int, ids: Collection[int]) -> defaultdict[int, list[str]]:
    named = (texts.c.project_id == project_id) & (texts.c.id == edges.c.target_id)
    mentions = select(edges.c.source_id, texts.c.text).where(
        edges.c.project_id == project_id, edges.c.type == "mentions"
    )
    entities = defaultdict(list)
    for node_id, name in connection.execute(mentions.join(texts, named).where(among(edges.c.source_id, ids))):
        entities[node_id].append(name)
    return entities


def sources_of(connection: Connection, project_id: int, found: Collection[Node]) -> defaultdict[int, list[Said]]:
    """Each node's main source comes first."""
    main_source = {node.id: node.event_id for node in found}
    anchor = nodes.alias()
    its_event = (events.c.project_id == project_id) & (events.c.id == anchor.c.event_id)
    cited = (
        select(edges.c.source_id, sessions.c.external_id, *anchor.c["event_id", "said_at", "message_id"], events.c.text)
        .join(anchor, (anchor.c.project_id == project_id) & (anchor.c.id == edges.c.target_id))
        .join(sessions, (sessions.c.id == anchor.c.session_id) & (sessions.c.source != NOTES_SOURCE))
        .outerjoin(events, its_event)
        .where(edges.c.project_id == project_id, edges.c.type == "cites", among(edges.c.source_id, main_source))
    )
    sources: defaultdict[int, list[Said]] = defaultdict(list)
    for row in connection.execute(cited.order_by(anchor.c.id)):
        node_id, event, text_key = row.source_id, row.event_id, key_of(row.text) if row.text else None
        said = Said(row.external_id, row.said_at, row.message_id, text_key) if event else Said(row.external_id)
        if event and event == main_source[node_id]:
            sources[node_id].insert(0, said)
        else:
            sources[node_id].append(said)
    return sources
