"""The only writer of the graph: changes are gathered in a draft, and sealed into one ledger row."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, delete, select

from reverie.index.documents import document_of_node
from reverie.index.writer import add_documents, remove_documents
from reverie.knowledge import ledger
from reverie.knowledge.model import Edge, Entry, Node, new_name, numbered
from reverie.knowledge.rows import (
    NODE_FIELDS,
    UPDATE_NODE,
    document_of,
    load_nodes,
    node_documents,
    node_row,
    write_rows,
)
from reverie.privacy.secrets import mask_text
from reverie.projects.catalog import lock_project
from reverie.store import among
from reverie.store.schema import knowledge as tables
from reverie.store.schema.knowledge import edges, nodes
from reverie.store.withdrawals import withdraw_nodes

_SALT_BYTES = 16
_EDGES_FROM = select(edges.c.source_id, edges.c.type, edges.c.target_id).where(
    edges.c.project_id == bindparam("project"), among(edges.c.source_id, bindparam("ids"))
)


class Draft:
    """Changes to one project's graph, in the caller's transaction. It locks the project, and writes in `seal`.

    `place` and the functions of `revisions` know the graph's rules; a draft only keeps the books.
    """

    def __init__(self, connection: Connection, project_id: int, agent: str, now: datetime) -> None:
        lock_project(connection, project_id)
        self.connection = connection
        self.project_id = project_id
        self.agent = agent
        self.now = now
        self.head = ledger.head_of(connection, project_id)
        self.at: datetime = max(now, self.head["at"])  # The ledger's time never runs back, whatever a clock does.
        self.entry = Entry()
        self.nodes: dict[int, Node] = {}  # These are the nodes as they will be after the commit.
        self.stored: dict[int, Node] = {}  # These are the stored nodes as they were before it.
        self._edges_from: defaultdict[int, set[Edge]] = defaultdict(set)
        self._linked: dict[Edge, float] = {}
        self._texts: list[tuple[Any, ...]] = []

    def load(self, ids: Iterable[int]) -> None:
        """Fetch many nodes at once."""
        if missing := {node_id for node_id in ids if node_id not in self.nodes}:
            self.hold(load_nodes(self.connection, self.project_id, missing).values())

    def hold(self, found: Iterable[Node]) -> None:
        """Take in nodes that the caller has read."""
        for node in found:
            if node.id not in self.nodes:
                self.nodes[node.id] = self.stored[node.id] = node

    def node(self, node_id: int) -> Node:
        self.load([node_id])
        return self.nodes[node_id]

    def edges_from(self, *ids: int) -> set[Edge]:
        """The edges that will lead from these nodes."""
        self.load(ids)
        if unread := [node_id for node_id in ids if node_id in self.stored and node_id not in self._edges_from]:
            self._edges_from.update({node_id: set() for node_id in unread})
            for row in self.connection.execute(_EDGES_FROM, {"project": self.project_id, "ids": unread}):
                self._edges_from[row.source_id].add(Edge(*row))
        return set().union(*(self._edges_from[node_id] for node_id in ids))

    def has(self, edge: Edge) -> bool:
        read = self._edges_from.get(edge.source_id)
        return edge in (self.edges_from(edge.source_id) if read is None else read)

    def add(self, node_type: str, said_at: datetime, **fields: Any) -> Node:
        node_id = self._next_id()
        times: dict[str, Any] = {"last_said_at": said_at, "evidence_at": said_at, "recomputed_at": self.at}
        name = new_name(node_type)
        node = self.nodes[node_id] = Node(
            node_id, name, node_type, said_at, self.at, agent=self.agent, **times | fields
        )
        return node

    def change(self, node_id: int, **fields: Any) -> Node:
        node = self.nodes[node_id] = self.node(node_id).changed(**fields)
        return node

    def remove(self, node_id: int) -> None:
        """Take out a stored node that has no edges left."""
        self.entry.removed.append(self.node(node_id).id)

    def link(self, edge: Edge, confidence: float = 1.0) -> bool:
        """Add an edge, and say whether it is new."""
        if self.has(edge):
            return False
        self._edges_from[edge.source_id].add(edge)
        self._linked[edge] = confidence
        return True

    def unlink(self, edge: Edge) -> None:
        if self.has(edge):
            self._edges_from[edge.source_id].remove(edge)
            if self._linked.pop(edge, None) is None:
                self.entry.unlinked.append(edge)

    @property
    def linked(self) -> Collection[Edge]:
        return self._linked.keys()

    def keep_text(self, field: str, text: str, node_id: int | None = None, key: int | None = None) -> int:
        """Store free text, masked, and return the id by which the ledger may refer to it."""
        text_id = node_id if field == "text" and node_id else self._next_id()
        salt, text = secrets.token_bytes(_SALT_BYTES), mask_text(text)
        self._texts.append((text_id, node_id, field, key, self.at, salt, text))
        self.entry.texts[text_id] = ledger.salted(salt, text)
        return text_id

    def quote(self, text: str, node_id: int | None = None, key: int | None = None) -> dict[str, int] | None:
        """Keep a caller's words, and return what stands for them in the entry's account."""
        return {"text_id": self.keep_text("quoted", text, node_id, key)} if text else None

    def erase_texts(self, text_ids: Iterable[int]) -> None:
        """Delete texts with their salts and index entries. `keep_text` may then give a node its text anew."""
        self.entry.erased += text_ids

    def erase_remaining_texts(self, text_ids: Iterable[int]) -> int:
        """Erase those of the texts that this draft has not erased yet, and return how many they were."""
        remaining = sorted(set(text_ids).difference(self.entry.erased))
        self.erase_texts(remaining)
        return len(remaining)

    def seal(self, action: str, *, even_if_empty: bool = False) -> int | None:
        """Write the changes and their ledger row, and return its number. With no changes there is no row."""
        entry = self.entry
        entry.added = [node for node in self.nodes.values() if node.id not in self.stored]
        entry.linked = list(self._linked.items())
        for node_id, before in self.stored.items():
            if fields := differences(before, self.nodes[node_id]):
                entry.changed[node_id] = fields
        edited = entry.added or entry.changed or entry.removed or entry.linked or entry.unlinked or entry.attached
        if not (edited or "marked" in entry.account or entry.erased or entry.absorbed or even_if_empty):
            return None
        self._count()
        ended = [node_id for node_id, fields in entry.changed.items() if fields.get("status", "active") != "active"]
        withdraw_nodes(self.connection, (self.nodes[node_id].name for node_id in [*ended, *entry.removed]))
        ledger.append(self.connection, self.head, self.at, action, self.agent, entry)
        self._write_nodes()
        self._write_edges()
        self._write_texts()
        return int(self.head["sequence"])

    def _next_id(self) -> int:
        self.head["last_number"] += 1
        return numbered(self.project_id, self.head["last_number"])

    def _count(self) -> None:
        entry = self.entry
        counts: Counter[str] = ledger.tally((node.type for node in entry.added), (edge.type for edge in self._linked))
        gone = (self.nodes[node_id].type for node_id in entry.removed)
        counts.subtract(ledger.tally(gone, (edge.type for edge in entry.unlinked)))
        for name, count in counts.items():
            self.head[name] += count

    def _write_nodes(self) -> None:
        connection, project_id, entry = self.connection, self.project_id, self.entry
        write_rows(connection, nodes, project_id, map(node_row, entry.added))
        history, alike = [], defaultdict(list)
        for node_id, fields in entry.changed.items():
            before = self.stored[node_id]
            history.append((node_id, before.version, self.at, overwritten(before, fields)))
            self.change(node_id, version=before.version + 1)
            alike[tuple(fields)].append(
                fields | {"project": project_id, "node": node_id, "version": before.version + 1}
            )
        write_rows(connection, tables.node_history, project_id, history)
        for updates in alike.values():
            connection.execute(UPDATE_NODE, updates)
        if entry.removed:
            connection.execute(delete(nodes).where(nodes.c.project_id == project_id, among(nodes.c.id, entry.removed)))
            past = [(*node_row(self.nodes[node_id]), self.at) for node_id in entry.removed]
            write_rows(connection, tables.past_nodes, project_id, past)

    def _write_edges(self) -> None:
        connection, project_id, entry = self.connection, self.project_id, self.entry
        past = []
        for edge in entry.unlinked:
            removal = delete(edges).filter_by(project_id=project_id, **edge._asdict()).returning(edges)
            past.append((*connection.execute(removal).one()[1:], self.head["sequence"], self.at))
        write_rows(connection, tables.past_edges, project_id, past)
        write_rows(connection, edges, project_id, [(*edge, confidence, self.at) for edge, confidence in entry.linked])
        write_rows(connection, tables.belongs_to, project_id, [(*pair, self.at) for pair in entry.attached])

    def _write_texts(self) -> None:
        connection, project_id, entry, texts = self.connection, self.project_id, self.entry, tables.texts
        if entry.erased:
            connection.execute(delete(texts).where(texts.c.project_id == project_id, among(texts.c.id, entry.erased)))
        write_rows(connection, texts, project_id, self._texts)
        backdated = [
            node_id
            for node_id, fields in entry.changed.items()
            if "said_at" in fields and self.nodes[node_id].type != "Entity"
        ]
        remove_documents(
            connection, project_id, [document_of_node(gone) for gone in {*entry.erased, *entry.removed, *backdated}]
        )
        documents = [document_of(self.node(row[0]), row[-1]) for row in self._texts if row[2] == "text"]
        if backdated:
            documents += node_documents(connection, project_id, backdated)
        add_documents(connection, project_id, documents)


def differences(before: Node, after: Node) -> dict[str, Any]:
    if before is after:
        return {}
    pairs = zip(NODE_FIELDS, node_row(before), node_row(after), strict=True)
    return {name: new for name, old, new in pairs if old != new}


def overwritten(before: Node, fields: Iterable[str]) -> str:
    """What a change to these fields overwrites, as `node_history` holds it."""
    return msgspec.json.encode({name: getattr(before, name) for name in fields}).decode()
