"""The few stored statements that a new one must be compared with, found through the index of their words."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from heapq import nlargest

from sqlalchemy import bindparam, select

from reverie.index.reader import nodes_holding
from reverie.knowledge.draft import Draft
from reverie.recall.views import Views
from reverie.rem.relations.stances import spellings_of, stance_of, words_of
from reverie.store import among, narrow
from reverie.store.schema.knowledge import nodes, texts
from reverie.text.terms import term_keys

REPLACES = "replaces"  # The detail that a node has if its user said, in the cited message, what it replaces.

_MOST_NEIGHBOURS = 200
_MOST_WORDS = 300
_ECHO = 0.85

_IN_PROJECT = texts.c.project_id == bindparam("project")
_STATEMENTS = (
    select(texts.c.id, texts.c.text)
    .join(nodes, (nodes.c.project_id == texts.c.project_id) & (nodes.c.id == texts.c.id))
    .where(_IN_PROJECT, among(texts.c.id, bindparam("ids")), nodes.c.type != "Entity")
    .where(nodes.c.retired_for.is_distinct_from("outdated"))
)
_REPLACING = select(texts.c.node_id).where(
    _IN_PROJECT, narrow(among(texts.c.node_id, bindparam("ids"))), texts.c.field == REPLACES
)

Holders = Mapping[str, set[int]]  # The nodes that may have each word.


class Neighbours:
    """It lasts for one transaction, and knows nothing of a node's status: ask the graph for that."""

    def __init__(self, draft: Draft, views: Views) -> None:
        self._connection, self._project_id, self._views = draft.connection, draft.project_id, views
        self.text: dict[int, str] = {}
        self._unsealed: defaultdict[str, set[int]] = defaultdict(set)

    def add(self, node_id: int, text: str) -> None:
        """Take in a statement that the index does not hold yet."""
        self.text[node_id] = text
        for word in words_of(text):
            self._unsealed[word].add(node_id)

    def load(self, node_ids: Collection[int]) -> list[int]:
        """Read these nodes' texts. Returns those that are statements, in order."""
        if unread := [node_id for node_id in node_ids if node_id not in self.text]:
            self.text.update(self._connection.execute(_STATEMENTS, {"project": self._project_id, "ids": unread}).all())
        return sorted(node_id for node_id in node_ids if node_id in self.text)

    def replacing(self, node_ids: Collection[int]) -> set[int]:
        """The nodes, among these, whose user said what they replace."""
        wanted = {"project": self._project_id, "ids": node_ids}
        return set(self._connection.scalars(_REPLACING, wanted)) if node_ids else set()

    def near(self, text: str) -> list[int]:
        """The nodes that could replace, be replaced by or disagree with a statement."""
        stance = stance_of(text)
        holders = self._holders(text, stance.words | stance.given_up | stance.chosen)
        found = [_having(holders, words) for words in (stance.given_up, stance.scope, stance.words)]
        found.append(self.replacing(set().union(*(holders[word] for word in stance.chosen))))
        return self.load({node_id for ids in found for node_id in nlargest(_MOST_NEIGHBOURS, ids)})

    def echoes(self, text: str) -> bool:
        """Whether a stored statement says nearly all that a text says, and takes the same side."""
        words, stance = words_of(text), stance_of(text)
        spare = int(len(words) * (1 - _ECHO))
        # A statement that lacks at most `spare` of the words has one of any `spare + 1`.
        rarest = sorted(self._holders(text, words).values(), key=len)[: spare + 1]
        for node_id in self.load(nlargest(_MOST_NEIGHBOURS, set().union(*rarest))):
            known = self.text[node_id]
            if len(words - words_of(known)) <= spare and stance.chosen <= words_of(known):
                other = stance_of(known)
                if other.negated == stance.negated and not stance.chosen & other.given_up:
                    return True
        return False

    def _holders(self, text: str, words: Collection[str]) -> Holders:
        # The index has a dotted name's pieces wherever it stands, and its whole only where it stands alone.
        keys = {word: term_keys(written.partition(".")[0]) for word, written in spellings_of(text) if word in words}
        terms = dict([(word, int(found[-1])) for word, found in keys.items() if len(found)][:_MOST_WORDS])
        segments = self._views.view(self._connection, [self._project_id]).segments
        stored = nodes_holding(self._connection, segments, set(terms.values()))
        return {word: self._unsealed[word] | (stored[terms[word]] if word in terms else set()) for word in words}


def _having(holders: Holders, words: Iterable[str]) -> set[int]:
    rarest_first = sorted((holders[word] for word in words), key=len)
    return rarest_first[0].intersection(*rarest_first[1:]) if rarest_first else set()
