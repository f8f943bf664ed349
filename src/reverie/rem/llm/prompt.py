"""The prompt for one piece of a session."""

from collections.abc import Sequence
from typing import NamedTuple

from reverie.briefing.quotations import quoted
from reverie.config.sections import LlmSettings
from reverie.moments import from_micros
from reverie.rem.llm.habits import Habit
from reverie.rem.llm.instructions import READING, READING_FORMAT
from reverie.rem.llm.notes import NOTES_BYTES, Note, NoteChooser
from reverie.rem.llm.pieces import PIECE_BYTES, Piece, json_line
from reverie.sessions.summaries import Summary
from reverie.text.pastes import typed_part
from reverie.text.sentences import sentences

INSTRUCTIONS = f"{READING}\n\n{READING_FORMAT}"

_OLLAMA_PORT, _OLLAMA_CONTEXT = ":11434", 4_096
_INSTRUCTION_TOKENS = len(INSTRUCTIONS) // 4
_BYTES_PER_TOKEN = 3  # Prose has about four; code, JSON and Chinese have three.
_OPENING_COMPARED = 500
_MOST_SENTENCES_COMPARED = 60


class Room(NamedTuple):
    """How one call's context is shared out."""

    piece_bytes: int = PIECE_BYTES
    notes_bytes: int = NOTES_BYTES
    output_tokens: int = 0


def room_for(settings: LlmSettings) -> Room:
    """Ollama drops what does not fit its context, and says nothing. So its default size is assumed."""
    context = settings.context_tokens or (_OLLAMA_CONTEXT if _OLLAMA_PORT in (settings.base_url or "") else None)
    if context is None:
        return Room(output_tokens=settings.max_output_tokens)
    output = min(settings.max_output_tokens, context // 4)
    left = (context - output - _INSTRUCTION_TOKENS) * _BYTES_PER_TOKEN
    return Room(min(left * 2 // 3, PIECE_BYTES), min(left // 4, NOTES_BYTES), output)


def notes_beside(piece: Piece, notes: Sequence[Note], chooser: NoteChooser, room: int) -> list[Note]:
    """A rule is often one sentence among errands, so the user's sentences are compared one by one."""
    messages = piece.messages.values()
    typed = [sentence for message in messages if message.from_user for sentence in sentences(typed_part(message.text))]
    openings = [message.text[:_OPENING_COMPARED] for message in messages]
    return chooser.bearing_on(notes, typed[-_MOST_SENTENCES_COMPARED:] + openings, room)


def reading_text(
    piece: Piece, notes: Sequence[Note], earlier: Summary | None, habits: Sequence[Habit], ended_at: int
) -> str:
    """It is inside Reverie's tag, so an agent's transcript that holds it is never digested."""
    ended = from_micros(ended_at)
    lines = ["Notes:", *(note.line(later=True) if note.last_said_at > ended else note.line() for note in notes)]
    if earlier and earlier.text:
        lines += ["The session so far:", json_line({"summary": earlier.text, "open": list(earlier.open_items)})]
    lines += ["Session:", *piece.lines]
    if habits:
        lines += ["Habits:", *(json_line(habit._asdict()) for habit in habits)]
    return quoted("\n".join(lines))
