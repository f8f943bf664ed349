"""Sentences that say outright what was decided, what is wanted and what is forbidden."""

import re
from collections.abc import Iterator

from reverie.rem.rules import forms
from reverie.rem.rules.claims import LONGEST_CLAIM, Claim
from reverie.rem.rules.cues import (
    DOUBT,
    HEDGE,
    REASON,
    cue,
    is_diagnosis,
    is_whole,
    names,
    stands_alone,
    topic,
    without_filler,
)
from reverie.rem.rules.pastes import typed_part
from reverie.rem.rules.prose import blocks, finished
from reverie.rem.rules.turns import Message

_LONGEST_ORDERS = 1_200  # Bare orders in a longer message are a brief for one task, or somebody else's text.

_FULL_SENTENCE = 7  # Words that carry meaning.

_PURPOSE = cue(r"because|since|so|to (?:not|avoid|prevent|keep)")
_LASTING = cue(
    r"backwards? compat\w+|instead of|rather than|wherever|whenever|everywhere|anywhere|every time"
    r"|by default|in this (?:project|repo)"
)
_SMALL_TALK = cue(
    r"you(?:'re| are) (?:right|wrong)|never (?:heard|seen|knew|thought|said|got|had|been)|always (?:happy|glad|seems)"
    r"|(?:don't|do not) (?:know|understand|see|think|get|care|worry|bother)|never ?mind|a must|i mean"
    r"|(?:looks|sounds) (?:good|fine|great)|let's (?:see|try|start|do|get|look|continue|take|move on|go(?! with))"
    r"|(?:don't|never|ever) (?:be|quit|give up|stop|let|hesitate|lose|forget|underestimate)|i think (?:i'll|i'm|i|you)"
    r"|i(?:'d| would)? (?:want|like) (?:you )?to (?:know|understand|see|check|ask|review|make sure)"
)
# "Must" that infers, where a rule's "must" obliges.
_INFERENCE = cue(
    r"must(?:'ve| have (?:been|had|felt|\w+ed)| feel| mean| really| still)"
    r"|(?:you|they|that|it) must (?:be|have|make(?! sure))"
    r"|must be (?!(?:\w+ed|in|on|at|under|kept|run|set|sent|built|written|done|valid|unique|idempotent|backwards?|less"
    r"|[\w-]+ (?:and|or|than))\b|(?-i:[A-Z\d`]))\w+"
)
_NOT_ASSERTED = re.compile(
    r"(?:if|unless|suppose|imagine|what|why|how|which|whether"
    r"|(?:should|shall|can|could|do|did|are|is) (?:we|i|you|it))\b"
    r"|(?:\S+ ){0,5}(?:says?|said|told|claims?|recommends?|suggests?|wrote|mentioned|according to)\b"
    r"|from (?:the|their|its) |because [^,]+$",
    re.IGNORECASE,
)
_CONTINUES = cue(
    r"it|it's|its|they|they're|that|this|otherwise|because|the reason|we (?:don't|do not|can't|need(?! to))"
)
_ASIDE_AS_REASON = re.compile(r"[,;—-] (?:it's|it is|they're|they are) ")
_TRAILING_QUESTION = re.compile(
    r", (?:but |so |and )?(?:(?:can|could) you|(?:now )?I'm wondering|how (?:do|can|should)|I'm (?:not |un)sure)\b.*"
)
_NEXT_CLAUSE = re.compile(r"(?:, (?:which|and|so)|;) ")
_VAGUE = cue(r"it|this|that's|let's|you|your|something|makes sense|fun|interesting|exciting|feel\w*")
_FIRST_PERSON = cue("i|we|my|our|let's")
_REPLACED = re.compile(
    r"\b(?:switch|migrat|mov|chang)\w* (?:\S+ ){0,4}?from (.{1,60}?) to |\breplac\w+ (.{1,60}?) with "
    r"|\b(?:instead of|no longer use|stopped using|(?:switch|migrat|mov)\w* (?:away from|off|to \S+ from)) (.{1,60}?)"
    r"(?= because| since| for | after | due | as | last | in | so |[,;]|\.?$|\. )",
    re.IGNORECASE,
)
_DECLINED = cue("not|never|won't|against|rejected|ruled out|abandoned")
_FOR_THE_MOMENT = cue(
    r"commit (?:this|that|it|these|and|the changes)|push (?:this|that|it)|(?:draft|open a|make a) PR|for now|right now"
    r"|this time|today|tonight|yet|later|for the moment|just (?:let me know|tell me)|tomorrow"
)
_UNIVERSAL = cue("always|never")
_ORDER_OF_STEPS = cue("later|yet")


def replaced(sentence: str) -> str | None:
    """What the sentence says has been given up for something else."""
    found = _REPLACED.search(sentence)
    if found is None or _DECLINED.search(sentence, 0, found.start()):
        return None
    return next(filter(None, found.groups()))


def stated_by_user(message: Message, acted_on: bool) -> Iterator[Claim]:
    typed = typed_part(message.text)
    for block in blocks(typed):
        for position, written in enumerate(block.sentences):
            sentence = _stated(f"{block.label}: {written}" if block.label and not position else written)
            said = without_filler(sentence)
            if not _is_statement(said) or (len(typed) > _LONGEST_ORDERS and not _FIRST_PERSON.search(said)):
                continue
            text = _with_reason(said, block.sentences[position + 1 : position + 2])
            kind = _outright(text) or _asked_for(text, acted_on)
            if not kind and message.is_remark and "!" not in "".join(block.sentences[position:]):
                kind = _remarked(text, bool(forms.TO_REMEMBER.match(sentence)), message.among_people)
            if kind:
                yield Claim(kind, text, message, _is_hedged(sentence, kind))


def _stated(sentence: str) -> str:
    """Without brackets around it, or a question tacked on."""
    is_bracketed = sentence.startswith("(") and sentence.endswith(")")
    return _TRAILING_QUESTION.sub("", sentence[1:-1] if is_bracketed else sentence)


def _is_hedged(sentence: str, kind: str) -> bool:
    """Doubt about a reason or an aside does not count, and "never log what might be a secret" is a firm rule."""
    main = REASON.split(sentence)[0] or sentence
    stating = (clause for clause in _NEXT_CLAUSE.split(main) if _outright(without_filler(clause)))
    doubt = HEDGE if kind in ("Bug", "Fact", "Requirement") else DOUBT
    return kind == "Assumption" or bool(doubt.search(next(stating, main)))


def _is_statement(said: str) -> bool:
    has_substance = len(said.split()) >= 3 and (len(topic(said)) >= 2 or bool(names(said) or forms.DECIDED.match(said)))
    is_idle = _SMALL_TALK.search(said) or _INFERENCE.search(said) or _NOT_ASSERTED.match(said)
    return len(said) <= LONGEST_CLAIM and has_substance and stands_alone(said) and not is_idle


def _with_reason(said: str, following: list[str]) -> str:
    reasons = [finished(after) for after in following if _CONTINUES.match(after) and is_whole(after)]
    text = " ".join([finished(said), *reasons])
    return text if len(text) <= LONGEST_CLAIM else finished(said)


def _outright(text: str) -> str | None:
    if forms.DECIDED.match(text):
        return None if forms.ERRAND.match(text) and not (REASON.search(text) or replaced(text)) else "Decision"
    if forms.REJECTED.match(text):
        return "Alternative"
    if is_diagnosis(text) and len(topic(text)) >= 4:
        return "Bug"
    # In "always drop the old column later", the time is part of the rule.
    if _FOR_THE_MOMENT.search(_ORDER_OF_STEPS.sub("", text) if _UNIVERSAL.match(text) else text):
        return None
    if forms.GUESSED.match(text):
        return None
    if forms.PREFERRED.match(text):
        return "Preference"
    return "Constraint" if forms.FORBIDDEN.match(text) else None


def _asked_for(text: str, acted_on: bool) -> str | None:
    words = len(topic(text))
    if words < 3 or _FOR_THE_MOMENT.search(text) or forms.GUESSED.match(text):
        return None
    reason = REASON.search(text)
    # "So that" gives the purpose of one task.
    has_reason = (reason and reason[0] != "so that") or _ASIDE_AS_REASON.search(text) or (acted_on and ". " in text)
    if forms.PRACTICE.match(text) and words >= _FULL_SENTENCE and _PURPOSE.search(text):
        return "Decision"
    if has_reason or _LASTING.search(text):
        if forms.ADVICE.match(text):
            return "Preference"
        if forms.REQUEST.match(text):
            return "Decision"
    return (
        "Requirement"
        if acted_on and words >= _FULL_SENTENCE and forms.WISH.search(text) and text.count('"') <= 2
        else None
    )


def _remarked(text: str, is_marked: bool, among_people: bool) -> str | None:
    is_guess, is_taste = forms.GUESSED.match(text), forms.TASTE.match(text)
    # Told to an agent, an opinion or a taste is meant to guide it. Between people, it is conversation.
    if _FOR_THE_MOMENT.search(text) or (among_people and (is_guess or is_taste)):
        return None
    if is_guess:
        return "Assumption" if len(topic(text)) >= 3 and not _VAGUE.search(text) else None
    if is_taste or forms.HABIT.match(text):
        return "Preference"
    if forms.PRACTICE.match(text):
        return "Decision" if REASON.search(text) or replaced(text) else "Fact"
    return "Fact" if is_marked and len(topic(text)) >= 3 else None
