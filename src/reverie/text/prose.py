"""A message's sentences, as they were written. Only the marks of lists and of bold go."""

from itertools import groupby

from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.markdown import Line, read_lines, without_bold, without_code_blocks
from reverie.text.sentences import sentences

LONGEST_MESSAGE = 20_000

_LONGEST_LINE = 2_000
# Prompts of a shell, diffs, logs and data are often pasted without a fence.
_PASTED = lazy_pattern(r"[|>$<+{}\[]|@@|//|\d\d:\d\d|\d{4}-\d\d-\d\d")

Paragraph = tuple[str, ...]


def without_code(text: str) -> str:
    """Each block of code becomes an empty quotation, which still shows that something was marked off there."""
    return without_code_blocks(text[:LONGEST_MESSAGE], "\n>\n")


def paragraphs(text: str) -> tuple[Paragraph, ...]:
    """Code blocks, headings, tables and quoted lines are left out."""
    found = []
    for _, lines in groupby(read_lines(without_code(text)), key=lambda line: bool(line.written)):
        found.append(tuple(sentence for line in lines for sentence in _sentences_of(line)))
    return tuple(filter(None, found))


def _sentences_of(line: Line) -> list[str]:
    is_added_in_diff = line.written.lstrip().startswith("+")  # Markdown would take it for an item of a list.
    if line.kind != "prose" or is_added_in_diff or len(line.text) > _LONGEST_LINE or _PASTED.match(line.text):
        return []
    return sentences(without_bold(line.text))
