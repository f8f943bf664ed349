"""What the person asks for again and again. A model reads one session at a time, so it cannot see that."""

from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from reverie.rem.llm.pieces import Piece
from reverie.store.schema.record import events, split_event_id
from reverie.text.pastes import typed_paragraphs
from reverie.text.wording import Terms, subject_of

_MESSAGES_COMPARED = 1_000
_CHARACTERS_COMPARED = 2_000
_LONGEST_SENTENCE = 200
_FEWEST_TERMS = 3
_ALIKE = 0.6  # The share of the longer sentence's terms that both must hold.
_FEWEST_SESSIONS = 2
_MOST_HABITS = 5


class Habit(NamedTuple):
    n: int  # The sequence number of its message.
    sentence: str
    other_sessions: int


def habits_in(connection: Connection, project_id: int, session_id: int, piece: Piece) -> list[Habit]:
    """The piece's typed sentences that the project's other sessions have too, the most frequent first."""
    asked = [
        (message.sequence, sentence, terms)
        for message in piece.messages.values()
        if message.from_user and message.sequence > piece.after
        for sentence, terms in _requests(message.text[:_CHARACTERS_COMPARED])
    ]
    if not asked:
        return []
    holders = _sentences_by_term(connection, project_id, session_id)
    habits: dict[Terms, Habit] = {}
    for sequence, sentence, terms in asked:
        shared = Counter(other for term in terms for other in holders.get(term, ()))
        sessions = {
            session for (session, other), count in shared.items() if count >= _ALIKE * max(len(terms), len(other))
        }
        if len(sessions) >= _FEWEST_SESSIONS:
            habits.setdefault(terms, Habit(sequence, sentence, len(sessions)))
    return sorted(habits.values(), key=lambda habit: -habit.other_sessions)[:_MOST_HABITS]


def _sentences_by_term(connection: Connection, project_id: int, but_session: int) -> dict[str, set[tuple[int, Terms]]]:
    """The latest typed sentences, each as its session and its terms."""
    typed = (
        select(events.c.id, func.substr(events.c.text, 1, _CHARACTERS_COMPARED))
        .filter_by(project_id=project_id, type="message", actor="user", stream=None, repeated=False)
        .where(events.c.text.is_not(None))
        .order_by(events.c.id.desc())
        .limit(_MESSAGES_COMPARED)
    )
    holders = defaultdict(set)
    for event_id, text in connection.execute(typed):
        session_id = split_event_id(event_id)[0]
        if session_id != but_session:
            for _, terms in _requests(text):
                for term in terms:
                    holders[term].add((session_id, terms))
    return holders


@lru_cache(2 * _MESSAGES_COMPARED)
def _requests(message: str) -> tuple[tuple[str, Terms], ...]:
    sentences = (sentence for paragraph in typed_paragraphs(message) for sentence in paragraph)
    short = ((sentence, subject_of(sentence)) for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE)
    return tuple((sentence, terms) for sentence, terms in short if len(terms) >= _FEWEST_TERMS)
