"""Pieces of grammar that the table's patterns share."""

# A longer lead-in to a colon may introduce somebody else's words, and "it passes and never runs" gives no order.
ANY_CLAUSE = (
    r"(?:[^:]{1,200}?(?:[,;]| [—–-]| so) |(?!(?:the|it|this|they|my|these)\b)[^:]{1,200}? (?:and|but) |\w+(?: \w+)?: "
    r"|(?:in|for|on) (?:this \w+|\w+) )??(?:please )?"
)
_SETTING = r"(?:(?:for|in|on|after|as of|since|last|yesterday)\b(?:[^,]{0,60},|(?: \w+){0,3})? )?"
OUR_CLAUSE = "(?:i think )?" + _SETTING + r"(?:.{8,160}?(?:,? (?:so|and)|[:;]) (?=(?:we|i)\b))?"
WE = r"(?:we|i|the team)(?:'ve| have| has|'re| are|'m| am)?(?: (?:now|just|also|finally|all|really|much|strongly))?"
# The bare verb of an order. "Always fails" and "never worked" tell what happens.
VERB = (
    r"(?!(?:an?|the|on|in|so|too|mind|been|had|got|get an?|see|seen|seems?|heard|knew|thought|said|good|great|nice"
    r"|happy|glad|here|there|give up|(?!string)\w{3,}ing|(?!embed|shred)\w+[^e]ed|\w+[^asu]s)(?![\w-]))"
    r"`?[\w-]+"
)
# "Don't mock databases" is about a kind of thing, and so outlasts the task that "don't mock the database" belongs to.
A_KIND = (
    r"(?!(?:the|that|this|these|those|it|them|my|your|our|any|\w+thing|what|how|to|if|yet|you|me|an?"
    r"|option|v?\d+|\w(?!\S\S))\b)\S+"
)
# "Every endpoint" and "all errors" take in what does not exist yet, unlike "all the errors".
EVERY = r"(?:every|each|any|all)(?! (?:of|the|these|those|that|this|my|our|your|other|\d+|two|three|good)\b)"
MUST = r"(?:should|must|(?:needs?|ha(?:s|ve)|(?:is|are) (?:supposed|meant|required)) to)"
DUTY = rf"(?:we (?:should|must|want to)|you(?: {MUST}| want to|'re supposed to)|make sure|be sure|ensure)"
AN_ORDER = (
    r"(?:please )?(?!(?:i|we|you|it|they|this|that|these|those|nothing|my|our|feel|can|could|let|is|are|do|did|should"
    rf"|what|why|how|tell|show)(?![\w-])){VERB}"
)
# What is done once, and is then over.
AN_ERRAND = (
    r"(?:have|now|work|pass|see|update|add|fix|do|create|delete|remove|implement|build|check|look|think|try|run"
    r"|mention|be (?:able|fixed|updated|added|removed))\b"
)
HERE = r"(?:in|for|across|throughout) (?:this|our|the whole) (?:project|repo(?:sitory)?|code ?base|team)"
ITS_MEMORY = r"(?:(?:your |the )?@?(?:memory|(?:claude|agents|gemini)\.md))"
_A_DOCUMENT = r"(?:code|docs?|documentation|readme|changelog|comments?|guide|notes|plan|spec|ticket|issue|pr)"
# "Note that in the README" points back at something, where "note that in CI the cache is off" states something.
A_POINTER = (
    r"(?:that|this|it)(?:,? (?:and|then|down|somewhere|too|please)\b| as an? (?!rule|default|team)"
    rf"|(?:(?: \w+(?<!ing))? in(?:to)? (?:the|your|our) (?:\w+ )?{_A_DOCUMENT}"
    r"| for (?:later|next time|the \w+(?: \w+)?)| when you \w+ the \w+(?: \w+)?)(?:,? (?:and|then) |\W*$)"
    r"|(?: \w+)?\W*$)"
)
# Every task has these steps, so what is said of them outlasts the task, unlike what is said of the code.
A_STEP = (
    r"(?:commit(?:s|ting)?|push(?:ing)?|PRs?|pull requests?|branch(?:es)?|merg(?:e|ing)|rebas(?:e|ing)|worktrees?"
    r"|tests|testing|TDD|lint\w*|reviews?|change(?:log|set)s?|readme|docs|documentation|releas(?:es?|ing)|CI|plans?"
    r"|(?:sub-?)?agents?)\b"
)
CAUSE = (
    r"root cause(?: \S+){0,8}? (?:is|was)|root cause(?=:)|(?:is|was|were|are|might be) (?:caused by|due to)"
    r"|the (?:real |actual )?(?:issue|problem|bug|cause) (?:is|was) that"
    r"|(?:fail(?:s|ed|ing)|broke|breaks|crash(?:es|ed)|h[au]ngs?|tim(?:es|ed) out)(?: \S+){0,3} because"
)
WHY = r"(?:because|since|so|otherwise|causing|which means|to (?:avoid|prevent))\b"
A_LIMIT = r"(?:(?:does|do|is|are)(?:n't| not)|can't|cannot|won't|only|silently|by default|ignores|requires|must)\b"
# A line in a list of changes, as in "`cart.py` — added a cache". Git has those.
AN_EDIT = r"(?:.*?(?:[:—–]| -+) )?(?:now \w+|new|\w{3,}ed)\b"
