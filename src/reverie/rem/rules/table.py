"""The patterns: one named rule for each way of saying something outright. The first that matches a sentence decides.

A pattern is tried at the start of a sentence, after fillers such as "OK, and". Each example is a test.
"""

import re
from enum import Enum
from typing import Literal, NamedTuple

from reverie.rem.rules.changes_of_mind import A_BARE_CHOICE, A_NEW_CHOICE, A_NEW_ORDER, ANY_NEW_CHOICE
from reverie.rem.rules.phrases import (
    A_KIND,
    A_LIMIT,
    A_POINTER,
    A_STEP,
    AN_EDIT,
    AN_ERRAND,
    AN_ORDER,
    ANY_CLAUSE,
    CAUSE,
    DUTY,
    EVERY,
    HERE,
    ITS_MEMORY,
    MUST,
    OUR_CLAUSE,
    VERB,
    WE,
    WHY,
)
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.wording import NOT_A_BRANCH

Speaker = Literal["user", "assistant"]


class Occasion(Enum):
    """What must happen around a sentence whose wording alone proves too little. Such a sentence gives a guess."""

    REPLY = "in a short answer to the assistant"
    CORRECTION = "in a short message that stops a tool call, or that the assistant agrees with"
    HABIT = "once a second session has asked much the same"
    CONCLUSION = "in the last message of a change or an inquiry, if a commit or an earlier message bears it out"


class Rule(NamedTuple):
    name: str
    speaker: Speaker
    type: str  # The type of the node that it gives.
    example: str
    pattern: re.Pattern[str]  # Where it has a group `text`, that part alone is kept.
    explicit: bool  # No noise filter applies to it, and it is never a guess.
    occasion: Occasion | None
    despite: tuple[str, ...]  # The names of further filters that do not apply to it.
    reads_announcement: bool  # An "I changed my mind" in the sentence before counts as this one's opening.
    must_reverse: bool  # Its statement is kept only if it disagrees with a note that holds.


def _rule(
    name: str,
    speaker: Speaker,
    node_type: str,
    example: str,
    pattern: str,
    *,
    explicit: bool = False,
    only: Occasion | None = None,
    despite: tuple[str, ...] = (),
    reads_announcement: bool = False,
    must_reverse: bool = False,
) -> Rule:
    compiled = lazy_pattern(rf"(?:{pattern})(?![\w'-])", re.IGNORECASE)
    return Rule(name, speaker, node_type, example, compiled, explicit, only, despite, reads_announcement, must_reverse)


_A_WARNING = r"(?:make sure|ensure) (?:you|we) (?:don't|do not|never) (?!stop|break|miss|forget)\w+"

RULES = (
    _rule(
        "from-now-on",
        "user",
        "Preference",
        "From now on, write commit subjects in the imperative.",
        r".*\b(?:from now on|from here on)|(?!.* so (?:that )?(?:we|i) ).*\bgoing forward"
        r"|(?:in (?:the )?future|next time),? (?!we |i |it )\w+"
        r"|(?:以後|以后|從現在|从现在)\w+",
        explicit=True,
    ),
    _rule(
        "always-never",
        "user",
        "Constraint",
        "Never push directly to main.",
        rf"{ANY_CLAUSE}(?:(?:we|you) |(?:make sure|remember|i want|i need)(?: you)?(?: to)? )?"
        rf"(?:always|never(?: ever)?|don't ever|do not ever)(?:,? ever,?)? {VERB}"
        r"|.*\b(?:(?:should|must|can|may|are to|is to) (?:always|never)|never allowed|under no circumstances)"
        rf"|i (?:always|never) (?:want|use)|\w*(?:永遠不要|永远不要|千萬不要|千万不要|一律)\w+",
        explicit=True,
    ),
    _rule(
        "remember",
        "user",
        "Fact",
        "Remember that the staging database is wiped every night.",
        rf"(?:remember(?! (?:when|how|what|the time)\b| {A_POINTER})(?: this(?=:))?|(?:keep|bear) in mind"
        r"|for (?:the record|future reference)|make a note(?= that|:)"
        rf"|(?:add|note|save|put|write|update)(?: \w+){{0,3}} {ITS_MEMORY}(?: to say|(?= that|:)))"
        r"(?: that| to)?[:,]? +(?P<text>.+)|(?:請|请)?(?:記住|记住)[\w：:，,]+",
        explicit=True,
    ),
    _rule(
        "switch",
        "user",
        "Decision",
        "We switched from Redis to Valkey because of the licence.",
        rf"{OUR_CLAUSE}(?:{WE} (?:(?:switch|migrat|mov)(?:ed|ing) (?:\S+ ){{0,4}}(?:from|to|off|away)(?! (?:the|my) )"
        r"|replac(?:ed|ing) .+ with|stopped using|no longer use|now use|(?:going|went) back to|ditched|abandoned"
        rf"|dropp(?:ed|ing) (?:{A_KIND}|the (?!.*\b(?:table|column|index|database|commit|stash)\b).+ because))"
        rf"|let's (?:switch (?:to|from)|(?:go|switch) back to) {NOT_A_BRANCH}{A_KIND})",
    ),
    _rule(
        "decision",
        "user",
        "Decision",
        "We decided to use Postgres because it has row locks.",
        rf"{OUR_CLAUSE}(?:{WE} (?:decided|agreed (?:to|on|that)|chose|chosen|settled on|opted|(?:went|going) with"
        r"|adopted|standardi[sz]ed on|sticking with)|we(?:'ll| will| won't| will not) (?:use|go with|support)"
        rf"|decision(?=:)|let's (?:go with|st(?:ick|ay) (?:with|to)|standardi[sz]e on|use|drop support for)"
        rf" {A_KIND}|use {A_KIND}(?: \S+){{0,3}} instead of)"
        r"|(?!.*\b(?:if|whether|unless|sure)\b).+ (?:is|are) (?:intentional|deliberate|by design|out of scope)",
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
        r"(?!.*\b(?:done|finished|ready)\b)(?:(?:(?:before|after|when) (?:\w+ing|we|you|each|every)"
        r"|if (?:we|you) (?:change|touch|add|edit|modify)|whenever|(?:any|every|each) ?time)\b.{3,80}?"
        rf"(?:, {AN_ORDER}| {DUTY})|(?:whenever|every time|each time) (?:we|you) .+"
        rf"|(?:{DUTY}|run) .+ (?:before|after|whenever) (?:\w+ing|every|each|you|we))",
    ),
    _rule(
        "told-before",
        "user",
        "Preference",
        "You forgot the example file again.",
        r"you (?:forgot|missed|skipped|didn't) .+ (?:again|before \w+ing)|you keep \w+ing"
        r"|i(?:'ve| have)? (?:already )?(?:(?:told|keep telling) you|asked you (?=before|\w+ times))"
        r" ?(?:before |\w+ times )?(?:to|not to|that)",
    ),
    _rule(
        "convention",
        "user",
        "Preference",
        "As a rule, migrations go in their own commit.",
        r"as a (?:general )?rule|by convention|(?:our|the|my) (?:convention|policy|rule|preference)(?: here)? is"
        rf"|(?:in general|generally|by default|{HERE}),? (?:{DUTY}|use|keep|write|prefer|avoid|don't|do not)"
        rf"|(?:{DUTY}|(?:only )?use|keep|don't|do not) .+ (?:{HERE}|as a rule)"
        r"|(?:we|i) (?:usually|normally|generally|typically) (?!get|see|have)\w+",
    ),
    _rule(
        "preference",
        "user",
        "Preference",
        "I prefer pytest over unittest.",
        rf"{OUR_CLAUSE}(?:{WE}(?:'d| would)? (?:prefer (?:to |you |that )?{A_KIND}|prefer .+ over"
        rf"|rather \w+ {A_KIND}|rather .+ than|(?:hate|dislike|(?:don't|do not) (?:like|want))"
        rf" (?:(?:it )?when you|(?:any )?{A_KIND}))|prefer .+ over)",
    ),
    _rule(
        "prohibition",
        "user",
        "Preference",
        "Don't use mocks in integration tests.",
        rf"(?:(?:don't|do not) (?!forget|worry|know|bother)\w+(?: any(?= \w+s\b)(?! changes))?|avoid|stop \w+ing)"
        rf" {A_KIND}(?! (?:the|that|it)\b)"
        r"|(?:don't|do not) .+(?: because|, (?:it's|it is|they're|they are)| (?:without|unless) (?:my|i|asking))"
        rf"|you(?: should not| shouldn't| must not|(?: are|'re) not (?:allowed|supposed) to) (?!need|{AN_ERRAND})\w+"
        r"|stop \w+ing me|no (?:more )?(?:[\w-]+ ){0,2}[\w-]+, please",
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
        rf"|(?:all |every |(?={A_KIND}))(?:[\w-]+ )?[\w-]+(?<=s) should(?:n't| not)? (?!pass|now|still|be able)\w+"
        rf"|(?!.*\b(?:pass|fixed)\b)(?:{EVERY} (?:[\w-]+ ){{1,3}}(?:{MUST}|needs? an?|go(?:es)? through)"
        rf"|i (?:want|need|expect) {EVERY} (?:[\w-]+ ){{1,3}}to (?:be|have))"
        rf"|we must (?!be|have)\w+|(?:only )?use {A_KIND}(?: \S+){{0,2}} (?:for(?! more)|not) (?:{EVERY} )?{A_KIND}"
        rf"|.+ but (?P<text>{_A_WARNING}.*)|{ANY_CLAUSE}{_A_WARNING}",
    ),
    _rule(
        "practice",
        "user",
        "Fact",
        "We use Fly for hosting.",
        rf"{ANY_CLAUSE}we (?:only \w+|(?:don't|do not) (?:use|support|allow|care about)|use)|we (?:deploy|host|store)"
        r"|.+ (?:is|are) (?:the|our) (?:\w+ )?source of truth"
        rf"|(?:note (?!{A_POINTER})that|just so you know,?)"
        r" (?P<text>(?!i\b|.*\b(?:was|were|\w\w+ed (?:the|a|it))\b).+)"
        r"|(?:this|our) (?:project|repo|codebase|team) uses|all (?:\w+ ){1,2}are (?:stored|kept) in",
    ),
    _rule(
        "changed-choice",
        "user",
        "Decision",
        "I changed my mind: use pnpm instead of npm.",
        A_NEW_CHOICE,
        despite=("too-thin",),
        reads_announcement=True,
    ),
    _rule(
        "changed-order",
        "user",
        "Preference",
        "I changed my mind: only run the linter before pushing.",
        A_NEW_ORDER,
        reads_announcement=True,
    ),
    _rule(
        "bare-choice",
        "user",
        "Decision",
        "I changed my mind, use pnpm.",
        A_BARE_CHOICE,
        despite=("too-thin",),
        reads_announcement=True,
    ),
    _rule(
        "reversal",
        "user",
        "Decision",
        "I changed my mind: use Kafka for the queue.",
        ANY_NEW_CHOICE,
        despite=("too-thin",),
        reads_announcement=True,
        must_reverse=True,
    ),
    _rule("cause", "user", "Bug", "The root cause was a stale DNS cache.", rf".*?\b(?:{CAUSE})"),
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
        "frequent-request",
        "user",
        "Preference",
        "Open a pull request, and merge when the checks pass.",
        r"(?!.*\b(?:i|my|may ?be|(?:check|see) if|(?:agree|proceed|continue) with)\b)(?:(?:(?:can|could) you |let's )?"
        rf"(?!(?:we|you|there|this|that|it|is|are|do|did|can|could|should|what|why|how)\b){VERB}.*(?<![\w-])"
        r"(?:when|if|until|before|after|once|each|per|use|using|with|via|[io]n a|in parallel|make sure|ensure)"
        r"|(?:use|if|when|once|after|before|make sure|keep|(?:don't|do not)(?! worry| know)) [^?]+$"
        rf"|(?:did|have|do|should|shouldn't) (?:you|we) .*(?<!\w){A_STEP})",
        only=Occasion.HABIT,
        despite=("question", "the-moment", "leans-back", "too-thin"),
    ),
    _rule(
        "correction",
        "user",
        "Requirement",
        "Shouldn't the new setting also go into the example file?",
        r"(?!.*\b(?:(?:\w+n't|not) (?:work|sure|know|understand|see)|may ?be|perhaps)\b)(?=(?:\S+ ){4})"
        r"(?!.*\b(?:should (?:be fixed|mention)|i wanted|i don't (?:really )?(?:get|follow))\b)"
        r"(?:(?:why )?(?:should|did)n't|use|(?!.*\?)(?!.*\b(?:is|are) still\b)"
        r".*\b(?:should(?:n't)?|must|don't|not|instead|rather|only|prefer|keep|forg[eo]t|missed))",
        only=Occasion.CORRECTION,
        despite=("question", "the-moment"),
    ),
    _rule(
        "way-of-working",
        "user",
        "Requirement",
        "Fix the header, and make sure the changelog has an entry.",
        r"(?:[^:]*?(?:[,;] |\b(?:and|but) ))?(?P<text>(?:make sure|ensure|be sure|don't forget)\b"
        rf"(?=.*\b{A_STEP})(?!.*\b(?:this|these|those|it|its|them|still|new)\b).+)",
        only=Occasion.REPLY,
    ),
    _rule(
        "objection",
        "user",
        "Requirement",
        "We don't need a test for each getter.",
        r"(?:i think )?(?:(?:(?:we|you) (?:don't|do not) (?:need|have to)|(?:there(?:'s| is) )?no need for"
        r"|let's (?:not|keep)) \w+|not (?:just|only) .+, \w+"
        r"|(?!i\b)(?!.*\b(?:still|was|were)\b).{12,}(?:, not| not just| not only| rather than) (?!sure|yet|\w+ing\b)\S+"
        rf"|(?=.*\b(?:{A_STEP}|every\w*|only|because|since|instead|rather))"
        rf"(?:(?!(?:i|if|but|which|how|may ?be|perhaps)\b)\S+ ){{1,4}}should(?:n't)? (?!(?:also )?{AN_ERRAND})\w+"
        r"|(?:as |like )?(?:i|we)(?:'ve)?(?: already)? said,? (?:\S+ ){2}\S+"
        r"|(?:we|let's|use|keep) .+(?: because| since| instead of| rather than|, (?:that|it) (?:makes|keeps|is)))",
        only=Occasion.REPLY,
    ),
    _rule(
        "tip",
        "user",
        "Fact",
        "You can check everything with `make verify`.",
        r"you (?:can|need to|have to) (?:.+ (?:with|via|using|by running)|use|run) `[^`]+`",
        only=Occasion.REPLY,
    ),
    _rule(
        "lesson",
        "assistant",
        "Learning",
        "One gotcha: `strftime` pads early years with zeros on macOS, and leaves them short on Linux.",
        r"(?:\S+ ){0,4}(?:gotcha|pitfall|caveat|lesson|rule of thumb|known limitation)(?: \S+){0,3}: \S+"
        r"|.*\b(?:must|needs? to|ha(?:ve|s) to) (?:stay|be kept) in sync",
    ),
    _rule(
        "diagnosis",
        "assistant",
        "Bug",
        "The root cause was that `load_cart` cached prices per process, so workers disagreed.",
        rf".*?\b(?:{CAUSE})",
    ),
    _rule(
        "limitation",
        "assistant",
        "Learning",
        "`Pool.acquire` doesn't time out by default, so a leaked connection blocks every later request.",
        r"(?=.*`).*\b(?:(?:doesn't|does not|can't|cannot) (?:support|understand|resolve|parse|read|handle|accept"
        r"|allow|recogni[sz]e|generate|reach|see)|by default|(?<![,—] )defaults to|(?:is|are) silently"
        r"|(?:doesn't|does not|can't|cannot) .+, so|because \S+ cannot)",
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
        r"(?:we|i) (?:decided|chose|went with) .+ (?:because|since)|decision: (?!(?-i:[A-Z]{2,})(?: [—–-]|\W*$)).+"
        r"|(?=.*`).*\b(?:(?:is|are) (?:deliberate(?:ly)?|intentional(?:ly)?|by design)"
        r"|(?:deliberately|intentionally) \w+s)",
    ),
    _rule(
        "explanation",
        "assistant",
        "Learning",
        "`pip wheel` misses a changed header, because the cached build is keyed by the version alone.",
        rf"(?=.*`)(?!.*\b(?:already|still|yet|would|could|will)\b)(?!{AN_EDIT}(?!.*\b(?:because|since)\b))"
        rf"(?:.*\b{WHY}|(?=.*\b(?:but|when|if|unless|without|instead of)\b).*\b{A_LIMIT})",
        only=Occasion.CONCLUSION,
    ),
)
