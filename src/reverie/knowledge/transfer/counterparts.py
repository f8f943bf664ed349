"""Which node of this store a statement from another is."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from reverie.hashing import key_of
from reverie.knowledge.candidates import code_in, statement_key
from reverie.knowledge.model import KNOWLEDGE_TYPES, Node
from reverie.knowledge.rows import load_nodes, read_nodes, select_nodes
from reverie.knowledge.transfer.statements import Said, Statement
from reverie.store import among
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.record import events, events_of, sessions, split_event_id


class Counterparts:
    def __init__(
        self, connection: Connection, project_id: int, statements: Sequence[Statement], replaced: Collection[int] = ()
    ) -> None:
        """The `replaced` nodes are about to give way to a better reading, so only their own words match them."""
        self._replaced = set(replaced)
        self._connection = connection
        self._project_id = project_id
        self._statements = statements
        self.sessions: dict[str, int] = {}
        if names := {said.session for statement in statements for said in statement.sources}:
            named = select(sessions.c.external_id, sessions.c.id).filter_by(project_id=project_id)
            self.sessions = dict(connection.execute(named.where(among(sessions.c.external_id, names))).all())
        self._events = self._find_events()

    def cited(self, statement: Statement) -> tuple[int, ...]:
        """The ids of its messages that this store has."""
        return tuple(dict.fromkeys(self._events[said] for said in statement.sources if said in self._events))

    def nodes(self) -> dict[str, Node]:
        """The node of each statement that has one, by the statement's name.

        A node is found by name if it came this way before, else by its words, else as the only one of its type that
        was drawn from the same message.
        """
        if not self._statements:
            return {}
        named = select_nodes().filter_by(project_id=self._project_id)
        named = named.where(among(nodes.c.name, [statement.name for statement in self._statements]))
        found = {node.name: node for node in read_nodes(self._connection, named)}
        alike = self._alike([statement for statement in self._statements if statement.name not in found])
        for exactly in (True, False):
            taken = {node.id for node in found.values()}
            for statement in self._statements:
                fitting = (
                    node for node in alike[statement.name] if node.id not in taken and _fits(node, statement, exactly)
                )
                if statement.name not in found and (node := next(fitting, None)):
                    found[statement.name] = node
                    taken.add(node.id)
        taken |= self._replaced
        for statement in self._statements:
            cited, node = self.cited(statement), found.get(statement.name)
            if node is None:
                node = self._only_one_from(cited[0], statement, taken) if cited else None
            elif node.retired_for == "outdated" and statement.retraction.at:
                node = self._heir_of(node, taken)
            if node:
                found[statement.name] = node
                taken.add(node.id)
        return found

    def _heir_of(self, outdated: Node, taken: set[int]) -> Node | None:
        """The note that a model wrote here in place of the patterns'. Retracting the one there means the other."""
        if not (outdated.extracted and outdated.event_id):
            return None
        heirs = [node for node in self._drawn_from(outdated.event_id, taken) if node.agent != outdated.agent]
        return heirs[0] if len(heirs) == 1 and heirs[0].extracted else None

    def _drawn_from(self, event_id: int, taken: set[int]) -> list[Node]:
        from_there = select_nodes().filter_by(
            project_id=self._project_id, session_id=split_event_id(event_id)[0], event_id=event_id
        )
        drawn = read_nodes(
            self._connection, from_there.where(nodes.c.type.in_(KNOWLEDGE_TYPES), nodes.c.type != "Entity")
        )
        return [node for node in drawn if node.id not in taken]

    def _alike(self, statements: Sequence[Statement]) -> defaultdict[str, list[Node]]:
        keys = {one.name: statement_key(one.type, one.text) for one in statements if one.text}
        if not keys:
            return defaultdict(list)
        worded = select(*texts.c["key", "id", "text"]).filter_by(project_id=self._project_id, field="text")
        rows = self._connection.execute(worded.where(among(texts.c.key, keys.values())).order_by(texts.c.id)).all()
        stored, by_key = load_nodes(self._connection, self._project_id, [row.id for row in rows]), defaultdict(list)
        for row in rows:
            if row.id in stored:
                by_key[row.key].append(row)
        alike = defaultdict(list)
        for one in statements:
            if one.text:
                alike[one.name] = [
                    stored[row.id] for row in by_key[keys[one.name]] if code_in(row.text) == code_in(one.text)
                ]
        return alike

    def _only_one_from(self, event_id: int, statement: Statement, taken: set[int]) -> Node | None:
        """Two stores may word one message differently, and an erased node has no words at all."""
        alike = [node for node in self._drawn_from(event_id, taken) if node.type == statement.type]
        free = [node for node in alike if node.retired_for != "outdated"] or alike
        if len(free) != 1:
            return None
        node = free[0]
        is_drawn = node.extracted and (statement.extracted or statement.text is None)
        return node if is_drawn or node.retired_for == "erased" else None

    def _find_events(self) -> dict[Said, int]:
        wanted = defaultdict(set)
        for said in (said for statement in self._statements for said in statement.sources):
            if said.at and said.session in self.sessions:
                wanted[said.session].add(said)
        found = {}
        for session, its in wanted.items():
            spoken = select(*events.c["id", "at", "message_id", "text"]).where(events.c.text.is_not(None))
            spoken = spoken.where(
                events_of(self._project_id, self.sessions[session]), events.c.at.in_({said.at for said in its})
            )
            rows = self._connection.execute(spoken.order_by(events.c.type != "message", events.c.id)).all()
            for said in its:
                if event := _event_for(said, rows):
                    found[said] = event
        return found


def _event_for(said: Said, rows: Sequence[Row[*tuple[Any, ...]]]) -> int | None:
    then = [row for row in rows if row.at == said.at]
    by_text = [row.id for row in then if key_of(row.text) == said.text_key]
    by_id = [row.id for row in then if row.message_id == said.message_id and not row.message_id.startswith("#")]
    best = [one for one in by_id if one in by_text] or by_id or by_text
    return best[0] if best else None


def _fits(node: Node, statement: Statement, exactly: bool) -> bool:
    """Going back to a view that was superseded is a statement of its own."""
    if exactly:
        return node.said_at == statement.said_at
    return node.superseded_at is None or statement.said_at < node.superseded_at
