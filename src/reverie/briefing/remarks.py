"""The parts of a user's message that could be their word on a subject, and how surely one is about a given rule."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.pastes import typed_paragraphs
from reverie.text.wording import Terms, cue, subject_of, tells_of_change

_LONGEST_REMARK = 300
_FEWEST_TERMS = 4  # A shorter remark shares most of its terms by chance.
_ASKS = lazy_pattern(
    r".*[?？]\W*$|(?:\w+,? )?(?:what|why|how|where|which|(?:can|could|would|did|do|are) you)\b"
    r"|(?:(?:does|did|is|will|can|should) (?:it|this|that|there)|(?:do|did|are|can|should|shall) (?:we|i))\b",
    re.IGNORECASE,
)
_ONLY_A_PATH = lazy_pattern(r"[\w@~.-]*/[\w./-]*$", re.ASCII)
_RULED = lazy_pattern(r"([^\w\s.!?])\1{5}")  # A program drew this line.
_ERRAND = lazy_pattern(
    r"(?:(?:ok(?:ay)?|yes|yeah|great|now|and|also|then|so|please|let'?s|go ahead and)\W+)*"
    r"(?:fix|add|run|check|commit|create|update|review|implement|look|read|show|tell|explain|open|push|merge|bump|try"
    r"|continue|investigate|find|help|verify|start|launch|give|remove|delete|make|resolve|test|rebase"
    r"|finish|proceed|save|list (?:the|all|out|down)|analy[sz]e|(?:we are|i am|i'm) (?:about|going) to"
    r"|we need to|i (?:want|need|get|see|got|just))\b",
    re.IGNORECASE,
)
_GENERAL = cue(r"all|every\w*|each|any|only|always|never|whole|is|are|we're|we use|should|must")
_POINTS = cue(r"this|these|those|(?:the|see) (?:above|below)|errors|fail\w*|still|seems?|maybe|i think|for now")


class Remark(NamedTuple):
    text: str
    terms: Terms
    is_change: bool
    is_general: bool  # It says how things are, or speaks of all of a kind.
    is_passing: bool  # It is worded as an errand, or is about what is on the screen.


@lru_cache(2_000)
def remarks_in(message: str) -> tuple[Remark, ...]:
    """Each typed statement with its neighbours, as far as they fit: a new choice is often in the next sentence."""
    found = []
    for paragraph in typed_paragraphs(message):
        stated = [sentence for sentence in paragraph if not _ASKS.match(sentence) and not _RULED.search(sentence)]
        if len(whole := " ".join(stated)) <= _LONGEST_REMARK:
            texts = [whole]
        else:
            texts = [" ".join(stated[start : start + 2]) for start in range(len(stated))]
        found += [remark_of(text) for text in texts if subject_of(text) and not _ONLY_A_PATH.match(text)]
    return tuple(found)


def remark_of(text: str) -> Remark:
    terms, is_change = subject_of(text), tells_of_change(text)
    is_passing = bool(_ERRAND.match(text)) or (not is_change and (len(terms) < 3 or bool(_POINTS.search(text))))
    return Remark(text, terms, is_change, bool(_GENERAL.search(text)), is_passing)


def overlap(terms: Terms, remark: Remark, rarity: Mapping[str, float]) -> float:
    """The cosine of two sets of terms, in which a rare one counts for more. "Prod" passes for "production"."""
    openings = {term[:4] for term in remark.terms}
    alike = (term for term in terms if term[:4] in openings)
    shared = [term for term in alike if term in remark.terms or _is_abridged(term, remark.terms)]
    if all(term.isdigit() for term in shared):  # A number alone is shared by chance.
        return 0.0
    weight = sum(rarity[term] for term in shared) / sum(rarity[term] for term in terms)
    return float((weight * min(len(shared) / max(len(remark.terms), _FEWEST_TERMS), 1)) ** 0.5)


def _is_abridged(term: str, others: Terms) -> bool:
    alike = (other for other in others if other[:4] == term[:4] and abs(len(other) - len(term)) <= 3)
    return len(term) > 3 and any(other.startswith(term) or term.startswith(other) for other in alike)
