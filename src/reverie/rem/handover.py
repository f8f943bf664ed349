"""The agent in a session as the model: handing it a piece of a session, and taking back its answer."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, false, select

from reverie.briefing.quotations import quoted
from reverie.config.sections import EmbeddingSettings
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Node
from reverie.projects.catalog import PERSONAL, Project
from reverie.recall.views import Views
from reverie.rem.llm.answers import Reading
from reverie.rem.llm.habits import habits_in
from reverie.rem.llm.instructions import READING
from reverie.rem.llm.notes import NOTES_BYTES, NoteChooser
from reverie.rem.llm.pieces import Piece, pieces_of
from reverie.rem.llm.prompt import notes_beside, reading_text
from reverie.rem.llm.reader import beside_piece, checked, commit_reading, ended_at
from reverie.rem.progress import digestible_events, mark, model_read_through, unread_past
from reverie.sessions.events import EventRow
from reverie.store import among
from reverie.store.schema.llm import llm_readings
from reverie.store.schema.record import sessions
from reverie.store.schema.rem import digests

NOTHING_LEFT = "There is no session left to digest here."

_MOST_SESSIONS_TRIED = 50
_REQUEST = "Digest an earlier session into long-term memory, by the steps in the first block below."
_TASK = """\
{reading}

Send your changes to the tool `rem_submit` as `nodes`, with the session's `title`, a `summary` of one to three \
sentences, the `open` items that it left undone, and `part` {part}. If you do not have that tool, call `remember` once \
for each new note of worth 2 or 3, with its `type` and `quote`, the `n` of its message as `sequence`, and \
`confidence` 0.5 for a guess. Give either tool these arguments too: {arguments}"""


def hand_over(connection: Connection, within: Sequence[Project], named: Row[Any] | None) -> tuple[str, str, str] | None:
    """(prompt, session, project) for the next unread part of a session. A named one starts again after its last."""
    names = dict(within)
    offered = [project.id for project in within if project.name != PERSONAL]
    unread = (
        among(sessions.c.project_id, offered)
        & unread_past(digests.c.agent_through)
        & unread_past(llm_readings.c.through)
    )
    choices = (
        select(sessions, digests.c.agent_through)
        .outerjoin(digests, digests.c.session_id == sessions.c.id)
        .where(sessions.c.id == named.id if named else unread)
        .order_by(sessions.c.updated_at.desc(), sessions.c.id.desc())
    )
    for session in connection.execute(choices.limit(_MOST_SESSIONS_TRIED)).all():
        read = digestible_events(connection, session.project_id, session.id, session.last_sequence)
        after = max(session.agent_through or 0, 0 if named else model_read_through(connection, session.id))
        piece = next(pieces_of(read, after, session.last_sequence), None)
        if named and not piece:
            piece = next(pieces_of(read, 0, session.last_sequence), None)
        mark(connection, session.id, agent_through=piece.through if piece else session.last_sequence)
        if piece:
            project = names[session.project_id]
            return _prompt(connection, session, project, read, piece), session.external_id, project
    return None


def take_back(
    draft: Draft, views: Views, session: Row[Any], reading: Reading, part: Sequence[int] | None
) -> tuple[list[Node], int]:
    """Commit an agent's answer as any model's is. Only one that names its part replaces what the patterns drew."""
    connection = draft.connection
    read = digestible_events(connection, draft.project_id, session.id, session.last_sequence)
    pieces = pieces_of(read, 0, session.last_sequence)
    shown = {number: message for piece in pieces for number, message in piece.messages.items()}
    after, through = (min(end, session.last_sequence) for end in part or (0, 0))
    piece = Piece([], shown, after, max(after, through))
    return commit_reading(draft, views, session, checked(connection, session, read, piece, reading))


def _prompt(connection: Connection, session: Row[Any], project: str, read: Sequence[EventRow], piece: Piece) -> str:
    notes, earlier = beside_piece(connection, session, piece, false())
    # Words alone choose the notes, because loading the embedding model would hold up the store's writers.
    shown = notes_beside(piece, notes, NoteChooser(EmbeddingSettings(enabled=False)), NOTES_BYTES)
    habits = habits_in(connection, session.project_id, session.id, piece)
    arguments = json.dumps({"session": session.external_id, "project": project}, ensure_ascii=False)
    # The prompt lands in the agent's transcript as if the user had typed it. Inside the tag, it is never digested.
    steps = quoted(_TASK.format(reading=READING, part=[piece.after, piece.through], arguments=arguments))
    return "\n".join([_REQUEST, steps, reading_text(piece, shown, earlier, habits, ended_at(read, piece))])
