"""The forms of sentence in which people decide, reject, forbid, prefer, guess and inform."""

import re

from reverie.rem.rules.cues import cue

_WE = (
    r"(?:we|i|(?:the|our) team)(?:'ve| have| has|'re| are|'m| am)?"
    r"(?: (?:now|just|also|finally|all|really|actually|much|strongly|generally|recently|eventually|already))?"
)
_SETTING = r"(?:(?:for|in|on|after|as of|when|since|because|last|yesterday|today)\b(?:[^,]{0,60},|(?: \w+){0,3})? )?"
_EARLIER_CLAUSE = r"(?:[^?]{8,160}?(?:,? (?:so|and)|[:;]) (?=(?:we|i)\b))?"
# "Don't mock databases" is about a kind of thing, and so outlasts the task that "don't mock the database" belongs to.
_A_KIND = r"(?!(?:the|that|this|these|those|it|them|my|your|our|any|\w+thing|what|how|where|you|me|an?)\b)"
# "I always get a timeout" tells what happens to the speaker, where "I always rebase" tells what they do.
_A_DEED = r"(?!(?:\w+[^e]ed|had|knew|felt|thought|feel|love|get|see|hear|receive|hit|seem|end up|look forward)\b)\w+"


def _opening(pattern: str, lead: str = _SETTING) -> re.Pattern[str]:
    return re.compile(rf"{lead}(?:{pattern})(?![\w'-])", re.IGNORECASE)


_SWITCHED = r"(?:switch|migrat|mov)(?:ed|ing) (?:\S+ ){0,4}(?:from|to|off|away)"
DECIDED = _opening(
    rf"{_WE} (?:decided(?! nothing)|agreed|chose|chosen|picked(?! up)|settled on|opted|(?:went|going) with(?! my )"
    r"|dropped|dropping|ditched|rejected|ruled out|abandoned|adopted|standardi[sz]ed on|replac(?:ed|ing) .+ with"
    rf"|stopped using|no longer use|{_SWITCHED}|changed (?:\S+ ){{0,4}}from|sticking with|going to use|now use"
    r"|changed (?:our|my) mind)"
    r"|we(?:'ll| will| won't| will not) (?:use|go with|keep(?! \w+ing| it)|stick with|switch|support)"
    r"|(?:(?:the|our|final) )*decision(?= is| was|:)|(?:decided|agreed)(?: to| on| against|(?=:))"
    r"|we did a (?:migration|switch|move) from|(?:switched|migrated) (?:from|to)|(?:going|went|sticking) with"
    r"|settled on"
    rf"|let's (?:go with|stick (?:with|to)|standardi[sz]e on|switch (?:to|from)|(?:not )?use {_A_KIND}\S+)",
    _SETTING + _EARLIER_CLAUSE,
)
# What one person has just done to one thing, in the words of a decision.
ERRAND = _opening(
    r"i(?:'ve| have)?(?: just| also| already)? (?:dropped|rejected|moved|switched)(?: to)? (?:the|my|an?)"
)
REJECTED = _opening(
    r"(?:we|i(?= .+ because ))(?: also| already)? (?:tried|considered|evaluated|looked at) .+"
    r" (?:but|and it (?:didn't|did not|failed|was too))"
    r"|we(?:'re| are) not (?:using|going with|going to use)"
    r"|(?:\S+ ){1,5}(?:was|were|is|are) (?:ruled out|not an option|(?:rejected|abandoned)(?= because| as | in favou?r))"
)
PREFERRED = _opening(
    rf"{_WE}(?:'d| would)? (?:prefer|rather|(?:hate|dislike|(?:don't|do not) (?:like|want)) (?!to |not ){_A_KIND}\S+)"
    rf"|(?:we|i) (?:always|never) {_A_DEED}"
    r"|my preference is|prefer|from now on|going forward|in (?:the )?future|.+ (?:from now on|going forward)"
    rf"|(?:(?:don't|do not) \w+|avoid) {_A_KIND}(?!\w+ (?:the|that|it|any\w*)\b)\S+",
    _SETTING + _EARLIER_CLAUSE,
)
FORBIDDEN = _opening(
    r"(?:never|always)(?! (?:an?|the|on|been|had|too|so|good|great|nice|fun|here|there|\w{3,}ing|\w+[^e]ed"
    r"|\w+[^asu]s)\b)"
    r"|(?:don't|do not) ever|under no circumstances|(?:the )?rule(?= is|:)"
    r"|(?!I\b|your\b)(?:[\w`./'-]+(?<!\.) ){1,6}?(?:must|should (?:never|always|only)|(?:may|can) (?:never|only)"
    r"|(?:is|are) (?:not allowed|forbidden|banned))"
    r"|we (?:can't|cannot|don't|do not) (?:use|allow|support|ship|store|upgrade)"
)
GUESSED = _opening(
    r"i (?:think|suspect|believe|reckon)|(?:maybe|perhaps)(?! i\b)|my (?:guess|hunch) is|we (?:might|may|probably)"
)

# These count only in a short message, where they are its whole point.
TASTE = _opening(rf"i like {_A_KIND}\S+|(?:we|i) usually {_A_DEED}")
HABIT = _opening(
    rf"stop \w+ing {_A_KIND}\S+|no (?:\S+ ){{1,2}}(?:in|on) {_A_KIND}\S+"
    rf"|(?:only use|use only) .+ (?:for|in)|use {_A_KIND}(?:\S+ ){{1,3}}(?:(?:for|in) {_A_KIND}\S+|not|over)"
    r"|(?:run|write|put|name|format|deploy|build|install|indent) \w+s (?:with|in|using|under)"
    rf"|(?:all |every |{_A_KIND})(?:[\w-]+ )?[\w-]+(?<=s) should(?:n't| not)? (?!pass|work|now|already|still)\w+"
    r"|(?:make sure|remember|be sure) (?:to|you) .+ (?:before|after|when) (?:\w+ing|every|each|you)"
)
PRACTICE = _opening(
    r"we(?:'re| are) using|we (?:use|deploy|run|store|keep|host|ship|release)"
    r"|(?:the|this|our) (?:project|repo|repository|codebase|team|app|service|backend|frontend) (?:uses|runs on|targets)"
    r"|our (?:\w+ ){1,3}(?:(?:is|are) (?:to|on|in|at|\w+ed|(?-i:[A-Z\d`])\S*)|runs?|uses?|lives?)"
    r"|all (?:\w+ ){1,2}(?:are (?:stored|kept|written|in)|live in|go (?:in|through))|.+ our \w+ of choice"
)
TO_REMEMBER = cue(r"(?:please )?(?:remember|note|(?:keep|bear) in mind)(?: that|(?=:))|fyi|for the record|heads up")

# These ask for something, which outlasts its task only when it comes with a reason or a scope.
ADVICE = _opening(r"don't|do not|avoid|stop \w+ing|make sure|we (?:should|shouldn't)|i (?:don't|do not) (?:like|want)")
REQUEST = _opening(r"use|keep(?! \w+ing)|we (?:don't need|want)|let's|i(?: do)? want|i(?:'d| would)(?: also)? like")
WISH = cue(
    r"(?:we|it) (?:should|shouldn't|(?:really |also )?need to|don't (?:need|want)|use|do not)"
    r"|i(?: do)? (?:want|would (?:like|rather|replace))|i'd(?: also)? (?:like|rather)|we(?:'ve| have) (?:found|learned)"
)
