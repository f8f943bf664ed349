"""What is taken out of stored text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Container
from typing import Any

from reverie.privacy.clues import may_hold_secret
from reverie.privacy.repeats import Repeats, distinctive
from reverie.privacy.secrets import Masker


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
    """What a `Masker` finds, and the repeats of some values. Private spans are settled when a line lands, for good."""

    def __init__(self, masker: Masker | None, values: Collection[bytes] = ()) -> None:
        self._masker = masker
        self._repeats = Repeats(values) if values else None
        self._values = values

    def suspects(self, content: bytes) -> bool:
        return bool((self._masker and may_hold_secret(content)) or (self._repeats and self._repeats.suspects(content)))

    def text(self, text: str) -> str:
        encoded = text.encode(errors="surrogatepass")
        if self._masker and may_hold_secret(encoded):
            text = self._masker.text(encoded).decode(errors="surrogatepass")
        return self._repeats.text(text) if self._repeats else text

    def record(self, record: bytes) -> bytes:
        record = self._masker.record(record) if self._masker else record
        return self._repeats.record(record) if self._repeats else record

    def words(self) -> set[str]:
        return words_of(b" ".join(self._values).decode(errors="replace"))


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def secret_values(content: bytes) -> set[bytes]:
    """The values in some stored lines that their surroundings give away as secrets."""
    if not may_hold_secret(content):
        return set()
    masker = Masker()
    for record in content.split(b"\n"):
        masker.record(record)
    return distinctive(masker.values)
