"""What is taken out of stored text: a phrase, in any spelling that a store may hold, or every secret."""

import json
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Container
from typing import Any

import re2

from reverie.errors import ReverieError
from reverie.privacy.markers import BLANK_LINE, ERASED
from reverie.privacy.secrets import mask_record, mask_text, may_hold_secret

SHORTEST_PHRASE = 4  # Bytes of letters and digits, so that two Chinese characters are enough.
LONGEST_PHRASE = 5000

# Records are read by these words, so taking out a part of one would leave them unreadable.
_STRUCTURE = f"{ERASED}|assistant|user|system|message|content|text|type|role|timestamp|session|payload|metadata|value"
_JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+')
_GAP = r"(?:[\s\p{Z}]|\\+[nrt]|\\+u00[a0]0|%20)+"
_WORD = re.compile(r"\w+")


class Redaction(ABC):
    @abstractmethod
    def suspects(self, content: bytes) -> bool:
        """A quick look at much text or many records. False means that none of it would change."""

    @abstractmethod
    def text(self, text: str) -> str: ...

    @abstractmethod
    def record(self, record: bytes) -> bytes:
        """A JSON record, which stays valid."""

    def opening(self, text: str) -> str:
        """The start of a longer text that held a match, which may have been cut off within it."""
        return self.text(text)

    def words(self) -> set[str]:
        """The words that go, where they are known."""
        return set()

    def optional(self, text: str | None) -> str | None:
        return text and self.text(text)

    def data(self, value: Any, keep: Container[str] = ()) -> Any:
        """Plain data of the same shape, with its strings redacted. Members that `keep` names stay as they are."""
        if isinstance(value, list):
            return [self.data(member, keep) for member in value]
        if isinstance(value, dict):
            return {name: member if name in keep else self.data(member, keep) for name, member in value.items()}
        return self.text(value) if isinstance(value, str) else value


class Secrets(Redaction):
    def suspects(self, content: bytes) -> bool:
        return may_hold_secret(content)

    def text(self, text: str) -> str:
        return mask_text(text)

    def record(self, record: bytes) -> bytes:
        return mask_record(record)


class Phrase(Redaction):
    """Matches in any case, spacing and Unicode form, percent-encoded, and JSON-escaped to any depth."""

    def __init__(self, phrase: str) -> None:
        self._phrase = " ".join(phrase.split())
        options = re2.Options()
        options.case_sensitive, options.log_errors, options.max_mem = False, False, 128 << 20
        forms = {self._phrase, *(unicodedata.normalize(form, self._phrase) for form in ("NFC", "NFD"))}
        self._pattern = re2.compile("|".join("".join(map(_spellings, form)) for form in forms).encode(), options)

    @classmethod
    def checked(cls, phrase: str) -> "Phrase":
        """No error repeats the phrase."""
        if len("".join(filter(str.isalnum, phrase)).encode()) < SHORTEST_PHRASE or len(phrase) > LONGEST_PHRASE:
            raise ReverieError(
                "invalid_argument",
                f"The text to erase needs at least {SHORTEST_PHRASE} letters or digits, and at most "
                f"{LONGEST_PHRASE:,} characters.",
            )
        if phrase.strip().lower() in _STRUCTURE:
            raise ReverieError(
                "invalid_argument",
                "That is part of a word that records are built from. Give more of what is around it.",
            )
        return cls(phrase)

    def suspects(self, content: bytes) -> bool:
        return self._pattern.search(content) is not None

    def text(self, text: str) -> str:
        redacted: bytes = self._pattern.sub(ERASED.encode(), text.encode(errors="surrogatepass"))
        return redacted.decode(errors="surrogatepass")

    def record(self, record: bytes) -> bytes:
        if not self.suspects(record):
            return record
        redacted = _JSON_TOKEN.sub(self._token, record)
        spans_strings = '"' in self._phrase and self.suspects(redacted)
        return BLANK_LINE if spans_strings else redacted

    def opening(self, text: str) -> str:
        text = self.text(text)
        for length in range(min(len(self._phrase), len(text)), SHORTEST_PHRASE - 1, -1):
            if text[-length:].lower() == self._phrase[:length].lower():
                return text[:-length] + ERASED
        return text

    def words(self) -> set[str]:
        return words_of(self._phrase)

    def _token(self, token: re.Match[bytes]) -> bytes:
        if not self.suspects(token[0]):
            return token[0]
        written = token[0].decode(errors="replace")
        value = json.loads(written, strict=False) if written.startswith('"') else written
        redacted = self.text(value)
        if redacted == value:
            return token[0]
        return json.dumps(redacted, ensure_ascii=False).encode(errors="backslashreplace")


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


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
