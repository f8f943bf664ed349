"""What a statement chooses, what it gives up and what for, as far as its wording shows."""

import re
from functools import lru_cache
from typing import NamedTuple

from reverie.rem.rules.cues import REASON
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.sentences import sentences
from reverie.text.terms import stem
from reverie.text.wording import FRAMING, cue

Words = frozenset[str]

_END = r"(?= (?:for|as|in|on|to|at|with|over|instead|rather|after|and|but|so|from|last|now|when)\b|[,;:(]|$)"
_CHOICE = lazy_pattern(
    r"\b(?:use[sd]?|using|cho(?:se|sen|ose)|picked|adopted|prefer|opted for"
    r"|(?:went|go|going|stick\w*) (?:with|back to)"
    r"|(?:settled|standardi[sz]ed|decided|agreed) on|(?:switch|migrat|mov|chang)\w* (?:\S+ ){0,10}?to"
    r"|replac\w+ (?:\S+ ){1,8}?with|(?:store|keep|run|host|deploy|work|live)\w* (?:\S+ ){0,4}?(?:in|on|to|with|at))"
    rf" (?!to )(.{{1,60}}?){_END}",
    re.IGNORECASE,
)
_VALUE = lazy_pattern(rf"\b(?:is|are) (?:now )?([A-Z\d].{{0,60}}?){_END}")  # A name or a number.
_DROPPED = lazy_pattern(
    rf"\b(?:dropped|dropping|ditched|abandoned|(?:mov|switch|migrat)\w+ (?:off|away from)) (.{{1,60}}?){_END}",
    re.IGNORECASE,
)
_REPLACED = lazy_pattern(
    r"\b(?:switch|migrat|mov|chang)\w* (?:\S+ ){0,4}?from (.{1,60}?) to |\breplac\w+ (.{1,60}?) with "
    r"|(?:\b(?:instead of|no longer use|stopped using|(?:switch|migrat|mov)\w* (?:away from|off|to \S+ from))"
    r"|\buse \S+,? not) (.{1,60}?)(?= because| since| for | after | due | as | last | in | so |[,;]|\.?$|\. )",
    re.IGNORECASE,
)
_DECLINED = cue("not|never|won't|against|rejected|ruled out|abandoned")
_PUT_BACK = cue(r"re-?(?:created|built|added|installed|made)|restored|(?:put|added|brought) (?:\S+ )?back")
_NEGATION = cue(r"not|never|no|cannot|avoid|stop|stopped|against|rejected|\w+n['’]t")
_COMPARISON = cue(r"instead of")
_WORD = lazy_pattern(r"\w+(?:[.'’]\w+)*[+#]*")
_ANY_PURPOSE = frozenset(["deploy", "host", "run", "store", "keep"])
# A switch that is said of one of these leaves the rest of the project as it was.
_NARROWING = frozenset(map(stem, "test testing staging dev development local locally CI prototype demo script".split()))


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
    return frozenset(map(stem, _WORD.findall(text))) - FRAMING


def spellings_of(text: str) -> list[tuple[str, str]]:
    """Each word, and how it was written."""
    return [(stem(written), written) for written in _WORD.findall(text)]


def replaced(sentence: str) -> str | None:
    """What the sentence says has been given up for something else."""
    found = _REPLACED.search(sentence)
    if found is None or _DECLINED.search(sentence, 0, found.start()):
        return None
    return next(filter(None, found.groups()))


@lru_cache(20_000)
def stance_of(text: str) -> Stance:
    first = next(iter(sentences(text.replace("`", "").replace("*", ""))), "").rstrip(".!?")
    clause = (REASON.split(first)[0] or first).strip(" ,")
    dropped = None if _PUT_BACK.search(text) else _DROPPED.search(clause)
    given_up = words_of(replaced(clause) or (dropped[1] if dropped else ""))
    choices = (found for wording in (_CHOICE, _VALUE) for found in wording.finditer(clause))
    choice = next((found for found in choices if not words_of(found[1]) <= given_up), None)
    through_choice = clause[: choice.end()] if choice else clause
    # "No longer use X" gives X up, where "did not switch from X" gives up nothing.
    negated = bool(_NEGATION.search(re.sub(r"(?i)no longer|stopped using", "", through_choice)))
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
    scope = new.scope - _ANY_PURPOSE
    same_purpose = bool(purpose & scope) if scope else not (purpose and new.compares)
    return holds(old, new.given_up) and same_purpose and new.scope & _NARROWING <= old.words


def disagree(one: Stance, other: Stance) -> bool:
    """Whether one gives up or denies what the other holds, or they choose differently for one purpose."""
    if holds(one, other.given_up) or holds(other, one.given_up):
        return True
    if one.negated != other.negated:
        return bool(one.words) and one.words == other.words and not (one.given_up or other.given_up)
    rivals = bool(one.chosen and other.chosen) and not (one.chosen <= other.chosen or other.chosen <= one.chosen)
    return rivals and not one.negated and bool(one.scope) and one.scope == other.scope
