"""Whether a note is made of the person's words and a model's own, or takes something from another's text."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

import zstandard
from sqlalchemy import Connection, select

from reverie.rem.llm.wording import words
from reverie.rem.rules.cues import share
from reverie.sessions.events import EventRow
from reverie.sessions.speech import typed_sentences
from reverie.store.schema.record import chunks
from reverie.text.prose import LONGEST_MESSAGE
from reverie.text.sentences import sentences

_BORROWED = 0.6  # The share of a sentence's untyped words that one passage must hold.
_ALIKE = 0.5  # The share of either's words that the other must hold too.
_PHRASE_WORDS = 4
_NAME = re.compile(r"\w[-./_]\w")

PhraseSearch = Callable[[Collection[str]], bool]


def lines_hold(connection: Connection, project_id: int, session_id: int, phrases: Collection[str]) -> bool:
    """Whether a session's stored lines hold any of the phrases. Only they have the output of its tools."""
    wanted = [phrase.encode().lower() for phrase in phrases]
    stored = (
        select(chunks.c.data).filter_by(project_id=project_id, session_id=session_id).where(chunks.c.data.is_not(None))
    )
    lines = (zstandard.decompress(data).lower() for data in connection.scalars(stored).all())
    return any(phrase in held for held in lines for phrase in wanted)


class Authorship:
    def __init__(self, events: Sequence[EventRow], search_lines: PhraseSearch) -> None:
        self._events, self._search_lines = events, search_lines

    def lenders(self, claim: str, typed: frozenset[str]) -> list[EventRow]:
        """The replies, pastes and errors of which one sentence accounts for what the person did not type."""
        found = []
        for sentence in sentences(claim):
            # A model writes "macOS" for "macos", and the capitals would split it into words that nobody typed.
            new_runs = [run for run in sentence.split() if words(run.lower()) - typed]
            own, untyped = words(sentence), words(*new_runs) - typed
            if len(untyped) < 2:
                continue
            for event, text, held in self._untyped_texts:
                if share(untyped, held) >= _BORROWED and any(
                    _lends(words(one), own, untyped) for one in sentences(text)
                ):
                    found.append(event)
        return found

    def is_from_output(self, claim: str, typed: frozenset[str]) -> bool:
        """Whether it has a phrase or a name that nobody said, and that a tool gave."""
        runs = [run.strip(".,;:!?`") for run in claim.split()]
        phrases = {
            " ".join(runs[start : start + _PHRASE_WORDS]) for start in range(max(len(runs) - _PHRASE_WORDS, 0) + 1)
        }
        phrases |= {run for run in runs if _NAME.search(run)}
        unsaid = [phrase for phrase in phrases if len(words(phrase) - typed) > 1 and phrase.lower() not in self._said]
        return bool(unsaid) and self._search_lines(unsaid)

    @cached_property
    def _said(self) -> str:
        return "\n".join(event.text or "" for event in self._events if event.type == "message").lower()

    @cached_property
    def _untyped_texts(self) -> list[tuple[EventRow, str, frozenset[str]]]:
        found = []
        for event in self._events:
            text = (event.text or "")[:LONGEST_MESSAGE]
            for sentence in typed_sentences(event):
                text = text.replace(sentence, "")
            found.append((event, text, words(text)))
        return found


def _lends(passage: frozenset[str], own: frozenset[str], untyped: frozenset[str]) -> bool:
    return share(untyped, passage) >= _BORROWED and max(share(own, passage), share(passage, own)) >= _ALIKE
