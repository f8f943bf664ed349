"""What a statement chooses, what it gives up and what for, as far as its wording shows."""

import re
from functools import lru_cache
from typing import NamedTuple

from reverie.rem.rules.cues import REASON, cue
from reverie.rem.rules.statements import replaced
from reverie.text.sentences import sentences
from reverie.text.stop_words import STOP_WORDS
from reverie.text.terms import stem

Words = frozenset[str]

_END = r"(?= (?:for|as|in|on|to|at|with|over|instead|rather|after|and|but|so|from|last|now|when)\b|[,;:(]|$)"
_CHOICE = re.compile(
    r"\b(?:use[sd]?|using|cho(?:se|sen|ose)|picked|adopted|prefer|opted for|(?:went|go|going|stick\w*) with"
    r"|(?:settled|standardi[sz]ed|decided|agreed) on|(?:switch|migrat|mov|chang)\w* (?:\S+ ){0,10}?to"
    r"|replac\w+ (?:\S+ ){1,8}?with|(?:store|keep|run|host|deploy|work|live)\w* (?:\S+ ){0,4}?(?:in|on|to|with|at))"
    rf" (?!to )(.{{1,60}}?){_END}",
    re.IGNORECASE,
)
_VALUE = re.compile(rf"\b(?:is|are) (?:now )?([A-Z\d].{{0,60}}?){_END}")  # A name or a number.
_DROPPED = re.compile(
    rf"\b(?:dropped|dropping|ditched|abandoned|(?:mov|switch|migrat)\w+ (?:off|away from)) (.{{1,60}}?){_END}",
    re.IGNORECASE,
)
_NEGATION = cue(r"not|never|no|cannot|avoid|stop|stopped|against|rejected|\w+n['’]t")
_COMPARISON = cue(r"instead of")
_WORD = re.compile(r"\w+(?:[.'’]\w+)*[+#]*")
# Words that frame a choice, or say when it was made, and so say nothing of what it is about.
_FRAMING = STOP_WORDS | frozenset(
    map(
        stem,
        "team we've we'll let's must off away instead rather every always never shouldn't avoid stop longer use decide"
        " decision agree choose chose chosen pick adopt prefer opt go went stick settle switch migrate move change"
        " replace drop ditch abandon standardise standardize now finally today yesterday last next week month year"
        " back still new old please make sure project repo".split(),
    )
)
_ANY_PURPOSE = frozenset(["deploy", "host", "run", "store", "keep"])


class Stance(NamedTuple):
    words: Words  # These are the words of the statement's main clause.
    chosen: Words
    given_up: Words
    negated: bool
    compares: bool  # It says "instead of", which need not mean that the other thing was ever in use.

    @property
    def scope(self) -> Words:
        return self.words - self.chosen - self.given_up


def words_of(text: str) -> Words:
    return frozenset(map(stem, _WORD.findall(text))) - _FRAMING


def spellings_of(text: str) -> list[tuple[str, str]]:
    """Each word, and how it was written."""
    return [(stem(written), written) for written in _WORD.findall(text)]


@lru_cache(20_000)
def stance_of(text: str) -> Stance:
    first = next(iter(sentences(text.replace("`", "").replace("*", ""))), "").rstrip(".!?")
    clause = (REASON.split(first)[0] or first).strip(" ,")
    dropped = _DROPPED.search(clause)
    given_up = words_of(replaced(clause) or (dropped[1] if dropped else ""))
    choices = (found for wording in (_CHOICE, _VALUE) for found in wording.finditer(clause))
    choice = next((found for found in choices if not words_of(found[1]) <= given_up), None)
    # "No longer use X" gives X up, where "did not switch from X" gives up nothing.
    negated = bool(_NEGATION.search(re.sub(r"(?i)no longer|stopped using", "", clause[: choice and choice.end()])))
    chosen = words_of(choice[1] if choice else "")
    return Stance(
        words_of(clause), chosen, frozenset() if negated else given_up, negated, bool(_COMPARISON.search(clause))
    )


def holds(stance: Stance, thing: Words) -> bool:
    """Whether a statement chooses a thing."""
    return bool(thing) and not stance.negated and thing <= stance.chosen


def plainly_replaces(new: Stance, old: Stance) -> bool:
    """Whether `new` gives up just what `old` chose, and for no other purpose."""
    purpose = old.words - new.given_up - old.given_up - _ANY_PURPOSE
    same_purpose = not purpose or bool(purpose & new.scope) or not (new.scope or new.compares)
    return holds(old, new.given_up) and same_purpose


def disagree(one: Stance, other: Stance) -> bool:
    """Whether one gives up or denies what the other holds, or they choose differently for one purpose."""
    if holds(one, other.given_up) or holds(other, one.given_up):
        return True
    if one.negated != other.negated:
        return bool(one.words) and one.words == other.words and not (one.given_up or other.given_up)
    rivals = bool(one.chosen and other.chosen) and not (one.chosen <= other.chosen or other.chosen <= one.chosen)
    return rivals and not one.negated and bool(one.scope) and one.scope == other.scope
