"""What wording says about a sentence, whoever speaks it."""

import re

from reverie.text.sentences import is_balanced
from reverie.text.stop_words import STOP_WORDS
from reverie.text.terms import stem


def cue(pattern: str) -> re.Pattern[str]:
    """Alternatives that match as whole words, in any case."""
    return re.compile(rf"(?<![\w-])(?:{pattern})(?![\w-])", re.IGNORECASE)


_DOUBT = (
    r"I (?:think|guess|suspect|bet|believe|assume|reckon)|maybe|perhaps|probably|possibly|apparently|presumably"
    r"|my (?:guess|hunch)|not sure"
)
DOUBT = cue(_DOUBT)
HEDGE = cue(rf"{_DOUBT}|likely|might|may be|could be|seems?|appears? to")
REASON = cue(
    r"because|since(?! (?:the (?:last|initial|first)|then|\d))|otherwise|due to|so that(?!')|to (?:avoid|prevent)"
    r"|as (?:it|they)|which means"
)
_CAUSE = cue(
    r"root cause(?: \w+){0,8}? (?:is|was)|root cause(?=:)|^turn(?:s|ed) out"
    r"|(?:is|was|were|are|(?<!can )be) (?:\w+ly )?(?:caused by|due to)"
    r"|the (?:\w+ )?(?:issue|problem|bug|cause|culprit|reason) (?:here )?(?:is|was)(?! (?:for|in|with|on|at|still)\b)"
    r"|(?:fail(?:s|ed|ing)?|br(?:oken?|eaks)|crash(?:es|ed|ing)|h[au]ngs?|happen(?:s|ed)|occur(?:s|red)|flaky|slow"
    r"|tim(?:es|ed|ing) out)(?: \S+){0,3} because"
)
INSTRUCTION = cue(
    r"must|should|always|never|required? to|need to|ha(?:ve|s) to|make sure|do not|don't|from now on|agents?"
    r"|assistants?"
)

_FILLER = re.compile(
    r"(?:(?:yes|yeah|yep|yup|no|nope|right|well|hmm+|oh|ah|great|all good|good(?: catch| point| question)?|thanks"
    r"|(?:that )?makes sense|I see the (?:issue|problem)|understood|done|fixed|found it|got it|confirmed|exactly|sure"
    r"|perfect|hi|hello|hey|note|important|reminder|heads up|you're (?:absolutely )?right|in short|short answer"
    r"|bottom line|for the record|however|first|finally|one more thing"
    r"|[\w' ]{2,25} (?:not (?:correct|right|true)|wrong)(?=,)) ?(?:[,:!—–]|- )+ *"
    r"|(?:ok(?:ay)?|btw|fyi|so|and|but|also|actually|anyway|please|not sure,? but|now(?= [`a-z]))(?:[,:!]| [—–-])? +"
    r"|it (?=turn(?:s|ed) out)|(?:remember|note|(?:keep|have|bear) in mind)(?: that|:) +"
    r"|the (?:key|critical|important) \w+(?::| is that) +)+",
    re.IGNORECASE,
)
_LEANS_BACK = re.compile(
    r"(?:this|that|these|those|it|its|they|their|them|he|she|each|either|neither|all (?:of|three|four)|such|same"
    r"|both (?:are|were|of|have|now|use)|here|then|now|which|or|plus|instead(?! of)|otherwise|again|just|still|not"
    r"|since then|similarly|later|over time|additionally|alternatively|previously|for (?:example|instance)|example"
    r"|in (?:that|other|your)|one|another|(?:after|before|if|when|since|once|with|without) (?:that|it|they|so|not)"
    r"|turn(?:s|ed) out,? (?:that )?(?:it|he|she|they)|the (?:problem|issue|fix) is (?:only|still|the same|that it)"
    r"|a few|options?|step|line|scenario|case|item|both \w+s\b(?! `)|there(?:'s| is| are) (?:one|two|three|a few)"
    r"|the (?:other|first|second|third|latter|former"
    r"|same|rest|only|two|last"
    r"|trade-?off|difference|distinction|\w+ (?:alternative|approach|option)"
    r"|(?:function|method|command|script|code|comment|file|change|check|condition|logic|error|output|feedback"
    r"|plan)s?(?! `)))\b",
    re.IGNORECASE,
)
_POINTS_AWAY = cue(
    r"above|below|here(?!\.?$)|the following|as follows|lines? ~?\d+|^for \d"
    r"|(?:option|step|task|item|scenario|bug|issue|phase"
    r"|problem|case|section|fix|test|approach|part|pr) #?(?:\d\d?|(?-i:[A-D]))|as you (?:said|described)"
    r"|(?:that|this) one|(?:the )?same (?:problem|bug|issue|pattern)"
)
_DEMONSTRATIVE = cue(r"this|these|those")
_LOOSE_OBJECT = re.compile(
    r"(?:(?!but )[^\s`]+ ){1,4}(?:them\b|(?:it|that)(?:[.,]|$| (?:to|in|on|for|with|again|way)\b))"
)
_DEBRIS = re.compile(
    r"https?://|(?<!\w)\[[a-z ]+\]|[a-z ]\.\.\.|…|\||<-|/(?:home|Users|tmp)/"
    r"|\b(?=[a-f]{0,40}\d)(?=\d{0,40}[a-f])[0-9a-f]{7,40}\b"
)
_STANDING_SCOPE = cue(r"this (?:project|repo|repository|codebase|team|app|service|because)")

_WORD = re.compile(r"[A-Z]?[a-z]+'[a-z]{1,2}\b|[A-Z]?[a-z]{2,}|[A-Z][a-z]|[A-Z]{2,}(?![a-z])|[^\W\d_a-zA-Z]{2,}")
_NAME = re.compile(
    r"`([\w./-]{3,60})(?:\(\))?`|(?<![\w`./-])([\w/-]{1,60}\.(?:py|go|rs|tsx?|jsx?|md|json|toml|ya?ml|sh|sql|rb"
    r"|java)\b)"
    r"|(?<=[a-z,] )([A-Z][A-Za-z0-9]{2,30})\b(?![-.']\w)"
)
_MOST_NAMES = 5


def without_filler(sentence: str) -> str:
    filler = _FILLER.match(sentence)
    return sentence[filler.end() :] if filler else sentence


def is_diagnosis(text: str) -> bool:
    return bool(_CAUSE.search(text))


def is_whole(sentence: str) -> bool:
    """Whether it is a statement in prose that needs no code, list or numbered thing beside it."""
    return (
        not sentence.rstrip(")\"' ").endswith(("?", ":", ",", ";"))
        and is_balanced(sentence)
        and not _DEBRIS.search(sentence)
        and not _POINTS_AWAY.search(sentence)
    )


def stands_alone(sentence: str) -> bool:
    """Whether it can open a node: nothing in it refers to an earlier sentence."""
    main_clause = REASON.split(_STANDING_SCOPE.sub("", sentence))[0] or sentence
    opening = " ".join(main_clause.split()[:10])
    leans = _LEANS_BACK.match(sentence) or _DEMONSTRATIVE.search(opening) or _LOOSE_OBJECT.match(opening)
    return is_whole(sentence) and not leans


def topic(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning."""
    return frozenset(map(stem, _WORD.findall(text))) - STOP_WORDS


def share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0


def names(text: str) -> tuple[str, ...]:
    found = (quoted or file or proper for quoted, file, proper in _NAME.findall(text))
    return tuple(dict.fromkeys(name for name in found if any(map(str.isalpha, name))))[:_MOST_NAMES]
