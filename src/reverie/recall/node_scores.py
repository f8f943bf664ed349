"""What the graph says of the documents in a corpus: which nodes may be hits, and what to add to their scores."""

from collections.abc import Collection
from datetime import datetime
from typing import get_args

import numpy as np
from sqlalchemy import BigInteger, Connection, bindparam, func, select, type_coerce

from reverie.index.documents import Role, document_of_node, node_of
from reverie.index.layout import is_among
from reverie.knowledge.model import PROVISIONAL_BELOW, NodeType
from reverie.knowledge.queries.selections import Selection
from reverie.moments import to_micros
from reverie.recall.retrievers import Positions, Scores
from reverie.recall.views import View
from reverie.store import among
from reverie.store.schema.knowledge import nodes

# These weights are not fitted. A node has no conversation around it to lend it words, and it is the digest of one.
_NODE_PRIOR = 0.8
_RELEVANCE_WEIGHT = 4.0
_PROVISIONAL_PENALTY = 1.0
_OUTDATED_PENALTY = 4.0

_NEVER = np.iinfo(np.int64).max
_ENDED = Selection(
    nodes.c.status.in_(["superseded", "retired"]),
    source=func.coalesce(nodes.c.event_id, 0),
    superseded_at=func.coalesce(type_coerce(nodes.c.superseded_at, BigInteger), _NEVER),
    retired_at=func.coalesce(type_coerce(nodes.c.retired_at, BigInteger), _NEVER),
    wrong=func.coalesce(nodes.c.retired_for, "decayed") != "decayed",
    retracted=func.coalesce(nodes.c.retired_for, "") == "retracted",
)
_OF_TYPE = {name: Selection(nodes.c.type == name, confidence=nodes.c.confidence) for name in get_args(NodeType)}
_BARE_NAMES = Selection((nodes.c.type == "Entity") & nodes.c.extracted)
_SCORED = select(nodes.c.id, nodes.c.relevance_score, nodes.c.confidence).where(
    among(nodes.c.project_id, bindparam("projects")), among(nodes.c.id, bindparam("ids"))
)


class NodeScores:
    def __init__(self, connection: Connection, view: View, as_of: datetime | None = None) -> None:
        self._connection = connection
        self._corpus = view.corpus()
        self._moment = to_micros(as_of) if as_of else _NEVER - 1
        self._selections = view.selections(connection)
        self.has_nodes = bool(self._selections.heads)

    def outdated(self, *, superseded: bool = True, retired: bool = True) -> Positions:
        """The nodes that no longer held. A retracted one was wrong, so it never did."""
        ended = self._selections.rows(_ENDED)
        chosen = (ended["superseded_at"] <= self._moment) & superseded
        chosen |= ((ended["retired_at"] <= self._moment) | ended["wrong"]) & retired
        return self._corpus.positions_of(document_of_node(ended["id"][chosen]))

    def of_types(self, types: Collection[str], min_confidence: float) -> Positions:
        typed = np.concatenate([self._selections.rows(_OF_TYPE[node_type]) for node_type in types])
        return self._corpus.positions_of(document_of_node(typed["id"][typed["confidence"] >= min_confidence]))

    def bare_names(self) -> Positions:
        """Extracted entities, which answer no question by themselves."""
        return self._corpus.positions_of(document_of_node(self._selections.rows(_BARE_NAMES)["id"]))

    def boost(self, pool: Positions) -> Scores:
        """Nodes rise with their relevance. Withdrawn ones sink, and so do the messages that they came from."""
        documents, ended = self._corpus.ids[pool], self._selections.rows(_ENDED)
        replaced = ((ended["superseded_at"] <= self._moment) | ended["retracted"]).astype(bool)
        stale = is_among(documents, np.append(ended["source"][replaced], document_of_node(ended["id"][replaced])))
        scores = (stale * -_OUTDATED_PENALTY).astype(np.float32)
        places = {
            node_of(int(documents[place])): place for place in np.flatnonzero(self._corpus.role[pool] == Role.NODE)
        }
        if places:
            wanted = {"projects": self._corpus.project_ids, "ids": list(places)}
            for node_id, relevance, confidence in self._connection.execute(_SCORED, wanted):
                doubt = _PROVISIONAL_PENALTY * (confidence < PROVISIONAL_BELOW)
                scores[places[node_id]] += _NODE_PRIOR + _RELEVANCE_WEIGHT * relevance - doubt
        return scores
