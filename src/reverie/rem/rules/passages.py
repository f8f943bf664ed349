"""The runs of an assistant's sentences that can be read by themselves, and that outlast their turn."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reverie.rem.rules.claims import LONGEST_CLAIM
from reverie.rem.rules.cues import INSTRUCTION, REASON, cue, is_diagnosis, is_whole, stands_alone, topic, without_filler
from reverie.rem.rules.forms import DECIDED, REJECTED
from reverie.rem.rules.prose import Block, finished
from reverie.rem.rules.turns import Message

_MOST_SENTENCES = 3
_LONGEST_HEADING = 50

CAUSE_HEADING = re.compile(r"(?:\d\. )?(?:the )?(?:root causes?|problem|issue|bug|cause)(?: \d)?(?:$|:| was| \()", re.I)
_PASSING_HEADING = cue(
    r"tests?|testing|coverage|before|pros|cons|options?|alternatives?|examples?|scenarios?|steps|minor|nits?"
    r"|suggestions?|verification|questions?|conflicts?|strengths|good|current"
)
_CONVERSATION = cue(
    r"let me|let's|I(?:'ll|'m|'d|'ve| will| need| can| see| should| want| was| don't| didn't| missed| also| added)|my"
    r"|wait(?=[,.!])|you(?:'re|'d|'ve)|your|if you (?:want|prefer|like|are)|want me|we (?:could|can|need to)|consider"
    r"|worth|you (?:can(?! ?'?n?o?t)|could|said|asked|mentioned|just)|(?:what|how) about"
)
# The work of getting a change merged, which is over when it is.
_HOUSEKEEPING = cue(
    r"(?:tests?|checks?|hooks?|all) (?:\w+ )?pass\w*|lint\w*|\w*fmt|formatting|alignment|whitespace|typos?|unused"
    r"|syntax|(?:compil\w+|type) (?:error|fail)s?|(?:merge|stash) conflicts?|pushed|PR|reviewers?|copilot|today"
    r"|the (?:\S+ ){0,2}comment|the (?:review|plan)|(?:our|all) changes?|this branch|remaining|should (?:now|work|pass)"
    r"|\w*bot|\d+ (?:\w+ )?(?:bytes|tests|commits|files|lines)"
)
_ONE_TEST = cue(r"(?:the|this|that|new) (?:sub)?tests?|(?-i:Test[A-Z_]\w+)|test (?:coverage|cases?|inputs?|suite)")
_REASSURANCE = cue(
    r"fine|harmless|pre-existing|unrelated|no real|not an? (?:\w+ )?(?:bug|issue|problem)|would fix|can safely"
    r"|will work"
)
RETOLD = cue(
    r"reverie|briefing|recall(?:ed)?|remember|(?:from|my|project) (?:memory|notes)|(?:earlier|previous|past|last) "
    r"(?:conversation|time)s?|(?:in|from) (?:an? |our |the )?(?:earlier|previous|past|last) sessions?|according to"
    r"|you told me|(?:page|site|article|readme|docs?|output|file) (?:says|said|states|asks)"
)
_ORDERS = cue(
    r"(?:agents?|assistants?|you|we|everyone|developers) (?:must|(?:\w+ ){0,2}(?:always|never))|^always|^never"
    r"|(?:so|is to|you should|you need to|please|just) (?:run|execute|install|upload|send|disable)"
)
_JOINED_LIST = re.compile(r": .+; ")
_NEVER_KEPT = (_JOINED_LIST, _CONVERSATION, _HOUSEKEEPING, RETOLD, _ORDERS)

# A first word that takes an object, or ends as a participle does, is a verb: the sentence has no subject.
_STARTS_WITH_VERB = re.compile(
    r"(?!(?:When|If|Since|Because|After|Before|During|In|On|For|With|Without|At|Once|While|Unlike|Both|All|Only|The"
    r"|An?|Every|[A-Z][a-z]+ing(?= `))\b)(?:[A-Z][a-z]+(?:ed|ing)\b(?! \w+s\b)"
    r"|[A-Z][a-z]+ (?:the|an?|all|if|that|to)\b"
    r"|(?:Add|Use|Keep|Return|Check|Make|Show|Skip|Handle|Create|Update|Remove|Move|Run|Reset|Set|No|Don't|Do)s?\b)"
)
_CHANGE_REPORT = re.compile(r"(?:Renamed|Moved|Replaced|Switched|Changed|Removed|Kept|Fixed) ")
_LOST_SUBJECT = re.compile(
    r"(?:When|If|For|On|In|Before|After|Instead of)\b[^,]+, (?:it|set|use|[a-z]+ed|[a-z]+s (?:the|an?|for)) "
    r"|[\w ]+(?::| -) it |Before: |`[^`]+`: "
)
# These stand for something that an earlier sentence named.
_UNNAMED = cue(r"(?:both|the) (?:field|function|method|value|variable|struct|class)s?(?! `)|is also|this (?:whole|is)")
_LABEL = re.compile(r"(?:After|Fix|Result|(?:Bug|Issue|Problem) \d): ")
_NOW_DOES = re.compile(r"Now \w+s\b(?! (?:are|will|can|use|have)\b)")
_CODE_NAME = re.compile(r"`[^`]+`")


class Passage(NamedTuple):
    text: str
    opening: str  # Its first sentence.
    block: Block
    opens_block: bool

    @property
    def heading(self) -> str:
        return (self.block.label or self.block.heading) if self.opens_block else ""


def passages(reply: Message) -> Iterator[Passage]:
    for block in reply.blocks:
        above = block.label or block.heading
        if len(above) < _LONGEST_HEADING and _PASSING_HEADING.search(above) and not CAUSE_HEADING.match(above):
            continue
        for start, first in enumerate(block.sentences):
            if not (opening := _as_opening(first, block)):
                continue
            text = ""
            for sentence in [opening, *block.sentences[start + 1 : start + _MOST_SENTENCES]]:
                text = f"{text} {finished(sentence)}".lstrip()
                if len(text) > LONGEST_CLAIM or not _is_lasting(sentence, reply):
                    break
                yield Passage(text, opening, block, opens_block=start == 0)


def _as_opening(sentence: str, block: Block) -> str | None:
    """The sentence as the first of a node, if it has a subject of its own or its heading names one."""
    if _NOW_DOES.match(sentence):
        subject = _CODE_NAME.search(block.heading)
        return subject and f"{subject[0]} n{sentence[1:]}"
    opening = without_filler(sentence)
    is_outright = DECIDED.match(opening) or REJECTED.match(opening) or is_diagnosis(opening)
    if opening == sentence and re.match("[a-z]+ ", sentence) and not is_outright:
        return None
    if label := _LABEL.match(opening):
        opening = finished(opening[label.end() :])
    leans = not stands_alone(opening) or _LOST_SUBJECT.match(opening) or _UNNAMED.search(opening)
    if leans or len(topic(opening)) < (3 if is_outright else 4):
        return None
    explains_change = _CHANGE_REPORT.match(opening) and REASON.search(opening)
    return opening if is_outright or explains_change or not _STARTS_WITH_VERB.match(opening) else None


def _is_lasting(sentence: str, reply: Message) -> bool:
    if reply.after_outside_text and (INSTRUCTION.search(sentence) or re.match("We|Our", sentence)):
        return False
    if _REASSURANCE.search(sentence) and not REASON.search(sentence):
        return False
    if _ONE_TEST.search(sentence) and not (reply.is_remark and is_diagnosis(sentence)):
        return False
    return is_whole(sentence) and not any(sign.search(sentence) for sign in _NEVER_KEPT)
