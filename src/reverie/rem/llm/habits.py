"""What the person asks for again and again. A model reads one session at a time, so it cannot see that."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from sqlalchemy import Connection

from reverie.rem.llm.pieces import Piece
from reverie.rem.typed_messages import CHARACTERS_COMPARED, MESSAGES_COMPARED, typed_messages
from reverie.store.schema.record import split_event_id
from reverie.text.pastes import typed_paragraphs
from reverie.text.terms import TOKEN
from reverie.text.wording import Terms, subject_of

_LONGEST_SENTENCE = 300
_FEWEST_SESSIONS = 2
_MOST_HABITS = 8


class Habit(NamedTuple):
    n: int  # The sequence number of its message.
    words: str
    other_sessions: int


class _Pair(NamedTuple):
    """Two telling words in a row. A habit is often a few words inside a request that is otherwise new."""

    terms: Terms
    start: int
    end: int


def habits_in(connection: Connection, project_id: int, session_id: int, piece: Piece) -> list[Habit]:
    """The piece's typed phrases that the project's other sessions have too, the most frequent first."""
    typed = [message for message in piece.messages.values() if message.from_user and message.sequence > piece.after]
    if not typed:
        return []
    holders = _sessions_by_pair(connection, project_id, session_id)
    habits: dict[Terms, Habit] = {}
    for message in typed:
        for sentence, pairs in _requests(message.text[:CHARACTERS_COMPARED]):
            for recurs, grouped in groupby(pairs, lambda pair: len(holders[pair.terms]) >= _FEWEST_SESSIONS):
                if recurs:
                    run = list(grouped)
                    phrase = sentence[run[0].start : run[-1].end]
                    sessions = min(len(holders[pair.terms]) for pair in run)
                    habits.setdefault(subject_of(phrase), Habit(message.sequence, phrase, sessions))
    return sorted(habits.values(), key=lambda habit: -habit.other_sessions)[:_MOST_HABITS]


def _sessions_by_pair(connection: Connection, project_id: int, but_session: int) -> defaultdict[Terms, set[int]]:
    holders = defaultdict(set)
    for event_id, text in typed_messages(connection, project_id):
        session_id = split_event_id(event_id)[0]
        if session_id != but_session:
            for _, pairs in _requests(text):
                for pair in pairs:
                    holders[pair.terms].add(session_id)
    return holders


@lru_cache(2 * MESSAGES_COMPARED)
def _requests(message: str) -> list[tuple[str, list[_Pair]]]:
    sentences = (sentence for paragraph in typed_paragraphs(message) for sentence in paragraph)
    return [(sentence, list(_pairs(sentence))) for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE]


def _pairs(sentence: str) -> Iterator[_Pair]:
    telling = [token for token in TOKEN.finditer(sentence) if subject_of(token[0])]
    if len(telling) == 1 and telling[0].lastgroup == "unspaced":  # Without spaces, one run is a whole clause.
        telling *= 2
    for first, second in pairwise(telling):
        yield _Pair(subject_of(first[0]) | subject_of(second[0]), first.start(), second.end())
