"""Trying the patterns on a text."""

from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.text.prose import LONGEST_MESSAGE, paragraphs

if TYPE_CHECKING:
    from reverie.rem.rules.readings import Reading

_NOT_TYPED = "Nothing: it is in or beside a paste, a plan, code or a quotation, so it is not the user's own word."


class ExplainedSentence(Struct):
    sentence: str
    why: str
    rule: str | None = None
    filter: str | None = None  # It is set if a rule matched, and a filter stopped the sentence.
    type: str | None = None
    text: str | None = None  # The node that it gives.


class Explanation(Struct):
    sentences: list[ExplainedSentence]


@operation(toolset=None, role="reader", permission="memory.recall", command="rem explain", route=Route("laptop"))
def rem_explain(
    context: Context,
    text: Annotated[str, Meta(pattern=r"\S", max_length=LONGEST_MESSAGE)],
    *,
    speaker: Literal["user", "assistant"] = "user",
) -> Explanation:
    """Say what the patterns would draw from each sentence of a message, and why. Nothing is stored."""
    from reverie.rem.rules.readings import read_message
    from reverie.rem.rules.table import Occasion

    outright, on_occasion = read_message(text, speaker), read_message(text, speaker, list(Occasion))
    readings = [one if one.rule else other for one, other in zip(outright, on_occasion, strict=True)]
    read = {reading.sentence for reading in readings}
    passed_over = [sentence for paragraph in paragraphs(text) for sentence in paragraph if sentence not in read]
    untyped = [ExplainedSentence(sentence, _NOT_TYPED, filter="not-typed") for sentence in passed_over]
    return Explanation(
        [*map(_explained, readings), *untyped] or [ExplainedSentence(text, _NOT_TYPED, filter="not-typed")]
    )


def _explained(reading: "Reading") -> ExplainedSentence:
    rule, stopped_by = reading.rule, reading.stopped_by
    if rule is None:
        return ExplainedSentence(reading.sentence, "Nothing: it matches no rule. `recall` still finds it.")
    matches = f'matches the rule `{rule.name}`, as does "{rule.example}"'
    if stopped_by:
        why = f"Nothing: it {matches} But the filter `{stopped_by.name}` stops it. {stopped_by.reason}"
        return ExplainedSentence(reading.sentence, why, rule.name, stopped_by.name)
    if rule.occasion:
        why = f"Nothing by itself: it {matches} That rule gives a guess, and only {rule.occasion.value}."
        return ExplainedSentence(reading.sentence, why, rule.name)
    why = f"It {matches}" + (" It is hedged, so it is kept as a guess." if reading.is_guess else "")
    if rule.must_reverse:
        why += " It may be an errand, so it is kept only if it disagrees with a note that holds."
    return ExplainedSentence(reading.sentence, why, rule.name, None, reading.type, reading.text)
