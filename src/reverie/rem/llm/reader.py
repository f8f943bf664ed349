"""Having a model read a session. Each piece is committed by itself, so nothing that was paid for is lost."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, false, select

from reverie.config import Config
from reverie.index.models.embedder import resolved
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import MODEL, Node
from reverie.recall.views import Views
from reverie.rem.llm.answers import Reading, reading_in
from reverie.rem.llm.authorship import lines_hold
from reverie.rem.llm.calls import Calls, UnusableAnswerError
from reverie.rem.llm.changes import commit_changes, drawn_by_patterns
from reverie.rem.llm.checks import Change, Checker
from reverie.rem.llm.choice import awaits_model, provider_for
from reverie.rem.llm.habits import habits_in
from reverie.rem.llm.instructions import READING_SCHEMA, Prompt
from reverie.rem.llm.notes import Note, NoteChooser, live_notes
from reverie.rem.llm.pieces import Piece, pieces_of
from reverie.rem.llm.prompt import INSTRUCTIONS, notes_beside, reading_text, room_for
from reverie.rem.llm.tidying import is_untidy, tidy
from reverie.rem.progress import mark_model_read, model_read_through
from reverie.rem.relations.neighbours import Neighbours
from reverie.rem.relations.topology import relate
from reverie.sessions.events import EventRow
from reverie.sessions.speech import is_from_person
from reverie.sessions.summaries import Summary, read_summaries, save_summary
from reverie.store import Store
from reverie.store.schema.record import projects, sessions, split_event_id


class Answered(NamedTuple):
    piece: Piece
    reading: Reading | None  # None if the model could not answer, so that the patterns' nodes stay.
    changes: list[Change]


class Reader(ExitStack):
    """One run's reading by a model. Closing it closes the providers and releases the lock on agents."""

    def __init__(self, store: Store, views: Views, config: Config, home: Path, now: Callable[[], datetime]) -> None:
        super().__init__()
        self._store, self._views, self._config, self._now = store, views, config, now
        self._calls = self.enter_context(Calls(store, config.llm, home, now))
        self._room = room_for(config.llm)
        self._choosers: dict[int, NoteChooser] = {}

    def can_read(self, session_id: int) -> bool:
        """False once the session's provider has paused."""
        with self._store.read() as connection:
            source = connection.scalar(select(sessions.c.source).filter_by(id=session_id))
        return source is not None and self._calls.is_open(provider_for(self._config.llm, source))

    def pieces(self, events: Sequence[EventRow], after: int, through: int) -> list[Piece]:
        """A session that a script ran gives no pieces: it has no rule to give, and there may be thousands of them."""
        has_person = any(map(is_from_person, events))
        return list(pieces_of(events, after, through, self._room.piece_bytes)) if has_person else []

    def ask(self, session: Row[Any], events: Sequence[EventRow], piece: Piece, *, is_last_try: bool) -> Answered:
        """Have the model read a piece, and check its answer. The caller must hold no transaction."""
        with self._store.read() as connection:
            chooser = self._chooser(connection, session.project_id)
            notes, earlier = beside_piece(connection, session, piece, awaits_model(self._config.llm))
            habits = habits_in(connection, session.project_id, session.id, piece)
        shown = notes_beside(piece, notes, chooser, self._room.notes_bytes)
        text = reading_text(piece, shown, earlier, habits, ended_at(events, piece))
        prompt = Prompt(f"{session.external_id}-{piece.after}", INSTRUCTIONS, text, READING_SCHEMA)
        try:
            reading = self._calls.ask(provider_for(self._config.llm, session.source), prompt, reading_in)
        except UnusableAnswerError as error:
            if error.would_recur or is_last_try:
                return Answered(piece, None, [])
            raise
        with self._store.read() as connection:
            return checked(connection, session, events, piece, reading)

    def commit(self, connection: Connection, session: Row[Any], answered: Answered) -> tuple[list[Node], int]:
        return commit_reading(Draft(connection, session.project_id, MODEL, self._now()), self._views, session, answered)

    def tidy(self, project_id: int, provider: str) -> None:
        with self._store.read() as connection:
            is_due, chooser = is_untidy(connection, project_id, self._now()), self._chooser(connection, project_id)
        if is_due and self._calls.is_open(provider):
            tidy(self._store, self._calls, provider, project_id, chooser, self._room.piece_bytes, self._now)

    def _chooser(self, connection: Connection, project_id: int) -> NoteChooser:
        if project_id not in self._choosers:
            stored_model = connection.scalar(select(projects.c.embedding_model).filter_by(id=project_id))
            self._choosers[project_id] = NoteChooser(resolved(self._config.embedding, stored_model))
        return self._choosers[project_id]


def beside_piece(
    connection: Connection, session: Row[Any], piece: Piece, unread: ColumnElement[bool]
) -> tuple[list[Note], Summary | None]:
    """The project's notes, without what the patterns drew from the piece, and the summary of what came before it."""
    drawn = drawn_by_patterns(connection, session.project_id, session.id, piece.after, piece.through)
    earlier = read_summaries(connection, [session.id]).get(session.id) if piece.after else None
    return live_notes(connection, session.project_id, unread, drawn), earlier


def ended_at(events: Sequence[EventRow], piece: Piece) -> int:
    return max(event.at for event in events if split_event_id(event.id)[1] <= piece.through)


def checked(
    connection: Connection, session: Row[Any], events: Sequence[EventRow], piece: Piece, reading: Reading
) -> Answered:
    notes, _ = beside_piece(connection, session, piece, false())
    checker = Checker(events, piece.messages, notes, partial(lines_hold, connection, session.project_id, session.id))
    return Answered(piece, reading, checker.borne_out(reading.changes, piece.after))


def commit_reading(draft: Draft, views: Views, session: Row[Any], answered: Answered) -> tuple[list[Node], int]:
    """Returns the nodes that were added or changed, and how many conflicts they raised."""
    connection, (piece, reading, changes) = draft.connection, answered
    if piece.after <= model_read_through(connection, session.id) < piece.through:
        mark_model_read(connection, session.id, piece.through)
    if reading is None:
        return [], 0
    replaced: set[int] = set()
    if reading.is_whole:
        replaced = drawn_by_patterns(connection, draft.project_id, session.id, piece.after, piece.through)
    made = commit_changes(draft, session.id, changes, replaced)
    if reading.title or reading.summary:
        save_summary(connection, session.id, Summary(reading.title, reading.summary, reading.open_items, piece.through))
    return made, relate(draft, session.id, (), (), Neighbours(draft, views))
