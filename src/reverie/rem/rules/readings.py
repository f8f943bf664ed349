"""What the table makes of each sentence of one message."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, takewhile
from typing import NamedTuple

from reverie.rem.rules.changes_of_mind import announcement
from reverie.rem.rules.cues import HEDGE, REASON, finished, topic, without_filler
from reverie.rem.rules.filters import LONGEST_STATEMENT, ONE_TASK, REPORTED, Filter, first_filter
from reverie.rem.rules.table import RULES, Occasion, Rule, Speaker
from reverie.rem.rules.typos import respelled
from reverie.text.pastes import typed_paragraphs
from reverie.text.prose import Paragraph, paragraphs
from reverie.text.wording import TELLS_FIX, cue, is_order

_LONGEST_ASIDE = 300  # In a longer message, an opinion or a correction is a part of a request.
_ASIDES = ("Assumption", "Requirement")
# Without these openings, the notes would read as errands.
_OPENINGS: dict[Occasion | None, str] = {Occasion.HABIT: "Asked repeatedly: ", Occasion.CORRECTION: "Correction: "}
_GIVES_REASON = cue(
    r"it|it's|they|they're|that|that's|this|otherwise|because|the reason|we (?:don't|can't|need(?! to))"
)
_CLAUSE_END = re.compile(r"(?:, (?:which|and|so|it)|;) ")
_OF = {speaker: [rule for rule in RULES if rule.speaker == speaker] for speaker in ("user", "assistant")}


class Reading(NamedTuple):
    sentence: str  # As it was written.
    rule: Rule | None = None
    stopped_by: Filter | None = None
    type: str | None = None  # The rest is the node, if the sentence gives one.
    text: str | None = None
    is_guess: bool = False


def read_message(message: str, speaker: Speaker, occasions: Collection[Occasion] = ()) -> Iterator[Reading]:
    is_short = len(message) <= _LONGEST_ASIDE
    rules = [
        rule
        for rule in _OF[speaker]
        if (rule.occasion is None or rule.occasion in occasions) and (is_short or rule.type not in _ASIDES)
    ]
    scope = previous = ""
    for paragraph in typed_paragraphs(message) if speaker == "user" else paragraphs(message):
        for place, sentence in enumerate(paragraph):
            yield _read(sentence, previous, scope, paragraph[place + 1 : place + 2], speaker, rules)
            previous = sentence
            if _sets_scope(sentence):
                scope = sentence


def is_lasting(message: str, quotation: str) -> bool:
    """Whether the user meant some sentences of a message as their own view, and for more than one task."""
    before = takewhile(lambda sentence: sentence not in quotation, chain.from_iterable(typed_paragraphs(message)))
    is_for_one_task = any(map(_sets_scope, before)) or ONE_TASK.search(quotation)
    return not (is_for_one_task or REPORTED.match(without_filler(quotation)))


def _sets_scope(sentence: str) -> bool:
    """Whether it only says that what follows is for one task."""
    found = ONE_TASK.search(sentence)
    return bool(found and (sentence.endswith(":") or len(sentence.split()) <= len(found[0].split()) + 2))


def _read(
    sentence: str, previous: str, scope: str, following: Paragraph, speaker: Speaker, rules: list[Rule]
) -> Reading:
    said = without_filler(respelled(sentence) if speaker == "user" else sentence.replace("’", "'"))
    opening = announcement(without_filler(previous.replace("’", "'"))) if speaker == "user" else ""
    for rule in rules:
        found = rule.pattern.match(opening + said if rule.reads_announcement else said)
        if found is None:
            continue
        kept = found.groupdict().get("text") or said
        if stopped_by := first_filter(f"{scope} {said}".lstrip(), rule, kept):
            return Reading(sentence, rule, stopped_by)
        text = _OPENINGS.get(rule.occasion, "") + _with_sequel(finished(kept), following, rule)
        is_rule = rule.name == "remember" and (is_order(text) or said.lower().startswith("remember to "))
        return Reading(sentence, rule, None, "Preference" if is_rule else rule.type, text, _is_guess(sentence, rule))
    return Reading(sentence)


def _with_sequel(text: str, following: Paragraph, rule: Rule) -> str:
    """A statement with the next sentence, if that gives its reason, a diagnosis's fix, or the rest of a correction."""
    speaker = rule.speaker
    belongs = _GIVES_REASON.match if speaker == "user" else TELLS_FIX.search
    sequel = next((one for one in following if rule.type == "Requirement" or belongs(one)), None)
    if sequel is None or sequel.endswith(("?", ":")) or len(text) + len(sequel) > LONGEST_STATEMENT:
        return text
    if speaker == "assistant":
        is_next_item = not (sequel.startswith(("Fix", "The fix")) or topic(sequel) & topic(text))
        if is_next_item or first_filter(f"{text} {sequel}", _OF[speaker][0]):
            return text
    elif rule.occasion and first_filter(f"{text} {sequel}", rule):
        return text
    return f"{text} {finished(sequel)}"


def _is_guess(sentence: str, rule: Rule) -> bool:
    """Doubt about a reason or an aside does not count, and "don't log what might be a secret" is a firm rule."""
    if rule.occasion:
        return True
    if rule.explicit or rule.type in ("Preference", "Constraint"):
        return False
    clauses = _CLAUSE_END.split(REASON.split(sentence)[0] or sentence)
    stating = next((clause for clause in clauses if rule.pattern.match(without_filler(clause))), clauses[0])
    return rule.type == "Assumption" or bool(HEDGE.search(stating))
