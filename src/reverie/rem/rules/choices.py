"""What a user chose without spelling it out: a plan that they approved, or one of the options offered."""

import re
from collections.abc import Iterator

from reverie.rem.rules.claims import LONGEST_CLAIM, Claim
from reverie.rem.rules.cues import is_whole, stands_alone, topic
from reverie.rem.rules.prose import Block, finished, plain
from reverie.rem.rules.turns import Message

_APPROVED_PLAN = re.compile(r"Implement the following plan:\s+# +(.+)")
_PLAN_PREFIX = re.compile(r"(?:(?:implementation )?plan|[A-Z]+-\d+): *| - implementation plan$", re.IGNORECASE)
_REPAIR = re.compile(r"\b(?:fix|bug)", re.IGNORECASE)
_OPENING_SECTION = re.compile("context|problem|goal|summary|overview|background|root cause|why|issue", re.IGNORECASE)
_PICK = re.compile(r"(?:(?:let's )?(?:go with|do) )?(?:option )?([1-9a-e])[.)!]?(?:,? please\.?)?", re.IGNORECASE)
_OPTION = re.compile(r"^[-*# ]{0,6}(?:option )?([1-9a-e])[.):]\** +(.+)", re.IGNORECASE | re.MULTILINE)
_ANSWER = re.compile(r'"([^"]{10,200}\?)"="([^"]{2,200})"')
_ASKS_FOR_NEXT_STEP = re.compile(r"\b(?:proceed|next|would you like|want me|should I|shall I|commit|push)\b", re.I)


def is_plan(message: Message) -> bool:
    return bool(_APPROVED_PLAN.match(message.text))


def approved_plan(message: Message) -> Iterator[Claim]:
    """A plan's title and opening. Its steps are not knowledge."""
    if not (plan := _APPROVED_PLAN.match(message.text)):
        return
    title = text = finished(_PLAN_PREFIX.sub("", plain(plan[1][:200])))
    for sentence in _opening(message.blocks[1:], plain(plan[1][:200])):
        if len(text) + len(sentence) >= LONGEST_CLAIM or not is_whole(sentence):
            break
        text = f"{text} {finished(sentence)}"
    if text != title:
        yield Claim("Bug" if _REPAIR.search(title) else "Decision", text, message)


def _opening(blocks: list[Block], title: str) -> list[str]:
    """The prose of the section that says why. The reason is often in its second paragraph."""
    prose = [block for block in blocks[:4] if not block.listed]
    opening = [block for block in prose if block.heading == title or _OPENING_SECTION.match(block.heading)]
    found = [sentence for block in opening if block.heading == opening[0].heading for sentence in block.sentences]
    return [sentence.rstrip(":") if len(sentence) > 80 else sentence for sentence in found]


def picked_options(message: Message, offer: Message | None) -> Iterator[Claim]:
    answers = _ANSWER.findall(message.text) if message.text.startswith('"') else []
    if offer and (pick := _PICK.fullmatch(message.text)):
        answers = _offered(offer, pick[1].lower())
    for question, answer in answers:
        text = f'Asked "{question}", the user chose: {finished(answer.removesuffix(" (Recommended)"))}'
        lasts = not _ASKS_FOR_NEXT_STEP.search(question) and len(topic(text)) > 6
        if lasts and is_whole(answer) and stands_alone(question[:-1]) and len(text) <= LONGEST_CLAIM:
            yield Claim("Decision", text, message)


def _offered(offer: Message, label: str) -> list[tuple[str, str]]:
    """The question and the option with that label, if the message offers just one."""
    options = [option for option in _OPTION.finditer(offer.text) if option[1].lower() == label]
    questions = [sentence for block in offer.blocks for sentence in block.sentences if sentence.endswith("?")]
    questions += [block.heading for block in offer.blocks if block.heading.endswith("?")]
    if len(options) != 1 or not questions or offer.after_outside_text:
        return []
    return [(max(questions, key=len), plain(options[0][2][:LONGEST_CLAIM]))]
