"""What a person really typed. Only that can speak for the user."""

from reverie.sessions.events import EventRow
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.pastes import typed_paragraphs
from reverie.text.terms import normalised

_SHORTEST_QUOTE = 6  # Characters, not counting spaces and punctuation.
_NOT_A_LETTER = lazy_pattern(r"[\W_]+")


def is_from_person(event: EventRow) -> bool:
    """A script's prompt has the actor `agent`, and a subagent's prompt is in a stream."""
    return event.type == "message" and event.actor == "user" and not event.stream and bool(event.text)


def typed_sentences(event: EventRow) -> list[str]:
    """The whole sentences of an event that a person typed: none from a paste, a plan, a tool's output or a script."""
    paragraphs = typed_paragraphs(event.text or "") if is_from_person(event) else ()
    return [sentence for paragraph in paragraphs for sentence in paragraph]


def quotation_in(event: EventRow, quote: str) -> str | None:
    """The whole typed sentences that hold a quote, whatever its case, spacing and punctuation.

    A part of a sentence is never returned, since "push to main" is a part of "never push to main".
    """
    wanted = _letters(quote)
    typed = typed_sentences(event)
    letters = [_letters(sentence) for sentence in typed]
    start = "".join(letters).find(wanted)
    if start < 0 or len(wanted) < _SHORTEST_QUOTE:
        return None
    touched, position = [], 0
    for sentence, its_letters in zip(typed, letters, strict=True):
        if position < start + len(wanted) and position + len(its_letters) > start:
            touched.append(sentence)
        position += len(its_letters)
    return " ".join(touched)


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", normalised(text).casefold())
