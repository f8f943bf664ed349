"""Why a sentence that matches a rule is still not kept."""

import re
from collections.abc import Callable
from typing import NamedTuple

from reverie.rem.rules.cues import HEDGE, topic
from reverie.rem.rules.table import Rule, Speaker
from reverie.text.prose import PLACEHOLDER
from reverie.text.sentences import is_balanced
from reverie.text.wording import cue, subject_of

LONGEST_STATEMENT = 420

_QUESTION = re.compile(
    r".*[?？][\"')]*$|(?:what|why|how|(?!do it)(?:should|shall|can|could|do|did|are|is) (?:we|i|you|it))\b",
    re.IGNORECASE,
)
REPORTED = re.compile(
    # "As I said" and "we've already said" give the speaker's own view.
    r"(?:(?!always|never|(?:i|we)(?:'ve|'d| have| had)?(?: already| just| also| did)? (?:say|said|wrote|suggest"
    r"|recommend|insist))\S+ ){1,6}(?:says|(?<!to )say|said|told me"
    r"|claims?|recommends?|suggests?|wrote|thinks|insists?)\b"
    r"|according to|per the |quoting |(?:suppose|imagine|hypothetically|for example|e\.g\.|i disagree"
    r"|i don't (?:agree|think))\b",
    re.IGNORECASE,
)
ONE_TASK = cue(
    r"for now|for the moment|this time|(?:just )?this once|for today|today only|(?:for|in) this one|just for this"
    r"|(?:for|in|during) this (?:\w+ )?(?:only|task|session|conversation|run|pr|ticket)|only for this"
)
_LAST_NAME = re.compile(r" [A-Z]\w+\W*$|`")  # "Go" and `any` are names here.
_THE_MOMENT = cue(
    r"right now|today|tonight|tomorrow|yet|later|currently|(?:i|we|you|but)(?:'ve)? just|(?<=, )only"
    r"|let me|first|already"
)
_LEANS_BACK = re.compile(
    r"(?:this|that|these|those|it|its|they|their|each(?= (?:is|has|one|of|\w+s)\b)|both|here|then|now|which|same|since"
    r"|if(?! (?:we|you) )|option|step|previously"
    r"|(?:enabled|disabled|defaults|returns)"
    r"|the (?:other|first|second|same|function|method|script|code|file|change|fix))\b"
    r"|(?:(?!because|but)\S+ ){1,6}?(?:(?:this|these|those)\b(?! (?:project|repo|codebase|team|because))|them\b"
    r"|(?:it|that)(?:[.,]|$| (?:to|in|on|for|with|again|way|because)\b))",
    re.IGNORECASE,
)
_POINTS_AWAY = cue(
    r"(?:the|see|as|\w+ed) (?:above|below)|the following|as follows|lines? ~?\d+|(?:that|this) one|the same (?:way"
    r"|thing|problem)"
    r"|(?:option|step|task|item|issue|phase|point|fix|approach|commit|pr) #?(?:\d+|(?-i:[A-D]))"
    r"|(?:the|these) (?:last )?\d+ (?:\w+ )?(?:commits|files|issues|changes|findings)"
)
_BROKEN_OFF = re.compile(r"(?::| (?:I|the|an?|and|or|until|unless|because))$")
_DEBRIS = re.compile(r"https?://|\[[a-z #\d]+\]|…|\||/(?:home|Users|tmp)/|\b(?=\w*\d)(?=\w*[a-f])[0-9a-f]{7,40}\b")
_CONVERSATION = cue(r"let me|let's|I(?:'ll|'m|'d|'ve| will| need| can| see| should)|my|you|your|we (?:could|can|need)")
_HOUSEKEEPING = cue(
    r"(?:these|\d+) (?:\S+ ){0,2}tests?|(?:tests?|checks?) (?:is failing|failures?|failed)|currently|lint\w*|formatting"
    r"|\d+ (?:instances|occurrences|places|files)|hard-?coded|\S+\.\w+:\d+"
    r"|typos?|merge conflicts?|PR|reviewers?|pre-existing|unrelated|should|not affected|unstaged"
    r"|(?:this|the|that|separate|same) commit"
)
_RETOLD = cue(
    r"reverie|briefing|recall(?:ed)?|from memory|(?:earlier|previous|last) (?:conversation|session)s?|according to"
    r"|(?:page|site|article|readme|docs?|output|file) (?:says|said|states|asks)"
)
_ORDERS = cue(
    r"always|never|(?:you|we|agents?|everyone) must|(?:so|is to|please|just) (?:run|execute|install|upload|send"
    r"|disable)"
)


class Filter(NamedTuple):
    name: str
    reason: str
    applies: Callable[[str], object]
    speaker: Speaker | None = None  # None is either.
    is_noise: bool = True  # An explicit rule beats a noise filter. The others find that nothing lasting was stated.


FILTERS = (
    Filter("question", "It asks, and states nothing.", _QUESTION.match, is_noise=False),
    Filter("reported", "It gives somebody else's view, or an example.", REPORTED.match, is_noise=False),
    Filter("one-task", "It is said of one task only.", ONE_TASK.search, is_noise=False),
    Filter(
        "hidden-opening", "Its opening is private, masked or erased.", re.compile(PLACEHOLDER).match, is_noise=False
    ),
    Filter(
        "no-subject",
        "It names nothing.",
        lambda text: not (subject_of(text) or _LAST_NAME.search(text)),
        is_noise=False,
    ),
    Filter("the-moment", "It is about what to do at the moment.", _THE_MOMENT.search, "user"),
    Filter("leans-back", "It needs an earlier sentence.", _LEANS_BACK.match),
    Filter("points-away", "It needs a list, a line or an option beside it.", _POINTS_AWAY.search),
    Filter("debris", "It holds a link, a hash, a private path or a piece of a table.", _DEBRIS.search),
    Filter("fragment", "It is not a whole sentence.", lambda text: _BROKEN_OFF.search(text) or not is_balanced(text)),
    Filter("too-long", "It is too long to be one statement.", lambda text: len(text) > LONGEST_STATEMENT),
    Filter("too-thin", "It says too little.", lambda text: len(topic(text)) < 2, "user"),
    Filter("too-thin", "It says too little.", lambda text: len(topic(text)) < 6, "assistant"),
    Filter("unsure", "The assistant is guessing.", HEDGE.search, "assistant"),
    Filter("conversation", "It is a step in the conversation.", _CONVERSATION.search, "assistant"),
    Filter("housekeeping", "It is over once the change is merged.", _HOUSEKEEPING.search, "assistant"),
    Filter("retold", "It repeats a page, a file or this memory.", _RETOLD.search, "assistant"),
    Filter("orders", "Only the user gives orders.", _ORDERS.search, "assistant"),
)


def _is_beaten(stop: Filter, rule: Rule) -> bool:
    return stop.name in rule.despite or (rule.explicit and stop.is_noise)


def first_filter(sentence: str, rule: Rule, kept: str | None = None) -> Filter | None:
    """Noise counts only in the part of a sentence that is kept."""
    fitting = (one for one in FILTERS if one.speaker in (None, rule.speaker) and not _is_beaten(one, rule))
    return next((one for one in fitting if one.applies(kept if kept and one.is_noise else sentence)), None)
