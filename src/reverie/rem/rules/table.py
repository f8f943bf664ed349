"""The patterns: one named rule for each way of saying something outright. The first that matches a sentence decides.

A pattern is tried at the start of a sentence, after fillers such as "OK, and". Each example is a test.
"""

import re
from typing import Literal, NamedTuple

Speaker = Literal["user", "assistant"]


class Rule(NamedTuple):
    name: str
    speaker: Speaker
    type: str  # The type of the node that it gives.
    example: str
    pattern: re.Pattern[str]  # Where it has a group `text`, that part alone is kept.
    explicit: bool  # No noise filter applies to it, and it is never a guess.


def _rule(name: str, speaker: Speaker, node_type: str, example: str, pattern: str, *, explicit: bool = False) -> Rule:
    return Rule(name, speaker, node_type, example, re.compile(rf"(?:{pattern})(?![\w'-])", re.IGNORECASE), explicit)


# A longer lead-in to a colon may introduce somebody else's words, and "it passes and never runs" gives no order.
_ANY_CLAUSE = (
    r"(?:[^:]{1,200}?(?:[,;]| [—–-]| so) |(?!(?:the|it|this|they|my|these)\b)[^:]{1,200}? (?:and|but) |\w+(?: \w+)?: "
    r"|(?:in|for|on) (?:this \w+|\w+) )??(?:please )?"
)
_SETTING = r"(?:(?:for|in|on|after|as of|since|last|yesterday)\b(?:[^,]{0,60},|(?: \w+){0,3})? )?"
_OUR_CLAUSE = "(?:i think )?" + _SETTING + r"(?:.{8,160}?(?:,? (?:so|and)|[:;]) (?=(?:we|i)\b))?"
_WE = r"(?:we|i|the team)(?:'ve| have| has|'re| are|'m| am)?(?: (?:now|just|also|finally|all|really|much|strongly))?"
# The bare verb of an order. "Always fails" and "never worked" tell what happens.
_VERB = (
    r"(?!(?:an?|the|on|in|so|too|mind|been|had|got|get an?|see|seen|seems?|heard|knew|thought|said|good|great|nice"
    r"|happy|glad|here|there|give up|(?!string)\w{3,}ing|(?!embed|shred)\w+[^e]ed|\w+[^asu]s)(?![\w-]))"
    r"`?[\w-]+"
)
# "Don't mock databases" is about a kind of thing, and so outlasts the task that "don't mock the database" belongs to.
_A_KIND = (
    r"(?!(?:the|that|this|these|those|it|them|my|your|our|any|\w+thing|what|how|to|if|yet|you|me|an?"
    r"|option|v?\d+|\w(?!\S\S))\b)\S+"
)
_DUTY = r"(?:(?:we|you) (?:should|must|want to)|make sure|be sure|ensure)"
_CAUSE = (
    r"root cause(?: \S+){0,8}? (?:is|was)|root cause(?=:)|(?:is|was|were|are|might be) (?:caused by|due to)"
    r"|the (?:real |actual )?(?:issue|problem|bug|cause) (?:is|was) that"
    r"|(?:fail(?:s|ed|ing)|broke|breaks|crash(?:es|ed)|h[au]ngs?|tim(?:es|ed) out)(?: \S+){0,3} because"
)

RULES = (
    _rule(
        "from-now-on",
        "user",
        "Preference",
        "From now on, write commit subjects in the imperative.",
        r".*\b(?:from now on|from here on|going forward)|(?:in (?:the )?future|next time),? (?!we |i |it )\w+"
        r"|(?:以後|以后|從現在|从现在)\w+",
        explicit=True,
    ),
    _rule(
        "always-never",
        "user",
        "Constraint",
        "Never push directly to main.",
        rf"{_ANY_CLAUSE}(?:(?:we|you) |(?:make sure|remember|i want|i need)(?: you)?(?: to)? )?"
        rf"(?:always|never(?: ever)?|don't ever|do not ever)(?:,? ever,?)? {_VERB}"
        r"|.*\b(?:(?:should|must|can|may|are to|is to) (?:always|never)|never allowed|under no circumstances)"
        rf"|i (?:always|never) (?:want|use)|\w*(?:永遠不要|永远不要|千萬不要|千万不要|一律)\w+",
        explicit=True,
    ),
    _rule(
        "remember",
        "user",
        "Fact",
        "Remember that the staging database is wiped every night.",
        r"(?:remember(?! (?:when|how|what|the time)\b)(?: this(?=:))?|(?:keep|bear) in mind|for the record)"
        r"(?: that| to)?[:,]? +(?P<text>.+)|(?:請|请)?(?:記住|记住)[\w：:，,]+",
        explicit=True,
    ),
    _rule(
        "switch",
        "user",
        "Decision",
        "We switched from Redis to Valkey because of the licence.",
        rf"{_OUR_CLAUSE}(?:{_WE} (?:(?:switch|migrat|mov)(?:ed|ing) (?:\S+ ){{0,4}}(?:from|to|off|away)(?! (?:the|my) )"
        r"|replac(?:ed|ing) .+ with|stopped using|no longer use|now use|(?:going|went) back to|ditched|abandoned"
        rf"|dropp(?:ed|ing) (?:{_A_KIND}|the (?!.*\b(?:table|column|index|database|commit|stash)\b).+ because))"
        rf"|let's (?:switch (?:to|from)|(?:go|switch) back to) (?!main|master|\S+ branch){_A_KIND})",
    ),
    _rule(
        "decision",
        "user",
        "Decision",
        "We decided to use Postgres because it has row locks.",
        rf"{_OUR_CLAUSE}(?:{_WE} (?:decided|agreed (?:to|on|that)|chose|chosen|settled on|opted|(?:went|going) with"
        r"|adopted|standardi[sz]ed on|sticking with)|we(?:'ll| will| won't| will not) (?:use|go with|support)"
        rf"|decision(?=:)|let's (?:go with|stick (?:with|to)|standardi[sz]e on|use) {_A_KIND}"
        rf"|use {_A_KIND}(?: \S+){{0,3}} instead of)",
    ),
    _rule(
        "rejection",
        "user",
        "Alternative",
        "We tried Celery but it kept dropping jobs.",
        r"we (?:tried|considered|evaluated) .+ but|we(?:'re| are) not (?:using|going with)|we (?:rejected|ruled out)",
    ),
    _rule(
        "each-time",
        "user",
        "Preference",
        "Before opening a pull request, we should run the whole suite.",
        rf"(?:before|after|when) (?:\w+ing|we|you|each|every)\b.{{3,80}}?"
        rf"(?:, (?:please )?(?!(?:i|we|you|it|feel|can|let)\b){_VERB}| {_DUTY})"
        rf"|(?:whenever|every time|each time) (?:we|you) .+|(?:{_DUTY}|run) .+ (?:before|after|whenever)"
        r" (?:\w+ing|every|each|you|we)",
    ),
    _rule(
        "told-before",
        "user",
        "Preference",
        "You forgot the example file again.",
        r"you (?:forgot|missed|skipped) .+ again|you keep \w+ing|(?:i (?:already )?told you|i keep telling you)"
        r" (?:to|not to|that)",
    ),
    _rule(
        "preference",
        "user",
        "Preference",
        "I prefer pytest over unittest.",
        rf"{_OUR_CLAUSE}(?:{_WE}(?:'d| would)? (?:prefer (?:to |you |that )?{_A_KIND}|prefer .+ over"
        rf"|(?:hate|dislike|(?:don't|do not) (?:like|want)) {_A_KIND})|prefer .+ over)",
    ),
    _rule(
        "prohibition",
        "user",
        "Preference",
        "Don't use mocks in integration tests.",
        rf"(?:(?:don't|do not) (?!forget|worry|know|bother)\w+|avoid|stop \w+ing) {_A_KIND}(?! (?:the|that|it)\b)"
        r"|(?:don't|do not) .+(?: because|, (?:it's|it is|they're|they are))",
    ),
    _rule(
        "reasoned-wish",
        "user",
        "Preference",
        "We shouldn't commit generated files, because they hide the real changes.",
        r"(?:(?:i|we)(?: also| really)? (?:don't|do not) (?:want|like|need)|we (?:should|shouldn't)|let's not)"
        r" .+(?: because| since| otherwise|, (?:it's|its|it is))|we (?:should not|shouldn't|must not) \w+"
        r"|(?:i|we) (?:don't|do not) want (?:you )?to \w+ (?!it|th)\S+",
    ),
    _rule(
        "standard",
        "user",
        "Constraint",
        "Passwords must be hashed with Argon2.",
        r"(?:(?!(?:i|we|you|it|they|that|this|there)\b)\S+ ){1,5}(?:must(?! have| feel| be \w+(?:ble|ful|ing)\b)"
        r"|should only|(?:is|are) (?:not allowed|forbidden|banned))"
        rf"|(?:all |every |(?={_A_KIND}))(?:[\w-]+ )?[\w-]+(?<=s) should(?:n't| not)? (?!pass|now|still|be able)\w+"
        rf"|we must (?!be|have)\w+|use {_A_KIND}(?: \S+){{0,2}} (?:for(?! more)|not) {_A_KIND}"
        rf"|(?:\S+ )?`[^`]+` should (?:use|run|stay)|{_ANY_CLAUSE}(?:make sure|ensure) (?:you|we) (?:don't|do not"
        rf"|never)",
    ),
    _rule(
        "practice",
        "user",
        "Fact",
        "We use Fly for hosting.",
        rf"{_ANY_CLAUSE}we (?:only \w+|(?:don't|do not) (?:use|support|allow))|we (?:use|deploy|host|store)"
        r"|(?:this|our) (?:project|repo|codebase|team) uses|all (?:\w+ ){1,2}are (?:stored|kept) in",
    ),
    _rule("cause", "user", "Bug", "The root cause was a stale DNS cache.", rf".*?\b(?:{_CAUSE})"),
    _rule(
        "guess",
        "user",
        "Assumption",
        "I think the nightly export times out on large invoices.",
        r"(?:i (?:think|suspect)(?: that| maybe)?|my (?:guess|hunch) is(?: that)?) (?:the|our) (?!.*\b(?:still|now"
        r"|should|needs?)\b)\S+"
        r"|(?:maybe we should|we might) (?:use|switch)",
    ),
    _rule(
        "diagnosis",
        "assistant",
        "Bug",
        "The root cause was that `load_cart` cached prices per process, so workers disagreed.",
        rf".*?\b(?:{_CAUSE})|.*`.+, causing",
    ),
    _rule(
        "limitation",
        "assistant",
        "Learning",
        "`Pool.acquire` doesn't time out by default, so a leaked connection blocks every later request.",
        r"(?=.*`).*\b(?:(?:doesn't|does not|can't|cannot) (?:support|understand|resolve|parse|read|handle|accept"
        r"|allow|recogni[sz]e|generate|reach|see)|by default|defaults to|(?:is|are) silently|(?:doesn't|does not"
        r"|can't|cannot) .+, so"
        r"|because \S+ cannot)",
    ),
    _rule(
        "failed-attempt",
        "assistant",
        "Alternative",
        "I tried caching the token, but it didn't work because the token rotates every minute.",
        r"i tried .+ but .+ because",
    ),
    _rule(
        "reasoned-choice",
        "assistant",
        "Decision",
        "We chose trigram indexes instead of Elasticsearch, because the catalogue is small.",
        r"(?:we|i) (?:decided|chose|went with) .+ (?:because|since)|(?=.*`).*\b(?:deliberate(?:ly)?"
        r"|intentional(?:ly)?|by design)"
        r"|decision: .+|(?:kept|used|uses) `.+ (?:because|since)",
    ),
)
