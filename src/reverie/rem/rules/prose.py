"""A message as plain sentences, without its code, tables, quotations and markup."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reverie.text.markdown import ProseLine, prose_lines
from reverie.text.sentences import sentences

LONGEST_MESSAGE = 20_000
_LONGEST_LINE = 2_000
_LONGEST_JOINED_LIST = 4
_LONGEST_LABEL = 80
_AFTER_LABEL = re.compile(r" ?(?::|[—–-] ) *")

_NOT_PROSE = re.compile(r"[|>$<+{}]|\[|---|@@|//|\d\d:\d\d|\d{4}-\d\d-\d\d")
_PICTURES = re.compile("[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]")
# Line numbers are stale by the next commit.
_LINE_NUMBERS = re.compile(
    r" \((?:at |on |see )?lines? ~?\d[\d\s,–-]{0,30}\)| (?:at|on) lines? \d+(?:[-–]\d+)?"
    r"|(?:(?<=\.[a-z]{2})|(?<=\.[a-z]{3})):\d+(?:-\d+)?\b"
)
_UNFINISHED = re.compile(
    r"\b(?:is|are|was|were|be|because|so|means?|that|which|with|by|to|like|as|from|for|of|in|and|but|shows?|says?|see"
    r"|becomes?|has|have|does|do|now|uses?|needs?|includes?|when|if|should|would|will|can|it|they|example|ways?):$"
    r"|\b(?:two|three|four|five|several|few|both|[2-9])\b[^.,]{0,40}:$|^.{0,50}:$|[,—-] [^,]{0,25}:$"
)


class Block(NamedTuple):
    """A paragraph or a list item."""

    sentences: list[str]
    heading: str  # The nearest heading or lead-in above it.
    label: str  # A label is a bold opening, such as "**Root cause:**".
    listed: bool


def blocks(text: str) -> list[Block]:
    found: list[Block] = []
    heading = lead_in = ""
    for line in prose_lines(text[:LONGEST_MESSAGE]):
        if len(line.text) > _LONGEST_LINE or _NOT_PROSE.match(line.text):
            continue
        is_bold = bool(line.bold_opening) and line.text.removeprefix(line.bold_opening) in ("", ":")
        if line.is_heading or is_bold:
            heading, lead_in = plain(line.text).rstrip(":"), ""
            if is_bold and heading.endswith("."):
                found.append(Block(sentences(heading), "", "", listed=False))
            continue
        label, rest = _labelled(line)
        listed = line.opens_item or rest.startswith("• ")
        rest = plain(rest.removeprefix("• "))
        found.append(Block(sentences(rest), lead_in if listed and lead_in else heading, plain(label), listed))
        if not listed:
            lead_in = rest[:-1] if rest.endswith(":") else ""
    return list(_completed([block for block in found if block.sentences]))


def _labelled(line: ProseLine) -> tuple[str, str]:
    """A line's label, as in "**Root cause:** ...", and the rest of it."""
    label = line.bold_opening.removesuffix(":")
    if 0 < len(label) <= _LONGEST_LABEL and (separator := _AFTER_LABEL.match(line.text, len(label))):
        return label, line.text[separator.end() :]
    return "", line.text


def _completed(found: list[Block]) -> Iterator[Block]:
    """The blocks, with each lead-in made whole: by the short list that it opens, or by losing its colon."""
    for place, block in enumerate(found):
        *earlier, last = block.sentences
        if last.endswith(":") and not block.listed:
            opened = " ".join(block.sentences)[:-1]
            following = found[place + 1 : place + 2 + _LONGEST_JOINED_LIST]
            items = [_as_clause(item) for item in following if item.listed and item.heading == opened]
            if 0 < len(items) <= _LONGEST_JOINED_LIST and all(map(_is_clause, items)):
                last = f"{last} {'; '.join(items)}."
            elif not _UNFINISHED.search(last):
                last = f"{last[:-1]}."
        yield block._replace(sentences=[*earlier, last])


def _as_clause(item: Block) -> str:
    clause = (f"{item.label}: " if item.label else "") + " ".join(item.sentences).rstrip(".")
    return re.sub(r"^[A-Z](?=[a-z]* )", lambda first: first[0].lower(), clause)


def _is_clause(text: str) -> bool:
    return (
        len(text.split()) >= 5 and not re.search(r"[:?]$|\. ", text) and not re.match(r"`[^`]*[./][^`]*` ?[-—:(]", text)
    )


def plain(line: str) -> str:
    line = line.replace("**", "").replace("’", "'")
    return " ".join(_PICTURES.sub("", _LINE_NUMBERS.sub("", line)).split())


def finished(text: str) -> str:
    """As a sentence: with a capital, unless it opens with a name, and a full stop."""
    text = text.strip().rstrip(":;,!")
    if text.partition(" ")[0].replace("'", "").rstrip(",").isalpha() and text.partition(" ")[0].islower():
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", '."')) else f"{text}."
