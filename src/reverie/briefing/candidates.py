"""What the user said after some statements that is closest to each, by the index's words and stored vectors.

No model is loaded, since a hook may be waiting. Whatever has no vector yet is found by its words.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from reverie.briefing.lines import LaterWord, Request
from reverie.hashing import key_of
from reverie.index.documents import DocumentIds, Role, document_of_node
from reverie.index.layout import distinct, median
from reverie.knowledge.marks import texts_on
from reverie.knowledge.model import POSITIONS, PROVISIONAL_BELOW, QUOTE, Node
from reverie.knowledge.queries.selections import Selection
from reverie.knowledge.rows import load_nodes
from reverie.moments import from_micros, to_micros
from reverie.projects.catalog import Project
from reverie.recall.retrievers import Positions, best
from reverie.recall.statuses import head_of
from reverie.recall.views import View
from reverie.sessions.events import EVENT_ROWS, EventRow
from reverie.sessions.speech import is_from_person
from reverie.store import among
from reverie.store.schema.index import vectors
from reverie.store.schema.knowledge import nodes
from reverie.store.schema.llm import llm_readings
from reverie.store.schema.record import events, sessions, split_event_id
from reverie.text.wording import subject_of

_CLOSEST = 6  # Candidates per node from each of three rankings: by words, by meaning and by recency.
_MOST_TERMS = 30
_MOST_SCANNED = 20_000  # Of the latest documents, so many are compared by meaning.
_NODES_AT_ONCE, _ROWS_AT_ONCE = 32, 1000  # These bound the memory that comparing takes.
_STEPS = 1 << 16  # Vectors are scaled by this and rounded, so that their sums are exact.
_USUAL_LENGTH = 40
_UNRELATED = 0.1  # The default model's cosine for unrelated texts. Other models' higher ones are brought down to it.
_FEWEST_FOR_A_MEDIAN = 20
_LAPSED = ("outdated", "decayed")  # The note is gone, but nobody took back what the user said.

_THEIR_NOTES = Selection(nodes.c.type.in_(POSITIONS) & (nodes.c.authority == "user"))
_ITS_READING = llm_readings.c.session_id == sessions.c.id
_SIGNS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32) * 2 - 1

Matrix = NDArray[np.float32]


class Candidate(NamedTuple):
    document: int
    word: LaterWord  # Its text is the whole message's.
    session_id: int | None
    is_seen: bool  # A model has read the message, or it is a note, which is briefed too.
    cosine: float | None = None


class Shortlist(NamedTuple):
    candidates: list[Candidate]
    said_since: int
    rarity: Mapping[str, float]
    has_vector: bool


def shortlists(
    request: Request, home: Project, said_in: Sequence[Project], stated: Sequence[tuple[Node, str]]
) -> dict[int, Shortlist]:
    """A shortlist for each node, by its id. The nodes are in `home`, and the later words in any of `said_in`."""
    connection = request.connection
    view = request.views.view(connection, [project.id for project in said_in])
    model = next((version.embedding_model for version in view.versions if version.project_id == home.id), None)
    finder = _Finder(connection, view, model, stated)
    compared = zip(stated, finder.cosines([node for node, _ in stated]), strict=True)
    found = {node.id: finder.closest(node, text, cosines) for (node, text), cosines in compared}
    documents = {document for closest, _, _ in found.values() for document in closest}
    said = _messages(connection, view, documents) | _notes(connection, view, documents)
    vector_of = _vectors(connection, view, model, said)
    lists = {}
    for node, _ in stated:
        closest, said_since, excess = found[node.id]
        own = finder.vector_of(node)
        candidates = [
            said[document]._replace(cosine=float((vector_of[document] @ own).max()) - excess)
            if own is not None and document in vector_of
            else said[document]
            for document in closest
            if document in said and said[document].word.node != node.name
        ]
        lists[node.id] = Shortlist(candidates, said_since, finder.rarity, own is not None)
    return lists


class _Finder:
    """Arrays over the documents that the user may have written."""

    def __init__(
        self, connection: Connection, view: View, model: str | None, stated: Sequence[tuple[Node, str]]
    ) -> None:
        corpus = view.corpus()
        theirs = corpus.role == Role.USER
        # A note that was drawn from a message is needed too, since retention may remove the message.
        note_ids = view.selections(connection).rows(_THEIR_NOTES)["id"]
        theirs[corpus.positions_of(document_of_node(note_ids))] = True
        positions = np.flatnonzero(theirs)
        positions = positions[corpus.at[positions].argsort(kind="stable")]
        self._ids, self._at = corpus.ids[positions], corpus.at[positions]
        self._damping = np.sqrt(1 + corpus.length[positions] / _USUAL_LENGTH)
        place_of = np.full(corpus.size, -1)
        place_of[positions] = np.arange(len(positions))
        terms = sorted({term for _, text in stated for term in subject_of(text)})
        places = (place_of[held.positions] for held in corpus.postings(connection, [key_of(term) for term in terms]))
        self._holders = {term: held[held >= 0] for term, held in zip(terms, places, strict=True)}
        self.rarity = {
            term: float(np.log1p((len(positions) + 1) / (len(held) + 1))) for term, held in self._holders.items()
        }
        own = [document for node, _ in stated for document in _documents_of(node)]
        self._vectors = _vectors(connection, view, model, own)
        self._bits, self._signed = np.empty((0, 0), np.uint8), np.empty(0, np.intp)
        if model and self._vectors:
            codes = view.codes(connection, model)
            latest = np.flatnonzero(codes.passages(positions) > 0)[-_MOST_SCANNED:]
            rows, first_rows = codes.rows(positions[latest])
            self._bits, self._signed = rows[first_rows], latest

    def vector_of(self, node: Node) -> Matrix | None:
        """A new node's source message stands in for it until it has a vector of its own."""
        return next((self._vectors[key][0] for key in _documents_of(node) if key in self._vectors), None)

    def cosines(self, stated: Sequence[Node]) -> Iterator[Matrix | None]:
        """Each node's cosines with the scanned documents. One product for many nodes is far quicker than one each."""
        for start in range(0, len(stated), _NODES_AT_ONCE):
            own = [self.vector_of(node) if len(self._signed) else None for node in stated[start:][:_NODES_AT_ONCE]]
            known = [vector for vector in own if vector is not None]
            rows = iter(_rough_cosines(np.stack(known), self._bits) if known else ())
            yield from (None if vector is None else next(rows) for vector in own)

    def closest(self, node: Node, text: str, cosines: Matrix | None) -> tuple[list[int], int, float]:
        """The closest later documents, how many are later, and how far the model's cosines run above the usual."""
        start = int(self._at.searchsorted(to_micros(node.last_said_at), side="right"))
        by_words = np.zeros(len(self._at), np.float32)
        for term in sorted(subject_of(text), key=lambda term: (-self.rarity[term], term))[:_MOST_TERMS]:
            by_words[self._holders[term]] += self.rarity[term]
        later: Positions = np.arange(start, len(self._at))
        chosen = [later[-_CLOSEST:], later[best(by_words[start:] / self._damping[start:], _CLOSEST, above=0)]]
        excess = 0.0
        if cosines is not None:
            first = int(self._signed.searchsorted(start))
            chosen.append(self._signed[first:][best(cosines[first:], _CLOSEST)])
            if len(cosines) >= _FEWEST_FOR_A_MEDIAN:
                excess = max(median(cosines) - _UNRELATED, 0)
        return self._ids[distinct(np.concatenate(chosen))].tolist(), len(later), excess


def _rough_cosines(own: Matrix, bits: NDArray[np.uint8]) -> Matrix:
    """A row for each vector, and a column for each row of sign bits."""
    size, parts = own.shape[1], []
    whole = np.round(own * _STEPS)  # Sums of whole numbers are exact in any order, so that equal texts tie.
    for start in range(0, len(bits), _ROWS_AT_ONCE):
        block = bits[start : start + _ROWS_AT_ONCE]
        parts.append(whole @ _SIGNS_OF_BYTE.take(block, axis=0).reshape(len(block), -1)[:, :size].T)
    cosines: Matrix = np.concatenate(parts, axis=1)
    cosines *= np.sqrt(np.pi / 2 / size) / _STEPS  # A sign keeps sqrt(2/pi) of a normal value.
    return cosines


def _documents_of(node: Node) -> list[int]:
    return [document_of_node(node.id), *filter(None, [node.event_id])]


def _vectors(connection: Connection, view: View, model: str | None, documents: Collection[int]) -> dict[int, Matrix]:
    """Each document's unit vectors, a row per passage."""
    if not (model and documents):
        return {}
    wanted = among(vectors.c.project_id, view.project_ids) & among(vectors.c.document, documents)
    stored = select(vectors.c.document, vectors.c.vector).where(wanted, vectors.c.model == key_of(model))
    rows = defaultdict(list)
    for document, packed in connection.execute(stored.order_by(vectors.c.document, vectors.c.passage)):
        vector = np.frombuffer(packed, np.int8).astype(np.float32)
        rows[document].append(vector / max(float(np.linalg.norm(vector)), 1))
    return {document: np.stack(passages) for document, passages in rows.items()}


def _messages(connection: Connection, view: View, documents: Collection[int]) -> dict[int, Candidate]:
    """What the person typed, unless a statement in it has been withdrawn: quoting it would bring that back."""
    ids = DocumentIds.of(documents).events
    if not ids:
        return {}
    session_ids = {split_event_id(event)[0] for event in ids}
    drawn = select(nodes.c.event_id, nodes.c.status, nodes.c.retired_for, nodes.c.name, nodes.c.type).where(
        among(nodes.c.project_id, view.project_ids),
        among(nodes.c.session_id, session_ids),
        among(nodes.c.event_id, ids),
    )
    statements = [row for row in connection.execute(drawn) if row.type in POSITIONS and row.retired_for not in _LAPSED]
    withdrawn = {row.event_id for row in statements if row.status != "active"}
    note_of = {row.event_id: row.name for row in statements}
    named = select(sessions.c.id, sessions.c.external_id, llm_readings.c.through).where(
        among(sessions.c.id, session_ids)
    )
    held_in = {row.id: row for row in connection.execute(named.outerjoin(llm_readings, _ITS_READING))}
    found = {}
    for row in connection.execute(
        EVENT_ROWS.where(among(events.c.project_id, view.project_ids), among(events.c.id, ids))
    ):
        event = EventRow(*row)
        if is_from_person(event) and event.id not in withdrawn:
            session_id, sequence = split_event_id(event.id)
            session = held_in[session_id]
            word = LaterWord(
                event.text or "", from_micros(event.at), session.external_id, sequence, note_of.get(event.id)
            )
            found[event.id] = Candidate(event.id, word, session_id, sequence <= (session.through or 0))
    return found


def _notes(connection: Connection, view: View, documents: Collection[int]) -> dict[int, Candidate]:
    """The user's firm statements. One that was superseded stands for its successor."""
    ids, found = DocumentIds.of(documents).nodes, {}
    for project_id in view.project_ids if ids else ():
        loaded = load_nodes(connection, project_id, ids).values()
        heads = {node.id: head_of(connection, project_id, node) for node in loaded}
        head_ids = [head.id for head in heads.values()]
        # A note in somebody else's wording is told by the user's own sentence.
        text_of = {
            row.node_id: row.text
            for field in ("text", QUOTE)
            for row in texts_on(connection, project_id, head_ids, field)
        }
        for node_id, head in heads.items():
            if head.status == "active" and head.authority == "user" and head.confidence >= PROVISIONAL_BELOW:
                document, word = document_of_node(node_id), LaterWord(text_of[head.id], head.said_at, node=head.name)
                found[document] = Candidate(document, word, head.session_id if head.extracted else None, True)
    return found
