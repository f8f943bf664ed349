"""A phrase to erase, in any spelling that a store may hold."""

import json
import re
import unicodedata
from collections.abc import Iterator

import re2
from msgspec import Struct

from reverie.errors import ReverieError
from reverie.privacy.markers import BLANK_LINE, ERASED
from reverie.privacy.redactions import Redaction, words_of
from reverie.privacy.word_edges import letters_after, letters_before
from reverie.text.lazy_patterns import lazy_pattern

SHORTEST_PHRASE = 4  # Bytes of letters and digits, so that two Chinese characters are enough.
LONGEST_PHRASE = 5000
MOST_SHOWN = 20

# Records are read by these words, so taking out a part of one would leave them unreadable.
_STRUCTURE = f"{ERASED}|assistant|user|system|message|content|text|type|role|timestamp|session|payload|metadata|value"
_JSON_TOKEN = lazy_pattern(rb'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+')
_GAP = r"(?:[\s\p{Z}]|\\+[nrt]|\\+u00[a0]0|%20)+"
CONTEXT_BYTES = 40


class Match(Struct, frozen=True):
    """A match in its context."""

    session: str | None  # None for one in a node, a work item or a name.
    before: str
    text: str
    after: str


class Phrase(Redaction):
    """Matches in any case, spacing and Unicode form, percent-encoded, and JSON-escaped to any depth.

    It keeps its first matches, and the longer words that it left, for a preview.
    """

    def __init__(self, phrase: str, *, inside_words: bool = False) -> None:
        self._phrase = " ".join(phrase.split())
        self._inside_words = inside_words
        options = re2.Options()
        options.case_sensitive, options.log_errors, options.max_mem = False, False, 128 << 20
        forms = {self._phrase, *(unicodedata.normalize(form, self._phrase) for form in ("NFC", "NFD"))}
        self._pattern = re2.compile("|".join("".join(map(_spellings, form)) for form in forms).encode(), options)
        self.session: str | None = None  # The session that is being searched.
        self.matches: list[Match] = []
        self.left: list[str] = []

    @classmethod
    def checked(cls, phrase: str, *, inside_words: bool = False) -> "Phrase":
        """No error repeats the phrase."""
        if len("".join(filter(str.isalnum, phrase)).encode()) < SHORTEST_PHRASE or len(phrase) > LONGEST_PHRASE:
            raise ReverieError(
                "invalid_argument",
                f"The text to erase needs at least {SHORTEST_PHRASE} letters or digits, and at most "
                f"{LONGEST_PHRASE:,} characters.",
            )
        checked = cls(phrase, inside_words=inside_words)
        if any(is_whole for _, _, is_whole in checked._found(_STRUCTURE.encode())):
            raise ReverieError(
                "invalid_argument",
                "That is part of a word that records are built from. Give more of what is around it.",
            )
        return checked

    def suspects(self, content: bytes) -> bool:
        return self._pattern.search(content) is not None

    def text(self, text: str) -> str:
        encoded = text.encode(errors="surrogatepass")
        pieces, copied = [], 0
        for start, end, is_whole in self._found(encoded):
            if is_whole:
                self._note_match(encoded, start, end)
                pieces += [encoded[copied:start], ERASED.encode()]
                copied = end
            else:
                self._note_longer_word(encoded, start, end)
        return b"".join([*pieces, encoded[copied:]]).decode(errors="surrogatepass")

    def record(self, record: bytes) -> bytes:
        if not self.suspects(record):
            return record
        redacted = _JSON_TOKEN.sub(self._token, record)
        spans_strings = '"' in self._phrase and any(is_whole for _, _, is_whole in self._found(redacted))
        return BLANK_LINE if spans_strings else redacted

    def opening(self, text: str) -> str:
        text = self.text(text)
        for length in range(min(len(self._phrase), len(text)), SHORTEST_PHRASE - 1, -1):
            if text[-length:].lower() == self._phrase[:length].lower():
                before = text[:-length].encode(errors="surrogatepass")
                if self._inside_words or not letters_before(before, len(before), self._phrase[0]):
                    return text[:-length] + ERASED
        return text

    def words(self) -> set[str]:
        return words_of(self._phrase)

    def _found(self, text: bytes) -> Iterator[tuple[int, int, bool]]:
        """Each match's start and end, and whether it counts."""
        position = 0
        while match := self._pattern.search(text, position):
            start, end = match.span()
            is_whole = self._inside_words or self._joined_letters(text, start, end) == ("", "")
            yield start, end, is_whole
            position = end if is_whole else start + 1

    def _joined_letters(self, text: bytes, start: int, end: int) -> tuple[str, str]:
        return letters_before(text, start, self._phrase[0]), letters_after(text, end, self._phrase[-1])

    def _note_match(self, text: bytes, start: int, end: int) -> None:
        if len(self.matches) < MOST_SHOWN:
            parts = text[max(start - CONTEXT_BYTES, 0) : start], text[start:end], text[end : end + CONTEXT_BYTES]
            match = Match(self.session, *(re.sub(r"\s+", " ", part.decode(errors="ignore")) for part in parts))
            if all((known.before, known.after) != (match.before, match.after) for known in self.matches):
                self.matches.append(match)

    def _note_longer_word(self, text: bytes, start: int, end: int) -> None:
        if len(self.left) < MOST_SHOWN:
            before, after = self._joined_letters(text, start, end)
            word = before + text[start:end].decode(errors="ignore") + after
            if word.casefold() not in map(str.casefold, self.left):
                self.left.append(word)

    def _token(self, token: re.Match[bytes]) -> bytes:
        if not self.suspects(token[0]):
            return token[0]
        written = token[0].decode(errors="replace")
        value = json.loads(written, strict=False) if written.startswith('"') else written
        redacted = self.text(value)
        if redacted == value:
            return token[0]
        return json.dumps(redacted, ensure_ascii=False).encode(errors="backslashreplace")


def _spellings(character: str) -> str:
    if character == " ":
        return _GAP
    literal = rf"\x{{{ord(character):x}}}"
    if character.isascii() and character.isalnum():
        return literal
    spellings = [rf"\\*{literal}" if character in "\"/\\'" else literal]
    for cased in {character, character.lower(), character.upper()}:
        units = cased.encode("utf-16-be").hex(" ", 2).split()
        spellings += ["".join(rf"\\+u{unit}" for unit in units), "".join(f"%{byte:02x}" for byte in cased.encode())]
    return f"(?:{'|'.join(spellings)})"
