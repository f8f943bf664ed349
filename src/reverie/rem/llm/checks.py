"""How much of a model's answer the session bears out. A model is never taken at its word."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from reverie.knowledge.model import RULE_TYPES
from reverie.privacy.secrets import mask_text
from reverie.rem.llm.authorship import Authorship, PhraseSearch
from reverie.rem.llm.notes import Note
from reverie.rem.llm.wording import words
from reverie.rem.proposals import WORTH_KEEPING, ProposedNode
from reverie.rem.rules.cues import INSTRUCTION, share
from reverie.rem.rules.filters import FILTERS
from reverie.rem.rules.readings import is_lasting
from reverie.rem.rules.turns import Message
from reverie.sessions.events import EventRow
from reverie.sessions.speech import quotation_in, typed_sentences
from reverie.store.schema.record import split_event_id
from reverie.text.wording import cue, says_the_same

_MOST_CITATIONS = 3
_LONGEST_QUOTATION = 600
_RELATED = 0.25  # The share of a note's words that its messages must hold.
_TYPED = 0.2  # The share that the person must have typed, for their authority.
_NEARLY_COPIED = 2 / 3
_GIST = 0.5  # The share of a note's words that the person's sentence must hold, to stand in its place.
_ON_SUBJECT = 1 / 3  # The share of a quotation's words that a note must hold, unless it holds two.
_FEWEST_WORDS = 3
_GOES_ON = cue(r"ok|okay|yes|yeah|sure|but|and|\d+")  # A sentence that opens so answers the one before it.
_ASKS = re.compile(r"\?\s|？")


class Change(NamedTuple):
    """A change that the session bears out."""

    action: str
    type: str
    text: str
    sources: list[EventRow]  # The main one is first.
    quotation: str | None  # The sentences that the person typed. They alone give the user's authority.
    hedged: bool
    target: Note | None


class Checker:
    def __init__(
        self,
        events: Sequence[EventRow],
        shown: Mapping[int, Message],
        notes: Collection[Note],
        search_lines: PhraseSearch,
    ) -> None:
        self._events = {split_event_id(event.id)[1]: event for event in events}
        self._shown = shown
        self._notes = {note.label: note for note in notes}
        self._authorship = Authorship(events, search_lines)

    def borne_out(self, proposed: Sequence[ProposedNode], after: int = 0) -> list[Change]:
        """The proposed changes that pass the checks and rest on a message past `after`."""
        checked = [change for change in map(self._check, proposed) if change]
        return [change for change in checked if any(split_event_id(one.id)[1] > after for one in change.sources)]

    def _check(self, proposed: ProposedNode) -> Change | None:
        action, target = proposed.action, self._notes.get(proposed.note or "")
        if action == "add" and proposed.worth < WORTH_KEEPING:
            return None
        if action == "add" or (action == "replace" and target is None):
            action, target = "add", None
        elif target is None:
            return None
        node_type: str = proposed.type
        text = mask_text(" ".join(proposed.text.replace("\0", "").split()))
        if target and action == "repeat":
            node_type, text = target.type, target.text
        # A withdrawal makes no claim of its own, so its messages must be about the note.
        claim = target.text if target and action == "withdraw" else text
        cited = self._bearing_on(claim, proposed.citations)
        if not cited:
            return None
        vouched = target.text if target and target.authority == "user" else ""
        typed = words(vouched, *(sentence for number in cited for sentence in typed_sentences(self._events[number])))
        lenders = self._authorship.lenders(claim, typed)
        is_rule = node_type in RULE_TYPES
        source, quotation = self._quotation(proposed.quote or text, claim, cited)
        if quotation and action == "add" and _turns_round(claim, quotation):
            return None
        is_theirs = source and not lenders and share(words(claim), typed) >= _TYPED
        if not is_theirs or self._authorship.is_from_output(claim, typed):
            if is_rule and action in ("add", "replace") and quotation and _stands_for(quotation, claim):
                text = quotation  # A reply often repeats a rule, but the person's sentence borrows nothing.
            elif (is_rule or INSTRUCTION.search(claim)) and any(map(self._is_outside, lenders)):
                return None  # An order from a page or a paste is not even kept as somebody else's note.
            elif is_rule and not source:
                return None
            else:
                source, quotation = self._closest(claim, cited), None
        if source is None:
            return None
        sources = [self._events[number] for number in dict.fromkeys([source, *cited])]
        return Change(action, node_type, text, sources, quotation, proposed.hedged, target)

    def _bearing_on(self, claim: str, citations: Sequence[int]) -> list[int]:
        """The cited messages that share a word with the claim, and the person's answers to them, such as "yes"."""
        shown = [number for number in dict.fromkeys(citations) if number in self._shown]
        sharing = [number for number in shown if words(claim) & words(self._shown[number].text)]
        answers = [
            answer
            for asked, answer in pairwise(sorted(self._shown))
            if asked in sharing and answer in shown and answer not in sharing and self._shown[answer].from_user
        ]
        return [*sharing, *answers][:_MOST_CITATIONS]

    def _quotation(self, quote: str, claim: str, cited: Sequence[int]) -> tuple[int | None, str | None]:
        """The cited message in which the person typed the quote, and its whole sentences, if on the claim's subject."""
        for number in cited:
            if (said := quotation_in(self._events[number], quote)) and len(said) <= _LONGEST_QUOTATION:
                shared = words(said) & words(claim)
                is_on_subject = len(shared) > 1 or share(words(said), shared) >= _ON_SUBJECT
                if is_on_subject and is_lasting(self._shown[number].text, said):
                    return number, said
        return None, None

    def _is_outside(self, event: EventRow) -> bool:
        """Whether its words may be a stranger's: a paste, an error, or a reply after a visit to the web."""
        if event.type == "message" and event.actor == "assistant":
            message = self._shown.get(split_event_id(event.id)[1])
            return bool(message and message.after_outside_text)
        return event.type != "tool_call" and not event.stream

    def _closest(self, claim: str, cited: Sequence[int]) -> int | None:
        """The main source of a note without the user's authority."""
        held = {number: words(claim) & words(self._shown[number].text) for number in cited}
        if share(words(claim), frozenset().union(*held.values())) < _RELATED:
            return None
        return max(held, key=lambda number: len(held[number]))


def _stands_for(quotation: str, claim: str) -> bool:
    """Whether it says most of the claim, and reads well alone."""
    if _GOES_ON.match(quotation) or _ASKS.search(quotation) or len(words(quotation)) < _FEWEST_WORDS:
        return False
    noise = (one for one in FILTERS if one.speaker != "assistant")
    return share(words(claim), words(quotation)) >= _GIST and not any(one.applies(quotation) for one in noise)


def _turns_round(claim: str, quotation: str) -> bool:
    """Whether it has the person's words and not their sense. Of a freer wording, code cannot tell."""
    return share(words(claim), words(quotation)) >= _NEARLY_COPIED and not says_the_same(claim, quotation)
