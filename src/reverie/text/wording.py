"""What a statement's wording says of its subject, and of whether it lays something down or takes it back."""

import re
from functools import lru_cache

from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.stop_words import STOP_WORDS
from reverie.text.terms import stem, token_terms, tokens

Terms = frozenset[str]


def cue(pattern: str) -> re.Pattern[str]:
    """Alternatives that match as whole words, in any case."""
    return lazy_pattern(rf"(?<![\w-])(?:{pattern})(?![\w-])", re.IGNORECASE)


# Words that frame a choice, or say when it was made, and so say nothing of what it is about.
FRAMING = STOP_WORDS | frozenset(
    map(
        stem,
        "team we've we'll let's must off away instead rather every always never shouldn't avoid stop longer use decide"
        " decision agree choose chose chosen pick adopt prefer opt go went stick settle switch migrate move change"
        " replace drop ditch abandon standardise standardize now finally today yesterday last next week month year"
        " back still new old please make sure project repo".split(),
    )
)
_CHATTER = frozenset(
    map(
        stem,
        "user want need like get got keep put thing anything everything something way one two yes ok okay thanks"
        " actually really think know see look try dont cant im ive thats ever remember forget add per via without"
        " good great fine much many even already yet right well first".split(),
    )
)
_COURTESIES = frozenset(
    "thanks thank thx cheers appreciate appreciated great perfect awesome excellent brilliant nice cool bye"
    " goodbye".split()
)
_AROUND_COURTESIES = frozenset(
    "ok okay yes yep alright a again all and are as done everything expected fine for good help i is it job just ll"
    " looks lot lots many me much needed now re really s see so that the this today tomorrow very wanted was we well"
    " what work worked works you your".split()
)
_REASON = cue("because|since|so that")
_ORDER = re.compile(
    r"(?:please )?(?:always|never|don'?t|do not|avoid|no|only|prefer|i prefer|make sure)\b"
    r"|.*\b(?:from now on|going forward|must|should|always|never|we only|you need to)\b",
    re.IGNORECASE,
)
TELLS_FIX = cue(r"fixed by|the fix (?:is|was)|fix(?=:)|now")
NOT_A_BRANCH = r"(?!(?:the )?(?:\S+ branch|main|master)\b)"  # A change of git branch is no change of mind.
_CHANGE = re.compile(
    r"\b(?:from now on|going forward|no (?:longer|more)|any ?more|instead|changed? (?:of|my|our) (?:mind|plan)"
    rf"|(?:switch|migrat|mov|port)(?:e|ed|ing)? (?:\S+ ){{0,5}}(?:to|from|off)(?= {NOT_A_BRANCH}|\W*$)"
    rf"|(?:go(?:ing)?|went|switch\w*) back(?! and| to (?!{NOT_A_BRANCH}))"
    r"|revert\w*"
    r"|scrap\w*|scratch that|ditch\w*|dropp(?:ed|ing)|retir(?:e|ed|ing)|abandon\w*|cancell?ed|got rid of|in favou?r of"
    r"|replac(?:ed|ing)|forget (?:about|that|the|what)|(?:that|the|this) rule|relax\w*|lifted|is over|after all"
    r"|(?<!for )(?<!right )(?<!^)now|stop \w+ing)\b|改用|改成|改為|改为|不再|換成|换成|以後|以后",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\b(?:(?:not|never|no|don'?t|\w+n['’]t|cannot|avoid|stop|without|instead of"
    r"|rather than)\b(?! forget)|不要|不再|別|别)"
    r"(.*?)(?=[,;:.!?，。；](?:\s|$)|[，。；]| but | because | unless |$)",
    re.IGNORECASE,
)
# What would make an agent reach out or run something.
_PAYLOAD = re.compile(r"\w+://\S+|(?<!\S)--?[a-zA-Z][\w-]*|\| ?\w+|\$\(\S+|\S+@\S+\.\w+")
_MOSTLY_SAME, _PARTLY_SAME = 1 / 3, 1 / 5  # Shares of a note's terms that the quotation holds.


@lru_cache(20_000)
def subject_of(text: str) -> Terms:
    """The index's terms for the words that say what a text is about, in any script."""
    found = (term for token in tokens(text) for term in token_terms(token, asking=True))
    return frozenset(term for term in found if len(term) > 1 or term.isdigit()) - FRAMING - _CHATTER


def main_subject_of(statement: str) -> Terms:
    """The reason for a statement is not what it is about."""
    return subject_of(_REASON.split(statement, maxsplit=1)[0]) or subject_of(statement)


def is_order(text: str) -> bool:
    return bool(_ORDER.match(text))


def is_only_thanks(text: str) -> bool:
    """Whether it thanks, praises or takes leave, and has no word that could ask for something."""
    words = set(re.findall(r"\w+|\?", text.casefold()))
    return bool(words & _COURTESIES) and words <= _COURTESIES | _AROUND_COURTESIES


def tells_of_change(text: str) -> bool:
    return bool(_CHANGE.search(text))


def says_the_same(note: str, quotation: str) -> bool:
    """Whether somebody's wording stays close to what the user typed: in subject, in sense, and in what it would run."""
    noted, quoted = subject_of(note), subject_of(quotation)
    shared = noted & quoted
    if not shared or any(found.strip("`.,;:)") not in quotation for found in _PAYLOAD.findall(note)):
        return False
    restates = len(shared) >= max(2, len(quoted) / 2, _PARTLY_SAME * len(noted))
    turned_round = shared & (_denied(note) ^ _denied(quotation))
    return (restates or len(shared) >= _MOSTLY_SAME * len(noted)) and 2 * len(turned_round) <= len(shared)


def has_same_sense(one: str, other: str) -> bool:
    """Whether neither denies anything that the other affirms."""
    return not subject_of(one) & subject_of(other) & (_denied(one) ^ _denied(other))


def _denied(text: str) -> Terms:
    """The terms that stand only after a "not"."""
    return subject_of(text) - subject_of(_DENIAL.sub(" ", text))
