"""A project's stored statements by their words, so that a new one is compared with few of them."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest

from sqlalchemy import Connection, select

from reverie.knowledge.ledger import head_of
from reverie.knowledge.model import numbered
from reverie.rem.stances import Stance, stance_of, words_of
from reverie.store.schema.knowledge import nodes, texts

REPLACES = "replaces"  # The detail that a node has if its user said, in the cited message, what it replaces.

_MOST_NEIGHBOURS = 200
_ECHO = 0.85


class Neighbours:
    """It lasts for one cycle, and knows nothing of a node's status: ask the graph for that."""

    def __init__(self, project_id: int) -> None:
        self.project_id = project_id
        self.text: dict[int, str] = {}
        self.replacing: set[int] = set()
        self._with_word: defaultdict[str, set[int]] = defaultdict(set)
        self._last_number: int | None = None

    def catch_up(self, connection: Connection) -> None:
        """Take in what has been committed since the last call. The first reads all the project's statements."""
        last_number = head_of(connection, self.project_id)["last_number"]
        if self._last_number == last_number:
            return
        query = (
            select(nodes.c.id, texts.c.field, texts.c.text)
            .join(nodes, (nodes.c.project_id == texts.c.project_id) & (nodes.c.id == texts.c.node_id))
            .where(
                texts.c.project_id == self.project_id, texts.c.field.in_(("text", REPLACES)), nodes.c.type != "Entity"
            )
        )
        if self._last_number is not None:
            first, last = (numbered(self.project_id, number) for number in (self._last_number + 1, last_number))
            query = query.where(texts.c.id.between(first, last))
        for node_id, field, text in connection.execute(query):
            if field == REPLACES:
                self.replacing.add(node_id)
            else:
                self.add(node_id, text)
        self._last_number = last_number

    def add(self, node_id: int, text: str) -> None:
        self.text[node_id] = text
        for word in words_of(text):
            self._with_word[word].add(node_id)

    def near(self, stance: Stance) -> list[int]:
        """The nodes that could replace, be replaced by or disagree with a statement."""
        found = [self._having(words) for words in (stance.given_up, stance.scope, stance.words)]
        found += [self._with_word[word] & self.replacing for word in stance.chosen]
        return sorted({node_id for ids in found for node_id in nlargest(_MOST_NEIGHBOURS, ids)})

    def echoes(self, text: str) -> bool:
        """Whether a stored statement says nearly all that a text says, and takes the same side."""
        words, stance = words_of(text), stance_of(text)
        spare = int(len(words) * (1 - _ECHO))
        # A statement that lacks at most `spare` of the words has one of any `spare + 1`.
        rarest = sorted((self._with_word.get(word, set()) for word in words), key=len)[: spare + 1]
        for node_id in nlargest(_MOST_NEIGHBOURS, set().union(*rarest)):
            known = self.text[node_id]
            other = stance_of(known)
            same_side = other.negated == stance.negated and not stance.chosen & other.given_up
            if same_side and len(words - words_of(known)) <= spare and stance.chosen <= words_of(known):
                return True
        return False

    def _having(self, words: Iterable[str]) -> set[int]:
        holders = sorted((self._with_word.get(word, set()) for word in words), key=len)
        return holders[0].intersection(*holders[1:]) if holders else set()
