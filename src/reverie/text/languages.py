"""Telling English from other languages, which is all that choosing an embedding model needs."""

from collections.abc import Iterable

from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.stop_words import STOP_WORDS
from reverie.text.terms import UNSPACED, stem

_READ_CHARACTERS = 400
_FEWEST_WORDS = 6
_FEWEST_VOTES = 5
_ENGLISH_SHARE, _FOREIGN_SHARE = 0.25, 0.13  # These are shares of a text's words that are English stop words.
# Names, paths and code have digits, capitals or punctuation within them, and are no words of any language.
_PLAIN_WORD = lazy_pattern(r"(?<!\S)[^\W\d_][^\W\d_A-Z]*(?:['’][a-z]+)?(?=[.,;?!]*(?:\s|$))")
_OTHER_SCRIPT = lazy_pattern(f"[\u0370-\u1dff{UNSPACED}]")


def is_mostly_foreign(texts: Iterable[str]) -> bool:
    """Whether most of the texts that show their language are not in English."""
    votes = [vote for text in texts if (vote := _is_foreign(text[:_READ_CHARACTERS])) is not None]
    return sum(votes) >= _FEWEST_VOTES and 2 * sum(votes) > len(votes)


def _is_foreign(text: str) -> bool | None:
    """None for a text that is too short to tell, or that is mostly code."""
    words = _PLAIN_WORD.findall(text)
    common = sum(stem(word) in STOP_WORDS for word in words)
    if len(_OTHER_SCRIPT.findall(text)) >= max(_FEWEST_WORDS, 2 * common):
        return True
    if len(words) < max(_FEWEST_WORDS, 0.7 * len(text.split())):
        return None
    if common >= _ENGLISH_SHARE * len(words):
        return False
    return True if common < _FOREIGN_SHARE * len(words) else None
