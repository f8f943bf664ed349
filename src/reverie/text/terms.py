"""Text to terms. Documents and queries, in both databases, go through this one analyzer."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Literal

import Stemmer

from reverie.hashing import key_of
from reverie.text.lazy_patterns import lazy_pattern

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

LONGEST_TEXT = 1 << 20  # A longer one is analysed this many characters at a time.

Analyser = Callable[[str], bytes]  # It gives what `packed_text` does.

# Scripts written without spaces, and Korean, which joins particles to its words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_LETTER = rf"(?:[^\W{UNSPACED}]++|[\u0900-\u0dff])"  # Indic vowel signs are marks, which \w leaves out.
TOKEN = lazy_pattern(
    rf"(?P<unspaced>[{UNSPACED}]+)"
    rf"|(?P<compound>{_LETTER}+(?:[-./\\:'’]{_LETTER}+)*(?:\+\+|#(?!\w))?)"
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_WORD_BREAK = lazy_pattern(r"[-./\\:]")
_PART_BREAK = lazy_pattern(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENTS = lazy_pattern("[\u0300-\u036f]")
_PILED_MARKS = lazy_pattern(r"(?:[^\w\0-\u02ff]|[\uff9e\uff9f]){30}")
_CYRILLIC = lazy_pattern("[\u0400-\u04ff]")
_LONGEST_TOKEN = 256
_CACHED_WORDS = 170_000  # A few more would double the size of the dictionary.

_english = Stemmer.Stemmer("english", 0)
_russian = Stemmer.Stemmer("russian", 0)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    word = word.casefold().replace("’", "'")
    if not word.isascii():
        if _CYRILLIC.match(word):
            return str(_russian.stemWord(word))
        word = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
    return str(_english.stemWord(word))


def token_terms(token: re.Match[str], *, asking: bool = False) -> list[str]:
    """A token's terms: its parts, and the wholes that they form, so that an exact match counts for more."""
    text = token.group()
    if token.lastgroup == "unspaced":
        pairs = [text[start : start + 2] for start in range(len(text) - 1)]
        return pairs if pairs and asking else [*text, *pairs]
    text = text[:_LONGEST_TOKEN]
    if text.isalpha() and text[1:].islower():  # Most tokens are one word of one part.
        return [stem(text)]
    words = _WORD_BREAK.split(text)
    terms = [*chain.from_iterable(map(_word_terms, words))]
    if len(words) > 1:
        # A path is asked for by any of its tails, so its last two are terms.
        steps = text.casefold().replace("\\", "/").split("/")
        if len(steps) > 1:
            terms.append("/".join(steps[-2:]))
        if _WORD_BREAK.search(steps[-1]):
            terms.append(steps[-1])
    return terms


@lru_cache(maxsize=1 << 12)  # Paths repeat their folders.
def _word_terms(word: str) -> tuple[str, ...]:
    parts = [part for part in _PART_BREAK.split(word) if part]
    return tuple(map(stem, [*parts, "".join(parts)] if len(parts) > 1 else parts))


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFKC") -> str:
    """Runs of combining marks are sorted in quadratic time, so long ones are broken by a joiner, as UAX 15 advises."""
    return text if text.isascii() else unicodedata.normalize(form, _PILED_MARKS.sub("\\g<0>\u034f", text))


def tokens(text: str) -> Iterator[re.Match[str]]:
    return TOKEN.finditer(normalised(text))


@lru_cache(maxsize=1 << 14)
def _packed_key(term: str) -> bytes:
    return key_of(term).to_bytes(8, "little", signed=True)


class _PackedTerms(dict[str, bytes]):
    """The term keys of each run between spaces. Most runs recur, so most text is analysed by look-ups alone."""

    def __missing__(self, run: str) -> bytes:
        # A token is a run too, and recurs more often than the punctuation around it.
        return self._kept(run, b"".join([self.get(token.group()) or self._of_token(token) for token in tokens(run)]))

    def _of_token(self, token: re.Match[str]) -> bytes:
        return self._kept(token.group(), b"".join(map(_packed_key, token_terms(token))))

    def _kept(self, run: str, packed: bytes) -> bytes:
        if len(run) <= _LONGEST_TOKEN:
            if len(self) >= _CACHED_WORDS:
                self.clear()
            self[run] = packed
        return packed


packed_terms = _PackedTerms().__getitem__


def packed_text(text: str) -> bytes:
    return b"".join(map(packed_terms, text.split()))


def term_keys(text: str) -> "NDArray[np.int64]":
    """The keys of a text's terms, in order."""
    import numpy as np  # An import's second process does without it, and so stays small.

    return np.frombuffer(packed_text(text), "<i8")
