"""The grammar of "I changed my mind", and of an order or a choice after it that outlasts the task at hand."""

import re

from reverie.rem.rules.phrases import A_KIND, VERB
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.wording import NOT_A_BRANCH

_CHANGED = r"(?:(?:i|we)(?:'ve| have)? )?changed (?:my mind|our minds?)(?: again)?(?: (?:about|on) (?:that|this|it))?"
_PAUSE = r"(?:[:;,]| ?[—–]| -+) ?"
_TOPIC = r"(?:about|on) [^:;,.]{1,40}?"
_A_KIND_AS_TOPIC = rf"(?=(?:about|on) {A_KIND}){_TOPIC}{_PAUSE}"
_LEAD = r"(?:please |let's |(?:we|you) (?:should|must) |we(?:'ll| will) |i want (?:you )?to )?"
_OF_THE_TASK = (
    r".*(?:\b(?:here|there|again|now|this|these|those|both|either|neither|mine|yours|changes|edits"
    r"|(?:before|after) \w+ing (?:the|it|that)|(?:tests|docs|comments) (?:for|to|in) the)\b"
    r"|\w\.(?:py|go|rs|[tj]sx?|md|json|toml|ya?ml)\b)"
)
# Verbs that tell how to work. Any word would not do: "blue looks better" reads like "squash commits".
_PRACTISE = (
    r"(?:keep(?! \w+ing)|write|put|store|squash|rebase|pin|indent|format|name|prefix|sign|log|mock|allow|require|ask"
    r"|document|treat)"
)
_STEP = rf"(?:{_PRACTISE}|run|lint|test|build|check|commit|push|merge|deploy|release|update)"
_PLURAL = r"(?:\w+ )?\w{2,}[^\Wsu]s\b"

_CHOOSE = rf"{_LEAD}(?:use|go with|stick with|switch(?: back)? to|go back to) {NOT_A_BRANCH}"
_CHOICE = rf"{_CHOOSE}{A_KIND}"
_COLOUR = r"(?:red|green|blue|yellow|orange|purple|pink|gr[ae]y|white)\b"  # Black is a formatter too.
_NAME_ALONE = (
    rf"(?!{_COLOUR})(?={A_KIND})[^\s,;]+(?-i: [A-Z]\w+)?(?: instead| after all| please)?(?:[.!]?$|[,;] | because )"
)
# "Use blue for the button" is an errand. A choice lasts if it is agreed, replaces something, or is for a kind of thing.
_LASTS = (
    r"(?!.*\b(?:for|on|in) (?:the|that|my|your)\b)"
    rf"(?=let's |we\b|.*(?: instead of| rather than|, not) |.* for {A_KIND})"
)
_ORDER = (
    rf"{_LEAD}(?:(?:always|never) {VERB}|(?:i )?prefer {A_KIND}|only use {A_KIND}"
    rf"|(?:(?:don't|do not) \w+|avoid|stop \w+ing) (?={A_KIND})(?:{_PLURAL}|(?:(?<=use )|(?<=using ))\S)"
    rf"|(?:only )?{_PRACTISE} (?={A_KIND}){_PLURAL}"
    rf"|(?:only )?{_STEP}(?: .+)? (?:before|after|when|on) (?:\w+ing|every|each)\b)"
)
# "The separate commits" are those of every task if the topic is a kind of thing, as "merging" is.
_ORDER_ON_A_KIND = rf"{_A_KIND_AS_TOPIC}{_LEAD}(?:keep|use|prefer) the {_PLURAL}"
_OPENING = rf"{_CHANGED}(?:{_PAUSE}| (?=about |on ))(?!{_OF_THE_TASK})"

A_NEW_CHOICE = rf"{_OPENING}(?P<text>(?:{_A_KIND_AS_TOPIC}|(?:{_TOPIC}{_PAUSE})?{_LASTS}){_CHOICE}.*)"
# No shared word ties it to the note that it reverses, so its opening is kept to warn whoever reads both.
A_BARE_CHOICE = rf"(?P<text>{_OPENING}{_CHOOSE}{_NAME_ALONE}.*)"
ANY_NEW_CHOICE = rf"{_OPENING}(?P<text>(?:{_TOPIC}{_PAUSE})?{_CHOICE}.*)"
A_NEW_ORDER = rf"{_OPENING}(?P<text>(?:(?:{_TOPIC}{_PAUSE})?{_ORDER}|{_ORDER_ON_A_KIND}).*)"

_ANNOUNCEMENT = lazy_pattern(rf"({_CHANGED}(?: {_TOPIC})?)[.!:]?", re.IGNORECASE)


def announcement(sentence: str) -> str:
    """A sentence that only tells of a change of mind, as an opening for the next one. Any other gives nothing."""
    found = _ANNOUNCEMENT.fullmatch(sentence)
    return f"{found[1]}: " if found else ""
