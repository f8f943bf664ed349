"""Passages in which an assistant explains something: a cause, a limit, or why a thing is done one way."""

import re

from reverie.rem.rules.claims import Claim
from reverie.rem.rules.cues import HEDGE, REASON, cue, is_diagnosis, names, topic
from reverie.rem.rules.forms import DECIDED, REJECTED
from reverie.rem.rules.passages import CAUSE_HEADING, RETOLD, Passage, passages
from reverie.rem.rules.turns import Message, Turn

_WORTH_KEEPING, _OUTRIGHT = 1.0, 2.75
_SHORT_LIST = 20
_TAKEN_UP = 2  # Words of a request that its answer repeats.
_FEWEST_WORDS, _FEWEST_IN_REMARK, _FEWEST_UNNAMED = 7, 4, 9
_LONGEST_ANSWER = 600  # Beyond this, a reply is an essay, and a sentence in it may be only a step.

_CONSEQUENCE = cue(r"caus(?:es|ed|ing)|leads? to|leading to|result(?:s|ed|ing) in|(?<=[,—-] )so|mean(?:s|t|ing)|making")
_CONTRAST = cue(
    r"instead|rather than|no longer|(?<=[,—-] )(?:not|but|while)|but|whereas|unlike|even (?:when|if|though)"
)
_LIMIT = cue(
    r"must|cannot|can't|never|always|only|requires?|forces|(?:does|do|did|is|was|wo|are|were)(?:n't| not)|without"
    r"|unless|impossible|necessary"
)
_FAULT = cue(
    r"bugs?|fail(?:s|ed|ing|ures?)?|br(?:oke|oken|eaks?)|crash\w*|silently|missing|wrong|incorrect(?:ly)?|stale"
    r"|los[et]s?"
    r"|race|deadlocks?|leak\w*|corrupt\w*|mismatch\w*|ignor(?:ed|es)|dropped|twice|flaky"
)
_DESIGN = cue(
    r"intentional(?:ly)?|deliberate(?:ly)?|by design|on purpose|trade-?off|source of truth|convention|by default"
    r"|fall(?:s|ing)? back|(?:ensur|prevent|avoid)(?:es|s|ing)|backwards? compat\w+"
)
_CHANGE = cue(
    r"now (?:\w+ly |only |also |always )?(?!pass)(?:\w+s|have|use|include|show)|(?:is|are|will) now|the fix \w+s"
    r"|ha(?:s|ve) been (?:moved|renamed)|(?:renamed|moved|replaced|switched|changed) [^.]{1,80} (?:to|with)"
)
_CONDITION = cue(r"when(?:ever)?|if|after|before|until|during")
_CODE_NAME = re.compile(r"`|[a-z][A-Z_]|\w[./]\w")
_SIGNS = {
    REASON: 1.3,
    _CHANGE: 1.1,
    _CONSEQUENCE: 0.9,
    _DESIGN: 0.8,
    _CONTRAST: 0.7,
    _LIMIT: 0.6,
    _FAULT: 0.5,
    _CODE_NAME: 0.5,
    _CONDITION: 0.3,
}
_WHY = {REASON, _CONSEQUENCE, _DESIGN}
_SURPRISE = {_CONTRAST, _LIMIT, _FAULT}  # What sets a finding apart from a description of the code.

_REASON_HEADING = cue(r"why|decisions?|rationale|key insights?|bottom line|conclusion|short answer|the fix|solution")
_ACKNOWLEDGES = cue(
    r"got it|(?:that )?makes sense|(?:you're )?(?:absolutely )?right|good (?:catch|point)|found (?:it|the)|confirmed"
    r"|exactly|I see the \w+|now I understand"
)
_CHORE = cue(r"merge (?:with|main|in)|conflicts?")
# The speaker, a proposal, or a state that is about to change.
_MUSING = cue(r"I|we'd|^(?!If )[^.,]+ would|current(?:ly)?|right now")
_PERSONAL_VIEW = cue(r"should|would|could|needs? to|you|I|we")
_ASKS_FOR_CHOICE = re.compile(r"(?:^|[.!?] )(?:(?:should|shall|can|could) we|is it time)\b", re.IGNORECASE)
_FORECAST = cue("should|would|will")
_PAST = cue("was|were|did|didn't")

Signs = set[re.Pattern[str]]


def found_by_assistant(turn: Turn) -> list[Claim]:
    """The turn's findings, strongest first."""
    # Without a look at anything, an account of what "we decided" comes from memory, unless a choice was just asked for.
    asked = turn.prompt.text if turn.prompt else ""
    recollects = not turn.worked and "?" in asked and not _ASKS_FOR_CHOICE.search(asked)
    claims = [
        claim
        for reply in turn.replies
        if not RETOLD.search(reply.text[:200])
        for passage in passages(reply)
        if (claim := _claim(passage, reply, turn)) and not (recollects and DECIDED.match(claim.text))
    ]
    claims = sorted(claims, key=lambda claim: -claim.strength)[:_SHORT_LIST]
    for claim in claims:
        claim.strength += _weight_of_turn(claim, turn)
    return sorted((claim for claim in claims if claim.strength >= _WORTH_KEEPING), key=lambda claim: -claim.strength)


def _claim(passage: Passage, reply: Message, turn: Turn) -> Claim | None:
    text = passage.text
    hedged = bool(HEDGE.search(text))
    if kind := _choice(text, reply):
        return Claim(kind, text, reply, hedged, _OUTRIGHT)
    signs = {sign for sign in _SIGNS if sign.search(text)}
    is_headed_as_cause = turn.in_workspace and CAUSE_HEADING.match(passage.heading)
    diagnosis = is_diagnosis(text) or bool(is_headed_as_cause and signs & _SURPRISE)
    if _MUSING.search(text) and not (hedged and reply.is_remark):
        return None
    if not _is_complete(passage, reply, turn, signs, diagnosis):
        return None
    if hedged and not diagnosis and len(reply.text) > _LONGEST_ANSWER:
        return None
    if diagnosis or (_FAULT in signs and _PAST.search(text) and _CHANGE not in signs):
        kind = "Bug"
    else:
        kind = "Decision" if signs & {_CHANGE, _DESIGN} and turn.edited else "Learning"
    strength = _weight_of_wording(passage, signs, diagnosis) + _weight_of_place(passage, reply)
    strength += _answers(passage, reply, turn)
    return Claim(kind, text, reply, hedged, strength - 0.7 * (hedged and not reply.is_remark))


def _choice(text: str, reply: Message) -> str | None:
    """An assistant makes many small choices; those that it gives a reason for, or states by themselves, count."""
    if REASON.search(text) or (reply.is_remark and not text.startswith("I")):
        return "Decision" if DECIDED.match(text) else "Alternative" if REJECTED.match(text) else None
    return None


def _is_complete(passage: Passage, reply: Message, turn: Turn, signs: Signs, diagnosis: bool) -> bool:
    """Whether it names its subject, and is more than a description: it surprises, explains or answers."""
    words = len(topic(passage.text))
    explains_fault = _FAULT in signs and bool(signs & _WHY) and not _FORECAST.search(passage.text)
    if reply.is_remark and (diagnosis or (explains_fault and REASON in signs)):
        return words >= _FEWEST_IN_REMARK
    if words < _FEWEST_WORDS:
        return False
    is_named = bool(_CODE_NAME.search(passage.opening)) or (turn.worked and bool(names(passage.opening)))
    is_specific = is_named or words >= _FEWEST_UNNAMED
    if diagnosis:
        return is_specific and len(signs - {_CODE_NAME}) >= 1 + reply.narrates
    if _CHANGE.search(passage.opening):
        is_explained = bool(signs & {*_WHY, _CONTRAST, _CONDITION})
        return turn.edited and not reply.narrates and is_specific + is_explained + _answers(passage, reply, turn) >= 2
    if not is_named:
        return turn.worked and is_specific and explains_fault
    is_explained = bool(signs & _WHY) or len(signs & {*_SURPRISE, _CONDITION}) >= 3
    merits = bool(signs & _SURPRISE) + is_explained + _answers(passage, reply, turn)
    return turn.in_workspace and merits >= 2


def _answers(passage: Passage, reply: Message, turn: Turn) -> bool:
    """Whether it takes up the user's words, in the prose of the turn's last reply."""
    if turn.prompt is None or reply.narrates or passage.block.listed:
        return False
    return len(topic(passage.opening) & turn.prompt.topics[0]) >= _TAKEN_UP


def _weight_of_wording(passage: Passage, signs: Signs, diagnosis: bool) -> float:
    text = passage.text
    weight = sum(weight for sign, weight in _SIGNS.items() if sign in signs) - len(text) / 1500
    weight += 2.0 if diagnosis else 0.6 * bool(_REASON_HEADING.search(passage.heading))
    return weight - 0.4 * bool(_PERSONAL_VIEW.search(text))


def _weight_of_place(passage: Passage, reply: Message) -> float:
    """An answer comes first, and what is said between tool calls is mostly narration."""
    is_upfront = passage.block in reply.blocks[:2] and not passage.block.listed
    acknowledges = is_upfront and bool(_ACKNOWLEDGES.match(reply.text))
    weight = 0.3 * is_upfront + 0.5 * acknowledges - 0.8 * (reply.narrates and not acknowledges)
    return weight - 0.2 * (not passage.opens_block) - 0.3 * passage.block.listed


def _weight_of_turn(claim: Claim, turn: Turn) -> float:
    """A turn is about what it comes back to, and what led to a change has been put to the test."""
    repeats = sum(1 for message in turn.messages if claim.support_in(message))
    is_essay = not turn.worked and len(claim.source.text) > _LONGEST_ANSWER
    is_chore = turn.prompt is not None and bool(_CHORE.search(turn.prompt.text[:200]))
    is_detour = claim.source.narrates and not repeats
    return 0.5 * min(repeats, 2) + 0.4 * turn.edited - 0.9 * is_essay - 3 * is_chore - is_detour
