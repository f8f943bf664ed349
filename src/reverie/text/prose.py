"""A message's sentences, as they were written. Only bullets and bold marks go, so `*.test.*` stays as it is."""

import re
from collections.abc import Iterator

from reverie.text.sentences import sentences

LONGEST_MESSAGE = 20_000

_LONGEST_LINE = 2_000
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|```[^\n]*?```", re.MULTILINE | re.DOTALL)
_NOT_PROSE = re.compile(r"[|>$<+{}]|#+ |\[|@@|//|\d\d:\d\d|\d{4}-\d\d-\d\d")
_BULLET = re.compile(r"(?:[-*•]|\d{1,2}[.)]) +")
_BOLD = re.compile(r"(`[^`]*`)|(?<![\w*/])\*\*(?=[\w`])([^*]+)\*\*(?![\w*/])")

Paragraph = tuple[str, ...]


def without_code_blocks(text: str) -> str:
    """Each becomes an empty quotation, which still shows that something was marked off there."""
    return _FENCED.sub("\n>\n", text[:LONGEST_MESSAGE].replace("\r\n", "\n"))


def paragraphs(text: str) -> tuple[Paragraph, ...]:
    """Code blocks, headings, tables and quoted lines are left out."""
    return tuple(filter(None, (tuple(_sentences_of(part)) for part in without_code_blocks(text).split("\n\n"))))


def _sentences_of(paragraph: str) -> Iterator[str]:
    for written in paragraph.splitlines():
        line = written.strip()
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        if len(line) <= _LONGEST_LINE and not _NOT_PROSE.match(line):
            yield from sentences(_BOLD.sub(lambda found: found[1] or found[2], line) if "**" in line else line)
