"""A project's notes as a model is shown them, and choosing those that bear on a session."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, exists, select

from reverie.config.sections import EmbeddingSettings
from reverie.errors import ReverieError
from reverie.index.models.embedder import load_embedder
from reverie.knowledge.model import KNOWLEDGE_TYPES, PATTERNS
from reverie.rem.llm.pieces import byte_size, json_line
from reverie.rem.llm.wording import words
from reverie.rem.rules.cues import share
from reverie.store import among
from reverie.store.schema.knowledge import nodes, texts
from reverie.store.schema.record import sessions
from reverie.text.gists import clipped

NOTES_BYTES = 7_000

_NOTE_TYPES = [name for name in KNOWLEDGE_TYPES if name != "Entity"]
_MOST_LOADED, _MOST_EMBEDDED = 5_000, 400
_LONGEST_SHOWN = 400
_USERS_LEAD = 0.3  # A missed reversal of the user's own note costs more than a duplicate does.


class Note(NamedTuple):
    id: int
    key: int
    type: str
    text: str
    authority: str
    last_said_at: datetime
    created_at: datetime

    @property
    def label(self) -> str:
        """Its id in a prompt. It costs fewer tokens than a node's, and follows from the note alone."""
        return f"n{self.key & 0xFFFFFFF:07x}"

    def line(self, **more: Any) -> str:
        by = "user" if self.authority == "user" else "assistant"
        return json_line({"id": self.label, "by": by, **more, "text": clipped(self.text, _LONGEST_SHOWN)})


def live_notes(
    connection: Connection, project_id: int, unread: ColumnElement[bool], replaced: Collection[int] = ()
) -> list[Note]:
    """The notes that hold, the most relevant first, as they will be once the patterns' nodes `replaced` are gone.

    What the patterns drew is left out if it is from an assistant, or from a session that is `unread` and will be read.
    """
    will_be_read = exists().where(sessions.c.id == nodes.c.session_id, unread).correlate(nodes)
    is_passing = nodes.c.extracted & (nodes.c.agent == PATTERNS) & ((nodes.c.authority != "user") | will_be_read)
    comes_back = (nodes.c.status == "superseded") & among(nodes.c.superseded_by, replaced)
    query = (
        select(nodes.c.id, texts.c.key, nodes.c.type, texts.c.text, *nodes.c["authority", "last_said_at", "created_at"])
        .join(texts, (texts.c.project_id == nodes.c.project_id) & (texts.c.id == nodes.c.id))
        .where(nodes.c.project_id == project_id, nodes.c.type.in_(_NOTE_TYPES), ~is_passing)
        .where((nodes.c.status == "active") | comes_back, ~among(nodes.c.id, replaced))
        .order_by(nodes.c.authority != "user", nodes.c.relevance_score.desc(), nodes.c.id.desc())
    )
    return [Note(*row) for row in connection.execute(query.limit(_MOST_LOADED))]


class NoteChooser:
    """It keeps the vectors that it makes, since one run shows the same notes beside many sessions."""

    def __init__(self, embedding: EmbeddingSettings) -> None:
        self._embedding = embedding
        self._vectors: dict[str, NDArray[np.float32]] = {}

    def bearing_on(self, notes: Sequence[Note], said: Sequence[str], room: int) -> list[Note]:
        """All of the notes if they fit, and otherwise the closest in words and meaning to what was said."""
        sizes = {note.id: byte_size([note.line()]) for note in notes}
        if sum(sizes.values()) > room:
            passages = [words(text) for text in said]
            scores = {note.id: _USERS_LEAD * (note.authority == "user") + _overlap(note, passages) for note in notes}
            notes = sorted(notes, key=lambda note: -scores[note.id])[:_MOST_EMBEDDED]
            for note, cosine in zip(notes, self._cosines(notes, said), strict=True):
                scores[note.id] += cosine
            notes = sorted(notes, key=lambda note: -scores[note.id])
        chosen = []
        for note in notes:
            if sizes[note.id] <= room:
                chosen.append(note)
                room -= sizes[note.id]
        return sorted(chosen, key=lambda note: (note.last_said_at, note.key))

    def _cosines(self, notes: Sequence[Note], said: Sequence[str]) -> list[float]:
        if self._embedding.enabled:
            with suppress(ReverieError):  # Without the embedding model, words alone choose.
                passages = np.vstack(self._embedded(said))
                return [float((own @ passages.T).max()) for own in self._embedded([note.text for note in notes])]
        return [0.0] * len(notes)

    def _embedded(self, wanted: Sequence[str]) -> list[NDArray[np.float32]]:
        if missing := [text for text in dict.fromkeys(wanted) if text not in self._vectors]:
            for text, rows in zip(missing, load_embedder(self._embedding).embed(missing), strict=True):
                floats = rows.astype(np.float32)
                self._vectors[text] = floats / np.linalg.norm(floats, axis=1, keepdims=True).clip(min=1)
        return [self._vectors[text] for text in wanted]


def _overlap(note: Note, passages: Sequence[frozenset[str]]) -> float:
    own = words(note.text)
    return max((share(own, passage) for passage in passages), default=0.0)
