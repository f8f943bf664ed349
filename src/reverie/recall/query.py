"""Understanding a question. It has no syntax, so no string is an error."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from datetime import date
from enum import Enum

from reverie.hashing import key_of
from reverie.text.dates import Days, named_days, relative_days
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.stop_words import STOP_WORDS
from reverie.text.terms import stem, token_terms, tokens

MOST_TERMS = 32
_MOST_LOOKUP_TERMS = 12  # A question in a script without spaces is one long word.
# A question may open by addressing whoever is asked, which no answer would do.
_ADDRESS = lazy_pattern(
    r"^(?:(?:can|could|would|will|do) you |please )+(?:(?:give|tell|show|remind) me |remember |recall )?", re.IGNORECASE
)
_WORD = lazy_pattern(r"(\w+)(['’]s\b)?")


class Asks(Enum):
    """What a question is after, by its wording."""

    ADVICE = r"(?:can|could|should|would|suggest|recommend|prefer|how do)\b"
    ASSISTANTS_WORDS = r"(?:(?:did|had) you|you (?:said|told|gave|wrote|made|\w+ed)|your)\b"
    OVERVIEW = r"(?:summar|overview|overall|recap)"
    PRESENT = r"(?:now|currently|these days|nowadays|latest|still|in the end|end up|ended up|finally)\b"
    REASON = r"(?:why|reason|rationale|cause)"
    TIME = r"(?:when|how long|(?:what|which) (?:date|day|month|year))\b"
    USERS_WORDS = r"(?:I|my)\b"


@dataclass(frozen=True)
class Query:
    wordings: tuple[str, ...]  # The question, and the question as a speaker whom it names would put it.
    terms: tuple[int, ...]
    words: dict[str, int]  # Its telling words as written, each with the number of one of its terms.
    speakers: tuple[int, ...]  # The known speakers that it names.
    days: Days | None
    is_lookup: bool  # A word, name or path to find as it is, rather than a question.
    asks: frozenset[Asks]


def understand(question: str, speakers: Container[int], today: date, latest: date) -> Query:
    """`latest` is the day of the newest document, which settles a date that has no year."""
    text = _ADDRESS.sub("", question)
    if all(stem(token[0]) in STOP_WORDS for token in tokens(text)):
        text = question
    written = {token[0]: token_terms(token, asking=True) for token in tokens(text)}
    terms = _telling(term for parts in written.values() for term in parts)[:MOST_TERMS]
    named = tuple(key for key in terms if key in speakers)
    numbers = {
        word: [terms.index(key) for key in map(key_of, parts) if key in terms] for word, parts in written.items()
    }
    return Query(
        (text, _in_first_person(text, named)) if 0 < len(named) < len(terms) else (text,),
        tuple(terms),
        dict([(word, found[-1]) for word, found in numbers.items() if found][:MOST_TERMS]),
        named,
        named_days(question, latest) or next((days for _, days in relative_days(question, today)), None),
        len(question.split()) <= 2 and len(terms) <= _MOST_LOOKUP_TERMS,
        frozenset(kind for kind in Asks if re.search(rf"\b{kind.value}", question, re.IGNORECASE)),
    )


def _telling(terms: Iterable[str]) -> list[int]:
    """The keys of the distinct terms, without the common ones unless there are no others."""
    distinct = dict.fromkeys(terms)
    return list(map(key_of, [term for term in distinct if term not in STOP_WORDS] or distinct))


def _in_first_person(text: str, speakers: Container[int]) -> str:
    """People call themselves "I", so that is how an answer about one of them is worded."""
    return _WORD.sub(lambda word: ("my" if word[2] else "I") if key_of(stem(word[1])) in speakers else word[0], text)
