"""Ways of working that the person asks for in more than one session. Each may be a habit, so it is kept as a guess."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from reverie.rem.proposals import HEDGED, Proposal
from reverie.rem.rules.readings import Reading, read_message
from reverie.rem.rules.table import Occasion
from reverie.rem.rules.turns import Message
from reverie.rem.typed_messages import MESSAGES_COMPARED
from reverie.store.schema.record import split_event_id
from reverie.text.wording import Terms, has_same_sense, subject_of

History = Callable[[int], Iterable[tuple[int, str]]]  # The project's prompts up to an event, as `typed_messages` gives.

_LONGEST_REQUEST = 180  # A longer sentence is mostly about its own errand.
_FEWEST_SHARED = 3
_OF_SHORTER, _OF_LONGER = 0.5, 0.35  # The shares of two requests' terms that they must have in common.
_LETTERS_SOUGHT = 3  # A stem and its word begin alike.
# "Use subagents to…" and "…on a feature branch" are the same wish, whatever errand they come with.
_MEANS = re.compile(
    r"\b(?:us(?:e|ing) (?!cases?\b)(?:(?:the|an?|your) )?"
    r"(?P<tool>[\w/@`-]+(?:(?:\.[\w-]+)+`?| (?!(?:to|for|and)\b)[\w-]+)?)"
    r"|(?:with|via|[io]n a) (?:an? )?(?P<way>[\w-]+ [\w-]+))",
    re.IGNORECASE,
)


def repeated_requests(prompts: Sequence[Message], history: History) -> list[Proposal]:
    """A habit is noted once: at its first request outside the session where it came up, unless it is a rule already."""
    asked = [
        (prompt, reading)
        for prompt in prompts
        for reading in _readings(prompt.text)
        if reading.text and reading.rule and reading.rule.occasion and not prompt.among_people
    ]
    typed = [(event_id, text, text.lower()) for event_id, text in history(asked[-1][0].event.id)] if asked else []
    proposals = []
    for prompt, request in asked:
        alike = _said_before(request.sentence, prompt.event.id, typed)
        first_session = alike[0][0] if alike else None
        is_noted = any(one.text and (session != first_session or not one.is_guess) for session, one in alike)
        if alike and not is_noted and first_session != split_event_id(prompt.event.id)[0]:
            proposals.append(_proposal(request, alike[0][1], prompt))
    return proposals


def _proposal(request: Reading, earlier: Reading, prompt: Message) -> Proposal:
    """The note names a means that recurs, or the errand beside it would read as the habit."""
    assert request.type
    assert request.text
    text = request.text
    means = _shared_means(request.sentence, earlier.sentence)
    if means and subject_of(request.sentence) not in (subject_of(earlier.sentence), subject_of(means)):
        text = text.replace(":", f' ("{means}"):', 1)
    return Proposal(request.type, text, (prompt.sequence,), HEDGED)


def _said_before(request: str, event_id: int, typed: list[tuple[int, str, str]]) -> list[tuple[int, Reading]]:
    """Each earlier sentence that asks the same, with its session."""
    sought = _openings(subject_of(request))
    means = [_openings(terms) for terms in _means(request)]
    return [
        (split_event_id(earlier_id)[0], earlier)
        for earlier_id, text, lowered in typed
        if earlier_id < event_id and _may_hold(lowered, sought, means)
        for earlier in _readings(text)
        if (_shared_means(request, earlier.sentence) or (earlier.rule and _is_same_request(request, earlier.sentence)))
        and has_same_sense(request, earlier.sentence)
    ]


def _openings(terms: Terms) -> set[str]:
    return {term[:_LETTERS_SOUGHT] for term in terms}


def _may_hold(message: str, sought: set[str], means: list[set[str]]) -> bool:
    """A cheap test, so that a turn does not put a thousand earlier prompts through the table."""
    held = {letters for letters in sought if letters in message}
    return len(held) >= _OF_LONGER * len(sought) or any(map(held.issuperset, means))


@lru_cache(2 * MESSAGES_COMPARED)
def _readings(message: str) -> list[Reading]:
    return [one for one in read_message(message, "user", [Occasion.HABIT]) if len(one.sentence) <= _LONGEST_REQUEST]


def _means(request: str) -> dict[Terms, str]:
    """The phrases that say how a thing is to be done, by their terms. After "with", one word says too little."""
    named = ((subject_of(found["tool"] or found["way"]), found) for found in _MEANS.finditer(request))
    return {terms: found[0] for terms, found in named if len(terms) >= (1 if found["tool"] else 2)}


def _shared_means(request: str, earlier: str) -> str | None:
    theirs = _means(earlier)
    return next((phrase for terms, phrase in _means(request).items() if terms in theirs), None)


def _is_same_request(one: str, other: str) -> bool:
    ours, theirs = subject_of(one), subject_of(other)
    shorter, longer = sorted((len(ours), len(theirs)))
    return ours == theirs or len(ours & theirs) >= max(_FEWEST_SHARED, _OF_SHORTER * shorter, _OF_LONGER * longer)
